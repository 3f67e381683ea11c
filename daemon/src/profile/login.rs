//! A profile's OAuth2 token: fetched and refreshed unasked, or else a person is asked to log in.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::task::AbortHandle;
use url::Url;

use super::Profile;
use super::secrets::Loaded;
use crate::actors::TokenRequest;
use crate::config::{Flow, OAuthConfig};
use crate::error::{Error, Kind, Result};
use crate::fetch::{Context, Network};
use crate::ids;
use crate::oauth::{self, Client, DeviceCode, Endpoint, Grant, Poll, refusal_code};
use crate::store::Token;

pub(super) struct Login {
    /// The client secret is no part of it, so that changing the secret costs no login.
    key: String,
    device: Mutex<Option<DeviceLogin>>,
    /// Held while a device login is started, so that agents share one code.
    starting: tokio::sync::Mutex<()>,
    /// Whether the stored login has stopped working.
    refused: AtomicBool,
}

#[derive(Clone)]
struct DeviceLogin {
    code: DeviceCode,
    outcome: Shared<BoxFuture<'static, Result<()>>>,
    task: AbortHandle,
}

impl Login {
    pub fn new(name: &str, config: &OAuthConfig, earlier: Option<&Arc<Self>>) -> Arc<Self> {
        let OAuthConfig { flow, issuer, token_url, client_id, scope, audience, extra_params, .. } = config;
        let is_machine = *flow == Flow::ClientCredentials;
        let key =
            ids::fingerprint([
                json!([name, is_machine, issuer, token_url, client_id, scope, audience, extra_params]).to_string()
            ]);
        let fresh =
            || Self { key: key.clone(), device: Mutex::default(), starting: Default::default(), refused: false.into() };
        earlier.filter(|earlier| earlier.key == key).cloned().unwrap_or_else(|| Arc::new(fresh()))
    }

    fn pending(&self) -> Option<DeviceLogin> {
        self.device.lock().clone().filter(|login| !login.task.is_finished())
    }
}

impl Profile {
    /// The profile's token, if it has `oauth2`.
    pub(super) async fn token(
        self: &Arc<Self>,
        context: &Context,
        loaded: &Arc<Loaded>,
        rejected: Option<Arc<Token>>,
    ) -> Result<Option<Arc<Token>>> {
        let Some(login) = &self.login else { return Ok(None) };
        let request = TokenRequest {
            key: login.key.clone(),
            profile: Some(self.name().into()),
            rejected,
            ..TokenRequest::default()
        };
        let renew = |lease: &crate::actors::Lease| {
            Box::pin(Arc::clone(self).renew(context.clone(), Arc::clone(loaded), lease.previous()))
        };
        oauth::obtain(context, request, renew).await.map(Some)
    }

    async fn renew(
        self: Arc<Self>,
        context: Context,
        loaded: Arc<Loaded>,
        previous: Option<Arc<Token>>,
    ) -> Result<Token> {
        let (config, login) = self.oauth()?;
        if config.flow == Flow::ClientCredentials {
            return self.client(&context, &loaded).await?.exchange(&context, &Grant::ClientCredentials).await;
        }
        if let Some(refresh_token) =
            previous.and_then(|token| token.refresh_token.clone()).filter(|_| login.pending().is_none())
        {
            let outcome =
                bare(self.client(&context, &loaded).await?).exchange(&context, &Grant::Refresh(refresh_token)).await;
            let is_dead =
                matches!(outcome.as_ref().err().and_then(refusal_code), Some("invalid_grant" | "bad_refresh_token"));
            if !is_dead {
                return outcome.inspect(|_| login.refused.store(false, Ordering::Relaxed));
            }
        }
        login.refused.store(true, Ordering::Relaxed);
        let name = self.name();
        if config.flow == Flow::AuthorizationCode {
            return Err(Kind::LoginRequired
                .because(format!("ask the user to run `http-mcp login {name}` in a terminal, then call again")));
        }
        Err(prompt(&self.device_login(&context, &loaded).await?.code))
    }

    /// Logs a person in. `show` gets the `url` to visit, and any `user_code` to enter there.
    pub async fn log_in(self: &Arc<Self>, context: &Context, show: impl FnOnce(Value)) -> Result<()> {
        let ((config, _), loaded) = (self.oauth()?, self.fixed_secrets(None).await?);
        let client = self.client(context, &loaded).await?;
        let grant = match config.flow {
            Flow::ClientCredentials => Grant::ClientCredentials,
            Flow::AuthorizationCode => {
                let page = self.endpoint(context, &config.authorization_url, "authorization_endpoint").await?;
                page.check_scheme(context)?;
                oauth::log_in_by_browser(&client, page.url, config.redirect_uri.as_ref(), |url| {
                    show(json!({ "url": url }))
                })
                .await?
            }
            Flow::Device => {
                let DeviceLogin { code, outcome, .. } = self.device_login(context, &loaded).await?;
                show(
                    json!({ "url": code.verification_uri_complete.unwrap_or(code.verification_uri), "user_code": code.user_code }),
                );
                return outcome.await;
            }
        };
        self.redeem(context, if config.flow == Flow::ClientCredentials { client } else { bare(client) }, grant).await
    }

    /// Says whether there was a login to forget.
    pub async fn log_out(&self, network: &Network) -> Result<bool> {
        if let Some(login) = self.oauth()?.1.device.lock().take() {
            login.task.abort();
        }
        let name = self.name().to_owned();
        Ok(network.actors.tokens.clear(Some(name)).await? > 0)
    }

    pub(super) async fn login_state(&self, network: &Network) -> Result<&'static str> {
        let Some((_, login)) = self.oauth().ok().filter(|(config, _)| config.flow != Flow::ClientCredentials) else {
            return Ok("not_needed");
        };
        let key = login.key.clone();
        Ok(match network.actors.tokens.has_login(key).await? {
            _ if login.pending().is_some() => "pending",
            true if !login.refused.load(Ordering::Relaxed) => "logged_in",
            _ => "logged_out",
        })
    }

    /// The device login that is under way, or a new one that the daemon polls for.
    async fn device_login(self: &Arc<Self>, context: &Context, loaded: &Loaded) -> Result<DeviceLogin> {
        let (config, login) = self.oauth()?;
        let _turn = login.starting.lock().await;
        if let Some(pending) = login.pending() {
            return Ok(pending);
        }
        let client = self.client(context, loaded).await?;
        let endpoint =
            self.endpoint(context, &config.device_authorization_url, "device_authorization_endpoint").await?;
        let code = Client { endpoint, ..client.clone() }.start_device_login(context).await?;

        let [interval, patience] = [code.interval, code.expires_in].map(Duration::from_secs);
        let (profile, context, poll) = (
            Arc::clone(self),
            context.clone(),
            Poll { device_code: code.device_code.as_str().into(), interval, patience, outlasts_faults: true },
        );
        let task = tokio::spawn(async move {
            let ask = || profile.redeem(&context, bare(client.clone()), Grant::Device(poll.device_code.clone()));
            let approved = profile.pace.poll(&context, &poll, ask).await?;
            approved.ok_or_else(|| Kind::Timeout.because("the code expired before anybody entered it; log in again"))
        });
        let abort = task.abort_handle();
        let outcome =
            task.map(|ended| ended.unwrap_or_else(|_| Err(Kind::Cancelled.because("the login was called off"))));
        Ok(login.device.lock().insert(DeviceLogin { code, outcome: outcome.boxed().shared(), task: abort }).clone())
    }

    /// Trades a grant for a token, and keeps that as the profile's login.
    async fn redeem(&self, context: &Context, client: Client, grant: Grant) -> Result<()> {
        let (login, name, own) = (Arc::clone(self.oauth()?.1), self.name().to_owned(), context.clone());
        oauth::to_the_end(context, async move {
            let (token, key) = (Arc::new(client.exchange(&own, &grant).await?), login.key.clone());
            login.refused.store(false, Ordering::Relaxed);
            own.network.actors.tokens.log_in(key, name, token).await
        })
        .await
    }

    async fn client(&self, context: &Context, loaded: &Loaded) -> Result<Client> {
        let (config, _) = self.oauth()?;
        Ok(Client {
            endpoint: self.endpoint(context, &config.token_url, "token_endpoint").await?,
            id: config.client_id.clone(),
            secret: loaded.client_secret.clone(),
            auth_method: config.auth_method,
            scope: config.scope.clone(),
            audience: config.audience.clone(),
            extra_params: config.extra_params.clone().into_iter().collect(),
            is_personal: config.flow != Flow::ClientCredentials,
        })
    }

    /// The endpoint that the user wrote, or else the one that the issuer lists as `name`.
    async fn endpoint(&self, context: &Context, written: &Option<Url>, name: &str) -> Result<Endpoint> {
        let trusted = |url: &Url| Endpoint::trusted(url.clone(), self.reach.tls.clone());
        match (written, &self.oauth()?.0.issuer) {
            (Some(url), _) => Ok(trusted(url)),
            (None, Some(issuer)) => oauth::discover(context, &trusted(issuer), name).await,
            (None, None) => Err(Kind::Config.because(format!("profile `{}` has no {name}", self.name()))),
        }
    }

    fn oauth(&self) -> Result<(&OAuthConfig, &Arc<Login>)> {
        let missing = || Kind::Config.because(format!("profile `{}` has no `oauth2`, so it has no login", self.name()));
        self.config.oauth2.as_ref().zip(self.login.as_ref()).ok_or_else(missing)
    }
}

/// For the requests that follow a person's consent, which already fixed the scope and the rest.
/// RFC 8707 wants `resource` in each.
fn bare(mut client: Client) -> Client {
    client.extra_params.retain(|(name, _)| name == "resource");
    Client { scope: None, audience: None, ..client }
}

fn prompt(code: &DeviceCode) -> Error {
    let DeviceCode { user_code, verification_uri, verification_uri_complete, .. } = code.clone();
    Kind::LoginRequired
        .because(format!("ask the user to open {verification_uri} and enter the code {user_code}, then call again"))
        .with("verification_uri", verification_uri)
        .with("verification_uri_complete", verification_uri_complete)
        .with("user_code", user_code)
}
