//! Shims and the daemon, starting and dying around each other.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::{fs, thread};

use crate::support::*;

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"0"}}}"#;

/// A shim whose pipes the test handles itself, with a GET of each URL sent.
fn raw_shim(home: &Home, urls: &[String]) -> Child {
    let mut shim = home.command().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let stdin = shim.stdin.as_mut().unwrap();
    writeln!(stdin, "{INITIALIZE}").unwrap();
    for (id, url) in (1..).zip(urls) {
        let call = json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": "http", "arguments": { "url": url } } });
        writeln!(stdin, "{call}").unwrap();
    }
    shim
}

fn signal(name: &str, target: String) {
    stdout(Command::new("kill").args(["-s", name, "--", &target]).output().unwrap());
}

#[test]
fn twenty_shims_at_once_start_one_daemon() {
    let home = Home::new();
    let _agents =
        thread::scope(|scope| [(); 20].map(|()| scope.spawn(|| home.agent())).map(|started| started.join().unwrap()));
    assert_eq!(
        (home.json("status")["clients"].take(), home.stored("daemon.log").matches("is listening").count()),
        (json!(20), 1)
    );
}

#[test]
fn a_post_that_dies_with_the_daemon_is_not_sent_again() {
    let (home, silent, plain) = (Home::new(), Server::silent(), Server::plain());
    let mut agent = home.agent();
    let post =
        agent.begin_call(json!({ "action": "post", "url": silent.url("/"), "body": "once", "retry": { "max": 3 } }));
    silent.wait_for_requests(1);
    home.kill_daemon();
    assert!(home.state.join("daemon.sock").exists());
    agent.finish(post).fails("outcome_unknown", "will not be sent again");
    assert_eq!((agent.get(plain.url("/")).ok()["body"].take(), silent.requests().len()), (json!("ok"), 1));
}

#[test]
fn the_host_is_told_why_the_daemon_cannot_start() {
    let (newer, mut unwritable) = (Home::new(), Home::new());
    fs::create_dir(&newer.state).unwrap();
    rusqlite::Connection::open(newer.state.join("state.db")).unwrap().pragma_update(None, "user_version", 99).unwrap();
    unwritable.state = unwritable.write("a-file", "").join("state");
    let bad_setting = Home::new().with("HTTP_SESSION_MAX", "lots");
    for (home, reason) in [(newer, "newer release"), (unwritable, "HTTP_MCP_HOME"), (bad_setting, "HTTP_SESSION_MAX")] {
        let output = raw_shim(&home, &[]).wait_with_output().unwrap();
        let reply: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(reply["error"]["message"].as_str().unwrap().contains(reason), "{reply}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(reason));
    }
}

#[test]
fn a_script_that_closes_stdin_gets_its_quick_answers_and_the_daemon_holds_no_pipe() {
    let (home, silent, plain) = (Home::new(), Server::silent(), Server::plain());
    let printed = stdout(raw_shim(&home, &[silent.url("/"), plain.url("/")]).wait_with_output().unwrap());
    let ids: Vec<_> = printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["id"].take()).collect();
    assert_eq!(ids, [0, 2]);
    silent.wait_for_hang_ups(1);
    assert!(home.run(&["status"]).status.success());
}

#[test]
fn closing_stdout_or_killing_the_shims_group_cancels_only_its_calls() {
    let (home, silent) = (Home::new(), Server::silent());
    let mut starter = Agent::start(home.command().process_group(0));
    let (mut bystander, pid) = (home.agent(), home.pid());
    starter.begin_call(json!({ "url": silent.url("/") }));
    let mut deaf = raw_shim(&home, &[silent.url("/")]);
    silent.wait_for_requests(2);

    let _still_open = deaf.stdin.take();
    drop(deaf.stdout.take());
    silent.wait_for_hang_ups(1);
    deaf.wait().unwrap();
    signal("KILL", format!("-{}", starter.process.id()));
    silent.wait_for_hang_ups(2);
    bystander.ok(json!({ "action": "session_list" }));
    assert_eq!(home.pid(), pid);
}

#[test]
fn stdio_may_be_a_socket_pair() {
    let (home, server) = (Home::new(), Server::new(|_| Reply::text("x".repeat(1 << 20))));
    let [(input, stdin), (output, stdout)] = [(); 2].map(|()| UnixStream::pair().unwrap());
    stdout.set_nonblocking(true).unwrap();
    let shim = home.command().stdin(OwnedFd::from(stdin)).stdout(OwnedFd::from(stdout)).spawn().unwrap();
    assert_eq!(Agent::over(shim, input, output).initialized().get(server.url("/")).ok()["content_length"], 1 << 20);
}

#[test]
fn a_bare_environment_and_a_long_home_find_the_same_private_daemon() {
    let mut home = Home::guarded();
    let user = home.path(&"h".repeat(150));
    home.state = user.join(".local/state/http-mcp");
    let mut usual = Agent::start(
        home.command().env_remove("HTTP_MCP_HOME").env("HOME", &user).env("XDG_STATE_HOME", home.path("xdg")),
    );
    let id = usual.session("main");
    let mut bare =
        Agent::start(Command::new(BINARY).env_clear().env("HOME", &user).env("PATH", "/bin").current_dir("/"));
    assert_eq!(bare.ok(json!({ "action": "session_list" }))["sessions"][0]["id"], id);
    for path in fs::read_dir(&home.state).unwrap().map(|file| file.unwrap().path()).chain([home.state.clone()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_host_that_stops_reading_is_no_longer_served_and_holds_nobody_up() {
    let (home, server) = (Home::new(), Server::new(|_| Reply::text("x".repeat(200 << 10))));
    let mut deaf = raw_shim(&home, &vec![server.url("/"); 450]);
    server.wait_for_requests(256);
    let mut other = home.agent();
    (0..50).for_each(|_| drop(other.get(server.url("/other")).ok()));
    let served = server.lines().iter().filter(|line| *line == "GET /").count();
    assert!(served < 300 && home.peak_memory() < 400, "{served} calls, {} MiB", home.peak_memory());
    assert_eq!(BufReader::new(deaf.stdout.take().unwrap()).lines().take(451).count(), 451);
    deaf.wait().unwrap();
}

#[test]
fn sigterm_lets_a_running_call_finish_and_refuses_new_ones() {
    let (release, released) = std::sync::mpsc::channel();
    let released = parking_lot::Mutex::new(released);
    let server = Server::new(move |_| released.lock().recv().map(|()| Reply::text("late")).unwrap());
    let home = Home::new();
    let (mut agent, pid) = (home.agent(), home.pid().to_string());
    let running = agent.begin_call(json!({ "url": server.url("/") }));
    server.wait_for_requests(1);
    signal("TERM", pid.clone());
    home.wait_for_exit(&pid);
    agent.call(json!({ "action": "session_list" })).fails("busy", "stopping");
    release.send(()).unwrap();
    assert_eq!(agent.finish(running).ok()["body"], "late");
}

#[test]
fn a_managed_daemon_takes_over_from_one_started_on_demand() {
    let home = Home::new();
    let mut agent = home.agent();
    let id = agent.session("main");
    assert!(String::from_utf8_lossy(&home.run(&["daemon"]).stderr).contains("already running"));
    let mut managed = home.command().args(["daemon", "--managed"]).stderr(Stdio::piped()).spawn().unwrap();
    assert!(BufReader::new(managed.stderr.take().unwrap()).lines().next().unwrap().unwrap().contains("ready"));
    assert_eq!((agent.session("main"), home.pid()), (id, managed.id()));
    stdout(home.run(&["stop"]));
    assert!(managed.wait().unwrap().success());
    assert_eq!(home.run(&["status"]).status.code(), Some(3));
}

#[test]
fn rubbish_on_the_socket_harms_nobody() {
    let home = Home::new();
    let (mut agent, pid) = (home.agent(), home.pid());
    for rubbish in [
        noise(4096),
        [&b"http-mcp\0\0\0\0\0\0"[..], &[0xff; 8]].concat(),
        [&b"http-mcp\0\0\0\0\0\0\0\0\0\x04"[..], &[0xfe; 4]].concat(),
    ] {
        let mut socket = UnixStream::connect(home.state.join("daemon.sock")).unwrap();
        socket.write_all(&rubbish).unwrap();
        let _hung_up = std::io::copy(&mut socket, &mut std::io::sink());
    }
    agent.ok(json!({ "action": "session_list" }));
    assert_eq!(home.pid(), pid);
}
