//! What an MCP server says about how to log in to it: its challenge, and its metadata (RFC 9728).

use http::{HeaderMap, header};
use url::Url;

use super::Endpoint;
use crate::error::{Because, Kind, Result, quote_start};
use crate::fetch::Sender;
use crate::guard;

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// The parameters of `WWW-Authenticate: Bearer`.
#[derive(Clone, Default)]
pub struct BearerChallenge {
    pub metadata_url: Option<Url>,
    pub scope: Option<String>,
    pub wants_more_scope: bool,
}

impl BearerChallenge {
    pub fn in_headers(headers: &HeaderMap) -> Option<Self> {
        let texts = headers.get_all(header::WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        let mut challenges = texts.flat_map(|text| http_auth::ChallengeParser::new(text).map_while(Result::ok));
        let bearer = challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
        let parameter = |wanted: &str| {
            let found = bearer.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
            found.map(|(_, value)| value.to_unescaped())
        };
        Some(Self {
            metadata_url: parameter("resource_metadata").and_then(|url| url.parse().ok()),
            scope: parameter("scope"),
            wants_more_scope: parameter("error").as_deref() == Some("insufficient_scope"),
        })
    }
}

pub struct ProtectedResource {
    /// What tokens are asked for, in the server's own spelling.
    pub resource: String,
    pub issuers: Vec<Url>,
    pub scopes: Option<String>,
}

impl ProtectedResource {
    pub async fn fetch(sender: &Sender, server: &Endpoint, challenge: &BearerChallenge) -> Result<Self> {
        let usual = [format!("{WELL_KNOWN}{}", server.url.path().trim_end_matches('/')), WELL_KNOWN.to_owned()];
        let usual = usual.iter().filter_map(|path| server.url.join(path).ok());
        let places = challenge.metadata_url.iter().cloned().chain(usual).map(|url| server.beside(url));
        let reply = match Endpoint::first_document(sender, places.collect(), "resource").await {
            Ok(reply) => reply,
            // Before MCP 2025-06-18 a server was its own authorization server.
            Err(error) if error.kind == Kind::Oauth => return Ok(Self::by_itself(&server.url)),
            Err(error) => return Err(error.add_sentence("This was while reading the MCP server's metadata")),
        };
        let resource = reply.require("resource")?;
        let covers = |it: Url| {
            it.origin() == server.url.origin() && guard::is_below(server.url.path(), it.path().trim_end_matches('/'))
        };
        if !resource.parse().is_ok_and(covers) {
            return Err(Kind::Oauth.because(format!(
                "the server asks for a token that is meant for `{}`, so none was sought; check its URL",
                quote_start(&resource)
            )));
        }
        let issuers = reply.words("authorization_servers").iter().filter_map(|issuer| issuer.parse().ok()).collect();
        Ok(Self { resource, issuers, scopes: reply.text("scopes_supported") })
    }

    fn by_itself(server: &Url) -> Self {
        let resource = server.as_str().trim_end_matches('/').to_owned();
        Self { resource, issuers: server.join("/").into_iter().collect(), scopes: None }
    }
}
