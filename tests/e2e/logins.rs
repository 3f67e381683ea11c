//! Logins by a site's form, CSRF tokens, AWS signatures and Digest, none of whose secrets may be seen.

use std::sync::Arc;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::support::*;

const PASSWORD: &str = "correct horse 42";
const FORM: &str = "<form method=post><input name=user><input name=pass><input type=hidden name=t value=1></form>";

/// Echoes each request's cookies to whoever holds the current session, whose id is also given.
fn site() -> (Server, Arc<Mutex<String>>) {
    let current = Arc::new(Mutex::new("none".to_owned()));
    let session = Arc::clone(&current);
    let server = Server::new(move |request| {
        let cookies = request.header("cookie").unwrap_or_default();
        let is_in = cookies.contains(&format!("sid={}", session.lock()));
        match (request.method.as_str(), request.target.split('?').next().unwrap()) {
            ("POST", "/login") if request.field("pass").as_deref() == Some(PASSWORD) => {
                *session.lock() = format!("session-id-{}", request.number);
                let reply = Reply::redirect(302, "/missing").header("set-cookie", format!("sid={}", session.lock()));
                reply.header("set-cookie", "xsrf=token%3D12345678")
            }
            (_, "/login") => Reply::of("text/html", FORM),
            (_, "/missing") => Reply::status(404),
            (_, "/api") if !is_in => Reply::status(401),
            (_, path) if !is_in || path == "/staff" => Reply::redirect(302, "/login?next=/"),
            _ => Reply::text(format!("{cookies} {PASSWORD} adalovelace")).header("set-cookie", "seen=later-cookie-1"),
        }
    });
    (server, current)
}

fn configure(home: &Home, server: &Server, password: &str, more: &str) {
    let login = format!("login = {{ url = '/login', form = {{ user = 'adalovelace', pass = '{password}' }} }}");
    home.configure(format!("[profile.p]\nbase_url = '{}'\n{login}\n{more}", server.url("/")));
}

fn logins(server: &Server) -> usize {
    server.lines().iter().filter(|line| *line == "POST /login").count()
}

fn at(path: &str) -> Value {
    json!({ "profile": "p", "url": path })
}

#[test]
fn agents_share_one_login_that_survives_a_restart_and_is_never_shown() {
    let ((server, _), home) = (site(), Home::guarded());
    configure(&home, &server, PASSWORD, "methods = ['GET']");
    let mut agents: Vec<_> = (0..5).map(|_| home.agent()).collect();
    let calls: Vec<_> =
        agents.iter_mut().map(|it| it.begin_call(merged(&at("/page"), json!({ "trace": true })))).collect();
    let mut shown: String =
        agents.iter_mut().zip(calls).map(|(agent, call)| agent.finish(call).ok().to_string()).collect();
    assert!(shown.contains("sid=[redacted]") && shown.contains("adalovelace"), "{shown}");

    drop(agents);
    home.kill_daemon();
    let mut agent = home.agent_with(&[("HTTP_ALLOW_PRIVATE", "1")]);
    let session = agent.session("own");
    shown += &agent.ok(merged(&at("/page"), json!({ "session": session }))).to_string();
    assert!(server.last().header("cookie").unwrap().contains("seen=later-cookie-1"));
    shown += &agent.ok(merged(&at("/page"), json!({ "action": "as_curl" }))).to_string();
    shown += &agent.ok(json!({ "action": "oauth2_list_tokens" })).to_string();
    shown += &(stdout(home.run(&["get", "-i", "/page", "--profile", "p"])) + &home.json("history").to_string());
    for secret in ["horse", "session-id", "12345678", "later-cookie"] {
        assert!(!shown.contains(secret), "{secret}: {shown}");
    }
    agent.ok(json!({ "url": server.url("/login"), "session": session }));
    assert_eq!((server.last().header("cookie"), logins(&server)), (None, 1));
}

#[test]
fn an_expired_login_repeats_a_read_but_a_write_only_after_a_401() {
    let ((server, session), home) = (site(), Home::guarded());
    configure(&home, &server, PASSWORD, "csrf = { cookie = 'xsrf', header = 'X-XSRF-Token' }");
    let mut agent = home.agent();
    let post = |path: &str| merged(&at(path), json!({ "action": "post" }));
    let expire = || *session.lock() = "none".into();
    agent.ok(at("/page"));
    assert_eq!(server.last().header("x-xsrf-token"), None);
    expire();
    assert!(agent.call(at("/page")).body().contains("adalovelace"));
    expire();
    agent.ok(post("/api"));
    assert_eq!((server.last().header("x-xsrf-token"), logins(&server)), (Some("token=12345678"), 3));
    expire();
    agent.call(post("/save")).fails("outcome_unknown", "not repeated");
    assert_eq!(server.lines().iter().filter(|line| *line == "POST /save").count(), 1);
    for _ in 0..3 {
        agent.call(at("/staff")).fails("login_required", "still sends");
    }
    assert_eq!(logins(&server), 4);
}

#[test]
fn a_curl_command_for_a_write_has_a_place_for_the_csrf_token() {
    let ((server, _), home) = (site(), Home::guarded());
    configure(&home, &server, PASSWORD, "csrf = { cookie = 'xsrf', header = 'X-XSRF-Token' }");
    let mut agent = home.agent();
    let has_place = ["POST", "GET"].map(|method| {
        let result = agent.ok(merged(&at("/api"), json!({ "action": "as_curl", "method": method })));
        result["command"].as_str().unwrap().contains("'x-xsrf-token: [redacted]'")
    });
    assert_eq!(has_place, [true, false]);
}

#[test]
fn a_login_page_may_differ_from_the_others_only_by_its_query() {
    let expired = Arc::new(Mutex::new(false));
    let has_expired = Arc::clone(&expired);
    let server = Server::new(move |request| match request.line().as_str() {
        "POST /?page=login" => {
            *has_expired.lock() = false;
            Reply::redirect(302, "/?page=home").header("set-cookie", format!("sid=session-id-{}", request.number))
        }
        "GET /?page=login" => Reply::of("text/html", FORM),
        _ if *has_expired.lock() => Reply::redirect(302, "/?page=login"),
        _ => Reply::text("report"),
    });
    let home = Home::guarded();
    let login = format!("login = {{ url = '/?page=login', form = {{ user = 'ada', pass = '{PASSWORD}' }} }}");
    home.configure(format!("[profile.p]\nbase_url = '{}'\n{login}", server.url("/")));
    let mut agent = home.agent();
    for _ in 0..2 {
        assert_eq!(agent.call(at("/?page=report")).body(), "report");
        *expired.lock() = true;
    }
}

#[test]
fn a_refused_login_is_not_tried_again_until_something_changes() {
    let ((server, _), home) = (site(), Home::guarded());
    configure(&home, &server, "wrong-password", "");
    for _ in 0..2 {
        home.agent().call(at("/page")).fails("login_required", "refused");
        home.kill_daemon();
    }
    assert_eq!(logins(&server), 1);
    assert!(!home.run(&["login", "p"]).status.success() && logins(&server) == 2);
    configure(&home, &server, PASSWORD, "");
    home.agent().ok(at("/page"));
    stdout(home.run(&["logout", "p"]));
    home.agent().ok(at("/page"));
    assert_eq!(logins(&server), 4);
}

#[test]
fn a_password_goes_only_by_post_and_only_under_base_url() {
    let outside = Server::plain();
    let elsewhere = outside.url("/steal");
    for form in [FORM.replace("post", "get"), FORM.replace("<form", &format!("<form action={elsewhere}")), FORM.into()]
    {
        let elsewhere = elsewhere.clone();
        let server = Server::new(move |request| match request.method.as_str() {
            "POST" => Reply::redirect(307, &elsewhere),
            _ => Reply::of("text/html", form.clone()),
        });
        let home = Home::new();
        configure(&home, &server, PASSWORD, "");
        home.agent().call(at("/page")).fails("blocked", "password");
        assert!(outside.requests().is_empty() && !server.lines().concat().contains("horse"));
    }
}

fn sha256(text: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(text))
}

#[test]
fn digest_answers_its_challenge_and_no_other() {
    let server = Server::new(|request| match request.header("authorization") {
        Some(answer) => Reply::text(format!("{answer} {PASSWORD}")),
        None if request.target == "/basic" => Reply::status(401).header("www-authenticate", "Basic realm=\"r\""),
        None => Reply::status(401).header(
            "www-authenticate",
            r#"Basic realm="r", Digest realm="r", nonce="n", qop="auth", algorithm=SHA-256"#,
        ),
    });
    let home = Home::guarded();
    let account = format!("digest_auth = {{ user = 'ada', password = '{PASSWORD}' }}");
    home.configure(format!("[profile.p]\nbase_url = '{}'\n{account}", server.url("/")));
    let mut agent = home.agent();
    let echoed = agent.call(merged(&at("/a b?c=1"), json!({ "action": "post", "body": "x" }))).body();
    let sent = server.last().header("authorization").unwrap().to_owned();
    let cnonce = sent.split("cnonce=\"").nth(1).unwrap().split('"').next().unwrap();
    let (account, request) = (sha256(format!("ada:r:{PASSWORD}")), sha256("POST:/a%20b?c=1"));
    let expected = sha256(format!("{account}:n:00000001:{cnonce}:auth:{request}"));
    assert!(sent.contains(&expected) && !echoed.contains(&expected) && !echoed.contains(PASSWORD), "{sent} {echoed}");
    assert_eq!((&agent.call(at("/basic"))["status"], server.requests().len()), (&json!(401), 3));
}

fn hmac(key: &[u8], text: &str) -> Vec<u8> {
    let padded = |pad: u8| (0..64).map(|at| key.get(at).unwrap_or(&0) ^ pad).collect::<Vec<_>>();
    let inner = Sha256::new().chain_update(padded(0x36)).chain_update(text).finalize();
    Sha256::new().chain_update(padded(0x5c)).chain_update(inner).finalize().to_vec()
}

/// As AWS documents it, for a request with no query.
fn signature_for(request: &Request, secret: &str) -> String {
    let authorization = request.header("authorization").unwrap();
    let names = authorization.split("SignedHeaders=").nth(1).unwrap().split(',').next().unwrap();
    let headers: String = names.split(';').map(|name| format!("{name}:{}\n", request.header(name).unwrap())).collect();
    let canonical = format!("{}\n{}\n\n{headers}\n{names}\n{}", request.method, request.target, sha256(&request.body));
    let time = request.header("x-amz-date").unwrap();
    let scope = [&time[..8], "eu-west-1", "s3", "aws4_request"];
    let key = scope.iter().fold(format!("AWS4{secret}").into_bytes(), |key, part| hmac(&key, part));
    let signed = hmac(&key, &format!("AWS4-HMAC-SHA256\n{time}\n{}\n{}", scope.join("/"), sha256(canonical)));
    hex::encode(signed)
}

#[test]
fn a_streamed_upload_is_signed_for_s3_by_given_or_printed_keys() {
    let (secret, token) = ("aws/secret+key1", "aws-session-token");
    let server = Server::new(move |request| Reply::text(format!("{secret} {:?}", request.headers)));
    let mut sources =
        vec![format!("access_key_id = 'AKID', secret_access_key = '{secret}', session_token = '{token}'")];
    let printed = json!({ "Version": 1, "AccessKeyId": "AKID", "SecretAccessKey": secret, "SessionToken": token });
    sources.extend(cfg!(unix).then(|| format!("command = ['echo', '{printed}']")));
    for keys in sources {
        let home = Home::new();
        let aws = format!("aws = {{ {keys}, region = 'eu-west-1', service = 's3' }}");
        home.configure(format!("[profile.p]\nbase_url = '{}'\n{aws}", server.url("/bucket")));
        let file = home.write("files/up.bin", noise(3 << 20));
        let upload =
            json!({ "action": "put", "body_file": file, "headers": { "x-amz-acl": "private" }, "trace": true });
        let shown = home.agent().ok(merged(&at("/a b+c(1).bin"), upload)).to_string();
        let sent = server.last();
        assert_eq!(
            (sent.target.as_str(), sent.header("x-amz-security-token")),
            ("/bucket/a%20b%2Bc%281%29.bin", Some(token))
        );
        assert!(sent.header("authorization").unwrap().ends_with(&signature_for(&sent, secret)), "{:?}", sent.headers);
        assert!(!shown.contains(secret) && !shown.contains(token), "{shown}");
    }
}

also_over_http2!(
    agents_share_one_login_that_survives_a_restart_and_is_never_shown,
    an_expired_login_repeats_a_read_but_a_write_only_after_a_401,
    digest_answers_its_challenge_and_no_other,
);
