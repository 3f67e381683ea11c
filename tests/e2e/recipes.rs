//! Runs docs/recipes.md.

use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use tungstenite::Message;

use crate::support::*;

fn example_com(request: &Request, is_warm: &AtomicBool, has_exported: &AtomicBool) -> Reply {
    match request.line().as_str() {
        "GET /issues" => {
            Reply::json(200, json!([{ "number": 1, "title": "Crash" }])).header("link", "<?page=2>; rel=\"next\"")
        }
        "GET /issues?page=2" => Reply::json(200, json!([{ "number": 2, "title": "Typo" }])),
        "GET /issues/1" => Reply::json(200, json!({ "number": 1, "title": "Crash" })),
        "GET /issues/2" => Reply::json(200, json!({ "number": 2, "title": "Typo" })),
        "POST /graphql" => {
            let is_first = !request.text().contains(r#""after":"t1""#);
            let name = if is_first { "bug" } else { "docs" };
            let page = json!({ "hasNextPage": is_first, "endCursor": "t1" });
            Reply::json(200, json!({ "data": { "tags": { "nodes": [{ "name": name }], "pageInfo": page } } }))
        }
        "GET /export" if has_exported.swap(true, Ordering::Relaxed) => {
            Reply::json(200, json!({ "state": "done", "rows": 2 }))
        }
        "GET /export" => Reply::json(200, json!({ "state": "running" })),
        "GET /stock" => Reply::text("item,count\nlamp,3\ndesk,4\n"),
        "POST /echo" => Reply::text(request.text()),
        "GET /orders" => Reply::json(200, json!({ "orders": [{ "total": 12 }], "cursor": "c1" })),
        "GET /orders?after=c1" => Reply::json(200, json!({ "orders": [{ "total": 30 }], "cursor": null })),
        "GET /manual" => {
            Reply::of("text/html", "<p>Welcome.<h2 id=limits>Limits</h2><p>Ten requests a second.<h2>Index</h2>")
        }
        "GET /login" => {
            Reply::of("text/html", "<form method=post><input type=hidden name=csrf value=t0k><input name=user>")
                .header("set-cookie", "csrf=t0k")
        }
        "POST /login" if request.header("cookie") == Some(&format!("csrf={}", request.field("csrf").unwrap())) => {
            Reply::text(format!("Hello, {}", request.field("user").unwrap()))
        }
        "GET /logo.png" => Reply::of("image/png", "pixels"),
        "POST /upload" if request.text().contains("pixels") => Reply::text("Stored"),
        "GET /events" => Reply::of("text/event-stream", "data: {\"price\":1}\n\ndata: {\"price\":2}\n\n")
            .stated_length(None)
            .then_hold(),
        "GET /report" if is_warm.swap(true, Ordering::Relaxed) => Reply::text("Ready"),
        _ => Reply::status(503),
    }
}

/// Answers one message, and gives its URL.
fn example_com_websocket() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("ws://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        let mut socket = tungstenite::accept(listener.accept().unwrap().0).unwrap();
        socket.read().unwrap();
        socket.send(Message::text(r#"{"id":1,"result":"pong"}"#)).unwrap();
        while socket.read().is_ok() {}
    });
    url
}

#[test]
fn each_recipe_gives_what_the_page_says() {
    let (home, is_warm, has_exported) = (Home::new(), AtomicBool::new(false), AtomicBool::new(false));
    let server = Server::new(move |request| example_com(request, &is_warm, &has_exported));
    let page = include_str!("../../docs/recipes.md").replace('\r', "").replace("https://example.com", &server.url(""));
    let page = page.replace("wss://example.com", &example_com_websocket());
    let (mut agent, mut last, mut compared) = (home.agent(), Value::Null, 0);
    for (call, after) in page.split("```json").skip(1).map(|block| block.split_once("```\n").unwrap()) {
        let (tool, call) = call.strip_prefix(" http_get").map_or(("http", call), |call| ("http_get", call));
        let mut arguments: Value = serde_json::from_str(call).unwrap();
        last = match arguments.get_mut("id") {
            Some(id) => {
                *id = last[id.as_str().unwrap().to_lowercase()].take();
                agent.read(arguments).ok()
            }
            None => agent.call_tool(tool, arguments).ok(),
        };
        if let Some(expected) = after.lines().next().and_then(|line| line.strip_prefix("→ ")) {
            assert_eq!(last["body"], serde_json::from_str::<Value>(expected.trim_matches('`')).unwrap(), "{call}");
            compared += 1;
        }
    }
    assert_eq!(compared, page.matches('→').count());
}
