//! A profile's OAuth2 token: fetched and refreshed unasked, or else a person is asked to log in.

use std::sync::Arc;

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use http_mcp_proto::results::LoginPrompt;
use parking_lot::Mutex;

use serde_json::json;
use tokio::task::AbortHandle;
use url::Url;

use super::secrets::FixedSecrets;
use super::{LoginState, Profile};
use crate::actors::{Lease, TokenRequest, Tokens};
use crate::config::{Flow, OAuthConfig};
use crate::error::{Because, DevicePrompt, Error, Kind, Result};
use crate::fetch::Sender;
use crate::ids;
use crate::oauth::{self, DevicePoll, Endpoint, ExpectedIssuer, Grant, Metadata, OAuthClient, PollPacer};
use crate::store::Token;

/// Providers' codes for a refresh token that will never work again.
const DEAD_GRANT: [&str; 7] = [
    "invalid_grant",
    "bad_refresh_token",
    "invalid_refresh_token",
    "expired_token",
    "interaction_required",
    "consent_required",
    "login_required",
];

pub(super) struct OAuthLogin {
    /// What its token is cached under. The client secret is no part of it, so changing that costs no login.
    key: String,
    device: Mutex<Option<DeviceLogin>>,
    /// Held while a device login is started, so that agents share one code.
    starting: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
struct DeviceLogin {
    prompt: DevicePrompt,
    outcome: Shared<BoxFuture<'static, Result<()>>>,
    task: AbortHandle,
}

impl OAuthLogin {
    pub fn new(name: &str, config: &OAuthConfig, earlier: Option<&Arc<Self>>) -> Arc<Self> {
        let OAuthConfig { flow, issuer, token_url, client_id, scope, audience, extra_params, .. } = config;
        let is_machine = *flow == Flow::ClientCredentials;
        let identity = json!([name, is_machine, issuer, token_url, client_id, scope, audience, extra_params]);
        let key = ids::fingerprint([identity.to_string()]);
        match earlier {
            Some(earlier) if earlier.key == key => Arc::clone(earlier),
            _ => Arc::new(Self { key, device: Mutex::default(), starting: Default::default() }),
        }
    }

    /// Ends a device login that is under way.
    pub fn call_off(&self) {
        if let Some(pending) = self.device.lock().take() {
            pending.task.abort();
        }
    }

    pub fn device_prompt(&self) -> Option<DevicePrompt> {
        self.pending().map(|login| login.prompt)
    }

    fn pending(&self) -> Option<DeviceLogin> {
        self.device.lock().clone().filter(|login| !login.task.is_finished())
    }
}

impl Profile {
    /// The profile's token, if it has `oauth2`.
    pub(super) async fn token(
        self: &Arc<Self>,
        sender: &Sender,
        fixed: &Arc<FixedSecrets>,
        rejected: Option<Arc<Token>>,
    ) -> Result<Option<Arc<Token>>> {
        let Some(login) = &self.oauth_login else { return Ok(None) };
        let profile = Some(self.name().to_owned());
        let request =
            TokenRequest { key: login.key.clone(), profile, rejected: rejected.clone(), ..TokenRequest::default() };
        let renew =
            |lease: &Lease| Arc::clone(self).renew(sender.clone(), Arc::clone(fixed), lease.previous().or(rejected));
        let token = oauth::obtain(sender, request, renew).await?;
        self.known_secrets.set_token(self.name(), token.secrets());
        Ok(Some(token))
    }

    async fn renew(
        self: Arc<Self>,
        sender: Sender,
        fixed: Arc<FixedSecrets>,
        previous: Option<Arc<Token>>,
    ) -> Result<Token> {
        let (config, login) = self.oauth()?;
        if config.flow == Flow::ClientCredentials {
            let client = self.client(&sender, &fixed).await?;
            return self.exchange(&sender, &client, Grant::ClientCredentials).await;
        }
        if let Some(refresh_token) = previous.as_ref().and_then(|token| token.refresh_token.clone())
            && login.pending().is_none()
        {
            let client = after_consent(self.client(&sender, &fixed).await?);
            match self.exchange(&sender, &client, Grant::Refresh(refresh_token)).await {
                Err(error) if is_dead_grant(&error) => {}
                outcome => return outcome,
            }
        }
        if let Some(previous) = previous {
            sender.tokens().mark_refused(login.key.clone(), previous).await?;
        }
        if config.flow == Flow::Device {
            return Err(ask_for_code(self.device_login(&sender, &fixed).await?.prompt));
        }
        Err(self.needs_person())
    }

    /// Logs a person in, once `show` has told them where to go.
    pub(super) async fn log_in_by_oauth(
        self: &Arc<Self>,
        sender: &Sender,
        show: impl FnOnce(LoginPrompt),
    ) -> Result<()> {
        let (config, login) = self.oauth()?;
        let key = login.key.clone();
        let fixed = self.fixed_secrets(sender.settings(), None).await?;
        let client = self.client(sender, &fixed).await?;
        match config.flow {
            Flow::ClientCredentials => self.redeem(sender, key, client, Grant::ClientCredentials).await,
            Flow::AuthorizationCode | Flow::Unstated => {
                let (page, issuer) = self.login_page(sender).await?;
                page.check_scheme(sender.settings())?;
                let show = |url: &Url| show(LoginPrompt { url: url.to_string(), user_code: None });
                let callback = oauth::Callback::listen(config.redirect_uri.as_ref()).await?;
                let grant = callback.log_in(&client, page.url, issuer, show).await?;
                self.redeem(sender, key, after_consent(client), grant).await
            }
            Flow::Device => {
                let DeviceLogin { prompt, outcome, .. } = self.device_login(sender, &fixed).await?;
                let url = prompt.verification_uri_complete.unwrap_or(prompt.verification_uri);
                show(LoginPrompt { url, user_code: Some(prompt.user_code) });
                outcome.await
            }
        }
    }

    pub(super) async fn oauth_state(&self, tokens: &Tokens) -> Result<LoginState> {
        let login = match self.oauth() {
            Ok((config, login)) if config.flow != Flow::ClientCredentials => login,
            _ => return Ok(LoginState::NotNeeded),
        };
        if login.pending().is_some() {
            return Ok(LoginState::Pending);
        }
        let works = tokens.has_login(login.key.clone()).await?;
        Ok(if works { LoginState::LoggedIn } else { LoginState::LoggedOut })
    }

    /// The device login that is under way, or a new one that the daemon polls for.
    async fn device_login(self: &Arc<Self>, sender: &Sender, fixed: &FixedSecrets) -> Result<DeviceLogin> {
        let (config, login) = self.oauth()?;
        let _turn = login.starting.lock().await;
        if let Some(pending) = login.pending() {
            return Ok(pending);
        }
        let client = self.client(sender, fixed).await?;
        let endpoint = self.endpoint(sender, &config.device_authorization_url, "device_authorization_endpoint").await?;
        let code = OAuthClient { endpoint, ..client.clone() }.start_device_login(sender).await?;

        let poll = DevicePoll {
            device_code: code.device_code.into(),
            interval: Duration::from_secs(code.interval),
            patience: Duration::from_secs(code.expires_in),
            outlasts_faults: true,
        };
        let polling = tokio::spawn(Arc::clone(self).wait_for_approval(sender.clone(), after_consent(client), poll));
        let task = polling.abort_handle();
        let outcome =
            polling.map(|ended| ended.unwrap_or_else(|_| Err(Kind::Cancelled.because("the login was called off"))));
        let pending = DeviceLogin { prompt: code.prompt, outcome: outcome.boxed().shared(), task };
        *login.device.lock() = Some(pending.clone());
        Ok(pending)
    }

    async fn wait_for_approval(self: Arc<Self>, sender: Sender, client: OAuthClient, poll: DevicePoll) -> Result<()> {
        let key = &self.oauth()?.1.key;
        let ask = || self.redeem(&sender, key.clone(), client.clone(), Grant::Device(poll.device_code.clone()));
        let approved = PollPacer::default().poll(&poll, sender.progress(), ask).await?;
        approved.ok_or_else(|| Kind::Timeout.because("the code expired before anybody entered it; log in again"))
    }

    /// Trades a grant for a token, and keeps that as the profile's login.
    pub(super) async fn redeem(
        self: &Arc<Self>,
        sender: &Sender,
        key: String,
        client: OAuthClient,
        grant: Grant,
    ) -> Result<()> {
        let profile = Arc::clone(self);
        let own_sender = sender.clone();
        oauth::run_to_the_end(sender, async move {
            let token = profile.exchange(&own_sender, &client, grant).await?;
            own_sender.tokens().log_in(key, profile.name().to_owned(), Arc::new(token)).await
        })
        .await
    }

    pub(super) async fn exchange(&self, sender: &Sender, client: &OAuthClient, grant: Grant) -> Result<Token> {
        let token = client.exchange(sender, &grant).await?;
        self.known_secrets.set_token(self.name(), token.secrets());
        Ok(token)
    }

    async fn client(&self, sender: &Sender, fixed: &FixedSecrets) -> Result<OAuthClient> {
        let (config, _) = self.oauth()?;
        Ok(OAuthClient {
            endpoint: self.endpoint(sender, &config.token_url, "token_endpoint").await?,
            id: config.client_id.clone(),
            secret: fixed.client_secret.clone(),
            auth_method: config.auth_method,
            scope: config.scope.clone(),
            audience: config.audience.clone(),
            extra_params: config.extra_params.clone().into_iter().collect(),
            is_personal: config.flow != Flow::ClientCredentials,
        })
    }

    /// The endpoint that the user wrote, or else the one that the issuer lists as `name`.
    async fn endpoint(&self, sender: &Sender, written: &Option<Url>, name: &str) -> Result<Endpoint> {
        match written {
            Some(url) => Ok(Endpoint::trusted(url.clone(), self.tls.clone())),
            None => self.metadata(sender).await?.endpoint(name),
        }
    }

    async fn login_page(&self, sender: &Sender) -> Result<(Endpoint, Option<ExpectedIssuer>)> {
        let (config, _) = self.oauth()?;
        let (page, always_names_itself) = match &config.authorization_url {
            Some(url) => (Endpoint::trusted(url.clone(), self.tls.clone()), false),
            None => {
                let metadata = self.metadata(sender).await?;
                (metadata.endpoint("authorization_endpoint")?, metadata.sends_iss())
            }
        };
        Ok((page, config.issuer.clone().map(|url| ExpectedIssuer { url, exact: None, always_names_itself })))
    }

    async fn metadata(&self, sender: &Sender) -> Result<Metadata> {
        let missing = || Kind::Config.because(format!("profile `{}` has no `issuer`", self.name()));
        let issuer = self.oauth()?.0.issuer.clone().ok_or_else(missing)?;
        Metadata::fetch(sender, Endpoint::trusted(issuer, self.tls.clone())).await
    }

    pub(super) fn oauth(&self) -> Result<(&OAuthConfig, &Arc<OAuthLogin>)> {
        let missing = || Kind::Config.because(format!("profile `{}` has no `oauth2` or `login`", self.name()));
        self.config.oauth2.as_ref().zip(self.oauth_login.as_ref()).ok_or_else(missing)
    }
}

pub(super) fn is_dead_grant(error: &Error) -> bool {
    error.oauth_code().is_some_and(|code| DEAD_GRANT.contains(&code))
}

/// For the requests that follow a person's consent, which already fixed the scope and the rest.
/// RFC 8707 wants `resource` in each.
pub(super) fn after_consent(mut client: OAuthClient) -> OAuthClient {
    client.extra_params.retain(|(name, _)| name == "resource");
    OAuthClient { scope: None, audience: None, ..client }
}

fn ask_for_code(prompt: DevicePrompt) -> Error {
    let DevicePrompt { verification_uri, user_code, .. } = &prompt;
    Kind::LoginRequired
        .because(format!("ask the user to open {verification_uri} and enter the code {user_code}, then call again"))
        .with(|details| details.device_prompt = Some(prompt))
}
