//! The profiles of config.toml as it is now, and the redactor for all their secrets.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use http_mcp_proto::results::ApiKind;
use parking_lot::Mutex;
use serde::Serialize;
use url::Url;

use super::{LoginState, Profile};
use crate::actors::Tokens;
use crate::config::{Config, ConfigFile, Settings, Stamp};
use crate::error::Result;
use crate::redact::{KnownSecrets, MARK, Redactor};
use crate::short_url;
use crate::store::Store;

const MOST_BY_URL: usize = 64;

pub struct Profiles {
    file: Arc<ConfigFile>,
    tokens: Tokens,
    /// Those that have been used, as config.toml last described them.
    used: Mutex<HashMap<String, Arc<Profile>>>,
    /// Those that stand for an MCP server's URL, least recently used first.
    by_url: Mutex<hashlink::LruCache<String, Arc<Profile>>>,
    store: Store,
    known_secrets: Arc<KnownSecrets>,
    sources: tokio::sync::Mutex<SecretSources>,
}

/// What the known secrets were last read from.
#[derive(Default)]
struct SecretSources {
    config: Arc<Config>,
    files: Vec<(PathBuf, Stamp)>,
}

#[derive(Serialize)]
pub struct ListedProfile {
    pub name: String,
    base_url: String,
    methods: Option<Vec<String>>,
    login: LoginState,
    #[serde(skip_serializing_if = "Option::is_none")]
    api: Option<ApiKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    /// What is wrong with it, and what to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    device_prompt: Option<crate::error::DevicePrompt>,
}

impl ListedProfile {
    pub fn has_document(&self) -> bool {
        matches!(self.api, Some(ApiKind::Openapi | ApiKind::Graphql))
    }
}

impl Profiles {
    pub fn new(file: Arc<ConfigFile>, tokens: Tokens, store: Store, known_secrets: Arc<KnownSecrets>) -> Self {
        let by_url = Mutex::new(hashlink::LruCache::new(MOST_BY_URL));
        Self { file, tokens, used: Mutex::default(), by_url, store, known_secrets, sources: Default::default() }
    }

    pub fn get(&self, name: &str) -> Result<Arc<Profile>> {
        self.get_in(&*self.file.current()?, name)
    }

    /// Also takes the URL of an MCP server, which needs no entry in config.toml.
    pub fn get_or_make(&self, name: &str) -> Result<Arc<Profile>> {
        if !crate::config::is_url_in_place_of_name(name) {
            return self.get(name);
        }
        let mut by_url = self.by_url.lock();
        if let Some(profile) = by_url.get(name) {
            return Ok(Arc::clone(profile));
        }
        let profile = Arc::new(self.make(name, &Config::of_mcp_server(name)?, None)?);
        by_url.insert(name.to_owned(), Arc::clone(&profile));
        Ok(profile)
    }

    fn make(&self, name: &str, config: &Config, earlier: Option<&Profile>) -> Result<Profile> {
        Profile::new(name, config, earlier, Arc::clone(&self.known_secrets), self.store.clone())
    }

    pub fn add_secrets(&self, profile: &str, secrets: Vec<secrecy::SecretString>) {
        secrets
            .iter()
            .for_each(|secret| self.known_secrets.add_passing(profile, secrecy::ExposeSecret::expose_secret(secret)));
    }

    pub async fn forget_oauth_client(&self, profile: &str) -> Result<()> {
        self.used.lock().remove(profile);
        self.store.erase_oauth_client(profile.to_owned()).done().await
    }

    /// For a call that has been under way for a while.
    pub(super) async fn get_afresh(&self, name: &str) -> Result<Arc<Profile>> {
        if crate::config::is_url_in_place_of_name(name) {
            return self.get_or_make(name);
        }
        self.file.refresh().await;
        self.get_in(&*self.file.last_good()?, name)
    }

    fn get_in(&self, config: &Config, name: &str) -> Result<Arc<Profile>> {
        let written = config.profile(name)?;
        let mut used = self.used.lock();
        let earlier = used.get(name);
        if let Some(profile) = earlier
            && Arc::ptr_eq(&profile.config, written)
        {
            return Ok(Arc::clone(profile));
        }
        let profile = Arc::new(self.make(name, config, earlier.map(Arc::as_ref))?);
        used.retain(|name, _| config.profiles.contains_key(name));
        used.insert(name.to_owned(), Arc::clone(&profile));
        Ok(profile)
    }

    pub async fn list(&self) -> Result<Vec<ListedProfile>> {
        let mut listed = Vec::new();
        for name in self.file.current()?.profiles.keys() {
            let profile = self.get(name)?;
            let methods = profile.config.methods.as_ref();
            listed.push(ListedProfile {
                name: name.clone(),
                base_url: profile.base_url_at_hand().await.map_or(MARK.into(), |url| short_url::of(&url)),
                methods: methods.map(|methods| methods.iter().map(ToString::to_string).collect()),
                login: profile.login_state(&self.tokens).await?,
                problem: profile.problem().await,
                device_prompt: profile.oauth_login.as_ref().and_then(|login| login.device_prompt()),
                api: profile.api_kind(),
                description: profile.config.description.clone(),
            });
        }
        Ok(listed)
    }

    pub fn exist(&self) -> bool {
        self.file.last_good().is_ok_and(|config| !config.profiles.is_empty())
    }

    /// Runs the commands of the profiles at this URL's origin, for a cookie from an earlier daemon may hold their secrets.
    pub async fn read_secrets_for(&self, url: &Url, settings: &Settings) {
        let config = self.file.last_good().unwrap_or_default();
        for profile in config.profiles.keys().filter_map(|name| self.get_in(&config, name).ok()) {
            if profile.base_url_at_hand().await.is_some_and(|base| base.origin() == url.origin()) {
                profile.read_secrets_once(settings).await;
            }
        }
    }

    /// Whether some profile gets its tokens from this endpoint.
    pub fn share_token_endpoint(&self, url: &Url) -> bool {
        let config = self.file.last_good().unwrap_or_default();
        config.profiles.values().filter_map(|it| it.oauth2.as_ref()).any(|oauth| oauth.token_url.as_ref() == Some(url))
    }

    /// Knows every secret as of now, so it is asked for when there is something to redact, not before.
    pub async fn redactor(&self) -> Redactor {
        let config = self.file.last_good().unwrap_or_default();
        if !config.profiles.is_empty() {
            let mut sources = self.sources.lock().await;
            let is_current = Arc::ptr_eq(&sources.config, &config)
                && sources.files.iter().all(|(path, stamp)| Stamp::of(path) == *stamp);
            if !is_current {
                *sources = Box::pin(self.read_secrets(config)).await;
            }
        }
        self.known_secrets.redactor()
    }

    /// Learns all that can be known without running a command or asking a provider.
    async fn read_secrets(&self, config: Arc<Config>) -> SecretSources {
        let mut files = Vec::new();
        for profile in config.profiles.keys().filter_map(|name| self.get_in(&config, name).ok()) {
            files.extend(profile.learn_secrets_at_hand().await);
            if let Ok(Some(token)) = self.tokens.of_profile(profile.name().to_owned()).await {
                profile.learn_token(&token);
            }
        }
        self.known_secrets.make_room(|name| config.profiles.contains_key(name));
        SecretSources { config, files }
    }
}
