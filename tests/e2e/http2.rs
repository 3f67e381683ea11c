//! What only HTTP/2 can do to a call, and to the calls that share its connection.

use std::io::Read;
use std::process::Stdio;

use h2::Reason;

use crate::support::*;

#[test]
fn a_write_that_is_turned_away_unread_is_sent_again() {
    use_http2();
    let server = Server::new(|request| match request.number {
        0 | 1 => Reply::nothing().then_reset(Reason::REFUSED_STREAM),
        _ => Reply::text(request.text()),
    });
    let result = Home::new().agent().ok(json!({ "action": "post", "url": server.url("/"), "body": "once" }));
    assert_eq!((&result["body"], &result["attempts"], server.requests().len()), (&json!("once"), &json!(1), 3));
}

#[test]
fn a_stream_that_the_server_breaks_is_sent_again_only_as_retry_allows() {
    use_http2();
    let server = Server::new(|request| match request.target.as_str() {
        "/" => Reply::text("pooled"),
        _ => Reply::nothing().then_reset(Reason::INTERNAL_ERROR),
    });
    let home = Home::new();
    let mut agent = home.agent();
    agent.get(server.url("/")).ok();
    agent.get(server.url("/plain")).fails("protocol", "");
    agent.call(json!({ "url": server.url("/retried"), "retry": { "max": 1, "backoff_ms": 1 } })).fails("protocol", "");
    agent.call(json!({ "action": "post", "url": server.url("/write") })).fails("outcome_unknown", "");
    assert_eq!(server.lines(), ["GET /", "GET /plain", "GET /retried", "GET /retried", "POST /write"]);
}

#[test]
fn every_sending_counts_against_a_profiles_rate() {
    use_http2();
    let (home, server) = (Home::new(), Server::new(|_| Reply::nothing().then_reset(Reason::REFUSED_STREAM)));
    home.configure(format!("[profile.p]\nbase_url = '{}'\nrate = '3/h'", server.url("/")));
    home.agent().call(json!({ "profile": "p", "timeout": 3000 })).fails("busy", "`rate`");
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_connection_that_falls_silent_is_not_used_again() {
    use_http2();
    let server = Server::new(
        |request| if request.number == 0 { Reply::nothing().then_fall_silent() } else { Reply::text("ok") },
    );
    let home = Home::new();
    let mut agent = home.agent();
    agent.call(json!({ "url": server.url("/"), "timeout": 3000 })).fails("timeout", "");
    assert_eq!((agent.get(server.url("/")).ok()["body"].take(), server.connections()), (json!("ok"), 2));
}

#[test]
fn as_many_open_streams_as_the_server_allows_keep_nobody_waiting() {
    use_http2();
    let server =
        Server::new(|request| if request.target == "/" { Reply::text("ok") } else { Reply::nothing().then_hold() });
    let home = Home::new();
    let mut listener = home.agent();
    for _ in 0..100 {
        listener.begin_call(json!({ "url": server.url("/events") }));
    }
    server.wait_for_requests(100);
    assert_eq!(home.agent().get(server.url("/")).ok()["body"], "ok");
    assert_eq!(home.json("status")["calls"], 100);
}

#[test]
fn readers_who_stall_leave_the_connection_to_the_others() {
    use_http2();
    let server = Server::new(|request| match request.target.as_str() {
        "/" => Reply::text("x".repeat(1 << 20)),
        _ => Reply::text("").stated_length(None).then_stream(|wire| {
            loop {
                wire.write_all(&[b'x'; 1 << 16])?;
            }
        }),
    });
    let home = Home::new();
    let mut readers =
        [(); 6].map(|()| home.command().args(["get", &server.url("/endless")]).stdout(Stdio::piped()).spawn().unwrap());
    for reader in &mut readers {
        reader.stdout.as_mut().unwrap().read_exact(&mut [0; 1 << 18]).unwrap();
    }
    let mut agent = home.agent();
    for _ in 0..20 {
        assert_eq!(agent.get(server.url("/")).ok()["content_length"], 1 << 20);
    }
    for mut reader in readers {
        reader.kill().and_then(|()| reader.wait()).unwrap();
    }
}
