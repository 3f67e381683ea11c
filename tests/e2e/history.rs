//! What the history keeps, and finding it again.

use crate::support::*;

fn found(home: &Home, filters: &[&str]) -> Value {
    serde_json::from_str(&stdout(home.run(&[&["history", "--json"], filters].concat()))).unwrap()
}

fn urls(rows: Value) -> Vec<String> {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row["url"].as_str().unwrap().rsplit('/').next().unwrap().to_owned())
        .collect()
}

#[test]
fn a_call_is_kept_with_its_names_hops_and_reason_but_no_value() {
    let server = Server::new(|request| match request.target.split('?').next().unwrap() {
        "/old" => Reply::redirect(302, "/new").header("set-cookie", "c=private"),
        "/gone" => Reply::status(410).body("private"),
        _ => Reply::json(200, json!({ "a": "private" })),
    });
    let home = Home::new();
    home.configure(format!("[profile.p]\nbase_url = '{}'\nmethods = ['GET', 'POST']", server.url("/")));
    let mut agent = home.agent();
    let session = agent.session("private-name");
    let at = |path: &str, more| merged(&json!({ "profile": "p", "url": path }), more);
    agent.ok(at("/old?q=private&private", json!({ "session": "private-name", "headers": { "x-h": "private" } })));
    agent.ok(at("/saved", json!({ "action": "post", "body": "private" })));
    for call in [
        at("/gone", json!({})),
        at("/filtered", json!({ "jq": ".a | error" })),
        at("/refused", json!({ "action": "delete" })),
        at("http://other.invalid/", json!({})),
    ] {
        assert!(agent.call(call).failed);
    }
    assert_eq!(urls(found(&home, &["--failed", "--since", "1h"])), ["(not sent)", "refused", "filtered", "gone"]);
    assert_eq!(urls(found(&home, &["--writes"])), ["refused", "saved"]);
    assert_eq!(urls(found(&home, &["ALLOWS only"])), ["refused"]);
    let first = found(&home, &["old"])[0].take();
    assert_eq!((&first["session"], &first["profile"]), (&session, &json!("p")));
    assert_eq!((&first["query_names"], &first["header_names"]), (&json!(["q"]), &json!(["x-h"])));
    let in_full = stdout(home.run(&["history", &first["id"].to_string()]));
    assert!(in_full.contains("/old 302") && in_full.contains("/new 200"), "{in_full}");
    assert!(!found(&home, &[]).to_string().contains("private"));

    let listed = agent.ok(json!({ "action": "session_list" }))["sessions"][0].take();
    assert!(listed["hosts"] == json!(["127.0.0.1"]) && listed["scope"].is_string() && listed.get("name").is_none());
    assert_eq!(home.json("sessions")[0]["name"], "private-name");
    assert!(!home.stored("state.db").contains("private-name"));
}

#[test]
fn a_status_that_fail_stops_at_is_not_kept_as_a_cancellation() {
    let server = Server::new(|_| Reply::status(404).body("never ends").stated_length(None).then_hold());
    let home = Home::new();
    assert_eq!(home.run(&["get", "-f", &server.url("/gone")]).status.code(), Some(22));
    eventually(|| found(&home, &["gone"]) != json!([]));
    let call = found(&home, &["gone"])[0].take();
    assert_eq!((&call["status"], &call["error"]), (&json!(404), &Value::Null));
}

#[test]
fn a_call_that_a_crash_cut_off_is_kept() {
    let (server, home) = (Server::silent(), Home::new());
    let mut agent = home.agent();
    agent.begin_call(json!({ "action": "post", "url": server.url("/hanging") }));
    eventually(|| home.stored("state.db").contains("/hanging"));
    assert_eq!(found(&home, &[]), json!([]));
    home.kill_daemon();
    assert_eq!(found(&home, &["--writes"])[0]["error"], "outcome_unknown");
}
