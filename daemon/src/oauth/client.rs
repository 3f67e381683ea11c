//! A client of one provider, and the exchanges that the oauth2 crate runs for it.

use std::time::Duration;

use oauth2::basic::{BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse};
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, DeviceAuthorizationUrl, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, RefreshToken, Scope, StandardDeviceAuthorizationResponse, StandardRevocableToken,
    TokenResponse as _, TokenUrl,
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use url::Url;

use super::provider_reply::{Expected, TokenResponse};
use super::transport::Transport;
use super::{DeviceCode, Endpoint};
use crate::config::AuthMethod;
use crate::error::{DevicePrompt, Result, invalid};
use crate::fetch::Sender;
use crate::store::Token;
use crate::{clock, ids};

const USUAL_LIFETIME: Duration = Duration::from_secs(3600);
const UNTIL_REFUSED: Duration = Duration::from_secs(10 * 365 * 24 * 3600);
const RESERVED: [&str; 7] =
    ["grant_type", "client_id", "client_secret", "refresh_token", "device_code", "code", "code_verifier"];

type LibraryClient = oauth2::Client<
    BasicErrorResponse,
    TokenResponse,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
>;

#[derive(Clone)]
pub struct OAuthClient {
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
        $client.extras()?.into_iter().fold($request, |request, (name, value)| request.add_extra_param(name, value))
    };
}

impl OAuthClient {
    pub async fn exchange(&self, sender: &Sender, grant: &Grant) -> Result<Token> {
        let client = self.library().set_token_uri(TokenUrl::from_url(self.endpoint.url.clone()));
        let transport =
            Transport::new(&self.endpoint, sender, Expected::Token, self.secret.iter().chain(grant.secret()));
        let exposed = |secret: &SecretString| secret.expose_secret().to_owned();
        let response = match grant {
            Grant::ClientCredentials => {
                let request = with_extras!(self, client.exchange_client_credentials()).add_scopes(self.scope());
                transport.outcome_of(request.request_async(&transport)).await?
            }
            Grant::Refresh(token) => {
                let token = RefreshToken::new(exposed(token));
                let request = with_extras!(self, client.exchange_refresh_token(&token)).add_scopes(self.scope());
                transport.outcome_of(request.request_async(&transport)).await?
            }
            Grant::Code { code, verifier, redirect } => {
                let client = client.set_redirect_uri(redirect.clone());
                let request = with_extras!(self, client.exchange_code(AuthorizationCode::new(exposed(code))));
                let request = request.set_pkce_verifier(PkceCodeVerifier::new(exposed(verifier)));
                transport.outcome_of(request.request_async(&transport)).await?
            }
            Grant::Device(code) => {
                let started = self.started_device_login(code)?;
                let request = with_extras!(self, client.exchange_device_access_token(&started));
                // One poll at a time: `PollPacer` keeps the pace across calls, and reports the network's faults.
                transport.outcome_of(request.request_async(&transport, |_| transport.stop_polling(), None)).await?
            }
        };
        Ok(self.token_from(&response, grant))
    }

    pub async fn start_device_login(&self, sender: &Sender) -> Result<DeviceCode> {
        // Google wants `client_id` in the form even beside Basic auth, and Okta refuses it there.
        let uses_basic = self.secret.is_some() && self.auth_method != Some(AuthMethod::Form);
        match self.request_device_code(sender, uses_basic).await {
            Err(error) if uses_basic && error.oauth_code() == Some("invalid_request") => {
                self.request_device_code(sender, false).await
            }
            outcome => outcome,
        }
    }

    async fn request_device_code(&self, sender: &Sender, adds_id: bool) -> Result<DeviceCode> {
        let url = DeviceAuthorizationUrl::from_url(self.endpoint.url.clone());
        let client = self.library().set_device_authorization_url(url);
        let transport = Transport::new(&self.endpoint, sender, Expected::DeviceCode, &self.secret);
        let mut request = with_extras!(self, client.exchange_device_code()).add_scopes(self.scope());
        if adds_id {
            request = request.add_extra_param("client_id", &self.id);
        }
        let started: StandardDeviceAuthorizationResponse =
            transport.outcome_of(request.request_async(&transport)).await?;
        Ok(DeviceCode {
            device_code: started.device_code().secret().clone(),
            prompt: DevicePrompt {
                user_code: started.user_code().secret().clone(),
                verification_uri: started.verification_uri().to_string(),
                verification_uri_complete: started.verification_uri_complete().map(|url| url.secret().clone()),
            },
            expires_in: started.expires_in().as_secs(),
            interval: started.interval().as_secs(),
        })
    }

    /// Where to send the person, the `state` that must come back, and the PKCE verifier.
    pub(super) fn authorization_url(&self, page: Url, redirect: RedirectUrl) -> Result<(Url, CsrfToken, SecretString)> {
        // Entra needs no consent for a refresh token, and where only an admin may consent, asking blocks the login.
        let is_entra =
            page.path().ends_with("/oauth2/v2.0/authorize") || page.domain() == Some("login.microsoftonline.com");
        let client = self.library().set_auth_uri(AuthUrl::from_url(page)).set_redirect_uri(redirect);
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let mut request = with_extras!(self, client.authorize_url(CsrfToken::new_random)).add_scopes(self.scope());
        // OpenID Connect §11 grants a refresh token only after consent has been asked for.
        let wants_refresh = self.scope.iter().flat_map(|scope| scope.split(' ')).any(|scope| scope == "offline_access");
        if wants_refresh && !is_entra && !self.has_extra("prompt") {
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
        let scope = self.scope.as_deref().unwrap_or("");
        let audience = self.audience.as_deref().unwrap_or("");
        let extras = self.extra_params.iter().flat_map(|(name, value)| [name.as_str(), value]);
        ids::fingerprint(
            [flow, code, self.endpoint.url.as_str(), &self.id, secret, scope, audience].into_iter().chain(extras),
        )
    }

    fn token_from(&self, response: &TokenResponse, grant: &Grant) -> Token {
        let refresh_token = match (response.refresh_token(), grant) {
            (Some(new), _) => Some(new.secret().as_str().into()),
            (None, Grant::Refresh(sent)) => Some(sent.clone()),
            (None, _) => None,
        };
        // Guessing an hour for a login that cannot be refreshed would have its person log in hourly.
        let guess = if self.is_personal && refresh_token.is_none() { UNTIL_REFUSED } else { USUAL_LIFETIME };
        let scopes = response.scopes().map(|scopes| scopes.iter().map(|scope| scope.as_str()).collect::<Vec<_>>());
        Token {
            access_token: response.access_token().secret().as_str().into(),
            token_type: response.extra_fields().token_type_as_sent.clone(),
            scope: scopes.map(|scopes| scopes.join(" ")),
            refresh_token,
            expires_at: clock::after(response.expires_in().unwrap_or(guess)),
            issued_by: response.extra_fields().issued_by,
        }
    }

    /// The crate wants the whole reply that began a device login, of which our caller brings only the code.
    fn started_device_login(&self, code: &SecretString) -> Result<StandardDeviceAuthorizationResponse> {
        let reply = json!({
            "device_code": code.expose_secret(), "user_code": "", "verification_uri": self.endpoint.url, "expires_in": 60,
        });
        serde_json::from_value(reply).map_err(invalid)
    }

    fn library(&self) -> LibraryClient {
        let auth_type = match self.auth_method {
            Some(AuthMethod::Form) => AuthType::RequestBody,
            Some(AuthMethod::Basic) | None => AuthType::BasicAuth,
        };
        let client = LibraryClient::new(ClientId::new(self.id.clone())).set_auth_type(auth_type);
        match &self.secret {
            Some(secret) => client.set_client_secret(ClientSecret::new(secret.expose_secret().to_owned())),
            None => client,
        }
    }

    fn has_extra(&self, wanted: &str) -> bool {
        self.extra_params.iter().any(|(name, _)| name == wanted)
    }

    fn scope(&self) -> Option<Scope> {
        if self.has_extra("scope") { None } else { self.scope.clone().map(Scope::new) }
    }

    fn extras(&self) -> Result<Vec<(&str, &str)>> {
        let mut extras = Vec::new();
        if let Some(audience) = &self.audience
            && !self.has_extra("audience")
        {
            extras.push(("audience", audience.as_str()));
        }
        for (name, value) in &self.extra_params {
            if RESERVED.contains(&name.to_lowercase().as_str()) {
                return Err(invalid(format!("`extra_params` cannot override `{name}`; remove it there")));
            }
            extras.push((name, value));
        }
        Ok(extras)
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
