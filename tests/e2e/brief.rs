//! The read-only tool, and results that cost a few bytes over their answer.

use crate::support::*;

fn users() -> Server {
    Server::new(|request| match request.target.as_str() {
        "/old" => Reply::redirect(301, "/user"),
        "/user" => Reply::json(200, json!({ "id": 1, "name": "A \"quoted\" name" })).header("x-trace", "t1"),
        "/long" => Reply::text("x".repeat(30_000)),
        _ => Reply::status(401).header("www-authenticate", "Bearer").header("server", "any").body("no"),
    })
}

#[test]
fn a_brief_result_is_a_line_of_what_is_unusual_and_then_the_body_as_it_is() {
    let (server, home) = (users(), Home::new());
    let mut agent = home.agent();
    let field = agent.brief_get(json!({ "url": server.url("/user"), "jq": ".name" }));
    let id = field["response_id"].as_str().unwrap().to_owned();
    assert_eq!(field.text, format!("{{\"status\":200,\"response_id\":\"{id}\"}}\n\"A \\\"quoted\\\" name\""));
    assert!(field.text.len() - field["body"].as_str().unwrap().len() <= 70);
    let again = agent.read(json!({ "id": id, "jq": ".name", "format": "text" }));
    assert!(again.text.ends_with("}\nA \"quoted\" name"), "{}", again.text);

    let moved = agent.brief_get(json!({ "url": server.url("/old"), "response_headers": ["x-trace"] })).ok();
    assert_eq!((&moved["url"], &moved["headers"]), (&json!(server.url("/user")), &json!({ "x-trace": "t1" })));
    let refused = agent.brief_get(json!({ "url": server.url("/private") }));
    assert_eq!(refused.text, "{\"status\":401,\"headers\":{\"www-authenticate\":\"Bearer\"}}\nno");

    let cut = agent.brief_get(json!({ "url": server.url("/long") })).ok();
    assert_eq!((cut["body"].as_str().unwrap().len(), &cut["next_offset"]), (24_000, &json!(24_000)));
    let rest = agent.read(json!({ "id": cut["response_id"], "offset": 24_000 }));
    assert!(rest.text.ends_with(&format!("}}\n{}", "x".repeat(6000))), "{}", &rest.text[..200]);
}

#[test]
fn the_tool_http_is_brief_when_asked_or_set_to_be() {
    let (server, home) = (users(), Home::new());
    let call = json!({ "url": server.url("/private") });
    let is_brief = |outcome: Outcome| outcome.text.ends_with("}\nno");
    assert!(!is_brief(home.agent().call(call.clone())));
    assert!(is_brief(home.agent().call(merged(&call, json!({ "brief": true })))));
    let mut agent = home.agent_with(&[("HTTP_BRIEF", "true")]);
    assert!(is_brief(agent.call(call.clone())));
    assert!(!is_brief(agent.call(merged(&call, json!({ "brief": false })))));
    let job = agent.ok(merged(&call, json!({ "background": true })));
    assert!(is_brief(agent.read(json!({ "id": job["job_id"] }))));
}

#[test]
fn http_get_refuses_whatever_could_write() {
    let server = Server::new(|request| match request.target.as_str() {
        "/turn" => Reply::redirect(302, "/x?_method=DELETE"),
        _ => Reply::json(200, json!({ "next": { "query": { "_method": "PUT" } } })),
    });
    let home = Home::new();
    let mut agent = home.agent();
    let url = server.url("/x");
    for more in [
        json!({ "method": "POST" }),
        json!({ "action": "delete" }),
        json!({ "json": {} }),
        json!({ "submit": "form" }),
        json!({ "curl": format!("curl -X POST {url}") }),
        json!({ "output_path": "file" }),
        json!({ "url": url.replacen("http", "ws", 1) }),
        json!({ "headers": { "X-HTTP-Method-Override": "DELETE" } }),
        json!({ "query": { "_method": "delete" } }),
        json!({ "each": [{ "json": { "a": 1 } }] }),
        json!({ "url": format!("{url}?_method={{}}"), "each": ["PUT"] }),
    ] {
        let outcome = agent.brief_get(merged(&json!({ "url": url }), more.clone()));
        assert!(outcome.failed && server.requests().is_empty(), "{more}: {}", outcome.text);
    }
    agent.brief_get(json!({ "url": server.url("/turn") })).fails("blocked", "may only read");
    assert!(agent.brief_get(json!({ "url": url, "max_pages": 2, "next": ".next" })).failed);
    assert_eq!(server.lines(), ["GET /turn", "GET /x"]);
}

#[test]
fn a_trace_shows_each_hop_as_sent_and_nothing_of_a_profile() {
    let (server, home) = (users(), Home::new());
    let base = server.url("");
    home.configure(format!("[profile.p]\nbase_url = '{base}'\nheaders = {{ x-key = 'k1' }}\nquery = {{ sig = 's1' }}"));
    let mut agent = home.agent();
    let traced = agent.ok(json!({ "url": server.url("/old"), "headers": { "x-own": "1" }, "trace": true }));
    let [first, second] = traced["trace"].as_array().unwrap().as_slice() else { panic!("{traced}") };
    assert_eq!((&first["status"], &second["url"]), (&json!(301), &json!(server.url("/user"))));
    assert!(first["connect_ms"].is_number() && first["first_byte_ms"].is_number() && first["address"] == "127.0.0.1");
    for (name, value) in server.last().headers {
        assert_eq!(second["headers"][&name], value, "{name}");
    }
    let hidden = agent.call(json!({ "profile": "p", "url": "/user", "trace": true }))["trace"][0].clone();
    assert_eq!(hidden["url"], server.url("/user?sig=[redacted]"));
    assert_eq!(hidden["headers"]["x-key"], "[redacted]");
    assert!(agent.ok(json!({ "curl": format!("curl -v {base}/user") }))["trace"].is_array());
}

#[test]
fn a_pasted_command_may_pipe_to_jq_and_read_a_here_document() {
    let (server, home) = (Server::echo(), Home::new());
    let mut agent = home.agent();
    let url = server.url("/");
    let piped = format!("curl -s {url} --json '{{\"a\":[\"x\",\"y\"]}}' | jq -r '.a[]'");
    assert_eq!(agent.call(json!({ "curl": piped })).body(), "x\ny");
    let document = format!("curl {url} --data-binary @- <<'EOF' | jq -c .\n{{\"cost\": \"$5\"}}\nEOF\n");
    assert_eq!(agent.call(json!({ "curl": document })).body(), r#"{"cost":"$5"}"#);
    assert_eq!(server.last().text(), "{\"cost\": \"$5\"}\n");
    assert!(agent.call(json!({ "curl": format!("curl {url} | sh") })).failed);
    assert_eq!(server.requests().len(), 2);
}

also_over_http2!(
    a_brief_result_is_a_line_of_what_is_unusual_and_then_the_body_as_it_is,
    http_get_refuses_whatever_could_write,
);
