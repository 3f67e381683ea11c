//! WebSockets.

use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use tungstenite::Message;
use tungstenite::handshake::server::{Request as Handshake, Response};
use tungstenite::protocol::CloseFrame;

use crate::support::*;

/// Greets with the key that it was given, and echoes each message until `bye`. Gives its URL and what it has heard.
fn echoing() -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("ws://{}", listener.local_addr().unwrap());
    let (hear, heard) = mpsc::channel();
    let converse = move |socket| {
        let mut key = None;
        let note_key = |request: &Handshake, response: Response| {
            key = request.headers().get("x-key").map(|value| value.to_str().unwrap().to_owned());
            Ok(response)
        };
        let mut socket = tungstenite::accept_hdr(socket, note_key).ok()?;
        socket.send(Message::text(format!("{:#}", json!({ "hello": key })))).ok()?;
        while let Message::Text(text) = socket.read().ok()? {
            hear.send(text.to_string()).ok()?;
            match text.as_str() {
                "bye" => socket.close(Some(CloseFrame { code: 4001.into(), reason: "asked to".into() })).ok()?,
                _ => socket.send(Message::Text(text)).ok()?,
            }
        }
        Some(())
    };
    thread::spawn(move || listener.incoming().flatten().map(converse).count());
    (url, heard)
}

#[test]
fn a_conversation_ends_at_a_count_a_condition_the_time_limit_or_the_close() {
    let ((url, _heard), home) = (echoing(), Home::new());
    let mut agent = home.agent();
    let call = json!({ "url": url, "send": [{ "n": 1 }, "two\nlines", r#"{"n":3}"#] });
    let counted = agent.call(merged(&call, json!({ "max_events": 3 })));
    assert_eq!((&counted["status"], &counted["aborted_reason"]), (&json!(101), &json!("max_events")));
    assert_eq!(counted.body().trim_end(), "{\"hello\": null}\n{\"n\":1}\n\"two\\nlines\"");
    let held = agent.ok(merged(&call, json!({ "until": ".n == 3", "jq": ".n? // empty" })));
    assert_eq!((&held["done"], &held["body"]), (&json!(true), &json!("1\n3")));
    let silent = agent.ok(json!({ "url": url, "timeout": 500 }));
    assert_eq!(silent["aborted_reason"], "timeout");
    agent.call(json!({ "url": url, "send": ["bye"] })).warns("code 4001: asked to");
    let printed = stdout(home.run(&["get", &url, "--send", "hi", "--max-events", "2"]));
    assert_eq!(printed.lines().last(), Some("hi"));
}

#[test]
fn a_websocket_obeys_the_guard_and_a_profile() {
    let (url, heard) = echoing();
    let call = json!({ "url": url, "send": ["x"], "max_events": 1 });
    Home::guarded().agent().call(call.clone()).fails("blocked", "");
    let home = Home::guarded();
    let profile = format!("base_url = '{}'\nheaders = {{ x-key = 'a-long-secret' }}", url.replace("ws:", "http:"));
    home.configure(format!("[profile.all]\n{profile}\n[profile.reader]\n{profile}\nmethods = ['GET']"));
    let mut agent = home.agent();
    agent.call(merged(&call, json!({ "profile": "reader" }))).fails("blocked", "POST");
    assert!(heard.try_recv().is_err());
    let listened = agent.call(json!({ "profile": "reader", "url": url, "max_events": 1 }));
    assert_eq!(listened.body().trim_end(), r#"{"hello": "[redacted]"}"#);
    agent.ok(json!({ "profile": "all", "url": "/", "send": ["x"], "max_events": 2 }));
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), ["x"]);
}

#[test]
fn a_server_that_opens_no_websocket_is_quoted() {
    let server = Server::new(|_| Reply::status(403).body("token needed"));
    let call = json!({ "url": server.url("/").replacen("http", "ws", 1), "send": ["x"] });
    assert_eq!(Home::new().agent().call(call).fails("protocol", "token needed")["status"], 403);
}
