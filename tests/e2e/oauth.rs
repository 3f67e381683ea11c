//! The `oauth2_*` actions, against providers as they really answer.

use std::sync::mpsc;
use std::thread;

use parking_lot::Mutex;

use crate::support::*;

fn call(action: &str, server: &Server, more: Value) -> Value {
    merged(
        &json!({ "action": format!("oauth2_{action}"), "token_url": server.url("/token"), "client_id": "app" }),
        more,
    )
}

fn refresh(server: &Server, token: &str, more: Value) -> Value {
    call("refresh", server, merged(&json!({ "refresh_token": token }), more))
}

#[test]
fn a_token_is_cached_for_all_agents_by_all_that_shapes_it() {
    let (home, provider) = (Home::new(), Provider::start());
    let base = call(
        "client_credentials",
        &provider.server,
        json!({ "client_secret": "a+b/c%d:e", "scope": "read", "audience": "api" }),
    );
    let first = home.agent().ok(base.clone());
    let sent = provider.server.last();
    assert_eq!(
        (sent.header("authorization"), sent.text().as_str()),
        (Some("Basic YXBwOmElMkJiJTJGYyUyNWQlM0Fl"), "grant_type=client_credentials&scope=read&audience=api")
    );
    home.kill_daemon();
    let mut agent = home.agent();
    assert_eq!(
        (agent.ok(base.clone())["access_token"].take(), provider.count("client_credentials")),
        (first["access_token"].clone(), 1)
    );

    let changes = [
        json!({ "scope": "w" }),
        json!({ "audience": "b" }),
        json!({ "extra_params": { "x": 1 } }),
        json!({ "use_cache": false }),
        json!({ "client_secret": "other", "auth_method": "FORM" }),
    ];
    changes.into_iter().for_each(|change| drop(agent.ok(merged(&base, change))));
    assert_eq!(
        (provider.count("client_credentials"), provider.server.last().field("client_secret")),
        (6, Some("other".into()))
    );
    let listed = agent.call(json!({ "action": "oauth2_list_tokens" }));
    assert!(listed["tokens"][0]["has_refresh"] == true && !listed.text.contains("-token-"));
    assert_eq!(agent.ok(json!({ "action": "oauth2_clear_cache" })), json!({ "cleared": 5 }));
    agent
        .call(merged(&base, json!({ "extra_params": { "grant_type": "password" } })))
        .fails("invalid_argument", "grant_type");
    home.agent_with(&[("HTTP_ALLOW_INSECURE_OAUTH", "0")]).call(base).fails("blocked", "HTTP_ALLOW_INSECURE_OAUTH");
}

#[test]
fn odd_replies_are_accepted_and_short_lived_tokens_are_not_reused() {
    let home = Home::new();
    let mut agent = home.agent();
    let cases = [
        (r#"{"access_token":"t","expires_in":"3599","scope":["a","b"]}"#, 3599, json!("a b"), 1),
        ("access_token=t&scope=a%2Cb", 3600, json!("a,b"), 1),
        (r#"{"access_token":"t","expires_in":10}"#, 10, json!(null), 2),
        (r#"{"access_token":"t","expires_in":0}"#, 0, json!(null), 2),
        (r#"{"access_token":"t","expires_in":-1}"#, 0, json!(null), 2),
    ];
    for (body, lifetime, scope, requests) in cases {
        let server = Server::new(move |_| Reply::text(body));
        let [token, _] = [(); 2].map(|()| agent.ok(call("client_credentials", &server, json!({}))));
        assert_eq!(
            (&token["access_token"], &token["token_type"], &token["scope"], server.requests().len()),
            (&json!("t"), &json!("Bearer"), &scope, requests)
        );
        assert!((lifetime - 9..=lifetime).contains(&token["expires_in_s"].as_i64().unwrap()), "{token}");
    }
}

#[test]
fn a_refusal_says_what_the_provider_said() {
    let (home, elsewhere) = (Home::new(), Server::plain());
    let (mut agent, location) = (home.agent(), elsewhere.url("/"));
    let mut refusal =
        |server: Server, words| agent.call(call("client_credentials", &server, json!({}))).fails("oauth", words);
    let error = refusal(
        Server::new(|_| Reply::json(401, json!({ "error": "invalid_client", "error_description": "who?" }))),
        "invalid_client",
    );
    assert_eq!(error["oauth_error"], json!({ "status": 401, "error": "invalid_client", "error_description": "who?" }));
    let page = refusal(
        Server::new(|_| Reply::status(502).body(format!("<h1>Bad Gateway</h1>{}", "x".repeat(9000)))),
        "502 with <h1>Bad Gateway",
    );
    assert!(page.to_string().len() < 500);
    refusal(Server::new(move |_| Reply::redirect(307, &location)), "redirect");
    assert_eq!(elsewhere.connections(), 0);
}

#[test]
fn twenty_agents_spend_a_rotating_token_once() {
    let (home, provider) = (Home::new(), Provider::start());
    let ask = || home.agent().ok(refresh(&provider.server, "refresh-token-0", json!({})))["refresh_token"].take();
    let at_once = thread::scope(|scope| [(); 20].map(|()| scope.spawn(ask)).map(|asked| asked.join().unwrap()));
    assert!(at_once.iter().chain(&[ask(), ask()]).all(|token| token == "refresh-token-1"));
    assert_eq!(provider.count("refresh_token"), 1);
}

#[test]
fn a_spent_token_is_never_sent_again() {
    let (home, provider) = (Home::new(), Provider::start());
    let mut agent = home.agent();
    let mut ask = |token, more| agent.ok(refresh(&provider.server, token, more))["access_token"].take();
    assert_eq!(ask("refresh-token-0", json!({})), "access-token-1");
    stdout(home.run(&["call", r#"{"action":"oauth2_clear_cache"}"#]));
    assert_eq!(ask("refresh-token-0", json!({})), "access-token-2");
    assert_eq!(ask("refresh-token-1", json!({ "use_cache": false })), "access-token-3");
    home.kill_daemon();
    assert_eq!(ask("refresh-token-0", json!({ "scope": "less" })), "access-token-4");
    assert_eq!(ask("refresh-token-4", json!({})), "access-token-5");
    assert_eq!(ask("refresh-token-2", json!({})), "access-token-5");
    assert!(!provider.state.lock().is_revoked);

    let other = Provider::start();
    assert_eq!(agent.ok(refresh(&other.server, "refresh-token-0", json!({})))["access_token"], "access-token-1");
}

#[test]
fn the_old_refresh_token_is_kept_when_no_new_one_comes() {
    let server = Server::new(|request| {
        if request.number == 0 {
            Reply::status(503)
        } else {
            Reply::json(200, json!({ "access_token": "a", "expires_in": 1 }))
        }
    });
    let home = Home::new();
    let mut agent = home.agent();
    agent.call(refresh(&server, "old", json!({}))).fails("oauth", "503");
    (0..2).for_each(|_| assert_eq!(agent.ok(refresh(&server, "old", json!({})))["refresh_token"], "old"));
    assert!(
        server
            .requests()
            .iter()
            .all(|request| request.text() == "grant_type=refresh_token&refresh_token=old&client_id=app")
    );
}

#[test]
fn a_rotation_is_saved_though_its_caller_cancels() {
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let server = Server::new(move |_| {
        released
            .lock()
            .recv()
            .map(|()| Reply::json(200, json!({ "access_token": "a", "refresh_token": "new" })))
            .unwrap()
    });
    let home = Home::new();
    let mut agent = home.agent();
    let id = agent.begin_call(refresh(&server, "old", json!({})));
    server.wait_for_requests(1);
    agent.cancel(id);
    eventually(|| home.json("status")["calls"] == 0);
    release.send(()).unwrap();
    assert_eq!(
        (agent.ok(refresh(&server, "old", json!({})))["refresh_token"].take(), server.requests().len()),
        (json!("new"), 1)
    );
}

#[test]
fn the_device_flow_takes_googles_and_githubs_replies() {
    let server = Server::new(|request| match request.number {
        0 => {
            Reply::json(200, json!({ "device_code": "d", "user_code": "U", "verification_url": "https://a.example/d" }))
        }
        1 | 2 => Reply::json(200, json!({ "error": "authorization_pending" })),
        _ => Reply::json(200, json!({ "access_token": "t" })),
    });
    let home = Home::new();
    let mut agent = home.agent();
    let started = agent.ok(
        json!({ "action": "oauth2_device_start", "device_authorization_url": server.url("/"), "client_id": "app" }),
    );
    let expected = json!({ "device_code": "d", "user_code": "U", "verification_uri": "https://a.example/d", "verification_uri_complete": null, "expires_in": 900, "interval": 5 });
    assert_eq!(started, expected);
    let poll = call("device_poll", &server, json!({ "device_code": "d", "initial_interval": 0.1 }));
    assert_eq!(agent.ok(merged(&poll, json!({ "max_wait_seconds": 0 }))), json!({ "status": "pending" }));
    let token = agent.ok(poll);
    assert_eq!(
        (&token["status"], &token["access_token"], server.requests().len()),
        (&json!("authorized"), &json!("t"), 4)
    );
}

#[test]
fn polling_ends_with_the_providers_word_and_remembers_to_slow_down() {
    let server = Server::new(|request| match request.field("device_code").unwrap().trim_start_matches("for ") {
        "empty" => Reply::json(200, json!({})),
        code => Reply::json(400, json!({ "error": code })),
    });
    let home = Home::new();
    let mut agent = home.agent();
    let mut poll = |code| {
        agent.call(call(
            "device_poll",
            &server,
            json!({ "device_code": format!("for {code}"), "initial_interval": 0.1, "max_wait_seconds": 0.3 }),
        ))
    };
    for (code, status, error) in [
        ("expired_token", "expired", "expired_token"),
        ("access_denied", "denied", "access_denied"),
        ("empty", "error", "unexpected_200"),
    ] {
        assert_eq!(poll(code).fails(error, "")["status"], status);
    }
    assert_eq!([poll("slow_down").ok(), poll("slow_down").ok()], [(); 2].map(|()| json!({ "status": "pending" })));
    assert_eq!(server.requests().len(), 3 + 1);
}

#[test]
fn a_poll_that_times_out_may_be_called_again_but_not_at_once() {
    let (home, silent) = (Home::new().with("HTTP_TIMEOUT", "1500"), Server::silent());
    let (mut agent, poll) = (
        home.agent(),
        call("device_poll", &silent, json!({ "device_code": "d", "initial_interval": 600, "max_wait_seconds": 0 })),
    );
    agent.call(poll.clone()).fails("timeout", "call again");
    assert_eq!((agent.ok(poll), silent.requests().len()), (json!({ "status": "pending" }), 1));
}
