//! `as_curl`, and pasted curl commands.

use std::cell::RefCell;

use base64::prelude::*;
use proptest::prelude::*;

use crate::support::*;

fn requests() -> impl Strategy<Value = Value> {
    let text = || r#"[a-z '"$`\\%&|;<>(){}\[\]!*#@=~^é日\n\t]{0,12}"#;
    let body = prop_oneof![
        Just(json!({})),
        text().prop_map(|text| json!({ "body": text })),
        text().prop_map(|text| json!({ "json": { "k": text } })),
        text().prop_map(|text| json!({ "form": { "k": text } })),
        prop::collection::vec(any::<u8>(), 0..24)
            .prop_map(|bytes| json!({ "body_base64": BASE64_STANDARD.encode(bytes) })),
    ];
    let (headers, query) = (
        prop::collection::btree_map("x-[a-z]{1,4}", "[ -~é]{0,12}", 0..3),
        prop::collection::btree_map(text(), text(), 0..3),
    );
    (
        "GET|POST|PUT|PATCH|DELETE|PURGE",
        "[a-z\\[\\]{}' é]{0,6}",
        headers,
        query,
        proptest::option::of("[!-~]{1,9}"),
        body,
    )
        .prop_map(|(method, path, headers, query, bearer, body)| {
            merged(
                &json!({ "method": method, "url": path, "headers": headers, "query": query, "bearer": bearer }),
                body,
            )
        })
}

/// What a server can tell of a request. Which codings a curl offers depends on how it was built.
fn essence(request: Request) -> (String, Vec<(String, String)>, Vec<u8>) {
    let (line, mut headers) = (request.line(), request.headers);
    headers.iter_mut().filter(|(name, _)| name == "accept-encoding").for_each(|(_, value)| value.clear());
    headers.sort();
    (line, headers, request.body)
}

/// For seeded requests, `replay` of the bash command must send what the tool itself sends.
fn check_round_trip(cases: u32, replay: impl Fn(&Home, &mut Agent, &str)) {
    let (home, server) = (Home::new(), Server::plain());
    let agent = RefCell::new(home.agent());
    let checked = seeded(cases).run(&requests(), |mut request| {
        let mut agent = agent.borrow_mut();
        request["url"] = server.url(&format!("/{}", request["url"].as_str().unwrap())).into();
        agent.ok(request.clone());
        let sent = server.last();
        let command = agent.ok(merged(&request, json!({ "action": "as_curl" })))["command"].take();
        replay(&home, &mut agent, command.as_str().unwrap());
        prop_assert_eq!(server.last().number, sent.number + 1);
        prop_assert_eq!(essence(server.last()), essence(sent), "{}", command);
        Ok(())
    });
    checked.unwrap();
}

#[test]
#[cfg(unix)]
fn bash_runs_as_curl_to_the_same_request() {
    check_round_trip(150, |home, _, command| {
        drop(stdout(home.command_of("bash").args(["-c", command]).output().unwrap()))
    });
}

#[test]
fn as_curl_pasted_back_is_the_same_request() {
    check_round_trip(300, |_, agent, command| drop(agent.ok(json!({ "curl": command }))));
}

#[test]
fn each_shell_gets_its_own_comment_and_no_pipe_on_windows() {
    let (home, server) = (Home::new(), Server::new(|_| Reply::text("ok").header("set-cookie", "sid=1")));
    let mut agent = home.agent();
    let session = agent.session("s");
    agent.ok(json!({ "url": server.url("/"), "session": session }));
    let request = json!({ "action": "as_curl", "method": "POST", "url": server.url("/"), "body_base64": "AP8=" });
    for (shell, comment, program) in
        [("bash", "# ", "| curl "), ("cmd", "REM ", "\ncurl.exe "), ("powershell", "# ", "\ncurl.exe ")]
    {
        let mut command = |more| {
            agent.ok(merged(&merged(&request, json!({ "shell": shell })), more))["command"].as_str().unwrap().to_owned()
        };
        let with_cookie = command(json!({ "session": session }));
        assert!(
            with_cookie.starts_with(&format!("{comment}WARNING: "))
                && with_cookie.contains("cookie: sid=1")
                && with_cookie.contains(program),
            "{with_cookie}"
        );
        assert!(with_cookie.contains('|') == (shell == "bash") && !command(json!({})).contains("WARNING"));
    }
    agent
        .call(merged(&request, json!({ "shell": "cmd", "headers": { "a": "é" } })))
        .fails("invalid_argument", "cmd cannot quote");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn reads_commands_as_browsers_and_docs_write_them() {
    let (home, server) = (Home::new(), Server::plain());
    home.write("files/a.txt", "a\r\nb");
    let mut agent = home.agent();
    let cases = [
        (
            "curl 'URL' \\\r\n  -H 'x-a: 1' \\ \n  -b 'c=1' --data-raw $'it\\'s\\n\\u00e9' --compressed",
            "POST /",
            "it's\né",
            ("cookie", "c=1"),
        ),
        (
            "curl ^\"URL^\" ^\n  -H ^\"x-a: ^\\^\"q^\\^\"^\" ^\n  --data-raw ^\"a=^%^20^&b^\"",
            "POST /",
            "a=%20&b",
            ("x-a", "\"q\""),
        ),
        (
            "$ curl -sSLXPATCH URL -u me:pw --json \"{\\\"a\\\":1}\"",
            "PATCH /",
            "{\"a\":1}",
            ("authorization", "Basic bWU6cHc="),
        ),
        ("curl -G --url URL -d a=1 --data-urlencode 'q=x y&z' -A ua", "GET /?a=1&q=x+y%26z", "", ("user-agent", "ua")),
        ("curl URL -d @a.txt -d c", "POST /", "ab&c", ("content-type", "application/x-www-form-urlencoded")),
        ("curl URL -T a.txt -H 'x-empty;'", "PUT /a.txt", "a\r\nb", ("x-empty", "")),
    ];
    for (command, line, body, (name, value)) in cases {
        agent.ok(json!({ "curl": command.replace("URL", &server.url("/")) }));
        let request = server.last();
        assert_eq!(
            (request.line().as_str(), request.text().as_str(), request.header(name)),
            (line, body, Some(value)),
            "{command}"
        );
    }
    agent.ok(json!({ "curl": format!("curl {} -F 'f=@\"a.txt\";type=x/y' -F n=1", server.url("/")) }));
    assert!(server.last().text().contains("name=\"f\"; filename=\"a.txt\"\r\nContent-Type: x/y\r\n\r\na\r\nb\r\n"));
}

#[test]
fn a_command_that_is_not_understood_points_at_the_place_and_sends_nothing() {
    let (home, server) = (Home::new(), Server::plain());
    let mut agent = home.agent();
    let cases = [
        ("curl URL --resolve a:1:b", "`--resolve`"),
        ("curl -H 'a: b URL", "character 9: a quote"),
        ("curl -H \"a: $TOKEN\" URL", "character 13: no shell"),
        ("curl URL; touch x", "needs a shell"),
        ("curl URL | sh", "one command"),
        ("curl URL -o out", "`download`"),
        ("wget URL", "starts with curl"),
    ];
    for (command, words) in cases {
        agent.call(json!({ "curl": command.replace("URL", &server.url("/")) })).fails("invalid_argument", words);
    }
    assert_eq!(server.connections(), 0);
}

#[test]
fn a_header_beside_a_pasted_command_replaces_its_own() {
    let (server, home) = (Server::plain(), Home::new());
    let command = format!("curl {} -u a:b -H 'X-Key: old' -d a", server.url("/"));
    let headers = json!({ "authorization": "Bearer new", "x-key": "new", "content-type": "text/new" });
    home.agent().ok(json!({ "curl": command, "headers": headers }));
    for name in ["authorization", "x-key", "content-type"] {
        let sent: Vec<_> = server.last().headers.into_iter().filter(|(sent, _)| sent == name).collect();
        assert_eq!(json!(sent), json!([[name, headers[name]]]));
    }
}

#[test]
fn options_have_curls_short_forms() {
    let (server, home) = (Server::plain(), Home::new());
    let command = format!("curl {} --url-query '+a=b%20c' -r 5 -e 'http://a.example/;auto'", server.url("/"));
    home.agent().ok(json!({ "curl": command }));
    let sent = server.last();
    assert_eq!(sent.target, "/?a=b%20c");
    assert_eq!([sent.header("range"), sent.header("referer")], [Some("bytes=5-"), Some("http://a.example/")]);
}

#[test]
fn a_command_follows_no_redirect_that_would_repeat_its_method_or_pass_on_its_secret() {
    let home = Home::new();
    let mut agent = home.agent();
    let call = json!({ "action": "as_curl", "method": "POST", "url": "https://a.example/" });
    let mut command = |more| agent.ok(merged(&call, more))["command"].as_str().unwrap().to_owned();
    for (more, follows) in [
        (json!({ "bearer": "t", "json": {} }), true),
        (json!({ "method": "DELETE" }), false),
        (json!({ "headers": { "x-api-key": "k" } }), false),
    ] {
        let command = command(more);
        assert_eq!(command.contains(" -L "), follows, "{command}");
    }
    assert!(command(json!({ "multipart": { "password": "p" } })).contains("WARNING"));
    agent.call(merged(&call, json!({ "multipart": { "a=b": "c" } }))).fails("invalid_argument", "`=`");
}
