//! A shim of the last release, already running, moves to this release's daemon.

#[allow(dead_code, unused_imports, unused_macros, reason = "only a part of it is needed here")]
#[path = "../e2e/support/mod.rs"]
mod support;

use support::*;

#[test]
fn a_released_shim_moves_to_the_new_daemon_with_its_session() {
    let released = std::env::var("RELEASED_BIN").expect("RELEASED_BIN names the last release's http-mcp");
    let server = Server::new(|request| match request.target.as_str() {
        "/image" => Reply::of("image/png", "hi"),
        _ => Reply::text(request.header("cookie").unwrap_or("\"none\"\n")).header("set-cookie", "sid=1"),
    });
    let home = Home::new();
    let mut old = Agent::start(&mut home.command_of(released));
    let visit = json!({ "url": server.url("/"), "session": old.session("main") });
    assert_eq!(old.ok(visit.clone())["body"], "\"none\"\n");
    let this_release = env!("CARGO_PKG_VERSION");
    assert_ne!(home.json("status")["version"], this_release);

    home.agent().ok(json!({ "action": "session_list" }));
    eventually(|| String::from_utf8_lossy(&home.run(&["status"]).stdout).contains(this_release));
    assert_eq!(old.ok(visit)["body"], "sid=1");
    assert_eq!(server.last().header("user-agent"), Some(&*format!("http-mcp/{this_release}")));
    assert_eq!(old.get(server.url("/")).ok()["body"], "\"none\"\n");
    let image = old.request(
        "tools/call",
        json!({ "name": "http", "arguments": { "url": server.url("/image"), "format": "image" } }),
    );
    assert_eq!(image["result"]["content"][1]["data"], "aGk=");
}
