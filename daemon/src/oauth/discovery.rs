//! Finding a provider's endpoints from its issuer (OpenID Connect Discovery, RFC 8414).

use http::{HeaderMap, Method};

use super::Endpoint;
use super::provider_reply::ProviderReply;
use crate::error::{Because, Kind, Result, quote_start};
use crate::fetch::Sender;
use crate::redact::Redactor;

/// The endpoint that the issuer's metadata lists as `name`.
pub async fn discover(sender: &Sender, issuer: &Endpoint, name: &str) -> Result<Endpoint> {
    let path = issuer.url.path().trim_end_matches('/');
    let read = async |path: String| -> Result<(ProviderReply, String)> {
        let mut url = issuer.url.clone();
        url.set_path(&path);
        let reply =
            issuer.beside(url).call(sender, Method::GET, HeaderMap::new(), Vec::new(), Redactor::default()).await?;
        reply.require("issuer").map(|stated| (reply, stated))
    };
    let (metadata, stated) = match read(format!("{path}/.well-known/openid-configuration")).await {
        Err(error) if error.kind == Kind::Oauth => read(format!("/.well-known/oauth-authorization-server{path}")).await,
        found => found,
    }
    .map_err(|error| error.add_sentence("This was while reading the metadata of the profile's `issuer`"))?;

    // RFC 8414 §3.3: one provider must not pose as another.
    if stated
        .parse::<url::Url>()
        .ok()
        .is_none_or(|it| it.as_str().trim_end_matches('/') != issuer.url.as_str().trim_end_matches('/'))
    {
        return Err(Kind::Oauth.because(format!(
            "the provider calls itself `{}`; write that as `issuer`, or list its endpoints in the profile",
            quote_start(&stated)
        )));
    }
    let url = metadata.text(name).and_then(|url| url.parse().ok());
    url.map(|url| issuer.beside(url))
        .ok_or_else(|| Kind::Oauth.because(format!("the issuer lists no {name}; it may not offer this flow")))
}
