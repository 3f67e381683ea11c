//! TLS configurations. Loading the roots takes milliseconds, so each is built once and shared.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use hashlink::LruCache;
use rustls::RootCertStore;
use rustls::client::danger::ServerCertVerifier;
use rustls::client::{ClientConfig, WebPkiServerVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::sync::Mutex;

use super::Request;
use super::verifiers::Verifier;
use crate::config::{Authorities, Settings, Stamp, read_text};
use crate::error::{Because, Error, Kind, Result};
use crate::offload;

const MOST_CONFIGS: usize = 32;

/// Where the system's roots are read from, once for each configuration. Elsewhere the system itself is asked.
static SYSTEM_ROOTS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    #[cfg(target_os = "linux")]
    return openssl_probe::probe().cert_file.into_iter().chain(openssl_probe::probe().cert_dir).collect();
    #[cfg(not(target_os = "linux"))]
    return Vec::new();
});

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
    authorities: Arc<Authorities>,
    files: TlsFiles,
    unverified: bool,
    /// A certificate that is renewed or installed makes a new pool.
    stamps: Vec<Stamp>,
}

impl Trust {
    pub fn of(request: &Request, settings: &Settings) -> Self {
        let files = request.rules.as_ref().map(|rules| rules.tls.clone()).unwrap_or_default();
        let Authorities { instead, besides } = &*settings.authorities;
        let roots = if instead.is_empty() { &*SYSTEM_ROOTS } else { instead };
        let paths = roots.iter().chain(besides).chain(&files.ca).chain(files.identity.iter().flatten());
        Self {
            stamps: paths.map(|path| Stamp::of(path)).collect(),
            authorities: Arc::clone(&settings.authorities),
            unverified: request.skip_verification && settings.allow_insecure_tls,
            files,
        }
    }

    fn verifier(&self, provider: Arc<CryptoProvider>) -> Result<Verifier> {
        let Authorities { instead, besides } = &*self.authorities;
        let mut named = Vec::new();
        for path in instead.iter().chain(&self.files.ca) {
            named.extend(certificates(path)?);
        }
        // These variables are set for other programs too, which pass over what they cannot read.
        let files = besides.iter().flat_map(|path| files_in(path));
        named.extend(files.filter_map(|path| certificates(&path).ok()).flatten());
        let chains = if self.unverified { None } else { Some(self.chain_verifier(&named, Arc::clone(&provider))?) };
        Ok(Verifier { provider, chains, named })
    }

    fn chain_verifier(
        &self,
        named: &[CertificateDer<'static>],
        provider: Arc<CryptoProvider>,
    ) -> Result<Arc<dyn ServerCertVerifier>> {
        let no_roots =
            |error: &dyn std::fmt::Display| Kind::Tls.because(format!("no trusted roots: {error}; set SSL_CERT_FILE"));
        let mut store = RootCertStore::empty();
        let usable: Vec<_> = named.iter().filter(|it| store.add((*it).clone()).is_ok()).cloned().collect();
        if !self.authorities.instead.is_empty() {
            let builder = WebPkiServerVerifier::builder_with_provider(store.into(), provider);
            return Ok(builder.build().map_err(|error| no_roots(&error))?);
        }
        // On Windows, extra roots take a chain engine of their own.
        let system = match usable.is_empty() {
            true => rustls_platform_verifier::Verifier::new(provider),
            false => rustls_platform_verifier::Verifier::new_with_extra_roots(usable, provider),
        };
        Ok(Arc::new(system.map_err(|error| no_roots(&error))?))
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
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(trust.verifier(provider)?));
    let Some([certificate, key_file]) = &trust.files.identity else { return Ok(builder.with_no_client_auth()) };
    let key = PrivateKeyDer::from_pem_slice(pem(key_file)?.as_bytes());
    let key = key.map_err(|_| unusable(key_file, "it holds no unencrypted PEM private key"))?;
    builder.with_client_auth_cert(certificates(certificate)?, key).map_err(|error| unusable(key_file, error))
}

/// A folder's files, or the file itself.
fn files_in(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).filter(|path| path.is_file()).collect(),
        Err(_) => vec![path.to_owned()],
    }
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
