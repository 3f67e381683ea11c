//! Finding a provider's endpoints from its issuer (OpenID Connect Discovery, RFC 8414).

use http::{HeaderMap, Method};
use url::Url;

use super::Endpoint;
use super::provider_reply::ProviderReply;
use crate::error::{Because, Kind, Result, quote_start};
use crate::fetch::Sender;
use crate::redact::Secrets;

/// What Microsoft Entra writes for the tenant in the metadata of `/common` and `/organizations`.
const ANY_TENANT: &str = "%7Btenantid%7D";

pub struct Metadata {
    issuer: Endpoint,
    reply: ProviderReply,
}

impl Metadata {
    pub async fn fetch(sender: &Sender, issuer: Endpoint) -> Result<Self> {
        let path = issuer.url.path().trim_end_matches('/');
        let read = async |path: String| -> Result<(ProviderReply, String)> {
            let mut url = issuer.url.clone();
            url.set_path(&path);
            let reply =
                issuer.beside(url).call(sender, Method::GET, HeaderMap::new(), Vec::new(), Secrets::default()).await?;
            reply.require("issuer").map(|stated| (reply, stated))
        };
        let found = match read(format!("{path}/.well-known/openid-configuration")).await {
            Err(error) if error.kind == Kind::Oauth => {
                read(format!("/.well-known/oauth-authorization-server{path}")).await
            }
            found => found,
        };
        let (reply, stated) = found
            .map_err(|error| error.add_sentence("This was while reading the metadata of the profile's `issuer`"))?;
        // RFC 8414 §3.3: one provider must not pose as another.
        if !is_same_issuer(&stated, &issuer.url) {
            return Err(Kind::Oauth.because(format!(
                "the provider calls itself `{}`; write that as `issuer`, or list its endpoints in the profile",
                quote_start(&stated)
            )));
        }
        Ok(Self { issuer, reply })
    }

    pub fn endpoint(&self, name: &str) -> Result<Endpoint> {
        let url = self.reply.text(name).and_then(|url| url.parse().ok());
        let missing = || Kind::Oauth.because(format!("the issuer lists no {name}; it may not offer this flow"));
        url.map(|url| self.issuer.beside(url)).ok_or_else(missing)
    }

    /// Whether it names itself in each redirect back (RFC 9207).
    pub fn sends_iss(&self) -> bool {
        self.reply.is_true("authorization_response_iss_parameter_supported")
    }
}

/// Entra is asked under `common` or a domain, and answers under a tenant's id or a template for one.
pub fn is_same_issuer(stated: &str, configured: &Url) -> bool {
    let Ok(stated) = stated.parse::<Url>() else { return false };
    let parts = |url: &Url| {
        let path = url.path().trim_matches('/');
        let (tenant, rest) = path.split_once('/').unwrap_or((path, ""));
        (tenant.to_owned(), (url.origin(), rest.to_owned(), url.query().map(str::to_owned)))
    };
    let (stated_tenant, stated_rest) = parts(&stated);
    let (tenant, rest) = parts(configured);
    let is_alias = matches!(&*tenant, "common" | "organizations" | "consumers") || tenant.contains('.');
    let names_tenant = stated_tenant == ANY_TENANT || crate::ids::is_uuid(&stated_tenant);
    stated_rest == rest && (stated_tenant == tenant || (is_alias && names_tenant))
}
