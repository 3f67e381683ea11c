//! Profiles: credentials that the model never sees, and the limits that come with them.

mod authorizer;
mod known_secrets;
mod login;
mod registry;
mod secrets;
mod tools;

use std::path::PathBuf;
use std::sync::Arc;

pub use authorizer::ProfileAuthorizer;
use known_secrets::KnownSecrets;
use login::Login;
pub use registry::{ListedProfile, Profiles};
use url::Url;

use crate::config::{Config, ProfileConfig, resolve_path};
use crate::error::{Because, Kind, Result, invalid};
use crate::fetch::{ProfileRules, RateLimiter, TlsFiles};

pub struct Profile {
    config: Arc<ProfileConfig>,
    rules: Arc<ProfileRules>,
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
        let earlier_limiter = earlier.and_then(|earlier| earlier.rules.rate.clone());
        let earlier_login = earlier.and_then(|earlier| earlier.login.as_ref());
        let rules = ProfileRules {
            profile: name.to_owned(),
            base_url: config.base_url.clone(),
            methods: config.methods.clone(),
            rate: config.rate.map(|rate| RateLimiter::reuse_or_new(earlier_limiter, rate)),
            tls,
        };
        Ok(Self {
            login: config.oauth2.as_ref().map(|oauth| Login::new(name, oauth, earlier_login)),
            config,
            rules: Arc::new(rules),
            folder: file.folder.clone(),
            fixed: tokio::sync::Mutex::default(),
            known_secrets,
        })
    }

    pub fn name(&self) -> &str {
        &self.rules.profile
    }

    pub fn rules(&self) -> &Arc<ProfileRules> {
        &self.rules
    }

    pub fn is_mcp_server(&self) -> bool {
        self.config.mcp || self.config.tools.is_some()
    }

    /// The URL that `target` means: itself, or a path to append to `base_url`.
    pub fn url(&self, target: &str) -> Result<Url> {
        let base = self.config.base_url.as_str();
        let is_absolute = target.split(['/', '?', '#']).next().is_some_and(|start| start.ends_with(':'));
        let whole = if is_absolute {
            target.to_owned()
        } else if target.is_empty() || target.starts_with(['?', '#']) {
            format!("{base}{target}")
        } else {
            format!("{}/{}", base.trim_end_matches('/'), target.strip_prefix('/').unwrap_or(target))
        };
        let url = Url::parse(&whole).map_err(|error| invalid(format!("`url` is neither a URL nor a path: {error}")))?;
        self.check_reaches(&url)?;
        Ok(url)
    }

    fn check_reaches(&self, url: &Url) -> Result<()> {
        if self.rules.covers(url) {
            return Ok(());
        }
        Err(Kind::Blocked.because(format!(
            "profile `{}` reaches only {} and below; give a path there, or leave out `profile`",
            self.name(),
            self.config.base_url
        )))
    }
}
