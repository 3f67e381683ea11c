//! The web listener: whom it refuses, `/mcp`, the console and static files.

use crate::support::*;

pub fn listening(rest: &str) -> Home {
    let home = Home::guarded();
    home.configure(format!("[web]\nlisten = '127.0.0.1:0'\n{rest}"));
    home
}

fn call(browser: &Browser, arguments: Value) -> Outcome {
    let hello =
        json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "t", "version": "0" } });
    let opened = browser.post("/mcp", json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello }));
    let browser = browser
        .with("mcp-session-id", opened.header("mcp-session-id").unwrap())
        .with("mcp-protocol-version", "2025-11-25");
    Outcome::of(&browser.post("/mcp", json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "http", "arguments": arguments } })).result())
}

#[test]
fn a_key_must_be_live_and_have_the_scope() {
    let home = listening("");
    let browser = Browser::open(&home, "mcp");
    let with_key = |more: &[&str]| {
        let key = stdout(home.run(&[&["key", "create"], more].concat()));
        assert!(key.lines().count() == 1 && !home.stored("state.db").contains(key.trim()));
        browser.with("authorization", &format!("Bearer {}", key.trim()))
    };
    let status = |browser: &Browser| browser.get("/console/api/state").status;
    let (lasting, brief) =
        (with_key(&["a", "--allow", "console"]), with_key(&["b", "--allow", "console", "--ttl", "1ms"]));
    assert_eq!(
        [&browser.with("authorization", ""), &browser.with("authorization", "Bearer guess"), &browser, &lasting]
            .map(status),
        [401, 401, 403, 200]
    );
    assert_eq!([browser.get("/relay/db").status, lasting.post("/mcp", "{}").status], [403, 403]);
    eventually(|| status(&brief) == 401);
    stdout(home.run(&["key", "revoke", "a"]));
    assert_eq!(status(&lasting), 401);
    assert!(
        String::from_utf8_lossy(&home.run(&["key", "create", "c", "--allow", "admin"]).stderr)
            .contains("relay:PROFILE")
    );
}

#[test]
fn a_foreign_host_or_origin_is_refused_and_only_a_listed_one_gets_cors() {
    let home = listening("origins = ['HTTP://LocalHost:5173/']");
    let browser = Browser::open(&home, "console");
    let own = home.json("status")["web"].as_str().unwrap().to_owned();
    let has_cors = |page: &Page| page.headers.iter().any(|(name, _)| name.starts_with("access-control"));
    let rebound = own.replace("http://127.0.0.1", "rebound.example");
    for (name, value, status) in [
        ("host", &*rebound, 403),
        ("host", "localhost:1", 403),
        ("origin", "http://localhost:5174", 403),
        ("origin", "null", 403),
        ("origin", &own, 200),
    ] {
        for path in ["/console/", "/console/api/state"] {
            let page = browser.with(name, value).get(path);
            assert_eq!((page.status, has_cors(&page)), (status, false), "{name}: {value}");
        }
    }
    let listed = browser.with("origin", "http://localhost:5173").with("authorization", "");
    let preflight = listed
        .with("access-control-request-method", "POST")
        .with("access-control-request-headers", "authorization")
        .send("OPTIONS", "/mcp", "");
    assert_eq!((preflight.status, preflight.header("access-control-allow-headers")), (204, Some("authorization")));
    assert_eq!(listed.get("/console/api/state").header("access-control-allow-origin"), Some("http://localhost:5173"));
}

#[test]
fn size_rate_and_open_requests_are_limited() {
    let upstream = Server::new(|_| Reply::of("text/event-stream", "data: 1\n\n").stated_length(None).then_hold());
    let home = listening(&format!(
        "max_body = 100\nrate = '4/h'\nmax_open = 1\n[profile.db]\nbase_url = '{}'",
        upstream.url("/")
    ));
    let (hasty, patient) = (Browser::open(&home, "console,mcp"), Browser::open(&home, "relay:db"));
    let status = |page: Page| (page.status, page.text()).0;
    assert_eq!(status(hasty.post("/mcp", "x".repeat(101))), 413);
    assert_eq!([(); 4].map(|()| status(hasty.get("/console/api/state"))), [200, 200, 200, 429]);
    let open = patient.get("/relay/db");
    assert_eq!((open.status, patient.get("/relay/db").status), (200, 429));
    drop(open);
    upstream.wait_for_hang_ups(1);
    assert_eq!(patient.get("/relay/db").status, 200);
}

#[test]
fn the_listener_is_loopback_only() {
    let home = Home::guarded();
    home.configure("[web]\nlisten = '0.0.0.0:0'");
    assert!(String::from_utf8_lossy(&home.run(&["open"]).stderr).contains("line 2: listen takes a loopback address"));
    assert_eq!(home.json("status")["web"], Value::Null);
}

#[test]
fn through_mcp_a_key_reaches_only_its_own_sessions_jobs_and_profiles() {
    let server = Server::plain();
    let home = listening(&format!("[profile.a]\nbase_url = '{0}'\n[profile.b]\nbase_url = '{0}'", server.url("/")));
    let mut local = home.agent_with(&[("HTTP_ALLOW_PRIVATE", "1")]);
    let (session, job) =
        (local.session("main"), local.ok(json!({ "url": server.url("/"), "background": true }))["job_id"].take());
    let (ours, theirs) = (Browser::open(&home, "mcp,relay:a"), Browser::open(&home, "mcp"));

    call(&ours, json!({ "url": server.url("/") })).fails("blocked", "loopback");
    call(&ours, json!({ "profile": "b", "url": "/" })).fails("blocked", "relay:b");
    call(&ours, json!({ "profile": "a", "url": "/", "session": session })).fails("unknown_session", "");
    call(&ours, json!({ "action": "cancel", "id": job })).fails("not_found", "");
    let own = call(&ours, json!({ "action": "session_create", "session_id": "main" })).ok()["id"].take();
    call(&ours, json!({ "profile": "a", "url": "/", "session": own })).ok();
    assert_eq!([&ours, &theirs].map(|key| call(key, json!({ "action": "session_list" }))["count"].clone()), [1, 0]);
    assert_eq!(call(&ours, json!({ "action": "profile_list" }))["profiles"].as_array().unwrap().len(), 1);
}

#[test]
fn the_console_shows_a_live_call_and_cancels_it() {
    let (home, silent) = (listening(""), Server::silent());
    let (browser, mut agent) = (Browser::open(&home, "console"), home.agent_with(&[("HTTP_ALLOW_PRIVATE", "1")]));
    let id = agent.begin_call(json!({ "url": silent.url("/slow?key=secret") }));
    silent.wait_for_requests(1);
    let state: Value = serde_json::from_str(&browser.get("/console/api/state").text()).unwrap();
    assert_eq!((&state["calls"][0]["url"], &state["calls"][0]["agent"]), (&json!(silent.url("/slow")), &json!("test")));
    browser.post(&format!("/console/api/cancel/{}", state["calls"][0]["id"].as_str().unwrap()), "");
    agent.finish(id).fails("cancelled", "");
    silent.wait_for_hang_ups(1);
}

#[test]
fn static_files_need_no_key_and_stay_inside_their_folder() {
    let home = listening("static_dir = '~/app'");
    home.write("app/index.html", "<h1>app</h1>");
    home.write("app/.env", "secret");
    let browser = Browser::open(&home, "console").with("authorization", "");
    assert_eq!(browser.get("/").text(), "<h1>app</h1>");
    assert_eq!(
        ["/.env", "/%2eenv", "/../state/config.toml", "/%2e%2e/state/config.toml"].map(|path| browser.get(path).status),
        [404; 4]
    );
    home.configure("[web]\nlisten = '127.0.0.1:0'\nstatic_dir = '..'");
    assert_eq!(browser.get("/state/config.toml").status, 500);
    assert!(
        browser
            .get("/console/")
            .header("content-security-policy")
            .is_some_and(|policy| policy.contains("default-src 'self'"))
    );
}
