//! Logging in to an MCP server that names its own authorization server.

use std::sync::Arc;

use http_mcp_proto::results::LoginPrompt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use url::Url;

use super::oauth_login::{after_consent, is_dead_grant};
use super::secrets::FixedSecrets;
use super::{LoginState, Profile};
use crate::actors::{Lease, TokenRequest, Tokens};
use crate::config::{AuthMethod, Flow, OAuthConfig};
use crate::error::{Because, Error, Kind, Result};
use crate::fetch::Sender;
use crate::oauth::{
    self, BearerChallenge, Callback, Endpoint, Grant, Metadata, OAuthClient, ProtectedResource, Registration,
};
use crate::store::Token;
use crate::{ids, json};

#[derive(Default)]
pub(super) struct McpLogin {
    /// `None` until the database has been asked.
    known: Mutex<Option<Known>>,
    /// What the server last asked for.
    challenge: Mutex<BearerChallenge>,
}

/// A stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Known {
    /// The configured client, and the issuer that it was first used with. No other ever gets it.
    pinned: Option<(String, Url)>,
    provider: Option<Provider>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Provider {
    /// A fingerprint of the server and the settings that all this holds for.
    setup: String,
    issuer: Url,
    token_url: Url,
    resource: String,
    scope: Option<String>,
    client: Client,
}

#[derive(Clone, Serialize, Deserialize)]
enum Client {
    Configured(AuthMethod),
    /// Its id is the URL of its metadata.
    Described(Url),
    Registered(Registration),
}

impl Provider {
    /// So a token is never shown to another issuer, client or server.
    fn token_key(&self) -> String {
        let id = if let Client::Registered(it) = &self.client { it.client_id.as_str() } else { "" };
        ids::fingerprint([&self.setup, self.issuer.as_str(), id])
    }
}

/// What one request of ours needs to know.
struct Context {
    server: Endpoint,
    config: OAuthConfig,
    setup: String,
    fixed: Arc<FixedSecrets>,
}

impl Profile {
    /// `None` until somebody has logged in, and once that login has ended.
    pub(super) async fn mcp_token(
        self: &Arc<Self>,
        sender: &Sender,
        fixed: &Arc<FixedSecrets>,
        rejected: Option<Arc<Token>>,
    ) -> Result<Option<Arc<Token>>> {
        let Some(provider) = self.known().await?.provider else { return Ok(None) };
        let context = self.context(sender, fixed).await?;
        if provider.setup != context.setup {
            return Ok(None);
        }
        let profile = Some(self.name.clone());
        let request =
            TokenRequest { key: provider.token_key(), profile, rejected: rejected.clone(), ..Default::default() };
        let renew = |lease: &Lease| {
            let profile = Arc::clone(self);
            let sender = sender.clone();
            let previous = lease.previous().or(rejected);
            async move { profile.renew_mcp_token(&sender, &context, &provider, previous).await }
        };
        match oauth::obtain(sender, request, renew).await {
            Err(error) if error.kind == Kind::LoginRequired => Ok(None),
            token => token.inspect(|token| self.learn_token(token)).map(Some),
        }
    }

    async fn renew_mcp_token(
        &self,
        sender: &Sender,
        context: &Context,
        provider: &Provider,
        previous: Option<Arc<Token>>,
    ) -> Result<Token> {
        let client = context.client_at(provider);
        if context.config.flow == Flow::ClientCredentials {
            return self.exchange(sender, &client, Grant::ClientCredentials).await;
        }
        if let Some(refresh_token) = previous.as_ref().and_then(|token| token.refresh_token.clone()) {
            match self.exchange(sender, &after_consent(client), Grant::Refresh(refresh_token)).await {
                Err(error) if error.oauth_code() == Some("invalid_client") => self.forget_provider().await?,
                Err(error) if is_dead_grant(&error) => {}
                outcome => return outcome,
            }
        }
        if let Some(previous) = previous {
            sender.tokens().mark_refused(provider.token_key(), previous).await?;
        }
        Err(self.needs_person())
    }

    /// Notes what the server wants. Says whether a login could help, which for a 403 takes a scope not yet asked for.
    pub(super) fn note_challenge(&self, challenge: BearerChallenge, is_for_more_scope: bool) -> bool {
        let Some(login) = &self.mcp_login else { return false };
        let asked = login.known.lock().as_ref().and_then(|known| known.provider.as_ref()?.scope.clone());
        let is_new = |scope: &str| !asked.iter().flat_map(|asked| asked.split(' ')).any(|it| it == scope);
        let could_help = !is_for_more_scope || challenge.scope.iter().flat_map(|it| it.split_whitespace()).any(is_new);
        if could_help {
            *login.challenge.lock() = challenge;
        }
        could_help
    }

    pub(super) fn logs_in_by_itself(&self) -> bool {
        self.config.oauth2.as_ref().is_some_and(|oauth| oauth.flow == Flow::ClientCredentials)
    }

    pub(super) async fn log_in_to_mcp(self: &Arc<Self>, sender: &Sender, show: impl FnOnce(LoginPrompt)) -> Result<()> {
        let fixed = self.fixed_secrets(sender.settings(), None).await?;
        let context = self.context(sender, &fixed).await?;
        let config = &context.config;
        let challenge = self.mcp_login.as_ref().map(|login| login.challenge.lock().clone()).unwrap_or_default();
        let resource = ProtectedResource::fetch(sender, &context.server, &challenge).await?;
        let mut known = self.known().await?;
        let issuer = choose_issuer(&resource, config, &known)?;
        let metadata = Metadata::fetch_for_mcp(sender, context.endpoint(issuer.clone())).await?;
        let earlier = known.provider.take().filter(|it| it.setup == context.setup && it.issuer == issuer);
        let scope = scope_to_ask(config, &challenge, &resource, earlier.as_ref(), &metadata);

        let registered = earlier.and_then(|it| if let Client::Registered(it) = it.client { Some(it) } else { None });
        let callback = listen(config, registered.as_ref()).await?;
        let redirect = callback.redirect().to_string();
        let client = if known.may_use_configured_client(config, &issuer) {
            known.pinned = Some((config.client_id.clone(), issuer.clone()));
            Client::Configured(config.auth_method.unwrap_or_else(|| metadata.auth_method()))
        } else if let Some(url) = config.client_metadata_url.clone()
            && metadata.takes_client_urls()
        {
            Client::Described(url)
        } else if let Some(registered) = registered.filter(|it| it.redirect_uri == redirect) {
            Client::Registered(registered)
        } else {
            Client::Registered(oauth::register(sender, &metadata, &redirect, scope.as_deref()).await?)
        };
        let token_url = metadata.endpoint("token_endpoint")?.url;
        let provider =
            Provider { setup: context.setup.clone(), issuer, token_url, resource: resource.resource, scope, client };
        let client = context.client_at(&provider);
        if config.flow == Flow::ClientCredentials {
            return self.move_to(provider, known.pinned, sender, client, Grant::ClientCredentials).await;
        }
        let page = context.endpoint(metadata.endpoint("authorization_endpoint")?.url);
        page.admit(sender.settings(), None)?;
        let show = |url: &Url| show(LoginPrompt { url: url.to_string(), user_code: None });
        let grant = match callback.log_in(&client, page.url, Some(metadata.expected_issuer()), show).await {
            // A provider that has forgotten a client says so only on its own page.
            Err(error) if error.kind == Kind::Timeout && !self.has_mcp_login(sender.tokens()).await? => {
                return self.forget_provider().await.and(Err(error));
            }
            grant => grant?,
        };
        self.move_to(provider, known.pinned, sender, after_consent(client), grant).await
    }

    /// Any earlier login stands until the new one has its token.
    async fn move_to(
        self: &Arc<Self>,
        provider: Provider,
        pinned: Option<(String, Url)>,
        sender: &Sender,
        client: OAuthClient,
        grant: Grant,
    ) -> Result<()> {
        // The issuer sees the client even if it refuses it.
        self.remember(Known { pinned: pinned.clone(), ..self.known().await? }).await?;
        let profile = Arc::clone(self);
        let own_sender = sender.clone();
        oauth::run_to_the_end(sender, async move {
            profile.redeem(&own_sender, provider.token_key(), client, grant).await?;
            profile.remember(Known { pinned, provider: Some(provider) }).await
        })
        .await
    }

    async fn has_mcp_login(&self, tokens: &Tokens) -> Result<bool> {
        Ok(matches!(self.mcp_login_state(tokens).await?, LoginState::LoggedIn))
    }

    pub(super) async fn mcp_login_state(&self, tokens: &Tokens) -> Result<LoginState> {
        Ok(match self.known().await?.provider.filter(|_| !self.logs_in_by_itself()) {
            Some(provider) if tokens.has_login(provider.token_key()).await? => LoginState::LoggedIn,
            Some(_) => LoginState::LoggedOut,
            None if self.config.oauth2.is_some() && !self.logs_in_by_itself() => LoginState::LoggedOut,
            None => LoginState::NotNeeded,
        })
    }

    pub(super) async fn forget_provider(&self) -> Result<()> {
        self.remember(Known { provider: None, ..self.known().await? }).await
    }

    async fn known(&self) -> Result<Known> {
        let Some(login) = &self.mcp_login else { return Ok(Known::default()) };
        if let Some(known) = login.known.lock().clone() {
            return Ok(known);
        }
        let stored = self.store.oauth_client(self.name.clone()).done().await?;
        let stored = stored.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        Ok(login.known.lock().get_or_insert(stored).clone())
    }

    async fn remember(&self, known: Known) -> Result<()> {
        let saved = self.store.save_oauth_client(self.name.clone(), json::text(&known));
        if let Some(login) = &self.mcp_login {
            *login.known.lock() = Some(known.clone());
        }
        saved.done().await
    }

    async fn context(&self, sender: &Sender, fixed: &Arc<FixedSecrets>) -> Result<Context> {
        let url = self.rules(sender.settings()).await?.base_url.clone();
        let config = self.config.oauth2.clone().unwrap_or_default();
        let OAuthConfig { client_id, client_metadata_url, issuer, scope, resource, .. } = &config;
        let setup = ids::fingerprint([json::text(&(
            &self.name,
            &url,
            client_id,
            client_metadata_url,
            issuer,
            scope,
            resource,
        ))]);
        Ok(Context { server: Endpoint::mcp_server(url, self.tls.clone()), config, setup, fixed: Arc::clone(fixed) })
    }

    pub(super) fn needs_person(&self) -> Error {
        Kind::LoginRequired
            .because(format!("ask the user to run `http-mcp login {}` in a terminal, then call again", self.name))
    }
}

impl Known {
    fn issuer_of_configured_client<'a>(&'a self, config: &'a OAuthConfig) -> Option<&'a Url> {
        let pinned = self.pinned.as_ref().filter(|(id, _)| *id == config.client_id);
        config.issuer.as_ref().or(pinned.map(|(_, issuer)| issuer))
    }

    fn may_use_configured_client(&self, config: &OAuthConfig, issuer: &Url) -> bool {
        let is_its_issuer = |its: &Url| oauth::is_same_issuer(issuer.as_str(), its);
        !config.client_id.is_empty() && self.issuer_of_configured_client(config).is_none_or(is_its_issuer)
    }
}

impl Context {
    /// The user's own `issuer` is trusted. Any other URL is only the server's word.
    fn endpoint(&self, url: Url) -> Endpoint {
        match &self.config.issuer {
            Some(issuer) if issuer.origin() == url.origin() => self.server.also_trusted(url),
            _ => self.server.beside(url),
        }
    }

    fn client_at(&self, provider: &Provider) -> OAuthClient {
        let config = &self.config;
        let (id, secret, auth_method) = match &provider.client {
            Client::Configured(method) => (config.client_id.clone(), self.fixed.client_secret.clone(), Some(*method)),
            Client::Described(url) => (url.to_string(), None, None),
            Client::Registered(it) => {
                (it.client_id.clone(), it.client_secret.clone().map(Into::into), Some(it.auth_method))
            }
        };
        let mut extra_params = config.extra_params.clone();
        if config.resource != Some(false) {
            extra_params.entry("resource".into()).or_insert_with(|| provider.resource.clone());
        }
        OAuthClient {
            endpoint: self.endpoint(provider.token_url.clone()),
            id,
            secret,
            auth_method,
            scope: provider.scope.clone(),
            audience: config.audience.clone(),
            extra_params: extra_params.into_iter().collect(),
            is_personal: config.flow != Flow::ClientCredentials,
        }
    }
}

fn choose_issuer(resource: &ProtectedResource, config: &OAuthConfig, known: &Known) -> Result<Url> {
    let preferred = known.issuer_of_configured_client(config);
    let is_preferred = |issuer: &&Url| preferred.is_some_and(|it| oauth::is_same_issuer(issuer.as_str(), it));
    let chosen = resource.issuers.iter().find(is_preferred).or(resource.issuers.first()).or(preferred);
    chosen.cloned().ok_or_else(|| Kind::Oauth.because("the server names no authorization server; set `oauth2.issuer`"))
}

/// What the server asks for now, on top of what was asked for before.
fn scope_to_ask(
    config: &OAuthConfig,
    challenge: &BearerChallenge,
    resource: &ProtectedResource,
    earlier: Option<&Provider>,
    metadata: &Metadata,
) -> Option<String> {
    let more = if challenge.wants_more_scope { challenge.scope.as_ref() } else { None };
    let first = config.scope.as_ref().or(challenge.scope.as_ref()).or(resource.scopes.as_ref());
    let all = earlier.and_then(|it| it.scope.as_ref()).into_iter().chain(first).chain(more);
    let mut scopes: indexmap::IndexSet<&str> = all.flat_map(|scope| scope.split_whitespace()).collect();
    // Alone it would replace the provider's default scopes.
    let may_stay = metadata.words("scopes_supported").iter().any(|scope| scope == "offline_access");
    if may_stay && !scopes.is_empty() && config.flow != Flow::ClientCredentials {
        scopes.insert("offline_access");
    }
    (!scopes.is_empty()).then(|| Vec::from_iter(scopes).join(" "))
}

/// On the port that the client was registered with, if that is free.
async fn listen(config: &OAuthConfig, registered: Option<&Registration>) -> Result<Callback> {
    let earlier = registered.and_then(|it| oauth2::RedirectUrl::new(it.redirect_uri.clone()).ok());
    if config.redirect_uri.is_none()
        && let Some(earlier) = earlier
        && let Ok(callback) = Callback::listen(Some(&earlier)).await
    {
        return Ok(callback);
    }
    Callback::listen(config.redirect_uri.as_ref()).await
}
