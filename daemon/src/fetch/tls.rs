//! TLS configurations. Loading the roots takes milliseconds, so each is built once and shared.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashlink::LruCache;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{ClientConfig, WebPkiServerVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, RootCertStore, SignatureScheme};
use rustls_platform_verifier::Verifier;
use tokio::sync::Mutex;

use super::Request;
use crate::config::{Settings, Stamp, read_text};
use crate::error::{Because, Error, Kind, Result};
use crate::offload;

const MOST_CONFIGS: usize = 32;

/// A profile's part in TLS.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TlsFiles {
    /// Trusted besides the usual roots.
    pub ca: Option<PathBuf>,
    /// The certificate's file and the key's.
    pub identity: Option<[PathBuf; 2]>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Trust {
    /// In place of the system's.
    roots: Option<PathBuf>,
    files: TlsFiles,
    unverified: bool,
    /// A renewed certificate makes a new pool.
    stamps: Vec<Stamp>,
}

impl Trust {
    pub fn of(request: &Request, settings: &Settings) -> Self {
        let files = request.rules.as_ref().map(|rules| rules.tls.clone()).unwrap_or_default();
        let paths = settings.cert_file.iter().chain(&files.ca).chain(files.identity.iter().flatten());
        Self {
            stamps: paths.map(|path| Stamp::of(path)).collect(),
            roots: settings.cert_file.clone(),
            unverified: request.skip_verification && settings.allow_insecure_tls,
            files,
        }
    }

    fn verifier(&self, provider: Arc<CryptoProvider>) -> Result<Arc<dyn ServerCertVerifier>> {
        let no_roots =
            |error: &dyn std::fmt::Display| Kind::Tls.because(format!("no trusted roots: {error}; set SSL_CERT_FILE"));
        let extra = self.files.ca.as_deref().map(certificates).transpose()?.unwrap_or_default();
        if self.unverified {
            return Ok(Arc::new(AnyCertificate(provider)));
        }
        let Some(roots) = &self.roots else {
            // On Windows, extra roots take a chain engine of their own.
            let system = if extra.is_empty() {
                Verifier::new(provider)
            } else {
                Verifier::new_with_extra_roots(extra, provider)
            };
            return Ok(Arc::new(system.map_err(|error| no_roots(&error))?));
        };
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates(roots)?.into_iter().chain(extra));
        Ok(WebPkiServerVerifier::builder_with_provider(store.into(), provider)
            .build()
            .map_err(|error| no_roots(&error))?)
    }
}

pub struct TlsConfigs(Mutex<LruCache<Option<Trust>, ClientConfig>>);

impl Default for TlsConfigs {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(MOST_CONFIGS)))
    }
}

impl TlsConfigs {
    /// With no `trust`, a configuration that trusts nobody.
    pub async fn get(&self, trust: Option<&Trust>) -> Result<ClientConfig> {
        let trust = trust.cloned();
        let mut configs = self.0.lock().await;
        if let Some(config) = configs.get(&trust) {
            return Ok(config.clone());
        }
        let (config, trust) = offload::blocking(move || build(trust.as_ref()).map(|config| (config, trust))).await?;
        configs.insert(trust, config.clone());
        Ok(config)
    }
}

fn build(trust: Option<&Trust>) -> Result<ClientConfig> {
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider)).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| Kind::Internal.because(error))?;
    let Some(trust) = trust else {
        return Ok(builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth());
    };
    let builder = builder.dangerous().with_custom_certificate_verifier(trust.verifier(provider)?);
    let Some([certificate, key_file]) = &trust.files.identity else { return Ok(builder.with_no_client_auth()) };
    let key = PrivateKeyDer::from_pem_slice(pem(key_file)?.as_bytes());
    let key = key.map_err(|_| unusable(key_file, "it holds no unencrypted PEM private key"))?;
    builder.with_client_auth_cert(certificates(certificate)?, key).map_err(|error| unusable(key_file, error))
}

fn pem(path: &Path) -> Result<String> {
    read_text(path).map_err(|error| unusable(path, error))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem(path)?.as_bytes()).flatten().collect();
    if found.is_empty() { Err(unusable(path, "it holds no PEM certificate")) } else { Ok(found) }
}

fn unusable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Kind::Config.because(format!("cannot use {} for TLS: {cause}", path.display()))
}

/// Takes any certificate, but still checks that the server holds its key.
#[derive(Debug)]
struct AnyCertificate(Arc<CryptoProvider>);

type Verdict<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, cert, signed, &self.0.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, cert, signed, &self.0.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}
