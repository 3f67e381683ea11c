//! MCP itself, as hosts speak it to the shim.

use crate::support::*;

fn modern(more: Value) -> Value {
    crate::support::modern(json!({}), more)
}

#[test]
fn speaks_each_revision_with_a_handshake() {
    let (home, server) = (Home::new(), Server::plain());
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mut agent = Agent::spawn(&mut home.command());
        assert_eq!(agent.initialize(version)["result"]["protocolVersion"], version);
        let reply = agent.request("tools/call", json!({ "name": "http", "arguments": { "url": server.url("/") } }));
        assert_eq!((&Outcome::of(&reply)["body"], reply["result"].get("structuredContent")), (&json!("ok"), None));
    }
}

#[test]
fn speaks_the_revision_with_no_handshake_even_across_a_crash() {
    let (home, server, silent) = (Home::new(), Server::plain(), Server::silent());
    let mut agent = Agent::spawn(&mut home.command());
    let call = |server: &Server| modern(json!({ "name": "http", "arguments": { "url": server.url("/") } }));
    let lost = agent.begin("tools/call", call(&silent));
    silent.wait_for_requests(1);
    home.kill_daemon();
    assert_eq!(agent.reply_to(lost)["result"]["resultType"], "complete");
    let reply = agent.request("tools/call", call(&server));
    assert_eq!((&reply["result"]["resultType"], &Outcome::of(&reply)["body"]), (&json!("complete"), &json!("ok")));
}

#[test]
fn answers_discover_and_then_initialize() {
    let home = Home::new();
    let mut agent = Agent::spawn(&mut home.command());
    assert!(
        agent.request("server/discover", modern(json!({})))["result"]["supportedVersions"]
            .to_string()
            .contains("2026-07-28")
    );
    assert_eq!(agent.initialized().ok(json!({ "action": "session_list" }))["count"], 0);
}

#[test]
fn the_schemas_fit_every_host() {
    fn check(schema: &Value, name: &str) {
        let keywords = ["type", "description", "properties", "items", "enum", "required"];
        assert!(schema.as_object().unwrap().keys().all(|key| keywords.contains(&key.as_str())), "{name}");
        assert!(schema["type"].is_string() && (schema["type"] == "array") == schema["items"].is_object(), "{name}");
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            assert!(property["description"].is_string(), "{name}");
            check(property, name);
        }
    }
    let home = Home::new();
    let tools = home.agent().request("tools/list", json!({}))["result"]["tools"].take();
    let read_only = tools.as_array().unwrap().iter().filter(|tool| tool["annotations"]["readOnlyHint"] == true);
    assert_eq!(read_only.map(|tool| &tool["name"]).collect::<Vec<_>>(), ["http_get", "http_read", "http_api"]);
    assert!(tools.to_string().len() <= 12_500);
    for tool in tools.as_array().unwrap() {
        assert!(tool["inputSchema"].to_string().len() <= 7000 && tool["description"].as_str().unwrap().len() <= 2000);
        check(&tool["inputSchema"], "the top");
    }
}

/// Every byte of it is paid for in every conversation. `UPDATE_SNAPSHOTS=1` rewrites the file.
#[test]
fn the_tools_are_listed_as_in_the_snapshot() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/fixtures/tools.json");
    let tools = Home::new().agent().request("tools/list", json!({}))["result"]["tools"].take();
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(path, format!("{tools:#}\n")).unwrap();
    }
    assert_eq!(tools, serde_json::from_slice::<Value>(&std::fs::read(path).unwrap()).unwrap());
}

#[test]
fn a_bad_line_gets_an_error_and_the_next_one_works() {
    let home = Home::new();
    let mut agent = home.agent();
    let call = |id: &str, value: &str| {
        format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"http","arguments":{{"json":{value}}}}}}}"#
        )
    };
    let cases = [
        ("not json".to_owned(), json!(null), -32700),
        ("[]".to_owned(), json!(null), -32600),
        (r#"{"jsonrpc":"2.0","id":"a"}"#.to_owned(), json!("a"), -32600),
        (call("1.5", "1"), json!(1.5), -32600),
        (call("null", "1"), json!(null), -32600),
        (call("\"deep\"", &format!("{}{}", "[".repeat(500), "]".repeat(500))), json!("deep"), -32600),
        (call("\"wide\"", &format!("[{}0]", "0,".repeat(1_000_000))), json!("wide"), -32600),
        (call("\"long\"", &format!("\"{}\"", "x".repeat(97 << 20))), json!("long"), -32600),
    ];
    for (line, id, code) in cases {
        agent.send(line);
        let reply = agent.receive().unwrap();
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)), "{reply}");
        agent.ok(json!({ "action": "session_list" }));
    }
}

#[test]
fn a_batch_is_answered_as_one() {
    let home = Home::new();
    let mut agent = home.agent();
    agent.send(json!([{ "jsonrpc": "2.0", "id": "a", "method": "ping" }, { "jsonrpc": "2.0", "method": "notifications/x" }, { "jsonrpc": "2.0", "id": "b", "method": "ping" }]));
    let mut ids: Vec<_> =
        agent.receive().unwrap().as_array().unwrap().iter().map(|reply| reply["id"].to_string()).collect();
    ids.sort();
    assert_eq!(ids, ["\"a\"", "\"b\""]);
}

#[test]
fn more_calls_than_may_be_in_flight_are_all_answered() {
    let (home, server) = (Home::new(), Server::plain());
    let mut agent = home.agent();
    let ids: Vec<_> = (0..600).map(|_| agent.begin_call(json!({ "url": server.url("/") }))).collect();
    assert!(ids.into_iter().all(|id| agent.finish(id)["body"] == "ok"));
}

#[test]
fn progress_rises_across_retries_and_nothing_follows_a_cancel() {
    let server = Server::new(|request| {
        if request.number == 0 { Reply::status(503) } else { Reply::text("some").stated_length(100).then_hold() }
    });
    let home = Home::new();
    let mut agent = home.agent();
    let arguments = json!({ "url": server.url("/"), "retry": { "max": 1, "backoff_ms": 1400 } });
    let id =
        agent.begin("tools/call", json!({ "name": "http", "arguments": arguments, "_meta": { "progressToken": "p" } }));
    let mut values = Vec::new();
    while values.len() < 3 || server.requests().len() < 2 {
        let notice = agent.receive().unwrap();
        assert_eq!(notice["params"]["progressToken"], "p");
        values.push(notice["params"]["progress"].as_f64().unwrap());
    }
    assert!(values.is_sorted_by(|earlier, later| earlier < later), "{values:?}");

    agent.cancel(id);
    server.wait_for_hang_ups(1);
    agent.request("ping", json!({}));
    assert!(agent.unclaimed.iter().all(|message| message["id"].is_null()), "a cancelled call was answered");
    agent.close_input();
    assert_eq!(agent.receive(), None);
}

#[test]
fn a_call_that_waits_its_turn_can_be_cancelled_before_it_is_sent() {
    let (home, silent, plain) = (Home::new(), Server::silent(), Server::plain());
    let mut agent = home.agent();
    let running: Vec<_> =
        (0..256).map(|_| agent.begin_call(json!({ "url": silent.url("/"), "timeout": 600_000 }))).collect();
    let waiting = [(); 9].map(|()| agent.begin_call(json!({ "action": "post", "url": plain.url("/") })));
    waiting.into_iter().for_each(|id| agent.cancel(id));
    silent.wait_for_requests(256);
    running.into_iter().for_each(|id| agent.cancel(id));
    silent.wait_for_hang_ups(256);
    agent.get(plain.url("/")).ok();
    assert_eq!(plain.lines(), ["GET /"]);
}

also_over_http2! {
    progress_rises_across_retries_and_nothing_follows_a_cancel,
    a_call_that_waits_its_turn_can_be_cancelled_before_it_is_sent,
}
