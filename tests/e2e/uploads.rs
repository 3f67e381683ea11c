//! `multipart` and `body_file`.

use crate::support::*;

#[test]
fn a_file_is_streamed_intact_and_sent_again_after_a_307() {
    let (home, bytes) = (Home::new(), noise(50 << 20));
    home.write("files/data.bin", &bytes);
    let server =
        Server::new(|request| if request.number == 0 { Reply::redirect(307, "/again") } else { Reply::text("ok") });
    let mut agent = home.agent();
    #[cfg(target_os = "linux")]
    let before = home.peak_memory();
    agent.ok(json!({ "action": "put", "url": server.url("/"), "body_file": "data.bin" }));
    assert!(server.requests().iter().map(|request| request.body == bytes).eq([true, true]));
    #[cfg(target_os = "linux")]
    assert!(home.peak_memory() - before < 24, "{before} to {} MiB", home.peak_memory());
}

#[test]
fn multipart_keeps_names_as_text() {
    let (home, server) = (Home::new(), Server::plain());
    home.write("files/a.png", "PNG");
    let parts = json!({ "no\"te\r\n": "hi", "file": [{ "path": "a.png" }, { "path": "a.png", "filename": "b\".x", "content_type": "a/b" }] });
    home.agent().ok(json!({ "action": "post", "url": server.url("/"), "multipart": parts, "headers": { "content-type": "multipart/form-data" } }));
    let request = server.last();
    let boundary = request.header("content-type").unwrap().strip_prefix("multipart/form-data; boundary=").unwrap();
    let expected = "--B\nContent-Disposition: form-data; name=\"no%22te%0D%0A\"\n\nhi\n\
                    --B\nContent-Disposition: form-data; name=\"file\"; filename=\"a.png\"\nContent-Type: image/png\n\nPNG\n\
                    --B\nContent-Disposition: form-data; name=\"file\"; filename=\"b%22.x\"\nContent-Type: a/b\n\nPNG\n--B--\n";
    assert_eq!(request.text().replace(boundary, "B"), expected.replace('\n', "\r\n"));
}

#[test]
fn nothing_outside_the_root_is_read() {
    let (home, server) = (Home::new(), Server::plain());
    let secret = home.write("secret", "secret").display().to_string();
    let post = |more| merged(&json!({ "action": "post", "url": server.url("/") }), more);
    let mut agent = home.agent();
    agent.call(post(json!({ "body_file": secret }))).fails("file", "HTTP_UPLOAD_ROOT");
    agent.call(post(json!({ "multipart": { "f": { "path": "../secret" } } }))).fails("file", "`..`");
    agent.call(json!({ "curl": format!("curl {} -d '@{secret}'", server.url("/")) })).fails("file", "HTTP_UPLOAD_ROOT");
    agent.call(post(json!({ "body_file": "missing" }))).fails("file", "cannot read");
    home.agent_with(&[("HTTP_UPLOAD_ROOT", ".")])
        .call(post(json!({ "body_file": "state/state.db" })))
        .fails("file", "own config");
    assert_eq!(server.connections(), 0);
}

also_over_http2! {
    a_file_is_streamed_intact_and_sent_again_after_a_307,
    multipart_keeps_names_as_text,
    nothing_outside_the_root_is_read,
}

#[test]
fn a_large_json_argument_arrives_whole_over_stdio_and_http() {
    let (server, home) = (Server::plain(), Home::new());
    let items: Vec<_> = (0..9000).map(|id| json!({ "id": id, "json": "é\"\n" })).collect();
    let call = json!({ "json": { "items": items }, "action": "post", "url": server.url("/") });
    home.configure("[web]\nlisten = '127.0.0.1:0'\n[defaults]\nallow_private = true\n");
    home.agent().ok(call.clone());
    let params = modern(json!({}), json!({ "name": "http", "arguments": call }));
    let browser = Browser::open(&home, "mcp").with("mcp-protocol-version", "2026-07-28");
    let browser = browser.with("mcp-method", "tools/call").with("mcp-name", "http");
    browser.post("/mcp", json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params })).result();
    assert_eq!(server.requests().iter().map(Request::json).collect::<Vec<_>>(), vec![call["json"].clone(); 2]);
}
