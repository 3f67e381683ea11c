//! Certificates: whom we trust, and how we prove who we are.

use crate::support::*;

#[test]
fn a_private_ca_is_trusted_only_by_the_client_that_names_it() {
    let (home, authority) = (Home::new(), Authority::new());
    home.write("ca.pem", format!("\u{feff}{}", authority.0.pem().replace("\r\n", "\n").replace('\n', "\r\n")));
    home.write("other.pem", Authority::new().0.pem());
    let (server, mut trusting) = (authority.server(2200, false), home.agent_with(&[("SSL_CERT_FILE", "ca.pem")]));
    trusting.get(server.url("/")).ok();
    trusting.get(authority.server(2001, false).url("/")).fails("tls", "expired");
    home.agent_with(&[("SSL_CERT_FILE", "other.pem")]).get(server.url("/")).fails("tls", "");
    home.agent_with(&[("SSL_CERT_FILE", "missing.pem")]).get(server.url("/")).fails("config", "missing.pem");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn skipping_verification_needs_the_users_leave() {
    let (home, server) = (Home::new(), Authority::new().server(2200, false));
    let unverified = json!({ "url": server.url("/"), "reject_unauthorized": false });
    let (mut allowed, mut other) = (home.agent_with(&[("HTTP_ALLOW_INSECURE_TLS", "1")]), home.agent());
    allowed.ok(unverified.clone());
    allowed.get(server.url("/")).fails("tls", "");
    other.call(unverified.clone()).fails("tls", "HTTP_ALLOW_INSECURE_TLS");
    assert!(other.ok(merged(&unverified, json!({ "url": Server::plain().url("/") })))["warning"].is_string());
}

#[test]
fn a_profile_brings_its_own_ca_and_client_certificate() {
    let (home, authority) = (Home::new(), Authority::new());
    let (server, (certificate, key)) = (authority.server(2200, true), authority.issue(2200));
    home.write("state/ca.pem", authority.0.pem());
    home.write("me.pem", certificate.pem() + &key.serialize_pem());
    let base = format!("base_url = '{}'\nca_file = 'ca.pem'", server.url("/"));
    home.configure(format!("[profile.known]\n{base}\nclient_cert = '../me.pem'\n[profile.stranger]\n{base}"));
    // Wine cannot add a root to the system's.
    home.write("other.pem", Authority::new().0.pem());
    let mut agent = home.agent_with(if cfg!(windows) { &[("SSL_CERT_FILE", "other.pem")] } else { &[] });
    agent.ok(json!({ "profile": "known", "url": "/" }));
    assert!(agent.call(json!({ "profile": "stranger", "url": "/" })).failed);
    agent.get(server.url("/")).fails("tls", "");
    assert_eq!(server.requests().len(), 1);
}
