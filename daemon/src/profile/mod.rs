//! Profiles: credentials that the model never sees, and the limits that come with them.

mod exchange;
mod login;
mod secrets;
mod tools;

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

pub use exchange::Exchange;
use login::Login;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use url::Url;

use crate::config::{Config, ConfigFile, ProfileConfig, resolve_path};
use crate::error::{Kind, Result, invalid};
use crate::fetch::{Network, Reach, TlsFiles, Window};
use crate::oauth::Pace;
use crate::redact::{Redactor, Secret};
use crate::store::Token;

/// How many of a profile's past secrets, such as expired tokens, are still redacted.
const FORMER_SECRETS: usize = 8;

pub struct Profiles {
    file: Arc<ConfigFile>,
    pub pace: Arc<Pace>,
    /// Those that have been used, as config.toml last described them.
    used: Mutex<HashMap<String, Arc<Profile>>>,
    learnt_from: tokio::sync::Mutex<Arc<Config>>,
}

pub struct Profile {
    pub config: Arc<ProfileConfig>,
    pub reach: Arc<Reach>,
    /// Where its relative paths start.
    folder: PathBuf,
    fixed: tokio::sync::Mutex<secrets::Cache>,
    login: Option<Arc<Login>>,
    pace: Arc<Pace>,
    /// Most recently used last.
    secrets: Mutex<VecDeque<Arc<Secret>>>,
}

#[derive(Serialize)]
pub struct Listed {
    pub name: String,
    base_url: Url,
    methods: Option<Vec<String>>,
    login: &'static str,
}

impl Profiles {
    pub fn new(file: Arc<ConfigFile>) -> Self {
        Self { file, pace: Arc::default(), used: Mutex::default(), learnt_from: Default::default() }
    }

    pub fn get(&self, name: &str) -> Result<Arc<Profile>> {
        let config = self.file.current()?;
        let written = config.profile(name)?;
        let mut used = self.used.lock();
        if let Some(profile) = used.get(name).filter(|profile| Arc::ptr_eq(&profile.config, written)) {
            return Ok(Arc::clone(profile));
        }
        let profile = Arc::new(Profile::new(name, &config, used.get(name), &self.pace)?);
        used.retain(|name, _| config.profiles.contains_key(name));
        used.insert(name.to_owned(), Arc::clone(&profile));
        Ok(profile)
    }

    pub async fn list(&self, network: &Network) -> Result<Vec<Listed>> {
        let mut listed = Vec::new();
        for name in self.file.current()?.profiles.keys() {
            let profile = self.get(name)?;
            listed.push(Listed {
                name: name.clone(),
                base_url: profile.config.base_url.clone(),
                methods: profile
                    .config
                    .methods
                    .as_ref()
                    .map(|methods| methods.iter().map(ToString::to_string).collect()),
                login: profile.login_state(network).await?,
            });
        }
        Ok(listed)
    }

    /// Knows every profile's secrets: what one call stores on a server, another may read back.
    pub async fn redactor(&self, config: &Arc<Config>, network: &Network) -> Redactor {
        if !config.profiles.is_empty() {
            let mut learnt_from = self.learnt_from.lock().await;
            if !Arc::ptr_eq(&learnt_from, config) {
                Box::pin(self.learn_secrets(config, network)).await;
                *learnt_from = Arc::clone(config);
            }
        }
        self.used.lock().values().flat_map(|profile| profile.secrets.lock().clone()).collect()
    }

    /// Learns all that can be known without running a command or asking a provider.
    async fn learn_secrets(&self, config: &Config, network: &Network) {
        for profile in config.profiles.keys().filter_map(|name| self.get(name).ok()) {
            let name = profile.name().to_owned();
            let token = network.actors.tokens.of_profile(name).await.ok().flatten();
            profile.remember(&profile.secrets_at_hand().await, token.as_deref());
        }
    }
}

impl Profile {
    /// An edit to config.toml must not reset a rate limit or abandon a login, so these pass on from `earlier`.
    fn new(name: &str, file: &Config, earlier: Option<&Arc<Self>>, pace: &Arc<Pace>) -> Result<Self> {
        let config = Arc::clone(file.profile(name)?);
        let path = |written: &PathBuf| resolve_path(written, &file.folder);
        let tls = TlsFiles {
            ca: config.ca_file.as_ref().map(path),
            identity: config.client_cert.as_ref().map(|cert| cert.files().map(path)),
        };
        let rate = config.rate.map(|rate| {
            let same = earlier.and_then(|earlier| earlier.reach.rate.clone()).filter(|window| window.rate == rate);
            same.unwrap_or_else(|| Arc::new(Window::new(rate)))
        });
        let login = config
            .oauth2
            .as_ref()
            .map(|oauth| Login::new(name, oauth, earlier.and_then(|earlier| earlier.login.as_ref())));
        let reach = Reach {
            profile: name.to_owned(),
            base_url: config.base_url.clone(),
            methods: config.methods.clone(),
            rate,
            tls,
        };
        Ok(Self {
            config,
            reach: Arc::new(reach),
            folder: file.folder.clone(),
            fixed: tokio::sync::Mutex::default(),
            login,
            pace: Arc::clone(pace),
            secrets: Mutex::new(earlier.map(|earlier| earlier.secrets.lock().clone()).unwrap_or_default()),
        })
    }

    pub fn name(&self) -> &str {
        &self.reach.profile
    }

    /// The URL that `target` means: itself, or a path to append to `base_url`.
    pub fn url(&self, target: &str) -> Result<Url> {
        let base = self.config.base_url.as_str();
        let is_absolute = target.split(['/', '?', '#']).next().is_some_and(|start| start.ends_with(':'));
        let url = match target {
            _ if is_absolute => Url::parse(target),
            _ if target.is_empty() || target.starts_with(['?', '#']) => Url::parse(&format!("{base}{target}")),
            _ => Url::parse(&format!("{}/{}", base.trim_end_matches('/'), target.strip_prefix('/').unwrap_or(target))),
        };
        let url = url.map_err(|error| invalid(format!("`url` is neither a URL nor a path: {error}")))?;
        if !self.reach.covers(&url) {
            let name = self.name();
            return Err(Kind::Blocked.because(format!(
                "profile `{name}` reaches only {base} and below; give a path there, or leave out `profile`"
            )));
        }
        Ok(url)
    }

    /// Notes the secrets that a request is about to use, and returns their redactor.
    fn remember(&self, fixed: &[SecretString], token: Option<&Token>) -> Redactor {
        let current = fixed
            .iter()
            .chain(token.into_iter().flat_map(|token| token.refresh_token.iter().chain([&token.access_token])));
        let mut known = self.secrets.lock();
        let mut take = |text: &str| {
            known
                .iter()
                .position(|secret| secret.is(text))
                .and_then(|at| known.remove(at))
                .or_else(|| Secret::new(text))
        };
        let current: Vec<_> = current.filter_map(|secret| take(secret.expose_secret())).collect();
        let forgotten = known.len().saturating_sub(FORMER_SECRETS);
        known.drain(..forgotten);
        known.extend(current.iter().cloned());
        current.into_iter().collect()
    }
}
