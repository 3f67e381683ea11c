//! Profiles: credentials that the model never sees, and the limits that come with them.

mod authorizer;
mod base_url;
mod login;
mod registry;
mod secrets;
mod tools;

use std::path::PathBuf;
use std::sync::Arc;

pub use authorizer::ProfileAuthorizer;

use login::Login;
pub use registry::{ListedProfile, Profiles};
use url::Url;

use crate::config::{BaseUrl, Config, ProfileConfig, Settings, resolve_path};
use crate::error::{Result, internal};
use crate::fetch::{ProfileRules, RateLimiter, TlsFiles};
use crate::redact::KnownSecrets;

pub struct Profile {
    name: String,
    config: Arc<ProfileConfig>,
    rate: Option<Arc<RateLimiter>>,
    tls: TlsFiles,
    /// `None` where `base_url` is a secret that must first be read.
    written_rules: Option<Arc<ProfileRules>>,
    /// Where its relative paths start.
    folder: PathBuf,
    fixed: tokio::sync::Mutex<secrets::Cache>,
    login: Option<Arc<Login>>,
    /// Told of each secret as soon as it is read or issued.
    known_secrets: Arc<KnownSecrets>,
}

impl Profile {
    /// An edit to config.toml must not reset a rate limit or abandon a login, so these pass on from `earlier`.
    fn new(name: &str, file: &Config, earlier: Option<&Self>, known_secrets: Arc<KnownSecrets>) -> Result<Self> {
        let config = Arc::clone(file.profile(name)?);
        let path = |written: &PathBuf| resolve_path(written, &file.folder);
        let tls = TlsFiles {
            ca: config.ca_file.as_ref().map(path),
            identity: config.client_cert.as_ref().map(|cert| cert.files().map(path)),
        };
        let earlier_limiter = earlier.and_then(|earlier| earlier.rate.clone());
        let earlier_login = earlier.and_then(|earlier| earlier.login.as_ref());
        let mut profile = Self {
            name: name.to_owned(),
            rate: config.rate.map(|rate| RateLimiter::reuse_or_new(earlier_limiter, rate)),
            tls,
            written_rules: None,
            login: config.oauth2.as_ref().map(|oauth| Login::new(name, oauth, earlier_login)),
            config,
            folder: file.folder.clone(),
            fixed: tokio::sync::Mutex::default(),
            known_secrets,
        };
        if let BaseUrl::Written(url) = &profile.config.base_url {
            profile.written_rules = Some(profile.rules_at(url.clone()));
        }
        Ok(profile)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub async fn rules(&self, settings: &Settings) -> Result<Arc<ProfileRules>> {
        if let Some(rules) = &self.written_rules {
            return Ok(Arc::clone(rules));
        }
        let fixed = Box::pin(self.fixed_secrets(settings, None)).await?;
        fixed.base_url.clone().map(|url| self.rules_at(url)).ok_or_else(|| internal("`base_url` was not read"))
    }

    fn rules_at(&self, base_url: Url) -> Arc<ProfileRules> {
        Arc::new(ProfileRules {
            profile: self.name.clone(),
            base_url,
            methods: self.config.methods.clone(),
            rate: self.rate.clone(),
            tls: self.tls.clone(),
        })
    }

    pub fn is_mcp_server(&self) -> bool {
        self.config.mcp || self.config.tools.is_some()
    }
}
