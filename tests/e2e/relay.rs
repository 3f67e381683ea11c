//! The same-origin relay.

use crate::support::*;
use crate::web::listening;

fn relaying(upstream: &Server, rest: &str) -> (Home, Browser) {
    let home = listening(&format!(
        "[profile.db]\nbase_url = '{}'\nbearer = 'upstream-secret'\nmcp = true\n{rest}",
        upstream.url("/mcp")
    ));
    let browser = Browser::open(&home, "relay:db");
    (home, browser)
}

fn events(text: &str) -> Reply {
    Reply::of("text/event-stream", text).stated_length(None).then_hold()
}

#[test]
fn only_listed_headers_pass_and_the_key_is_swapped_for_the_profiles_secret() {
    let upstream = Server::new(|request| match request.number {
        0 => Reply::status(418)
            .header("mcp-session-id", "s")
            .header("set-cookie", "a=1")
            .header("access-control-allow-origin", "*")
            .body("tea"),
        _ => Reply::redirect(307, "/mcp/moved?x"),
    });
    let (_home, browser) = relaying(&upstream, "");
    let page = browser
        .with("cookie", "c=1")
        .with("mcp-name", "n")
        .with("last-event-id", "7")
        .with("x-other", "o")
        .send("PUT", "/relay/db/a%20b?q=1", "body");
    let sent = upstream.last();
    assert_eq!((sent.line().as_str(), sent.text().as_str()), ("PUT /mcp/a%20b?q=1", "body"));
    assert_eq!(
        ["authorization", "mcp-name", "last-event-id", "cookie", "x-other"].map(|name| sent.header(name)),
        [Some("Bearer upstream-secret"), Some("n"), Some("7"), None, None]
    );
    assert_eq!(
        ["mcp-session-id", "x-accel-buffering", "set-cookie", "access-control-allow-origin"]
            .map(|name| page.header(name)),
        [Some("s"), Some("no"), None, None]
    );
    assert_eq!((page.status, page.text().as_str()), (418, "tea"));
    assert_eq!(browser.get("/relay/db").header("location"), Some("/relay/db/moved?x"));
    assert_eq!(browser.get("/relay/db/../admin").status, 403);
}

#[test]
fn a_tool_outside_the_list_is_refused_however_it_is_spelt_and_whoever_asks() {
    let upstream = Server::plain();
    let (home, browser) = relaying(&upstream, "tools = ['query']");
    let spellings = [
        r#"{"method":"tools/call","params":{"name":"drop"}}"#,
        r#"{"\u006dethod":"tools\/call","params":{"name":"dr\u006fp"}}"#,
        r#"{"method":"tools/call","params":{"name":"query","name":"drop"}}"#,
        r#"{"method":"tools/call","method":"ping","params":{"name":"drop"}}"#,
        r#"{"method":"ping","Method":"tools/call","params":{"name":"drop"}}"#,
        r#"{"method":"tools/call","params":{"name":"query"},"paramſ":{"name":"drop"}}"#,
        r#"{"method":["tools/call"],"params":{"name":"drop"}}"#,
        r#"{"method":"tools/call","params":["drop"]}"#,
        r#"[{"method":"tools/call","params":{"name":"query"}}]"#,
        r#"{"method":"ping"}{"method":"tools/call","params":{"name":"drop"}}"#,
        "\u{feff}{\"method\":\"tools/call\",\"params\":{\"name\":\"drop\"}}",
    ];
    let mut agent = home.agent();
    for spelling in spellings {
        assert_eq!(browser.post("/relay/db", spelling).status, 403, "{spelling}");
        agent
            .call(json!({ "action": "post", "profile": "db", "body": spelling }))
            .fails("blocked", "only the tools [query]");
    }
    let allowed = r#"{"method":"tools/call","params":{"name":"query"}}"#;
    assert_eq!(browser.with("content-encoding", "gzip").post("/relay/db", allowed).status, 403);
    assert_eq!(
        browser.with("content-type", "application/json; charset=utf-7").send("POST", "/relay/db", allowed).status,
        403
    );
    assert_eq!(upstream.connections(), 0);
    assert_eq!([allowed, r#"{"method":"tools/list"}"#].map(|body| browser.post("/relay/db", body).status), [200, 200]);
}

#[test]
fn leaving_closes_the_upstream_and_cancels_only_where_that_is_needed_and_safe() {
    let upstream = Server::new(|request| match request.text() {
        text if text.contains("cancelled") => Reply::status(202),
        text if text.contains("answered") => {
            events("data: {\"jsonrpc\":\"2.0\",\"id\":7,\"result\":{}}\n\ndata: first\n\n")
        }
        text if text.contains("silent") => Reply::nothing().then_hold(),
        _ => events("data: {\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"ping\"}\n\ndata: first\n\n"),
    });
    let (_home, browser) = relaying(&upstream, "");
    let cases = [
        ("2026-07-28", "s0", "tools/call"),
        ("2025-11-25", "", "tools/call"),
        ("2025-11-25", "s2", "initialize"),
        ("2025-11-25", "s3", "answered"),
        ("2025-11-25", "s4", "tools/call"),
    ];
    for (count, (version, session, method)) in (1..).zip(cases) {
        let browser = browser.with("mcp-protocol-version", version).with("mcp-session-id", session);
        // The upstream's stream is still open, so this line can only have been passed on unbuffered.
        browser.post("/relay/db", json!({ "jsonrpc": "2.0", "id": 7, "method": method })).line_with("first");
        upstream.wait_for_hang_ups(count);
    }
    upstream.wait_for_requests(6);
    let before_any_answer =
        browser.with("mcp-session-id", "s5").begin("POST", "/relay/db", r#"{"id":7,"method":"silent"}"#);
    upstream.wait_for_requests(7);
    drop(before_any_answer);
    upstream.wait_for_requests(8);
    let cancels: Vec<_> =
        upstream.requests().into_iter().filter(|request| request.text().contains("\"requestId\":7")).collect();
    assert_eq!(
        cancels.iter().map(|request| request.header("mcp-session-id").unwrap()).collect::<Vec<_>>(),
        ["s4", "s5"]
    );
}

#[test]
fn a_silent_upstream_times_out_but_not_on_a_listening_stream() {
    let upstream =
        Server::new(
            |request| if request.method == "GET" { events("data: first\n\n") } else { Reply::nothing().then_hold() },
        );
    let (home, browser) = relaying(&upstream, "[defaults]\ntimeout = 1500");
    let mut listening = browser.with("accept", "text/event-stream").get("/relay/db");
    listening.line_with("first");
    assert_eq!([(); 2].map(|()| browser.post("/relay/db", "{}").status), [504; 2]);
    assert_eq!(home.json("status")["calls"], 1);
    let keys: Value = serde_json::from_str(&stdout(home.run(&["key", "list", "--json"]))).unwrap();
    stdout(home.run(&["key", "revoke", keys[0]["name"].as_str().unwrap()]));
    upstream.wait_for_hang_ups(3);
}

#[test]
fn a_call_whose_stream_stalls_ends_with_an_error_for_its_id() {
    let upstream = Server::new(|_| events(": working\n\n"));
    let (_home, browser) = relaying(&upstream, "[defaults]\ntimeout = 1500");
    let event =
        browser.post("/relay/db", json!({ "jsonrpc": "2.0", "id": 7, "method": "tools/call" })).line_with("data: ");
    let reply: Value = serde_json::from_str(&event["data: ".len()..]).unwrap();
    assert_eq!((&reply["id"], &reply["error"]["data"]["error"]), (&json!(7), &json!("timeout")));
}
