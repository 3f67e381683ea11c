//! MCP's authorization, once for all hosts.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::connect::{connect, greeting};
use crate::support::*;

fn issuer() -> Server {
    issuer_that_withholds("")
}

/// An authorization server that approves at once, and whose tokens name their number and scope.
fn issuer_that_withholds(scope: &'static str) -> Server {
    Server::new(move |request| {
        let own = format!("http://{}", request.header("host").unwrap());
        match request.target.split('?').next().unwrap() {
            "/.well-known/oauth-authorization-server" => {
                let [authorize, token, register] =
                    ["authorize", "token", "register"].map(|path| format!("{own}/{path}"));
                let endpoints = json!({ "authorization_endpoint": authorize, "token_endpoint": token, "registration_endpoint": register });
                Reply::json(200, merged(&endpoints, json!({ "issuer": own })))
            }
            "/register" => Reply::json(201, json!({ "client_id": format!("registered-{}", request.number) })),
            "/authorize" => {
                let field = |name| request.field(name).unwrap();
                let back = [("code", field("scope")), ("state", field("state")), ("iss", own)];
                Reply::redirect(302, url::Url::parse_with_params(&field("redirect_uri"), back).unwrap().as_str())
            }
            "/token" if request.field("code").or(request.field("scope")).as_deref() == Some(scope) => {
                Reply::json(400, json!({ "error": "invalid_scope" }))
            }
            "/token" => {
                let scope = request.field("code").unwrap_or("read".into()).replace(' ', "+");
                let token = format!("token-{}-{}-{scope}", request.header("host").unwrap(), request.number);
                Reply::json(200, json!({ "access_token": token, "refresh_token": "refresh-1", "expires_in": 3600 }))
            }
            _ => Reply::status(404),
        }
    })
}

struct Demands {
    issuer: String,
    revoked: Option<String>,
}

fn protected(issuer: &Server) -> (Server, Arc<Mutex<Demands>>) {
    let demands = Arc::new(Mutex::new(Demands { issuer: issuer.url(""), revoked: None }));
    let current = Arc::clone(&demands);
    let server = Server::new(move |request| {
        let Demands { issuer, revoked } = &*current.lock();
        let own = format!("http://{}", request.header("host").unwrap());
        let token =
            request.header("authorization").filter(|it| it.contains(&issuer[7..]) && Some(*it) != revoked.as_deref());
        let challenge = |status, more: &str| Reply::status(status).header("www-authenticate", format!("Bearer {more}"));
        match (request.rpc().as_str(), token) {
            _ if request.target == "/about" => {
                Reply::json(200, json!({ "resource": format!("{own}/mcp"), "authorization_servers": [issuer] }))
            }
            (_, None) => challenge(401, &format!("resource_metadata=\"{own}/about\", scope=\"read\"")),
            ("initialize", _) => request.answered_with(greeting()),
            ("write", Some(token)) if !token.ends_with("write") => challenge(
                403,
                &format!("error=\"insufficient_scope\", scope=\"write\", resource_metadata=\"{own}/about\""),
            ),
            ("GET", _) => Reply::status(405),
            (_, Some(token)) => request.answered_with(json!({ "token": token })),
        }
    });
    (server, demands)
}

/// Its browser is our own command line, which follows the redirects.
fn home_with_browser() -> Home {
    Home::guarded().with("BROWSER", &format!("{BINARY} get --allow-private -L"))
}

fn count(issuer: &Server, path: &str) -> usize {
    issuer.requests().iter().filter(|request| request.target.starts_with(path)).count()
}

fn ping(host: &mut Agent) -> String {
    let reply = host.request("ping", json!({}));
    reply["result"]["token"].as_str().unwrap_or_else(|| panic!("{reply}")).to_owned()
}

#[test]
fn hosts_share_one_tab_one_registration_and_one_refresh() {
    let (issuer, home) = (issuer(), home_with_browser());
    let (server, demands) = protected(&issuer);
    let url = server.url("/mcp");
    let mut hosts: Vec<_> = std::thread::scope(|scope| {
        let starting: Vec<_> = (0..6).map(|_| scope.spawn(|| connect(&home, &[&url]).initialized())).collect();
        starting.into_iter().map(|host| host.join().unwrap()).collect()
    });
    assert!(hosts.iter_mut().all(|host| !ping(host).contains("token-")));
    assert_eq!(["/register", "/authorize", "/token"].map(|path| count(&issuer, path)), [1, 1, 1]);
    assert_eq!(issuer.last().field("resource"), Some(url));

    demands.lock().revoked = server.last().header("authorization").map(Into::into);
    home.kill_daemon();
    let pings: Vec<_> = hosts.iter_mut().map(|host| host.begin("ping", json!({}))).collect();
    assert!(hosts.iter_mut().zip(pings).all(|(host, id)| host.reply_to(id)["result"].is_object()));
    assert_eq!(["/register", "/authorize", "/token"].map(|path| count(&issuer, path)), [1, 1, 2]);

    assert!(hosts[0].request("write", json!({}))["result"].is_object());
    assert_eq!((issuer.last().field("code").as_deref(), count(&issuer, "/register")), (Some("read write"), 1));
}

#[test]
fn a_failed_login_for_more_scope_leaves_the_earlier_one() {
    let (issuer, home) = (issuer_that_withholds("read write"), home_with_browser());
    let (server, _) = protected(&issuer);
    let mut host = connect(&home, &[&server.url("/mcp")]).initialized();
    ping(&mut host);
    let token = server.last().header("authorization").unwrap().to_owned();

    // With its port taken, the second login needs a new client.
    let redirect = url::Url::parse(&issuer.last().field("redirect_uri").unwrap()).unwrap();
    let _taken = std::net::TcpListener::bind(("127.0.0.1", redirect.port().unwrap()));
    assert!(host.request("write", json!({}))["error"]["message"].as_str().unwrap().contains("invalid_scope"));
    ping(&mut host);
    assert_eq!(server.last().header("authorization"), Some(token.as_str()));
    assert_eq!(count(&issuer, "/authorize"), 2);
}

#[test]
fn a_scope_that_a_client_was_refused_is_not_asked_for_when_it_renews() {
    let (issuer, home) = (issuer_that_withholds("read write"), Home::guarded());
    let (server, demands) = protected(&issuer);
    let client = "oauth2 = { flow = 'client_credentials', client_id = 'mine', client_secret = 'client-secret' }";
    home.configure(format!("[profile.p]\nbase_url = '{}'\nmcp = true\n{client}", server.url("/mcp")));
    let mut host = connect(&home, &["p"]).initialized();
    ping(&mut host);
    let token = server.last().header("authorization").unwrap().to_owned();
    assert!(host.request("write", json!({}))["error"]["message"].as_str().unwrap().contains("invalid_scope"));

    demands.lock().revoked = Some(token);
    ping(&mut host);
    assert_eq!(issuer.last().field("scope").as_deref(), Some("read"));
}

#[test]
fn a_configured_client_and_its_tokens_go_only_to_the_first_issuer() {
    let (first, second, home) = (issuer(), issuer(), home_with_browser());
    let (server, demands) = protected(&first);
    let client = "oauth2 = { client_id = 'mine', client_secret = 'client-secret' }";
    home.configure(format!("[profile.p]\nbase_url = '{}'\nmcp = true\n{client}", server.url("/mcp")));
    home.agent().call(json!({ "profile": "p" })).fails("login_required", "http-mcp login p");
    stdout(home.run(&["login", "p"]));
    let mut host = connect(&home, &["p"]).initialized();
    ping(&mut host);
    assert!(first.last().header("authorization").is_some() && count(&first, "/register") == 0);

    demands.lock().issuer = second.url("");
    home.kill_daemon();
    ping(&mut host);
    assert_eq!(count(&second, "/register"), 1);
    for request in second.requests() {
        let sent = format!("{request:?} {}", request.text());
        assert!(!["mine", "authorization\"", "refresh-1"].iter().any(|it| sent.contains(it)), "{sent}");
    }
}
