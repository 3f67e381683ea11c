//! Profiles: their credentials, limits and logins.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::thread;

use crate::support::*;

fn configured(server: &Server, rest: &str) -> Home {
    let home = Home::guarded().with("HTTP_ALLOW_INSECURE_OAUTH", "1");
    home.configure(format!("[profile.api]\nbase_url = '{}'\n{rest}", server.url("/v2")));
    home
}

fn with_oauth(provider: &Provider, flow: &str) -> Home {
    configured(
        &provider.server,
        &format!("oauth2 = {{ flow = '{flow}', issuer = '{}', client_id = 'app' }}", provider.server.url("")),
    )
}

fn get(agent: &mut Agent, url: &str) -> Outcome {
    agent.call(json!({ "profile": "api", "url": url }))
}

fn login_state(agent: &mut Agent) -> Value {
    agent.ok(json!({ "action": "profile_list" }))["profiles"][0]["login"].take()
}

#[test]
fn credentials_go_to_the_base_url_and_nowhere_else() {
    let server = Server::new(|request| {
        if request.target.starts_with("/v2/out") { Reply::redirect(302, "/v3") } else { Reply::text("ok") }
    });
    let home =
        configured(&server, "bearer = { file = 'token' }\nheaders = { x-tenant = 'acme' }\nquery = { key = 'k' }");
    home.write("state/token", "\u{feff}first\r\n");
    let mut agent = home.agent();
    agent.ok(json!({ "profile": "api", "url": "items?a=1&key=mine", "headers": { "x-tenant": "other" } }));
    let sent = server.last();
    assert_eq!(
        (sent.target.as_str(), sent.header("authorization"), sent.header("x-tenant")),
        ("/v2/items?a=1&key=k", Some("Bearer first"), Some("acme"))
    );

    for url in ["/../v3", "/%2e%2e/v3", "/..%2fv3", "/..;/v3", &server.url("/v22"), &Server::plain().url("/v2")] {
        get(&mut agent, url).fails("blocked", "reaches only");
    }
    get(&mut agent, "/out").fails("blocked", "HTTP_ALLOW_HOSTS");
    get(&mut home.agent_with(&[("HTTP_ALLOW_PRIVATE", "1")]), "/out").ok();
    assert_eq!(
        (server.last().target.as_str(), server.last().header("authorization"), server.last().header("x-tenant")),
        ("/v3", None, None)
    );
    get(&mut home.agent_with(&[("HTTP_ONLY_HOSTS", "a.invalid")]), "/").fails("blocked", "HTTP_ONLY_HOSTS");
    agent.call(json!({ "profile": "apy", "url": "/" })).fails("not_found", "did you mean `api`");
}

#[test]
fn methods_hold_for_agents_and_people() {
    let server = Server::plain();
    let home = configured(&server, "methods = ['get', 'HEAD']");
    let mut agent = home.agent();
    agent.call(json!({ "action": "delete", "profile": "api", "url": "/" })).fails("blocked", "only GET, HEAD");
    agent
        .call(json!({ "profile": "api", "url": "/", "headers": { "X-HTTP-Method-Override": "delete" } }))
        .fails("blocked", "DELETE");
    assert_eq!(home.run(&["post", "/", "--profile", "api"]).status.code(), Some(9));
    get(&mut agent, "/").ok();
    assert_eq!(server.lines(), ["GET /v2/"]);
}

#[test]
fn two_shims_queue_for_one_rate() {
    let server = Server::plain();
    let home = configured(&server, "rate = '2/h'");
    let (mut first, mut second) = (home.agent(), home.agent());
    get(&mut first, "/").ok();
    get(&mut second, "/").ok();
    home.configure(std::fs::read_to_string(home.state.join("config.toml")).unwrap() + "\n# an edit");
    first.call(json!({ "profile": "api", "url": "/", "timeout": 50 })).fails("busy", "`rate`");
    assert_eq!(server.requests().len(), 2);

    let home = configured(&server, "rate = '5/s'");
    let mut agents = [home.agent(), home.agent()];
    thread::scope(|scope| {
        agents.iter_mut().for_each(|agent| drop(scope.spawn(|| (0..4).for_each(|_| drop(get(agent, "/").ok())))))
    });
    assert_eq!(server.requests().len(), 2 + 8);
}

#[test]
fn an_edit_applies_to_the_next_call_and_a_broken_one_spares_plain_calls() {
    let server = Server::plain();
    let home = configured(&server, "bearer = 'one'").with("HTTP_ALLOW_PRIVATE", "1");
    let (mut agent, base) = (home.agent(), format!("[profile.api]\nbase_url = '{}'", server.url("/")));
    get(&mut agent, "/").ok();
    home.configure(format!("{base}\nbearer = unquoted-secret"));
    assert!(!get(&mut agent, "/").fails("config", "line 3").to_string().contains("unquoted-secret"));
    agent.get(server.url("/")).ok();
    home.configure(format!("{base}\nbearer = “pasted”"));
    get(&mut agent, "/").fails("config", "curly quote");
    home.configure(format!("{base}\nbaerer = 'two'"));
    get(&mut agent, "/").fails("config", "line 3: unknown field `baerer`");
    home.configure(format!("{base}\nbearer = 'three'"));
    get(&mut agent, "/").ok();
    assert_eq!(server.last().header("authorization"), Some("Bearer three"));
}

#[test]
#[cfg(unix)]
fn a_secret_command_sees_none_of_the_hosts_environment_and_runs_again_after_a_401() {
    let server = Server::new(|request| if request.number == 0 { Reply::status(401) } else { Reply::text("ok") });
    let home = configured(
        &server,
        r#"bearer = { command = ["sh", "-c", "echo >>runs; echo \"$HOST_KEY-$(grep -c ^ runs)\""] }"#,
    );
    let mut agent = home.agent_with(&[("HOST_KEY", "leaked")]);
    (0..2).for_each(|_| drop(get(&mut agent, "/").ok()));
    assert_eq!(
        server.requests().iter().map(|request| request.header("authorization").unwrap()).collect::<Vec<_>>(),
        ["Bearer -1", "Bearer -2", "Bearer -2"]
    );
    assert!(home.path("runs").exists());
}

#[test]
fn twenty_shims_with_an_expired_token_cause_one_refresh() {
    let provider = Provider::start();
    let home = with_oauth(&provider, "device");
    let mut agent = home.agent();
    assert_eq!(login_state(&mut agent), "logged_out");
    provider.state.lock().lifetime = 0;
    (0..2).for_each(|_| assert_eq!(get(&mut agent, "/").fails("login_required", "ABCD")["user_code"], "ABCD"));
    assert_eq!(
        (login_state(&mut agent), provider.server.lines().iter().filter(|line| *line == "POST /device").count()),
        (json!("pending"), 1)
    );
    provider.state.lock().is_approved = true;
    eventually(|| login_state(&mut agent) == "logged_in");

    provider.state.lock().lifetime = 3600;
    agent.ok(json!({ "action": "oauth2_clear_cache" }));
    home.kill_daemon();
    thread::scope(|scope| {
        (0..20).for_each(|_| drop(scope.spawn(|| assert_eq!(get(&mut home.agent(), "/").ok()["body"], "welcome"))))
    });
    assert_eq!((provider.count("refresh_token"), provider.state.lock().is_revoked), (1, false));
}

#[test]
fn a_401_fetches_one_new_token_and_repeats_once() {
    let provider = Provider::start();
    let home = with_oauth(&provider, "client_credentials");
    let mut agent = home.agent();
    get(&mut agent, "/").ok();
    provider.state.lock().generation += 1;
    get(&mut agent, "/").ok();
    assert_eq!(provider.count("client_credentials"), 2);

    let never = Server::new(|_| Reply::status(401));
    let home = configured(
        &never,
        &format!(
            "oauth2 = {{ flow = 'client_credentials', token_url = '{}', client_id = 'app' }}",
            provider.server.url("/token")
        ),
    );
    assert_eq!((get(&mut home.agent(), "/")["status"].clone(), never.requests().len()), (json!(401), 2));
}

#[test]
fn a_person_logs_in_by_code_with_pkce_and_out_again() {
    let provider = Provider::start();
    let home = with_oauth(&provider, "authorization_code");
    let mut agent = home.agent();
    get(&mut agent, "/").fails("login_required", "http-mcp login api");

    let mut login = home.command().args(["login", "api"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(login.stdout.take().unwrap()).lines();
    let page = lines.by_ref().map(Result::unwrap).find(|line| line.contains("http://")).unwrap();
    let callback = url::Url::parse(page.trim())
        .unwrap()
        .query_pairs()
        .find(|(name, _)| name == "redirect_uri")
        .unwrap()
        .1
        .into_owned();
    let mut browser = home.agent_with(&[("HTTP_ALLOW_PRIVATE", "1")]);
    assert_eq!(browser.get(format!("{callback}?code=forged&state=guess"))["status"], 400);
    browser.get(page.trim().into()).ok();
    assert!(login.wait().unwrap().success());
    assert_eq!(get(&mut agent, "/").ok()["body"], "welcome");

    stdout(home.run(&["logout", "api"]));
    get(&mut agent, "/").fails("login_required", "");
    assert!(!home.stored("state.db").contains("refresh-token-1"));
}

fn with_device_flow_at(server: &Server) -> Home {
    let url = server.url("/");
    configured(
        server,
        &format!(
            "oauth2 = {{ flow = 'device', client_id = 'app', token_url = '{url}', device_authorization_url = '{url}' }}"
        ),
    )
}

#[test]
fn a_device_login_outlasts_a_503_and_a_token_with_no_expiry_is_kept() {
    let server = Server::new(|request| match request.number {
        0 => Reply::json(
            200,
            json!({ "device_code": "d", "user_code": "U", "verification_uri": "https://a.example", "interval": 1 }),
        ),
        1 => Reply::status(503),
        _ => Reply::json(200, json!({ "access_token": "lasting" })),
    });
    let home = with_device_flow_at(&server);
    assert!(stdout(home.run(&["login", "api"])).contains("enter the code U"));
    assert!(home.json("tokens")[0]["expires_in_s"].as_u64().unwrap() > 365 * 24 * 3600);
}

#[test]
fn a_refresh_in_flight_does_not_undo_a_logout() {
    let (release, released) = std::sync::mpsc::channel();
    let released = parking_lot::Mutex::new(released);
    let server = Server::new(move |request| {
        if request.field("grant_type").is_some_and(|it| it == "refresh_token") {
            released.lock().recv().unwrap();
        }
        Reply::json(
            200,
            json!({ "device_code": "d", "user_code": "U", "verification_uri": "u", "access_token": "a", "refresh_token": "r", "expires_in": 0 }),
        )
    });
    let home = with_device_flow_at(&server);
    stdout(home.run(&["login", "api"]));
    let mut agent = home.agent();
    let call = agent.begin_call(json!({ "profile": "api", "url": "/" }));
    server.wait_for_requests(3);
    stdout(home.run(&["logout", "api"]));
    release.send(()).unwrap();
    agent.finish(call);
    assert_eq!(login_state(&mut agent), "logged_out");
}
