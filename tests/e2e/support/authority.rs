//! A certificate authority, and servers that it vouches for.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, date_time_ymd};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};

use super::{Reply, Server};

pub struct Authority(pub CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, "test authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn issue(&self, last_year: i32) -> (rcgen::Certificate, KeyPair) {
        let (mut params, key) = (
            CertificateParams::new(["127.0.0.1".into(), "site.invalid".into()]).unwrap(),
            KeyPair::generate().unwrap(),
        );
        params.not_after = date_time_ymd(last_year, 1, 1);
        (params.signed_by(&key, &self.0).unwrap(), key)
    }

    pub fn server(&self, last_year: i32, wants_client_certificate: bool) -> Server {
        Server::start(Some(self.server_config(last_year, wants_client_certificate)), |_| Reply::text("ok"))
    }

    pub fn server_config(&self, last_year: i32, wants_client_certificate: bool) -> ServerConfig {
        let (mut roots, provider) = (RootCertStore::empty(), Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
        roots.add(self.0.der().clone()).unwrap();
        let clients = if wants_client_certificate {
            WebPkiClientVerifier::builder_with_provider(Arc::new(roots), Arc::clone(&provider)).build().unwrap()
        } else {
            WebPkiClientVerifier::no_client_auth()
        };
        let (certificate, key) = self.issue(last_year);
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(clients)
            .with_single_cert(vec![certificate.der().clone()], key.serialize_der().try_into().unwrap());
        config.unwrap()
    }
}
