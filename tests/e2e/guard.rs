//! The guard, on loopback. Its other ranges are tested on the pure classifier.

use crate::support::*;

#[test]
fn a_strict_shim_gains_nothing_from_a_lax_one_that_started_the_daemon() {
    let (home, server, provider) =
        (Home::guarded().with("HTTP_ALLOW_INSECURE_OAUTH", "1"), Server::plain(), Provider::start());
    let token =
        json!({ "action": "oauth2_client_credentials", "token_url": provider.server.url("/token"), "client_id": "c" });
    let (mut lax, mut strict) = (home.agent_with(&[("HTTP_ALLOW_PRIVATE", "yes")]), home.agent());
    for url in [server.url("/"), format!("http://localhost:{}/", server.port)] {
        lax.get(url.clone()).ok();
        strict
            .call(json!({ "url": url, "retry": { "max": 3 } }))
            .fails("blocked", &format!(":{} to HTTP_ALLOW_HOSTS", server.port));
    }
    lax.ok(token.clone());
    strict.call(token).fails("blocked", "loopback");
    assert_eq!((server.requests().len(), provider.server.requests().len()), (2, 1));
}

#[test]
fn an_allowed_host_cannot_redirect_to_a_refused_one() {
    let refused = Server::plain();
    let location = refused.url("/");
    let allowed = Server::new(move |_| Reply::redirect(302, &location));
    let (home, entry) = (Home::guarded(), format!("127.0.0.1:{}", allowed.port));
    home.agent_with(&[("HTTP_ALLOW_HOSTS", &entry)]).get(allowed.url("/")).fails("blocked", "HTTP_ALLOW_HOSTS");
    home.agent_with(&[("HTTP_ALLOW_PRIVATE", "1"), ("HTTP_ONLY_HOSTS", &entry)])
        .get(allowed.url("/"))
        .fails("blocked", "HTTP_ONLY_HOSTS");
    assert_eq!((allowed.requests().len(), refused.connections()), (2, 0));
}

#[test]
fn an_empty_only_hosts_allows_nothing() {
    let (home, server) = (Home::new(), Server::plain());
    home.configure("[defaults]\nonly_hosts = []");
    home.agent().get(server.url("/")).fails("blocked", "HTTP_ONLY_HOSTS");
}
