//! A client of one provider, and the requests that it makes.

use std::cell::RefCell;
use std::convert::Infallible;

use http::header;
use oauth2::basic::BasicClient;
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, DeviceAuthorizationUrl, HttpRequest,
    HttpResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken, Scope,
    StandardDeviceAuthorizationResponse, TokenUrl,
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use url::Url;

use super::Endpoint;
use super::reply::Reply;
use crate::config::AuthMethod;
use crate::error::{Kind, Result, invalid};
use crate::fetch::Context;
use crate::ids;
use crate::redact::Secret;
use crate::store::Token;

const HOUR_S: i64 = 3600;
const RESERVED: [&str; 7] =
    ["grant_type", "client_id", "client_secret", "refresh_token", "device_code", "code", "code_verifier"];

#[derive(Clone)]
pub struct Client {
    /// The token endpoint; or, to start a device login, that endpoint.
    pub endpoint: Endpoint,
    pub id: String,
    pub secret: Option<SecretString>,
    pub auth_method: Option<AuthMethod>,
    pub scope: Option<String>,
    pub audience: Option<String>,
    /// Sorted by name.
    pub extra_params: Vec<(String, String)>,
    /// Whether only a person can get another token.
    pub is_personal: bool,
}

/// What is traded for a token.
#[derive(Clone)]
pub enum Grant {
    ClientCredentials,
    Refresh(SecretString),
    Device(SecretString),
    Code { code: SecretString, verifier: SecretString, redirect: RedirectUrl },
}

/// Adds the client's further parameters to any of the crate's request builders.
macro_rules! with_extras {
    ($client:expr, $request:expr) => {
        $client.extras()?.fold($request, |request, (name, value)| request.add_extra_param(name, value))
    };
}

impl Client {
    pub async fn exchange(&self, context: &Context, grant: &Grant) -> Result<Token> {
        let client = self.library().set_token_uri(TokenUrl::from_url(self.endpoint.url.clone()));
        let outbox = Outbox::default();
        let exposed = |secret: &SecretString| secret.expose_secret().to_owned();
        match grant {
            Grant::ClientCredentials => {
                drop(
                    with_extras!(self, client.exchange_client_credentials()).add_scopes(self.scopes()).request(&outbox),
                );
            }
            Grant::Refresh(token) => {
                let token = RefreshToken::new(exposed(token));
                drop(
                    with_extras!(self, client.exchange_refresh_token(&token))
                        .add_scopes(self.scopes())
                        .request(&outbox),
                );
            }
            Grant::Device(code) => {
                let started = json!({ "device_code": exposed(code), "user_code": "", "verification_uri": self.endpoint.url, "expires_in": 60 });
                let started: StandardDeviceAuthorizationResponse = serde_json::from_value(started).map_err(invalid)?;
                drop(with_extras!(self, client.exchange_device_access_token(&started)).request(&outbox, drop, None));
            }
            Grant::Code { code, verifier, redirect } => {
                let client = client.set_redirect_uri(redirect.clone());
                let request = with_extras!(self, client.exchange_code(AuthorizationCode::new(exposed(code))));
                drop(request.set_pkce_verifier(PkceCodeVerifier::new(exposed(verifier))).request(&outbox));
            }
        }
        let reply = self.send(context, outbox, grant.secret()).await?;
        // Guessing an hour for a login that cannot be refreshed would have its person log in hourly.
        let is_lasting =
            self.is_personal && reply.text("refresh_token").is_none() && !matches!(grant, Grant::Refresh(_));
        let mut token = reply.token(if is_lasting { 10 * 365 * 24 * HOUR_S } else { HOUR_S })?;
        if let (Grant::Refresh(sent), None) = (grant, &token.refresh_token) {
            token.refresh_token = Some(sent.clone());
        }
        Ok(token)
    }

    pub(super) async fn request_device_code(&self, context: &Context) -> Result<Reply> {
        let client =
            self.library().set_device_authorization_url(DeviceAuthorizationUrl::from_url(self.endpoint.url.clone()));
        let outbox = Outbox::default();
        let request = with_extras!(self, client.exchange_device_code()).add_scopes(self.scopes());
        let _: Result<StandardDeviceAuthorizationResponse, _> = request.request(&outbox);
        self.send(context, outbox, None).await
    }

    /// Where to send the person, the `state` that must come back, and the PKCE verifier.
    pub(super) fn authorization_url(&self, page: Url, redirect: RedirectUrl) -> Result<(Url, CsrfToken, SecretString)> {
        let client = self.library().set_auth_uri(AuthUrl::from_url(page)).set_redirect_uri(redirect);
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let mut request = with_extras!(self, client.authorize_url(CsrfToken::new_random)).add_scopes(self.scopes());
        // OpenID Connect §11 grants a refresh token only after consent has been asked for.
        let wants_refresh = self.scope.iter().flat_map(|scope| scope.split(' ')).any(|scope| scope == "offline_access");
        if wants_refresh && !self.has_extra("prompt") {
            request = request.add_extra_param("prompt", "consent");
        }
        let (url, state) = request.set_pkce_challenge(challenge).url();
        Ok((url, state, verifier.into_secret().into()))
    }

    /// A refresh token is left out: the token actor keys it by the grant that it belongs to.
    pub(super) fn cache_key(&self, grant: &Grant) -> String {
        let (flow, code) = match grant {
            Grant::ClientCredentials => ("client_credentials", ""),
            Grant::Refresh(_) => ("refresh", ""),
            Grant::Device(code) | Grant::Code { code, .. } => ("code", code.expose_secret()),
        };
        let secret = self.secret.as_ref().map_or("", |secret| secret.expose_secret());
        let [scope, audience] = [&self.scope, &self.audience].map(|it| it.as_deref().unwrap_or(""));
        let extras = self.extra_params.iter().flat_map(|(name, value)| [name.as_str(), value]);
        ids::fingerprint(
            [flow, code, self.endpoint.url.as_str(), &self.id, secret, scope, audience].into_iter().chain(extras),
        )
    }

    fn library(&self) -> BasicClient {
        let auth_type =
            if self.auth_method == Some(AuthMethod::Form) { AuthType::RequestBody } else { AuthType::BasicAuth };
        let client = BasicClient::new(ClientId::new(self.id.clone())).set_auth_type(auth_type);
        match &self.secret {
            Some(secret) => client.set_client_secret(ClientSecret::new(secret.expose_secret().to_owned())),
            None => client,
        }
    }

    fn has_extra(&self, wanted: &str) -> bool {
        self.extra_params.iter().any(|(name, _)| name == wanted)
    }

    fn scopes(&self) -> Option<Scope> {
        self.scope.clone().filter(|_| !self.has_extra("scope")).map(Scope::new)
    }

    fn extras(&self) -> Result<impl Iterator<Item = (&str, &str)>> {
        if let Some(name) =
            self.extra_params.iter().map(|(name, _)| name).find(|name| RESERVED.contains(&name.to_lowercase().as_str()))
        {
            return Err(invalid(format!("`extra_params` cannot override `{name}`; remove it there")));
        }
        let audience = self.audience.as_deref().filter(|_| !self.has_extra("audience"));
        let extras = self.extra_params.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        Ok(audience.map(|audience| ("audience", audience)).into_iter().chain(extras))
    }

    async fn send(&self, context: &Context, outbox: Outbox, spent: Option<&SecretString>) -> Result<Reply> {
        let request = outbox
            .0
            .into_inner()
            .ok_or_else(|| Kind::InvalidArgument.because("the OAuth endpoint is not a usable URL"))?;
        let (head, body) = request.into_parts();
        let basic =
            head.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Basic "));
        let secrets = self
            .secret
            .iter()
            .chain(spent)
            .map(|secret| secret.expose_secret())
            .chain(basic)
            .filter_map(Secret::new)
            .collect();
        self.endpoint.call(context, head.method, head.headers, body, secrets).await
    }
}

impl Grant {
    fn secret(&self) -> Option<&SecretString> {
        match self {
            Self::ClientCredentials => None,
            Self::Refresh(secret) | Self::Device(secret) | Self::Code { code: secret, .. } => Some(secret),
        }
    }
}

/// Stands in for the crate's HTTP client, to catch the request that it writes. Its answer is a
/// final refusal, which also ends the crate's own polling loop.
#[derive(Default)]
struct Outbox(RefCell<Option<HttpRequest>>);

impl oauth2::SyncHttpClient for Outbox {
    type Error = Infallible;

    fn call(&self, request: HttpRequest) -> Result<HttpResponse, Infallible> {
        self.0.replace(Some(request));
        let mut refusal = HttpResponse::new(br#"{"error":"access_denied"}"#.to_vec());
        *refusal.status_mut() = http::StatusCode::BAD_REQUEST;
        Ok(refusal)
    }
}
