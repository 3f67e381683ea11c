//! What is repeated, and what never is.

use std::time::{Duration, SystemTime};

use crate::support::*;

fn quick(max: u32) -> Value {
    json!({ "max": max, "backoff_ms": 1 })
}

#[test]
fn only_the_hop_that_failed_repeats() {
    let server = Server::new(|request| match request.number {
        0 => Reply::redirect(303, "/done"),
        1 => Reply::status(503),
        2 => Reply::status(502),
        _ => Reply::text("ok"),
    });
    let home = Home::new();
    let result = home.agent().ok(json!({ "action": "post", "url": server.url("/"), "retry": quick(3) }));
    assert_eq!(server.lines(), ["POST /", "GET /done", "GET /done", "GET /done"]);
    assert_eq!((&result["attempts"], &result["retried_on"]), (&json!(3), &json!([503, 502])));
}

#[test]
fn a_write_repeats_only_when_that_is_safe_or_asked_for() {
    let home = Home::new();
    let mut agent = home.agent();
    let cases = [
        (504, json!({}), 1),
        (504, json!({ "headers": { "Idempotency-Key": "" } }), 1),
        (503, json!({}), 4),
        (504, json!({ "headers": { "Idempotency-Key": "k" } }), 4),
        (504, json!({ "retry": { "max": 1, "on_status": [504], "backoff_ms": 1 } }), 2),
    ];
    for (status, more, sent) in cases {
        let server = Server::new(move |_| Reply::status(status));
        let outcome = agent
            .call(merged(&json!({ "action": "post", "url": server.url("/"), "body": "x", "retry": quick(3) }), more));
        assert_eq!((outcome.failed, &outcome["attempts"], server.requests().len()), (true, &json!(sent), sent));
    }
}

#[test]
fn an_unanswered_write_is_unknown_but_an_unconnected_one_is_retried() {
    let (home, rude, silent) = (Home::new(), Server::new(|_| Reply::nothing().then_close()), Server::silent());
    let mut agent = home.agent();
    agent
        .call(json!({ "action": "post", "url": rude.url("/"), "retry": quick(3) }))
        .fails("outcome_unknown", "may have taken effect");
    agent
        .call(json!({ "action": "patch", "url": silent.url("/"), "body": "x", "retry": quick(3), "timeout": 2000 }))
        .fails("outcome_unknown", "");
    assert_eq!((rude.requests().len(), silent.requests().len()), (1, 1));
    assert_eq!(agent.call(json!({ "url": rude.url("/"), "retry": quick(2) })).fails("protocol", "lost")["attempts"], 3);

    // The local end of a connection of ours: the port is taken, and nothing listens on it.
    let holder = std::net::TcpStream::connect(("127.0.0.1", silent.port)).unwrap();
    let url = format!("http://{}/", holder.local_addr().unwrap());
    assert_eq!(
        agent.call(json!({ "action": "post", "url": url, "retry": quick(2) })).fails("connect", "cannot connect")["attempts"],
        3
    );
}

#[test]
fn a_long_retry_after_returns_at_once() {
    let home = Home::new();
    let mut agent = home.agent();
    for value in ["86400".to_owned(), httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(86_400))] {
        let server = Server::new(move |_| Reply::status(503).header("retry-after", &value));
        let outcome = agent.call(json!({ "url": server.url("/"), "retry": quick(3) }));
        assert!(
            (86_300_000..=86_400_000).contains(&outcome["retry_after_ms"].as_u64().unwrap())
                && outcome["attempts"] == 1
        );
    }
}

#[test]
fn a_pause_is_shared_with_other_agents_of_the_same_identity() {
    let server = Server::new(|request| {
        if request.number == 0 { Reply::status(429).header("retry-after", "3600") } else { Reply::text("ok") }
    });
    let home = Home::new();
    let (mut first, mut second) = (home.agent(), home.agent());
    first.call(json!({ "url": server.url("/first"), "bearer": "same" }));
    home.kill_daemon();

    let patient = json!({ "max": 1, "max_backoff_ms": 3_600_000 });
    let arguments = json!({ "url": server.url("/paused"), "bearer": "same", "retry": patient });
    second.begin("tools/call", json!({ "name": "http", "arguments": arguments, "_meta": { "progressToken": 1 } }));
    assert!(second.receive().unwrap()["params"]["message"].as_str().unwrap().contains("asked for a pause"));
    first.ok(json!({ "url": server.url("/other-account"), "bearer": "other", "retry": patient }));
    first.ok(json!({ "url": server.url("/impatient"), "bearer": "same", "retry": { "max_backoff_ms": 1 } }));
    first.ok(json!({ "url": server.url("/lifted"), "bearer": "same", "retry": patient }));
    assert_eq!(server.lines(), ["GET /first", "GET /other-account", "GET /impatient", "GET /lifted"]);
}

also_over_http2! {
    only_the_hop_that_failed_repeats,
    a_write_repeats_only_when_that_is_safe_or_asked_for,
    an_unanswered_write_is_unknown_but_an_unconnected_one_is_retried,
    a_long_retry_after_returns_at_once,
    a_pause_is_shared_with_other_agents_of_the_same_identity,
}
