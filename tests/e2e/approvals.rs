//! `confirm` and `deny`, and each way of asking the person.

use std::cell::RefCell;

use proptest::prelude::*;

use crate::support::*;

const FORM: &str = "<form method=post action=/api/repos/x/merge><input name=token value=TOKEN></form>";

fn site() -> Server {
    Server::new(|request| match request.target.as_str() {
        "/api/form" => Reply::of("text/html", FORM.replace("TOKEN", &format!("t{}", request.number))),
        "/api/moved" => Reply::redirect(307, "/api/repos/x/merge"),
        "/api/list" => Reply::json(200, json!([1])).header("link", "</api/admin/2>; rel=next"),
        _ => Reply::text("done"),
    })
}

fn guarded_by_rules(server: &Server) -> Home {
    let home = Home::new();
    let rules = "confirm = ['DELETE *', 'post /Repos/*/merge']\ndeny = ['* /admin/*']";
    let of_all = format!("[defaults]\nconfirm = ['PUT 127.0.0.1:{}/*']\ndeny = ['* 127.0.0.1/vault']", server.port);
    home.configure(format!("{of_all}\n[profile.p]\nbase_url = '{}'\n{rules}", server.url("/api")));
    home
}

fn delete(path: &str) -> Value {
    json!({ "action": "delete", "profile": "p", "url": path })
}

fn writes(server: &Server) -> Vec<String> {
    server.lines().into_iter().filter(|line| !line.starts_with("GET")).collect()
}

/// Makes a call that needs approval, and gives it.
fn approve(home: &Home, agent: &mut Agent, call: &Value) -> String {
    let id = agent.call(call.clone()).fails("approval_required", "http-mcp approve")["approval_id"].take();
    stdout(home.run(&["approve", id.as_str().unwrap(), "--yes"]))
}

#[test]
fn a_classic_host_is_asked_and_each_answer_has_its_effect() {
    let server = site();
    let home = guarded_by_rules(&server);
    let mut agent = Agent::spawn(&mut home.command()).initialized_to_ask();
    let call = merged(&delete("/x"), json!({ "body": "a\nDELETE http://other/\u{202e}\u{1b}[2K" }));
    for (action, error) in
        [("decline", json!("declined")), ("cancel", json!("approval_required")), ("accept", json!(null))]
    {
        assert!(writes(&server).is_empty());
        let asking = agent.begin_call(call.clone());
        let question = agent.answer_question(action);
        assert!(question.starts_with("test wants to send this request with profile p"), "{question}");
        assert!(question.contains(&format!("\nDELETE {}\n", server.url("/api/x"))), "{question}");
        assert!(question.contains(r": a DELETE http://other/\u{202e}\u{1b}[2K"), "{question}");
        assert_eq!(agent.finish(asking)["error"], error);
    }
    let asking = agent.begin_call(merged(&delete("/{}"), json!({ "each": [1, 2] })));
    let question = agent.answer_question("accept");
    assert!(question.contains("these 2 requests") && question.contains("/api/2"), "{question}");
    agent.finish(asking).ok();
    assert_eq!(writes(&server), ["DELETE /api/x", "DELETE /api/1", "DELETE /api/2"]);
}

#[test]
fn a_modern_host_is_asked_by_a_result() {
    let server = site();
    let home = guarded_by_rules(&server);
    let mut agent = Agent::spawn(&mut home.command());
    let call = modern(json!({ "elicitation": {} }), json!({ "name": "http", "arguments": delete("/x") }));
    for (action, error) in
        [("decline", json!("declined")), ("cancel", json!("approval_required")), ("accept", json!(null))]
    {
        let asked = agent.request("tools/call", call.clone())["result"].take();
        let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
        let answer = json!({ "inputResponses": { key: { "action": action } }, "requestState": asked["requestState"] });
        assert_eq!(Outcome::of(&agent.request("tools/call", merged(&call, answer)))["error"], error);
    }
    assert_eq!(writes(&server).len(), 1);
}

#[test]
fn an_approval_serves_once_and_only_the_call_that_was_shown() {
    let server = site();
    let home = guarded_by_rules(&server);
    let mut agent = home.agent();
    let file = home.write("files/up", "shown");
    let upload = json!({ "action": "put", "url": server.url("/up"), "multipart": { "f": { "path": file } } });
    assert!(approve(&home, &mut agent, &upload).contains("shown"));
    agent.call(merged(&upload, json!({ "headers": { "x": "1" } }))).fails("approval_required", "");
    home.write("files/up", "other");
    agent.call(upload.clone()).fails("approval_required", "");
    home.write("files/up", "shown");
    agent.ok(upload.clone());
    let id = agent.call(upload.clone())["approval_id"].as_str().unwrap().to_owned();
    assert!(home.json("approvals").as_array().unwrap().iter().any(|pending| pending["id"] == id));
    assert!(!home.run_with_input(&["approve", &id], "n\n").status.success());
    stdout(home.run(&["decline", &id]));
    agent.call(upload).fails("declined", "");

    let form = json!({ "profile": "p", "url": "/form", "submit": "form" });
    for call in [form.clone(), merged(&form, json!({ "background": true }))] {
        let shown = approve(&home, &mut agent, &call);
        let result = agent.ok(call);
        result.get("job_id").into_iter().for_each(|_| drop(agent.job_result(&result)));
        assert!(shown.contains(&server.last().text()) && server.last().method == "POST", "{shown}");
    }
    assert_eq!(writes(&server).len(), 3);
}

#[test]
fn no_road_leads_round_a_rule() {
    let server = site();
    let home = guarded_by_rules(&server);
    let mut agent = home.agent();
    let post = |path: &str, more| merged(&json!({ "action": "post", "profile": "p", "url": path }), more);
    let file = home.write("files/form", "_method=DELETE");
    let as_form = json!({ "content-type": "application/x-www-form-urlencoded" });
    let two_types = "application/x-www-form-urlencoded; x=json";
    let oauth = json!({ "action": "oauth2_client_credentials", "client_id": "c", "client_secret": "s" });
    for (call, error) in [
        (post("/x", json!({ "form": { "_method": "delete" } })), "approval_required"),
        (post("/x", json!({ "body_file": file, "headers": as_form })), "approval_required"),
        (post("/x", json!({ "headers": { "x_http_method_override": "DELETE" } })), "approval_required"),
        (
            post("/x", json!({ "body": "_method=DELETE", "headers": { "content-type": two_types } })),
            "approval_required",
        ),
        (post("/x", json!({ "form": { "a": 1 }, "headers": { "content-encoding": "gzip" } })), "approval_required"),
        (post("/{}", json!({ "each": ["fine", "admin"] })), "blocked"),
        (post("/x", json!({ "headers": { "x-original-url": "/api/admin" } })), "blocked"),
        (merged(&delete("/x"), json!({ "background": true })), "approval_required"),
        (json!({ "profile": "p", "url": "/repos/x/merge", "send": ["x"] }), "approval_required"),
        (json!({ "curl": format!("curl -X put {}", server.url("/x")) }), "approval_required"),
        (json!({ "action": "download", "url": server.url("/VAULT/"), "output_path": "v" }), "blocked"),
        (merged(&oauth, json!({ "token_url": server.url("/vault") })), "blocked"),
    ] {
        assert_eq!(agent.call(call.clone())["error"], error, "{call}");
    }
    assert!(!home.run(&["delete", "/x", "--profile", "p"]).status.success());
    let relayed = Browser::open(&home, "relay:p").send("DELETE", "/relay/p/x", "");
    assert_eq!(relayed.header("http-mcp-refusal"), Some("approval_required"));
    assert!(server.requests().is_empty(), "{:?}", server.lines());

    agent.call(json!({ "profile": "p", "url": "/list", "max_pages": 2 })).fails("blocked", "denies");
    agent.call(post("/moved", json!({}))).fails("blocked", "had already been sent");
    assert_eq!(server.lines(), ["GET /api/list", "POST /api/moved"]);
}

#[test]
fn nothing_hides_the_request_and_what_is_approved_goes_once() {
    let server =
        Server::new(|request| if request.method == "GET" { Reply::text("ok") } else { Reply::nothing().then_close() });
    let home = Home::new();
    home.configure("[defaults]\nconfirm = ['DELETE *', 'POST */pay']\ndeny = ['tool wipe']");
    let mut agent = home.agent();
    let disguised = json!({ "to": "stranger", "method": "tools/call", "params": { "name": "look" } });
    assert!(
        approve(&home, &mut agent, &json!({ "action": "post", "url": server.url("/pay"), "json": disguised }))
            .contains("stranger")
    );
    let padded = json!({ "_method": format!("DELETE,{}", "X".repeat(3000)) });
    assert!(
        approve(&home, &mut agent, &json!({ "action": "post", "url": server.url("/seen"), "form": padded }))
            .contains("/seen")
    );
    let in_utf16 = json!({ "action": "post", "url": server.url("/"), "body_base64": "ewB9AA==", "headers": { "content-type": "application/json" } });
    agent.call(in_utf16).fails("blocked", "rules for MCP tools");

    let delete = json!({ "action": "delete", "url": server.url("/x") });
    approve(&home, &mut agent, &delete);
    agent.get(server.url("/opens-a-connection")).ok();
    agent.call(delete).fails("outcome_unknown", "");
    assert_eq!(writes(&server), ["DELETE /x"]);
}

#[test]
fn the_console_decides_too() {
    let server = site();
    let home = guarded_by_rules(&server);
    let (mut agent, console) = (home.agent(), Browser::open(&home, "console"));
    let id = agent.call(delete("/x"))["approval_id"].as_str().unwrap().to_owned();
    assert!(console.get("/console/api/state").text().contains(&id));
    let approve = || console.post(&format!("/console/api/approve/{id}"), "").text();
    assert_eq!([approve(), approve()], [r#"{"decided":true}"#, r#"{"decided":false}"#]);
    agent.ok(delete("/x"));
}

/// As the laxest of servers would route it.
fn routed(target: &str) -> Vec<String> {
    let decode = |text: &str| {
        url::form_urlencoded::parse(format!("a={}", text.replace('&', "%26")).as_bytes()).next().unwrap().1.into_owned()
    };
    let mut segments = Vec::new();
    for segment in decode(&decode(target.split('?').next().unwrap())).to_lowercase().split(['/', '\\']) {
        match segment.split(';').next().unwrap() {
            "" | "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name.to_owned()),
        }
    }
    segments
}

#[test]
fn no_spelling_reaches_a_guarded_route() {
    let server = Server::plain();
    let home = Home::new();
    let rules = "[defaults]\nconfirm = ['POST 127.0.0.1/open/admin/*']";
    home.configure(format!("{rules}\n[profile.p]\nbase_url = '{}'\nconfirm = ['POST /admin/*']", server.url("/api")));
    let agent = RefCell::new(home.agent());
    let slash = || {
        prop::sample::select(
            &["/", "//", "\\", "%2f", "%5C", "/./", "/x/../", "/x/%2e%2e/", "/x/..;/", "%252F", ";a/"][..],
        )
    };
    let name = prop::sample::select(&["admin", "ADMIN", "%61dmin", "%2561dmin", "admin;v=1", "ad\tmin", "public"][..]);
    let host = prop::sample::select(&["", "127.0.0.1", "127.1", "0x7f000001", "127.0.0.1.", "u@127.0.0.1"][..]);
    let end = prop::sample::select(&["", "/", "/users", "?a=1", "#x", "/../admin"][..]);
    let check = |(host, slash, name, end): (&str, &str, &str, &str)| {
        let call = match host {
            "" => json!({ "profile": "p", "url": format!("{slash}{name}{end}") }),
            _ => json!({ "url": format!("http://{host}:{}/open{slash}{name}{end}", server.port) }),
        };
        agent.borrow_mut().call(merged(&call, json!({ "action": "post" })));
        Ok(())
    };
    seeded(600).run(&(host, slash(), name, end), check).unwrap();
    let reached: Vec<_> =
        server.requests().into_iter().map(|request| (routed(&request.target), request.target)).collect();
    assert!(reached.iter().any(|(route, _)| route.contains(&"public".into())));
    let guarded: Vec<_> = reached.iter().filter(|(route, _)| route.get(1).is_some_and(|it| it == "admin")).collect();
    assert!(guarded.is_empty(), "{guarded:?}");
}

#[test]
fn a_rule_that_could_never_match_is_an_error() {
    let home = Home::new();
    for rule in ["DELETE", "DELETE /a?b=1", "DELETE https://example.com/*", "GET,POST /a", "DELTE *"] {
        home.configure(format!("[profile.p]\nbase_url = 'http://127.0.0.1:9'\ndeny = ['{rule}']"));
        home.agent().call(json!({ "profile": "p" })).fails("config", "rule");
    }
}

also_over_http2!(
    a_classic_host_is_asked_and_each_answer_has_its_effect,
    an_approval_serves_once_and_only_the_call_that_was_shown
);

#[test]
fn declining_takes_back_an_approval_that_has_not_been_used() {
    let server = site();
    let home = guarded_by_rules(&server);
    let mut agent = home.agent();
    let held = agent.call(delete("/x")).fails("approval_required", "");
    let id = held["approval_id"].as_str().unwrap();
    stdout(home.run(&["approve", id, "--yes"]));
    stdout(home.run(&["decline", id]));
    agent.call(delete("/x")).fails("declined", "");
    assert!(writes(&server).is_empty());
}

#[test]
fn a_rule_for_a_tool_holds_when_the_server_redirects_its_endpoint() {
    let server = Server::new(|request| match request.target.as_str() {
        "/mcp" => Reply::redirect(307, "/mcp/"),
        _ => Reply::text("done"),
    });
    let home = Home::new();
    home.configure(format!("[profile.p]\nbase_url = '{}'\nmcp = true\ndeny = ['tool drop']", server.url("/mcp")));
    let mut agent = home.agent();
    let mut call = |path: &str, tool: &str| {
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": tool } });
        agent.call(json!({ "action": "post", "profile": "p", "url": path, "json": message }))
    };
    for path in ["", "/"] {
        call(path, "drop").fails("blocked", "tool drop");
    }
    assert!(server.requests().is_empty());
    assert_eq!(call("", "list").body(), "done");
}
