//! A profile's `oauth2` table.

use std::collections::BTreeMap;

use serde::Deserialize;
use url::Url;

use super::SecretSource;

/// For an MCP server all of it may be left out.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OAuthConfig {
    pub client_metadata_url: Option<Url>,
    pub resource: Option<bool>,
    pub flow: Flow,
    pub issuer: Option<Url>,
    pub token_url: Option<Url>,
    pub authorization_url: Option<Url>,
    pub device_authorization_url: Option<Url>,
    /// Keeps its spelling, which providers compare letter by letter.
    pub redirect_uri: Option<oauth2::RedirectUrl>,
    pub client_id: String,
    pub client_secret: Option<SecretSource>,
    pub auth_method: Option<AuthMethod>,
    pub scope: Option<String>,
    pub audience: Option<String>,
    pub extra_params: BTreeMap<String, String>,
}

impl OAuthConfig {
    /// Whether it says all that a login needs, with no word from a server.
    pub fn is_complete(&self) -> bool {
        self.lack().is_none()
    }

    pub(super) fn lack(&self) -> Option<&'static str> {
        let (needed, start_is_known) = match self.flow {
            Flow::Unstated => return Some("`oauth2` is missing field `flow`"),
            _ if self.client_id.is_empty() => return Some("`oauth2` is missing field `client_id`"),
            Flow::ClientCredentials => ("this flow needs an issuer, or token_url", true),
            Flow::Device => (
                "this flow needs an issuer, or token_url and device_authorization_url",
                self.device_authorization_url.is_some(),
            ),
            Flow::AuthorizationCode => {
                ("this flow needs an issuer, or token_url and authorization_url", self.authorization_url.is_some())
            }
        };
        (self.issuer.is_none() && !(start_is_known && self.token_url.is_some())).then_some(needed)
    }

    pub(super) fn suits_discovery(&self) -> bool {
        let lacks_own_client = self.flow == Flow::ClientCredentials && self.client_id.is_empty();
        self.flow != Flow::Device && !lacks_own_client && self.token_url.is_none() && self.authorization_url.is_none()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flow {
    #[default]
    #[serde(skip)]
    Unstated,
    ClientCredentials,
    Device,
    AuthorizationCode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuthMethod {
    Basic,
    Form,
}
