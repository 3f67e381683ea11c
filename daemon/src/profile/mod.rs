//! Profiles: credentials that the model never sees, and the limits that come with them.

mod authorizer;
mod aws;
mod base_url;
mod digest;
mod form_login;
mod mcp_login;
mod oauth_login;
mod registry;
mod secret_reader;
mod secrets;
mod shared_login;
mod tools;

use std::path::PathBuf;
use std::sync::Arc;

pub use authorizer::ProfileAuthorizer;

use form_login::FormLogin;
pub use form_login::{FormSubmitter, LoginOrder, Submitted};
use http_mcp_proto::results::{ApiKind, LoginPrompt};
use oauth_login::OAuthLogin;
pub use registry::{ListedProfile, Profiles};
pub use tools::{ToolCall, called_tool};
use url::Url;

use crate::actors::Tokens;
use crate::config::{ApiDocument, BaseUrl, Config, ProfileConfig, Settings, resolve_path};
use crate::error::{Result, internal};
use crate::fetch::{ProfileRules, RateLimiter, Sender, TlsFiles};
use crate::redact::KnownSecrets;
use crate::store::Store;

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
    oauth_login: Option<Arc<OAuthLogin>>,
    form_login: Option<Arc<FormLogin>>,
    mcp_login: Option<Arc<mcp_login::McpLogin>>,
    shared_login: Arc<shared_login::SharedLogin>,
    store: Store,
    /// Told of each secret as soon as it is read or issued.
    known_secrets: Arc<KnownSecrets>,
}

#[derive(serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LoginState {
    NotNeeded,
    LoggedOut,
    Pending,
    LoggedIn,
}

impl Profile {
    /// An edit to config.toml must not reset a rate limit or abandon a login, so these pass on from `earlier`.
    fn new(
        name: &str,
        file: &Config,
        earlier: Option<&Self>,
        known_secrets: Arc<KnownSecrets>,
        store: Store,
    ) -> Result<Self> {
        let config = Arc::clone(file.profile(name)?);
        let path = |written: &PathBuf| resolve_path(written, &file.folder);
        let tls = TlsFiles {
            ca: config.ca_file.as_ref().map(path),
            identity: config.client_cert.as_ref().map(|cert| cert.files().map(path)),
        };
        let earlier_limiter = earlier.and_then(|earlier| earlier.rate.clone());
        let earlier_login = earlier.and_then(|earlier| earlier.oauth_login.as_ref());
        let earlier_form_login = earlier.and_then(|earlier| earlier.form_login.as_ref());
        let mut profile = Self {
            name: name.to_owned(),
            rate: config.rate.map(|rate| RateLimiter::reuse_or_new(earlier_limiter, rate)),
            tls,
            written_rules: None,
            mcp_login: config
                .discovers_login()
                .then(|| earlier.and_then(|it| it.mcp_login.clone()).unwrap_or_default()),
            shared_login: earlier.map(|earlier| Arc::clone(&earlier.shared_login)).unwrap_or_default(),
            store,
            oauth_login: config
                .oauth2
                .as_ref()
                .filter(|oauth| oauth.is_complete())
                .map(|oauth| OAuthLogin::new(name, oauth, earlier_login)),
            form_login: config.login.as_ref().map(|login| FormLogin::new(name, login, earlier_form_login)),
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
            covers_whole_origin: false,
            profile: self.name.clone(),
            base_url,
            methods: self.config.methods.clone(),
            of_user: Arc::clone(self.config.rules()),
            rate: self.rate.clone(),
            tls: self.tls.clone(),
        })
    }

    /// Logs in afresh. `show` tells a person where to go, if they have a part in it.
    pub async fn log_in(
        self: &Arc<Self>,
        sender: &Sender,
        submitter: &dyn FormSubmitter,
        show: impl FnOnce(LoginPrompt),
    ) -> Result<()> {
        let Some(login) = &self.form_login else { return self.log_in_by_any_oauth(sender, show).await };
        drop(show);
        let fixed = self.fixed_secrets(sender.settings(), None).await?;
        login.forget();
        self.form_login_id(sender.tokens(), &fixed, submitter, None).await.map(drop)
    }

    async fn log_in_by_any_oauth(self: &Arc<Self>, sender: &Sender, show: impl FnOnce(LoginPrompt)) -> Result<()> {
        let _pending = self.shared_login.count_as_pending();
        match self.mcp_login {
            Some(_) => self.log_in_to_mcp(sender, show).await,
            None => self.log_in_by_oauth(sender, show).await,
        }
    }

    /// Whether its MCP server may name the way to log in, which takes a request to find out.
    pub fn discovers_login(&self) -> bool {
        self.mcp_login.is_some()
    }

    fn has_fixed_credentials(&self) -> bool {
        !self.config.headers.is_empty() || !self.config.query.is_empty()
    }

    pub fn allows_tool(&self, name: &str) -> bool {
        let is_denied = self.config.rules().deny.iter().any(|rule| rule.covers_tool(name));
        !is_denied && self.config.tools.as_ref().is_none_or(|allowed| allowed.iter().any(|tool| tool == name))
    }

    /// Says whether there was a login to forget.
    pub async fn log_out(&self, tokens: &Tokens) -> Result<bool> {
        match &self.form_login {
            Some(login) => login.forget(),
            None if self.mcp_login.is_some() => self.forget_provider().await?,
            None => self.oauth()?.1.call_off(),
        }
        Ok(tokens.clear(Some(self.name.clone())).await? > 0)
    }

    async fn login_state(&self, tokens: &Tokens) -> Result<LoginState> {
        match &self.form_login {
            Some(login) => login.state(&self.name, tokens).await,
            None if self.shared_login.is_pending() => Ok(LoginState::Pending),
            None if self.mcp_login.is_some() => self.mcp_login_state(tokens).await,
            None => self.oauth_state(tokens).await,
        }
    }

    pub fn api_document(&self) -> Option<ApiDocument> {
        self.config.api_document(&self.folder)
    }

    fn api_kind(&self) -> Option<ApiKind> {
        match self.api_document() {
            Some(ApiDocument::OpenapiUrl(_) | ApiDocument::OpenapiFile(_)) => Some(ApiKind::Openapi),
            Some(ApiDocument::Introspection | ApiDocument::GraphqlFile(_)) => Some(ApiKind::Graphql),
            None => self.is_mcp_server().then_some(ApiKind::Mcp),
        }
    }

    /// `None` where it is a secret.
    pub fn written_base_url(&self) -> Option<&str> {
        self.written_rules.as_ref().map(|rules| rules.base_url.as_str())
    }

    /// The parameters that it adds to each request.
    pub fn query_names(&self) -> impl Iterator<Item = String> {
        self.config.query.keys().cloned()
    }

    pub fn is_mcp_server(&self) -> bool {
        self.config.is_mcp_server()
    }
}
