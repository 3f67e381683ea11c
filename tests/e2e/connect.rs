//! `connect`: hosts and servers of both eras, and sessions that recover.

use std::sync::Arc;
use std::sync::mpsc;

use parking_lot::Mutex;

use crate::support::*;

const BIG: &str = "123456789012345678901234567890";

pub fn connect(home: &Home, arguments: &[&str]) -> Agent {
    Agent::spawn(home.command().arg("connect").args(arguments))
}

pub fn greeting() -> Value {
    let capabilities = json!({ "tools": { "listChanged": true } });
    json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": { "name": "s", "version": "1" } })
}

fn event(message: &Value) -> String {
    format!("event: message\ndata: {message}\n\n")
}

fn call(tool: &str) -> Value {
    json!({ "name": tool, "arguments": { "region": "é" } })
}

/// A server from before 2026-07-28. Emptying the session that it gives makes it forget that.
fn classic() -> (Server, Arc<Mutex<String>>) {
    let current = Arc::new(Mutex::new(String::new()));
    let session = Arc::clone(&current);
    let (answer, answers) = mpsc::channel::<Value>();
    let answers = Arc::new(Mutex::new(answers));
    let server = Server::new(move |request| {
        let message = request.json();
        let events = || Reply::of("text/event-stream", "").stated_length(None);
        let tool = message["params"]["name"].as_str().unwrap_or_default();
        match (request.rpc().as_str(), tool) {
            ("initialize", _) => {
                *session.lock() = format!("s{}", request.number);
                request.answered_with(greeting()).header("mcp-session-id", &*session.lock())
            }
            _ if request.header("mcp-session-id").is_none() => Reply::status(400),
            _ if request.header("mcp-session-id") != Some(&session.lock()) => Reply::status(404),
            ("GET", _) => Reply::status(405),
            ("tools/list", _) => request.answered_with(json!({ "tools": [{ "name": "ask" }, { "name": "drop" }] })),
            ("resources/subscribe", _) => request.answered_with(json!({})),
            (_, "full") => Reply::json(
                400,
                json!({ "id": message["id"], "error": { "code": 1, "message": "That session is full" } }),
            ),
            (_, "hang") => events().then_hold(),
            (_, "break") => events().then_close(),
            (_, "ask") => {
                let answers = Arc::clone(&answers);
                events().then_stream(move |stream| {
                    let params =
                        json!({ "message": "Sure?", "requestedSchema": { "type": "object", "properties": {} } });
                    let changed = json!({ "jsonrpc": "2.0", "method": "notifications/tools/list_changed" });
                    let question =
                        json!({ "jsonrpc": "2.0", "id": 0, "method": "elicitation/create", "params": params });
                    stream.write_all((event(&changed) + &event(&question)).as_bytes())?;
                    let said = answers.lock().recv().unwrap();
                    stream.write_all(
                        event(&json!({ "jsonrpc": "2.0", "id": message["id"], "result": { "said": said } })).as_bytes(),
                    )
                })
            }
            ("tools/call", _) => {
                let seen = json!(request.header("x-key"));
                Reply::of(
                    "application/json",
                    format!("{{\"id\":{},\n\"result\":{{\"n\":\n{BIG},\"key\":{seen}}}}}", message["id"]),
                )
            }
            _ => {
                message.get("result").into_iter().for_each(|result| answer.send(result["action"].clone()).unwrap());
                Reply::status(202)
            }
        }
    });
    (server, current)
}

fn count(server: &Server, method: &str) -> usize {
    server.requests().iter().filter(|request| request.rpc() == method).count()
}

#[test]
fn a_session_outlives_its_server_and_the_daemon_and_no_call_is_sent_twice() {
    let ((server, session), home) = (classic(), Home::guarded().with("KEY", "from-the-host"));
    let mut host = connect(&home, &[&server.url("/mcp?v=1"), "--header", "X-Key: ${KEY}"]).initialized();
    let result = host.request("tools/call", call("plain"))["result"].take();
    assert_eq!((result["n"].as_f64(), server.last().header("x-key")), (BIG.parse().ok(), Some("from-the-host")));
    assert!(!result.to_string().contains("from-the-host") && server.last().target == "/mcp?v=1");

    session.lock().clear();
    assert!(host.request("tools/call", call("plain"))["result"].is_object());
    host.request("resources/subscribe", json!({ "uri": "file:///a" }));
    home.kill_daemon();
    assert!(host.request("tools/call", call("plain"))["result"].is_object());
    assert!(count(&server, "initialize") == 3 && count(&server, "resources/subscribe") > 1);

    let calls = count(&server, "tools/call") + 1;
    assert_eq!(host.request("tools/call", call("full"))["error"]["code"], 1);
    assert_eq!(host.request("tools/call", call("break"))["error"]["data"]["error"], "outcome_unknown");
    assert_eq!(count(&server, "tools/call"), calls + 1);

    let hanging = host.begin("tools/call", call("hang"));
    eventually(|| count(&server, "tools/call") == calls + 2);
    host.cancel(hanging);
    eventually(|| count(&server, "notifications/cancelled") == 2);
    host.close_input();
    eventually(|| count(&server, "DELETE") == 1);
    home.agent().call(json!({ "profile": server.url("/mcp") })).fails("not_found", "profile");
}

#[test]
fn a_classic_servers_question_reaches_a_host_of_either_era() {
    let ((server, _), home) = (classic(), Home::guarded());
    let mut host = connect(&home, &[&server.url("/mcp")]).initialized_to_ask();
    let asking = host.begin("tools/call", call("ask"));
    assert_eq!(host.answer_question("decline"), "Sure?");
    assert_eq!(host.reply_to(asking)["result"]["said"], "decline");
    host.hear("notifications/tools/list_changed");

    let mut host = connect(&home, &[&server.url("/mcp")]);
    let params = |more| modern(json!({ "elicitation": {} }), more);
    assert_eq!(
        host.request("server/discover", params(json!({})))["result"]["supportedVersions"],
        json!(["2026-07-28"])
    );
    let listening =
        host.begin("subscriptions/listen", params(json!({ "notifications": { "toolsListChanged": true } })));
    host.hear("notifications/subscriptions/acknowledged");
    let asked = host.request("tools/call", params(call("ask")))["result"].take();
    let (key, question) = asked["inputRequests"].as_object().unwrap().iter().next().unwrap();
    assert_eq!(question["params"]["message"], "Sure?");
    let answer = json!({ "inputResponses": { key: { "action": "accept" } }, "requestState": asked["requestState"] });
    let result = host.request("tools/call", params(merged(&call("ask"), answer)))["result"].take();
    assert_eq!((&result["said"], &result["resultType"]), (&json!("accept"), &json!("complete")));
    let changed = host.hear("notifications/tools/list_changed");
    assert_eq!(changed["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], listening);
    assert_eq!(count(&server, "tools/call"), 2);
}

#[test]
fn a_classic_host_reaches_a_modern_server() {
    let server = Server::new(|request| {
        let params = &request.json()["params"];
        let schema = |kind: &str| json!({ "properties": { "region": { "type": kind, "x-mcp-header": "Region" } } });
        let refuse =
            |code: i64| Reply::json(400, json!({ "jsonrpc": "2.0", "error": { "code": code, "message": "no" } }));
        request.answered_with(match request.rpc().as_str() {
            method if request.header("mcp-method") != Some(method) => return refuse(-32020),
            "server/discover" => json!({ "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} } }),
            "tools/list" => {
                json!({ "tools": [{ "name": "ask", "inputSchema": schema("string") }, { "name": "bad", "inputSchema": schema("number") }] })
            }
            _ if request.header("mcp-param-region") != Some("=?base64?w6k=?=") => return refuse(-32020),
            _ if params["requestState"] == "kept" => json!({ "said": params["inputResponses"]["q"]["action"] }),
            _ => {
                let question = json!({ "method": "elicitation/create", "params": { "message": "Sure?" } });
                json!({ "resultType": "input_required", "inputRequests": { "q": question }, "requestState": "kept" })
            }
        })
    });
    let home = Home::guarded();
    let mut host = connect(&home, &[&server.url("/")]).initialized_to_ask();
    let asking = host.begin("tools/call", call("ask"));
    host.answer_question("accept");
    assert_eq!(host.reply_to(asking)["result"]["said"], "accept");
    assert_eq!(host.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().len(), 1);
    assert_eq!(host.request("ping", json!({}))["result"], json!({}));
}

#[test]
fn the_older_transport_is_reached_with_the_profiles_secret() {
    let (send, outbox) = mpsc::channel::<Value>();
    let outbox = Arc::new(Mutex::new(outbox));
    let server = Server::new(move |request| match request.line().as_str() {
        "GET /sse" => {
            let outbox = Arc::clone(&outbox);
            Reply::of("text/event-stream", "event: endpoint\ndata: /message?s=1\n\n").stated_length(None).then_stream(
                move |stream| outbox.lock().iter().try_for_each(|message| stream.write_all(event(&message).as_bytes())),
            )
        }
        "POST /message?s=1" => {
            let result = if request.rpc() == "initialize" {
                greeting()
            } else {
                json!({ "sent": request.header("authorization") })
            };
            request
                .json()
                .get("id")
                .into_iter()
                .for_each(|id| send.send(json!({ "id": id, "result": result })).unwrap());
            Reply::status(202)
        }
        _ => Reply::status(404),
    });
    let home = Home::guarded();
    home.configure(format!("[profile.p]\nbase_url = '{}'\nmcp = true\nbearer = 'a-long-secret'", server.url("/sse")));
    let sent = connect(&home, &["p"]).initialized().request("tools/call", call("any"))["result"]["sent"].to_string();
    assert!(sent.contains("Bearer ") && !sent.contains("secret"), "{sent}");
    assert_eq!(server.last().header("authorization"), Some("Bearer a-long-secret"));
}

#[test]
fn a_profiles_rules_hold_for_a_bridged_host() {
    let ((server, _), home) = (classic(), Home::guarded());
    let rules = "tools = ['ask', 'plain']\nconfirm = ['tool PLAIN']";
    home.configure(format!("[profile.p]\nbase_url = '{}'\nmcp = true\n{rules}", server.url("/mcp")));
    let mut host = connect(&home, &["p"]).initialized_to_ask();
    assert_eq!(host.request("tools/list", json!({}))["result"]["tools"], json!([{ "name": "ask" }]));
    assert_eq!(host.request("tools/call", call("drop"))["error"]["data"]["error"], "blocked");
    for (action, error) in [("decline", json!("declined")), ("accept", json!(null))] {
        let asking = host.begin("tools/call", call("plain"));
        assert!(host.answer_question(action).contains(r#"Tool: plain {"region":"é"}"#));
        assert_eq!(host.reply_to(asking)["error"]["data"]["error"], error);
    }
    let mut mute = connect(&home, &["p"]).initialized();
    let id = mute.request("tools/call", call("plain"))["error"]["data"]["approval_id"].take();
    stdout(home.run(&["approve", id.as_str().unwrap(), "--yes"]));
    assert!(mute.request("tools/call", call("plain"))["result"].is_object());
    assert_eq!(count(&server, "tools/call"), 2);
}

#[test]
fn a_server_that_is_down_or_is_none_gives_the_host_the_cause() {
    let home = Home::guarded();
    let page = Server::new(|_| Reply::status(404).body("no such page"));
    let closed = format!("http://{}/", std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    for (target, words) in
        [(page.url("/"), "MCP endpoint"), (closed, "refused"), ("nobody".into(), "no [profile.nobody]")]
    {
        let error = connect(&home, &[&target]).initialize("2025-06-18")["error"].take();
        assert!(error["message"].as_str().unwrap().contains(words), "{error}");
    }
}

also_over_http2!(a_classic_host_reaches_a_modern_server, a_profiles_rules_hold_for_a_bridged_host);

#[test]
fn a_hosts_notifications_reach_the_server_in_order() {
    let (heard, hearing) = mpsc::channel();
    let server = Server::new(move |request| match request.rpc().as_str() {
        "initialize" => request.answered_with(greeting()),
        "GET" => Reply::status(405),
        "notifications/note" => {
            heard.send(request.json()["params"]["number"].take()).unwrap();
            Reply::status(202)
        }
        _ => Reply::status(202),
    });
    let home = Home::new();
    let mut host = connect(&home, &[&server.url("/mcp")]).initialized();
    for number in 0..40 {
        host.send(json!({ "jsonrpc": "2.0", "method": "notifications/note", "params": { "number": number } }));
    }
    assert_eq!(Vec::from_iter(hearing.iter().take(40)), Vec::from_iter((0..40).map(Value::from)));
}

#[test]
fn a_tool_that_may_have_run_is_not_called_again_whatever_status_follows() {
    let server = Server::new(|request| match (request.rpc().as_str(), request.json()["params"]["name"].as_str()) {
        ("initialize", _) => request.answered_with(greeting()).header("mcp-session-id", "s"),
        (_, Some("moved")) => Reply::redirect(303, "/mcp/result"),
        (_, Some("slow")) => Reply::status(504),
        ("GET", _) => Reply::status(if request.target == "/mcp" { 405 } else { 404 }),
        _ => Reply::status(202),
    });
    let home = Home::new();
    let mut host = connect(&home, &[&server.url("/mcp")]).initialized();
    for tool in ["moved", "slow"] {
        assert_eq!(host.request("tools/call", call(tool))["error"]["data"]["error"], "outcome_unknown", "{tool}");
    }
    assert_eq!(count(&server, "tools/call"), 2);
}

#[test]
fn a_null_result_is_still_an_answer() {
    let server = Server::new(|request| match request.rpc().as_str() {
        "initialize" => request.answered_with(greeting()),
        "ping" => request.answered_with(Value::Null),
        _ => Reply::status(202),
    });
    let home = Home::new();
    let mut host = connect(&home, &[&server.url("/mcp")]).initialized();
    assert_eq!(host.request("ping", json!({})).get("result"), Some(&Value::Null));
}
