//! The `oauth2_*` actions.

use std::sync::Arc;
use std::time::Duration;

use secrecy::ExposeSecret;
use serde_json::{Value, json};
use url::Url;

use super::arguments::Arguments;

use crate::call::{Caller, Output};
use crate::config::AuthMethod;
use crate::error::{Error, Kind, Result};
use crate::json;
use crate::oauth::{Client, Endpoint, Grant, Poll, refusal_code};
use crate::store::Token;

pub enum OAuthAction {
    Token { client: Arc<Client>, grant: Grant, use_cache: bool },
    DeviceStart(Arc<Client>),
    DevicePoll(Arc<Client>, Poll),
    ListTokens,
    ClearCache,
}

impl OAuthAction {
    pub fn parse(name: &str, arguments: &mut Arguments) -> Result<Self> {
        let grant = match name {
            "oauth2_list_tokens" => return Ok(Self::ListTokens),
            "oauth2_clear_cache" => return Ok(Self::ClearCache),
            "oauth2_device_start" => return Ok(Self::DeviceStart(client(arguments, "device_authorization_url")?)),
            "oauth2_device_poll" => return Ok(Self::DevicePoll(client(arguments, "token_url")?, poll(arguments)?)),
            "oauth2_refresh" => Grant::Refresh(arguments.required("refresh_token")?.into()),
            _ => Grant::ClientCredentials,
        };
        Ok(Self::Token {
            client: client(arguments, "token_url")?,
            grant,
            use_cache: arguments.flag("use_cache")?.unwrap_or(true),
        })
    }

    pub fn url(&self) -> Option<&Url> {
        match self {
            Self::Token { client, .. } | Self::DeviceStart(client) | Self::DevicePoll(client, _) => {
                Some(&client.endpoint.url)
            }
            Self::ListTokens | Self::ClearCache => None,
        }
    }

    pub async fn perform(self, caller: &Caller) -> Result<Output> {
        let (context, tokens) = (&caller.context, &caller.context.network.actors.tokens);
        match self {
            Self::Token { client, grant, use_cache } => {
                Ok(describe(Output::default(), &*client.token(context, grant, use_cache).await?))
            }
            Self::DeviceStart(client) => Ok(Output::of(json::value(&client.start_device_login(context).await?))),
            Self::DevicePoll(client, poll) => {
                let ask = || client.token(context, Grant::Device(poll.device_code.clone()), true);
                match caller.services.profiles.pace.poll(context, &poll, ask).await {
                    Ok(Some(token)) => Ok(describe(Output::of(json!({ "status": "authorized" })), &token)),
                    Ok(None) => Ok(Output::of(json!({ "status": "pending" }))),
                    Err(error) if error.kind == Kind::Oauth => Ok(poll_refusal(&error)),
                    Err(error) => Err(error),
                }
            }
            Self::ListTokens => {
                let mut listed = tokens.list().await?;
                listed.retain(|token| token.profile.is_none());
                Ok(Output::of(json!({ "tokens": listed })))
            }
            Self::ClearCache => Ok(Output::of(json!({ "cleared": tokens.clear(None).await? }))),
        }
    }
}

fn client(arguments: &mut Arguments, endpoint: &str) -> Result<Arc<Client>> {
    let url = Url::parse(&arguments.required(endpoint)?)
        .map_err(|_| arguments.wrong(endpoint, "a whole URL, starting with https://"))?;
    let mut extra_params = arguments.pairs("extra_params")?.unwrap_or_default();
    extra_params.sort_by(|(a, _), (b, _)| a.cmp(b));
    Ok(Arc::new(Client {
        endpoint: Endpoint::new(url),
        id: arguments.required("client_id")?,
        secret: arguments.text("client_secret")?.map(Into::into),
        auth_method: arguments.choice("auth_method", &[("basic", AuthMethod::Basic), ("form", AuthMethod::Form)])?,
        scope: arguments.text("scope")?,
        audience: arguments.text("audience")?,
        extra_params,
        is_personal: false,
    }))
}

fn poll(arguments: &mut Arguments) -> Result<Poll> {
    Ok(Poll {
        device_code: arguments.required("device_code")?.into(),
        interval: arguments
            .seconds("initial_interval")?
            .unwrap_or(Duration::from_secs(5))
            .max(Duration::from_millis(100)),
        patience: arguments.seconds("max_wait_seconds")?.unwrap_or(Duration::from_secs(120)),
        outlasts_faults: false,
    })
}

fn describe(mut output: Output, token: &Token) -> Output {
    output.set("access_token", token.access_token.expose_secret());
    output.set("token_type", token.token_type.as_str());
    output.set("expires_in_s", token.expires_in_s());
    output.set("scope", token.scope.clone());
    output.set("refresh_token", token.refresh_token.as_ref().map(|token| token.expose_secret()));
    output
}

/// Here `error` holds the provider's code, not one of our kinds.
fn poll_refusal(error: &Error) -> Output {
    let refusal = error.details.get("oauth_error").unwrap_or(&Value::Null);
    let code = refusal_code(error).unwrap_or(if refusal["status"] == 200 { "unexpected_200" } else { "oauth" });
    let status = match code {
        "expired_token" => "expired",
        "access_denied" => "denied",
        _ => "error",
    };
    let fields = json!({
        "status": status, "error": code, "error_description": refusal["error_description"],
        "http_status": refusal["status"], "message": error.message,
    });
    Output { failed: true, ..Output::of(fields) }
}
