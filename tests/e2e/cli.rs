//! The commands for people.

use std::fs;

use crate::support::*;

#[test]
fn a_piped_body_is_exact_and_free_of_an_agents_limits() {
    let (home, server) = (
        Home::guarded().with("HTTP_MAX_BODY", "10").with("HTTP_DOWNLOAD_MAX", "10"),
        Server::new(|_| Reply::text(noise(3 << 20))),
    );
    let url = server.url("/");
    assert!(home.run(&["get", &url, "--allow-private"]).stdout == noise(3 << 20));
    for command in ["get", "download"] {
        assert_eq!(stdout(home.run(&[command, &url, "--allow-private", "-o", command])), "");
        assert!(fs::read(home.path(command)).unwrap() == noise(3 << 20));
    }
}

#[test]
fn curls_options_sessions_and_jq_work() {
    let server = Server::new(|request| match request.target.as_str() {
        "/moved" => Reply::redirect(302, "/"),
        _ => Reply::json(200, json!({ "cookie": request.header("cookie") })).header("set-cookie", "a=1"),
    });
    let (home, url) = (Home::new(), server.url("/"));
    let input = fs::File::open(home.write("input", [0, 255, b'\n'])).unwrap();
    stdout(
        home.command()
            .args(["put", &url, "--data-binary", "@-", "-H", "X-A: 1", "-u", "me:pw", "--session", "mine"])
            .stdin(input)
            .output()
            .unwrap(),
    );
    let sent = server.last();
    assert_eq!(
        (sent.line().as_str(), &sent.body[..], sent.header("x-a"), sent.header("authorization")),
        ("PUT /", &[0, 255, b'\n'][..], Some("1"), Some("Basic bWU6cHc="))
    );
    assert_eq!(stdout(home.run(&["get", &url, "--session", "mine", "--jq", ".cookie"])), "\"a=1\"\n");
    assert_eq!(home.agent().ok(json!({ "url": url, "session": "mine" }))["body"], "{\"cookie\":\"a=1\"}");
    assert!(
        stdout(home.run(&["get", &server.url("/moved"), "-i"])).starts_with("HTTP/1.1 302 Whatever\r\nlocation: /\r\n")
    );
    assert_eq!(stdout(home.run(&["get", &server.url("/moved"), "-sL"])), "{\"cookie\":null}");
}

#[test]
fn exit_codes_tell_failures_apart() {
    let (home, missing, silent) = (Home::new(), Server::new(|_| Reply::status(404).body("gone")), Server::silent());
    let half = Server::new(|_| Reply::text("half").stated_length(8).then_close());
    let cases: [(&[&str], i32, &str); 8] = [
        (&["status"], 3, ""),
        (&["get", &missing.url("/")], 0, "gone"),
        (&["get", &missing.url("/"), "-f"], 22, ""),
        (&["get", &missing.url("/"), "--fail-with-body"], 22, "gone"),
        (&["get", &silent.url("/"), "-m", "0.1"], 28, ""),
        (&["get", &half.url("/")], 8, "half"),
        (&["get", "ftp://a.invalid/"], 2, ""),
        (&["download", &missing.url("/"), "-o", "x"], 22, ""),
    ];
    for (arguments, code, printed) in cases {
        let output = home.run(arguments);
        assert_eq!(
            (output.status.code(), &output.stdout[..], output.stderr.is_empty()),
            (Some(code), printed.as_bytes(), code == 0),
            "{arguments:?}"
        );
    }
    let called = home.run(&["call", &json!({ "url": missing.url("/") }).to_string()]);
    assert_eq!(
        (called.status.code(), serde_json::from_slice::<Value>(&called.stdout).unwrap()["status"].take()),
        (Some(1), json!(404))
    );
}

#[test]
#[cfg(target_os = "linux")]
fn on_a_terminal_json_is_coloured_and_a_servers_control_characters_stay_text() {
    let server = Server::new(|request| match request.target.as_str() {
        "/json" => Reply::json(200, json!({ "k": "\u{1b}]0;x\u{9b}" })),
        _ => Reply::text("\u{1b}]0;title\u{7}\rover"),
    });
    let home = Home::new();
    let on_terminal = |arguments: String| {
        stdout(
            home.command_of("script").args(["-qec", &format!("'{BINARY}' {arguments}"), "/dev/null"]).output().unwrap(),
        )
    };
    assert_eq!(on_terminal(format!("get {}", server.url("/"))).trim_end(), r"\u001b]0;title\u0007\u000dover");
    let json = on_terminal(format!("get {}", server.url("/json")));
    assert!(
        json.contains("\u{1b}[")
            && !json.contains("\u{1b}]")
            && json.contains(r"]0;x\u009b")
            && json.lines().count() == 3,
        "{json:?}"
    );
    assert!(on_terminal(String::new()).contains("Examples:"));
}

#[test]
fn the_history_outlives_the_daemon_and_tables_have_headings() {
    let (home, server) = (Home::new(), Server::plain());
    home.agent().get(server.url("/a?secret")).ok();
    stdout(home.run(&["stop"]));
    let table = stdout(home.run(&["history"]));
    let cells: Vec<Vec<_>> =
        table.lines().map(|line| line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect()).collect();
    assert_eq!(cells[0], ["ID", "TIME", "AGENT", "STATUS", "ERROR", "MS", "SIZE", "METHOD", "URL"]);
    assert_eq!([cells[1][2], cells[1][3], cells[1][6], cells[1][8]], ["test", "200", "2 B", &server.url("/a")]);
    assert_eq!(stdout(home.run(&["sessions"])), "No sessions.\n");
    assert!(stdout(home.run(&["completions", "bash"])).contains("--allow-private"));
}

#[test]
fn doctor_finds_each_fault_and_starts_nothing() {
    let home = Home::new();
    assert!(!stdout(home.run(&["doctor"])).contains("FAIL") && !home.state.exists());
    home.configure("[defaults]\ntimeuot = 5");
    home.write("state/state.db", "not a database, nor anything like one");
    #[cfg(unix)]
    fs::set_permissions(&home.state, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let output = home.run(&["doctor"]);
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(
        !output.status.success() && report.contains("did you mean `timeout`") && report.contains("corrupt"),
        "{report}"
    );
    assert!(cfg!(windows) || report.contains("chmod 700"));
}
