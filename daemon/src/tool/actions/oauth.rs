//! The `oauth2_*` actions, which hand tokens to the model.

use std::sync::LazyLock;
use std::time::Duration;

use secrecy::ExposeSecret;
use serde::Serialize;
use url::Url;

use super::Action;
use crate::actors::ListedToken;
use crate::config::AuthMethod;
use crate::error::{Kind, OAuthRefusal, Result};
use crate::history::Label;
use crate::oauth::{DevicePoll, Endpoint, Grant, OAuthClient, PollPacer};
use crate::reply::{Output, Verdict};
use crate::store::Token;
use crate::tool::arguments::{Choice, NoArguments, Pairs, Seconds, arguments, missing};
use crate::tool::definition::Context;

const USUAL_INTERVAL: Duration = Duration::from_secs(5);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
/// Hosts cut a call off at 60 s.
const USUAL_PATIENCE: Duration = Duration::from_secs(50);

/// A provider's `slow_down` holds for later calls with the same code.
static PACER: LazyLock<PollPacer> = LazyLock::new(PollPacer::default);

arguments! {
    struct ClientArguments {
        /// oauth2: client id
        client_id: String,
        /// oauth2: client secret
        client_secret: Option<String>,
        /// oauth2: scopes, with spaces between
        scope: Option<String>,
        /// oauth2: audience
        audience: Option<String>,
        /// oauth2: default basic
        auth_method: Option<AuthMethod>,
        /// oauth2: more form fields
        extra_params: Option<Pairs>,
    }
}

impl Choice for AuthMethod {
    const CHOICES: &[(&str, Self)] = &[("basic", Self::Basic), ("form", Self::Form)];
}

impl ClientArguments {
    fn into_client(self, endpoint: Url) -> OAuthClient {
        let Pairs(mut extra_params) = self.extra_params.unwrap_or_default();
        extra_params.sort_by(|(a, _), (b, _)| a.cmp(b));
        OAuthClient {
            endpoint: Endpoint::of_caller(endpoint),
            id: self.client_id,
            secret: self.client_secret.map(Into::into),
            auth_method: self.auth_method,
            scope: self.scope,
            audience: self.audience,
            extra_params,
            is_personal: false,
        }
    }
}

fn show_in_history(context: &Context, action: &str, client: &OAuthClient) {
    context.call.ticket().set_label(Label::of_request(action, &client.endpoint.url));
}

#[derive(Serialize)]
struct TokenReport<'a> {
    access_token: &'a str,
    token_type: &'a str,
    expires_in_s: i64,
    scope: Option<&'a str>,
    refresh_token: Option<&'a str>,
}

impl<'a> From<&'a Token> for TokenReport<'a> {
    fn from(token: &'a Token) -> Self {
        Self {
            access_token: token.access_token.expose_secret(),
            token_type: &token.token_type,
            expires_in_s: token.expires_in_s(),
            scope: token.scope.as_deref(),
            refresh_token: token.refresh_token.as_ref().map(|token| token.expose_secret()),
        }
    }
}

arguments! {
    pub struct TokenArguments {
        /// oauth2: token endpoint
        token_url: Url,
        client: ClientArguments,
        /// oauth2: reuse a cached token (default true)
        use_cache: Option<bool>,
        /// oauth2_refresh: the token
        refresh_token: Option<String>,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum GrantType {
    ClientCredentials,
    Refresh,
}

pub struct GetToken {
    name: &'static str,
    client: OAuthClient,
    grant: Grant,
    use_cache: bool,
}

impl Action for GetToken {
    const NAMES: &[(&str, GrantType)] =
        &[("oauth2_client_credentials", GrantType::ClientCredentials), ("oauth2_refresh", GrantType::Refresh)];
    type Variant = GrantType;
    type Arguments = TokenArguments;

    fn new(grant_type: GrantType, arguments: TokenArguments) -> Result<Self> {
        let (name, _) = Self::NAMES[grant_type as usize];
        let grant = match grant_type {
            GrantType::Refresh => {
                Grant::Refresh(arguments.refresh_token.ok_or_else(|| missing("refresh_token"))?.into())
            }
            GrantType::ClientCredentials => Grant::ClientCredentials,
        };
        let client = arguments.client.into_client(arguments.token_url);
        Ok(Self { name, client, grant, use_cache: arguments.use_cache.unwrap_or(true) })
    }

    async fn perform(self, context: &Context) -> Result<Output> {
        show_in_history(context, self.name, &self.client);
        let token = self.client.token(context.call.sender(), self.grant, self.use_cache).await?;
        let output = Output::new(&TokenReport::from(&*token));
        // Some providers give one account the same token each time. From anywhere else, it would be an echo.
        if !context.call.is_token_endpoint_of_a_profile(&self.client.endpoint.url) {
            return Ok(output);
        }
        Ok(output.with_callers_own_tokens(token.secrets().into_iter().cloned().collect()))
    }
}

arguments! {
    pub struct StartArguments {
        /// oauth2_device_start: endpoint
        device_authorization_url: Url,
        client: ClientArguments,
    }
}

pub struct StartDeviceLogin(OAuthClient);

impl Action for StartDeviceLogin {
    const NAMES: &[(&str, ())] = &[("oauth2_device_start", ())];
    type Variant = ();
    type Arguments = StartArguments;

    fn new((): (), arguments: StartArguments) -> Result<Self> {
        Ok(Self(arguments.client.into_client(arguments.device_authorization_url)))
    }

    async fn perform(self, context: &Context) -> Result<Output> {
        show_in_history(context, Self::NAMES[0].0, &self.0);
        Ok(Output::new(&self.0.start_device_login(context.call.sender()).await?))
    }
}

arguments! {
    pub struct PollArguments {
        token_url: Url,
        client: ClientArguments,
        /// oauth2_device_poll: from oauth2_device_start
        device_code: String,
        /// oauth2_device_poll: default 50
        max_wait_seconds: Option<Seconds>,
        /// oauth2_device_poll: seconds between polls (default 5)
        initial_interval: Option<Seconds>,
    }
}

pub struct PollDeviceLogin {
    client: OAuthClient,
    poll: DevicePoll,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum PollReport<'a> {
    Authorized(TokenReport<'a>),
    Pending,
    Expired(PollRefusal<'a>),
    Denied(PollRefusal<'a>),
    Error(PollRefusal<'a>),
}

#[derive(Serialize)]
struct PollRefusal<'a> {
    /// The provider's code, not one of our kinds.
    error: &'a str,
    error_description: Option<&'a str>,
    http_status: u16,
    message: &'a str,
}

impl Action for PollDeviceLogin {
    const NAMES: &[(&str, ())] = &[("oauth2_device_poll", ())];
    type Variant = ();
    type Arguments = PollArguments;

    fn new((): (), arguments: PollArguments) -> Result<Self> {
        let poll = DevicePoll {
            device_code: arguments.device_code.into(),
            interval: arguments.initial_interval.map_or(USUAL_INTERVAL, Duration::from).max(SHORTEST_INTERVAL),
            patience: arguments.max_wait_seconds.map_or(USUAL_PATIENCE, Duration::from),
            outlasts_faults: false,
        };
        Ok(Self { client: arguments.client.into_client(arguments.token_url), poll })
    }

    async fn perform(self, context: &Context) -> Result<Output> {
        show_in_history(context, Self::NAMES[0].0, &self.client);
        let sender = context.call.sender();
        let ask = || self.client.token(sender, Grant::Device(self.poll.device_code.clone()), true);
        let error = match PACER.poll(&self.poll, sender.progress(), ask).await {
            Ok(Some(token)) => return Ok(Output::new(&PollReport::Authorized(TokenReport::from(&*token)))),
            Ok(None) => return Ok(Output::new(&PollReport::Pending)),
            Err(error) => error,
        };
        let Some(refusal) = &error.details.oauth_error else { return Err(error) };
        Ok(Output::new(&PollReport::of_refusal(refusal, &error.message)).with_verdict(Verdict::Error(Kind::Oauth)))
    }
}

impl<'a> PollReport<'a> {
    fn of_refusal(refusal: &'a OAuthRefusal, message: &'a str) -> Self {
        let without_code = if refusal.status == 200 { "unexpected_200" } else { "oauth" };
        let error = refusal.error.as_deref().unwrap_or(without_code);
        let error_description = refusal.error_description.as_deref();
        let refusal = PollRefusal { error, error_description, http_status: refusal.status, message };
        match error {
            "expired_token" => Self::Expired(refusal),
            "access_denied" | "authorization_declined" => Self::Denied(refusal),
            _ => Self::Error(refusal),
        }
    }
}

pub struct ListTokens;

#[derive(Serialize)]
struct Listing {
    tokens: Vec<ListedToken>,
}

impl Action for ListTokens {
    const NAMES: &[(&str, ())] = &[("oauth2_list_tokens", ())];
    type Variant = ();
    type Arguments = NoArguments;

    fn new((): (), _: NoArguments) -> Result<Self> {
        Ok(Self)
    }

    async fn perform(self, context: &Context) -> Result<Output> {
        let mut tokens = context.call.sender().tokens().list().await?;
        tokens.retain(|token| token.profile.is_none());
        Ok(Output::new(&Listing { tokens }))
    }
}

pub struct ClearTokens;

#[derive(Serialize)]
struct Cleared {
    cleared: usize,
}

impl Action for ClearTokens {
    const NAMES: &[(&str, ())] = &[("oauth2_clear_cache", ())];
    type Variant = ();
    type Arguments = NoArguments;

    fn new((): (), _: NoArguments) -> Result<Self> {
        Ok(Self)
    }

    async fn perform(self, context: &Context) -> Result<Output> {
        Ok(Output::new(&Cleared { cleared: context.call.sender().tokens().clear(None).await? }))
    }
}
