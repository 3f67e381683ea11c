//! Finding a provider's endpoints from its issuer (OpenID Connect Discovery, RFC 8414).

use url::Url;

use super::provider_reply::ProviderReply;
use super::{Endpoint, ExpectedIssuer};
use crate::config::AuthMethod;
use crate::error::{Because, Kind, Result, quote_start};
use crate::fetch::Sender;
const OAUTH: &str = "/.well-known/oauth-authorization-server";
const OPENID: &str = "/.well-known/openid-configuration";

/// What Microsoft Entra writes for the tenant in the metadata of `/common` and `/organizations`.
const ANY_TENANT: &str = "%7Btenantid%7D";

pub struct Metadata {
    issuer: Endpoint,
    reply: ProviderReply,
}

impl Metadata {
    pub async fn fetch(sender: &Sender, issuer: Endpoint) -> Result<Self> {
        let path = issuer.url.path().trim_end_matches('/');
        let places = [format!("{path}{OPENID}"), format!("{OAUTH}{path}")];
        Self::fetch_from(sender, issuer, &places).await
    }

    /// From the places that MCP lists, in its order.
    pub async fn fetch_for_mcp(sender: &Sender, issuer: Endpoint) -> Result<Self> {
        let path = issuer.url.path().trim_end_matches('/');
        let mut places = vec![format!("{OAUTH}{path}"), format!("{OPENID}{path}"), format!("{path}{OPENID}")];
        places.dedup();
        let metadata = Self::fetch_from(sender, issuer, &places).await?;
        let methods = metadata.words("code_challenge_methods_supported");
        if !methods.is_empty() && !methods.iter().any(|method| method == "S256") {
            return Err(Kind::Oauth.because("the provider lacks PKCE by S256, without which MCP allows no login"));
        }
        Ok(metadata)
    }

    async fn fetch_from(sender: &Sender, issuer: Endpoint, paths: &[String]) -> Result<Self> {
        let at = |path: &String| {
            let mut url = issuer.url.clone();
            url.set_path(path);
            issuer.beside(url)
        };
        let reply = Endpoint::first_document(sender, paths.iter().map(at).collect(), "issuer").await;
        let reply = reply
            .map_err(|error| error.add_sentence("This was while reading the metadata of the profile's `issuer`"))?;
        let stated = reply.require("issuer")?;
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

    pub fn words(&self, name: &str) -> Vec<String> {
        self.reply.words(name)
    }

    /// How it wants a client's secret.
    pub fn auth_method(&self) -> AuthMethod {
        let offers = |wanted: &str| self.words("token_endpoint_auth_methods_supported").iter().any(|it| it == wanted);
        if offers("client_secret_post") && !offers("client_secret_basic") {
            AuthMethod::Form
        } else {
            AuthMethod::Basic
        }
    }

    pub fn takes_client_urls(&self) -> bool {
        self.reply.is_true("client_id_metadata_document_supported")
    }

    pub fn expected_issuer(&self) -> ExpectedIssuer {
        let exact = self.reply.text("issuer").filter(|issuer| !issuer.contains('{'));
        ExpectedIssuer { url: self.issuer.url.clone(), exact, always_names_itself: self.sends_iss() }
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
