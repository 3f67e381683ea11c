//! OAuth2 providers as their own documentation describes them.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use url::Url;

use crate::support::*;

const TENANT: &str = "72f988bf-86f1-41af-91ab-2d7cd011db47";

/// Shaped like Microsoft Entra's `/common`. It refuses each refresh with `refusal`.
fn entra(refusal: &'static str) -> Server {
    Server::new(move |request| {
        let origin = format!("http://{}", request.header("host").unwrap());
        match request.field("grant_type").as_deref() {
            None => Reply::json(
                200,
                json!({
                    "issuer": format!("{origin}/{{tenantid}}/v2.0"),
                    "authorization_endpoint": format!("{origin}/common/oauth2/v2.0/authorize"),
                    "token_endpoint": format!("{origin}/common/oauth2/v2.0/token"),
                    "authorization_response_iss_parameter_supported": true,
                }),
            ),
            Some("refresh_token") => Reply::json(400, json!({ "error": refusal })),
            Some(_) => {
                Reply::json(200, json!({ "access_token": "access", "refresh_token": "refresh", "expires_in": 1 }))
            }
        }
    })
}

fn home_for(provider: &Server) -> Home {
    let home = Home::new();
    home.configure(format!(
        "[profile.p]\nbase_url = '{}'\n[profile.p.oauth2]\nflow = 'authorization_code'\nissuer = '{}'
         client_id = 'app'\nscope = 'offline_access'",
        provider.url("/api"),
        provider.url("/common/v2.0")
    ));
    home
}

/// Plays the browser, which comes back with `iss`. Gives the login page's URL, and whether the login worked.
fn log_in(home: &Home, iss: Option<&str>) -> (Url, bool) {
    let mut login = home.command().args(["login", "p"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(login.stdout.take().unwrap()).lines();
    let page: Url = lines.find_map(|line| line.unwrap().trim().parse().ok()).unwrap();
    let field = |name| page.query_pairs().find(|(given, _)| given == name).unwrap().1;
    home.agent()
        .call(json!({ "url": field("redirect_uri"), "query": { "code": "c", "state": field("state"), "iss": iss } }));
    let has_worked = login.wait().unwrap().success();
    (page, has_worked)
}

#[test]
fn a_login_must_come_back_from_its_own_issuer() {
    let provider = entra("");
    let home = home_for(&provider);
    assert!(!log_in(&home, Some("https://other.example/common/v2.0")).1 && !log_in(&home, None).1);
    assert!(provider.requests().iter().all(|request| request.method == "GET"), "the code was sent");
    let (page, has_worked) = log_in(&home, Some(&provider.url(&format!("/{TENANT}/v2.0"))));
    assert!(has_worked && !page.as_str().contains("prompt"), "{page}");
}

#[test]
fn a_refused_refresh_needs_a_login_even_after_a_restart() {
    for refusal in ["invalid_refresh_token", "interaction_required"] {
        let provider = entra(refusal);
        let home = home_for(&provider);
        assert!(log_in(&home, Some(&provider.url("/common/v2.0"))).1);
        let mut agent = home.agent();
        agent.call(json!({ "profile": "p" })).fails("login_required", "http-mcp login p");
        let asked = provider.requests().len();
        home.kill_daemon();
        assert_eq!(home.json("profiles")[0]["login"], "logged_out");
        agent.call(json!({ "profile": "p" })).fails("login_required", "");
        assert_eq!(provider.requests().len(), asked);
    }
}

#[test]
fn a_device_request_suits_providers_that_need_the_client_id_and_those_that_refuse_it() {
    let provider = Server::new(|request| match (request.target.as_str(), request.field("client_id")) {
        ("/needs", Some(_)) | ("/refuses", None) => {
            Reply::json(200, json!({ "device_code": "d", "user_code": "U", "verification_url": "https://a.example" }))
        }
        ("/token", _) => Reply::json(400, json!({ "error": "authorization_declined" })),
        _ => Reply::json(400, json!({ "error": "invalid_request" })),
    });
    let home = Home::new();
    let mut agent = home.agent();
    let client = json!({ "client_id": "app", "client_secret": "s" });
    for path in ["/needs", "/refuses"] {
        agent.ok(merged(
            &client,
            json!({ "action": "oauth2_device_start", "device_authorization_url": provider.url(path) }),
        ));
    }
    let poll = json!({ "action": "oauth2_device_poll", "token_url": provider.url("/token"), "device_code": "d" });
    assert_eq!(agent.call(merged(&client, poll))["status"], "denied");
}
