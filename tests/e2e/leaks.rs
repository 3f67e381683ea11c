//! Marked secrets, driven through every action and each kind of failure at the most verbose log level.

use base64::prelude::*;

use crate::support::*;

/// Every planted secret holds this, in any spelling.
const MARK: &str = "ZQ9MARK";

/// Sends back all that it was sent, in the way that the path asks for.
fn mirror(request: &Request) -> Reply {
    let mut all = format!("{} {:?} {}", request.target, request.headers, request.text());
    if let Some(basic) = request.header("authorization").and_then(|value| value.strip_prefix("Basic ")) {
        all += &String::from_utf8(BASE64_STANDARD.decode(basic).unwrap()).unwrap();
    }
    let encoded: String = url::form_urlencoded::byte_serialize(all.as_bytes()).collect();
    match request.target.split(['/', '?']).nth(1).unwrap_or_default() {
        "token" => Reply::json(
            200,
            json!({ "access_token": format!("access-{MARK}"), "refresh_token": format!("refresh-{MARK}") }),
        ),
        "refuse" => Reply::json(400, json!({ "error": "invalid_client", "error_description": request.text() })),
        "json" => Reply::of("application/json", json!({ "all": all }).to_string().replace('/', r"\/"))
            .header("x-echo", &encoded)
            .header("link", format!("</json?{encoded}>; rel=next")),
        "html" => Reply::of("text/html", format!("<form><input name=a value='{}'></form><p>{0}", all)),
        "cookie" => Reply::text("")
            .header("set-cookie", format!("echo={}; Path=/", request.header("x-api-key").unwrap_or("none"))),
        "redirect" => Reply::redirect(302, format!("/text?{encoded}")),
        "loop" => Reply::redirect(302, &request.target),
        "error" => Reply::status(500).body(all),
        "drop" => Reply::nothing().then_close(),
        "stall" => Reply::text(all).stated_length(1 << 20).then_hold(),
        "silent" => Reply::nothing().then_hold(),
        _ => Reply::text(all),
    }
}

#[test]
fn no_profile_secret_reaches_a_result_the_log_or_the_history() {
    let (home, server) = (Home::new().with("HTTP_MCP_LOG", "trace"), Server::new(mirror));
    home.write("state/key", format!("file/{MARK}+é"));
    let (base, oauth) = (
        format!("base_url = '{}'", server.url("/")),
        format!("flow = 'client_credentials', client_id = 'c', client_secret = 'client/{MARK}', auth_method = 'form'"),
    );
    home.configure(format!(
        "[profile.fixed]\n{base}\nbearer = 'bearer/{MARK}'\nheaders = {{ x-api-key = {{ file = 'key' }} }}\nquery = {{ token = 'query {MARK}&' }}
         [profile.basic]\n{base}\nbasic_auth = {{ user = 'u', password = 'pass/{MARK}' }}
         [profile.oauth]\n{base}\noauth2 = {{ {oauth}, token_url = '{}' }}
         [profile.refused]\n{base}\noauth2 = {{ {oauth}, token_url = '{}' }}
         [profile.command]\n{base}\nbearer = {{ command = ['sh', '-c', 'echo out{MARK}; echo err{MARK} >&2; exit 1'] }}
         [profile.tls]\nbase_url = 'https://127.0.0.1:{}'\nquery = {{ token = 'tls-{MARK}' }}",
        server.url("/token"),
        server.url("/refuse"),
        server.port,
    ));
    let mut agent = home.agent();
    agent.session("s");
    let calls = [
        json!({ "url": "/text" }),
        json!({ "url": "/json", "jq": ".all | explode | implode" }),
        json!({ "url": "/json", "jq": "error" }),
        json!({ "url": "/json", "max_pages": 2, "max_chars": 300 }),
        json!({ "url": "/html", "format": "forms" }),
        json!({ "url": "/html", "format": "markdown", "find": "auth" }),
        json!({ "url": "/cookie", "session": "s" }),
        json!({ "url": "/redirect" }),
        json!({ "url": "/loop" }),
        json!({ "url": "/error", "retry": { "max": 1, "on_status": [500], "backoff_ms": 1 } }),
        json!({ "action": "post", "url": "/drop" }),
        json!({ "url": "/stall", "timeout": 200 }),
        json!({ "url": "/silent", "timeout": 50 }),
        json!({ "action": "download", "url": "/redirect", "output_path": "x", "overwrite": true }),
        json!({ "action": "download", "url": "/error", "output_path": "y" }),
        json!({ "action": "as_curl", "url": "/text", "session": "s" }),
        json!({ "url": "/text", "background": true }),
    ];
    let mut seen = Vec::new();
    for profile in ["fixed", "basic", "oauth", "refused", "command", "tls"] {
        for call in &calls {
            let outcome = agent.call(merged(
                &merged(&json!({ "timeout": if profile == "tls" { 100 } else { 30_000 } }), call.clone()),
                json!({ "profile": profile }),
            ));
            seen.extend(
                ["response_id", "job_id"]
                    .iter()
                    .filter_map(|id| outcome.get(id))
                    .map(|id| agent.read(json!({ "id": id, "format": "raw" })).text),
            );
            seen.push(outcome.text);
        }
    }
    seen.extend(
        (1..200).map(|limit| agent.call(json!({ "profile": "fixed", "url": "/text", "max_body_bytes": limit })).text),
    );
    seen.push(agent.call(json!({ "url": server.url("/text"), "session": "s" })).text);
    seen.extend(
        ["profile_list", "oauth2_list_tokens", "session_list"]
            .map(|action| agent.call(json!({ "action": action })).text),
    );
    seen.extend(["history", "jobs", "tokens", "profiles"].map(|table| home.json(table).to_string()));
    seen.push(home.stored("daemon.log"));

    assert!(
        server.requests().iter().filter(|request| format!("{request:?}").contains(MARK)).count() > 200,
        "the secrets were not sent"
    );
    assert!(seen[0].contains("Bearer [redacted]") && seen[0].contains("\"redacted\":true"));
    let basic = BASE64_STANDARD.encode(format!("u:pass/{MARK}"));
    for text in seen {
        assert!(!text.contains(&MARK[..3]) && !text.contains(&basic), "{text}");
    }
}

/// Only the filter makes the secret, and no page of its output holds all of it.
#[test]
fn a_secret_that_a_filter_decodes_is_redacted_before_it_is_paged() {
    let secret = format!("bearer-{MARK}");
    let backwards = json!(secret.chars().rev().collect::<String>());
    let (home, server) = (Home::new(), Server::new(move |_| Reply::json(200, backwards.clone())));
    home.configure(format!("[profile.a]\nbase_url = '{}'\nbearer = '{secret}'", server.url("/")));
    let mut agent = home.agent();
    let first = agent.ok(json!({ "profile": "a", "jq": "explode | reverse | implode", "max_chars": 7 }));
    let rest = agent.read(json!({ "id": first["response_id"], "offset": 7, "max_chars": 99 })).ok();
    assert_eq!(
        (&first["body"], &rest["body"], &first["redacted"]),
        (&json!("\"[redac"), &json!("ted]\""), &json!(true))
    );

    let error = agent.read(json!({ "id": first["response_id"], "jq": "explode | reverse | implode | error" }));
    assert!(!error.fails("filter", "[redacted]").to_string().contains(MARK));
}

#[test]
fn a_message_that_is_cut_short_shows_no_part_of_a_secret() {
    let server = Server::new(|request| {
        let echo = format!("{}{}", &request.target[1..], request.header("x-api-key").unwrap());
        match request.target.as_str() {
            "/ok" => Reply::json(200, json!(1)),
            _ => Reply::status(403).header("x-echo", echo),
        }
    });
    let home = Home::new();
    let key = format!("{MARK} {}", "k".repeat(40));
    home.configure(format!("[profile.p]\nbase_url = '{}'\nheaders = {{ x-api-key = '{key}' }}", server.url("/")));
    let mut agent = home.agent();
    let call = json!({ "profile": "p", "url": "/{}", "slurp": true, "jq": "length", "response_headers": ["x-echo"] });
    for padding in (40..90).step_by(5) {
        let result = agent.call(merged(&call, json!({ "each": ["ok", "x".repeat(padding)] }))).warns("403");
        assert!(!result.to_string().contains(MARK), "{result}");
    }
}

#[test]
fn a_calls_own_secrets_are_not_stored_or_logged() {
    let (home, provider, server) = (Home::new().with("HTTP_MCP_LOG", "trace"), Provider::start(), Server::plain());
    let mut agent = home.agent();
    for action in ["oauth2_client_credentials", "oauth2_refresh", "oauth2_device_poll"] {
        let secrets = json!({ "client_secret": MARK, "refresh_token": "refresh-token-1", "device_code": MARK, "max_wait_seconds": 0 });
        agent.ok(merged(
            &secrets,
            json!({ "action": action, "token_url": provider.server.url("/token"), "client_id": "c" }),
        ));
    }
    let url =
        server.url(&format!("/hook/{MARK}-and-some-more-letters/x?key={MARK}")).replace("//", &format!("//u:{MARK}@"));
    let job =
        agent.ok(json!({ "action": "post", "url": server.url("/"), "bearer": MARK, "body": MARK, "background": true }))
            ["job_id"]
            .take();
    agent.read(json!({ "id": job })).ok();
    agent.get(url).ok();
    assert_eq!(home.json("history")[0]["url"], server.url("/hook/…/x"));
    assert!(!home.stored("state.db").contains(MARK) && !home.stored("daemon.log").contains(MARK));
}

#[test]
fn a_secret_is_known_before_its_profile_is_used() {
    let (home, server) = (Home::new(), Server::new(|_| Reply::text(format!("text-{MARK} file-{MARK} plain-value"))));
    home.write("state/key", format!("file-{MARK}"));
    home.configure(format!("[profile.a]\nbase_url = '{}'\nbearer = 'text-{MARK}'\nheaders = {{ x-a = {{ file = 'key' }}, x-b = 'plain-value' }}", server.url("/")));
    assert_eq!(home.agent().get(server.url("/"))["body"], "[redacted] [redacted] plain-value");
}
