//! One of a provider's URLs, and how it is called.

use std::net::IpAddr;
use std::sync::Arc;

use http::{HeaderMap, Method};
use url::Url;

use super::provider_reply::ProviderReply;
use crate::config::Settings;
use crate::error::{Because, Kind, Result};
use crate::fetch::{Fetch, Payload, ProfileRules, Purpose, Request, Segment, Sender, Timeout, TlsFiles, check_url};
use crate::guard;
use crate::redact::Secrets;

const LARGEST_REPLY: usize = 1 << 20;

#[derive(Clone)]
pub struct Endpoint {
    pub url: Url,
    /// Set where the user wrote the endpoint in a profile: the guard then trusts it.
    rules: Option<Arc<ProfileRules>>,
    /// Set for an MCP server on loopback and all that it names there, which need no TLS.
    is_local: bool,
    purpose: Purpose,
}

impl Endpoint {
    /// The user's rules bind it, as they do any URL that a caller names.
    pub fn of_caller(url: Url) -> Self {
        Self { purpose: Purpose::Callers, ..Self::new(url) }
    }

    fn new(url: Url) -> Self {
        Self { url, rules: None, is_local: false, purpose: Purpose::DaemonsOwn }
    }

    pub fn trusted(url: Url, tls: TlsFiles) -> Self {
        Self { rules: Some(Arc::new(ProfileRules::of_origin(&url, tls))), ..Self::new(url) }
    }

    pub fn mcp_server(url: Url, tls: TlsFiles) -> Self {
        Self { is_local: guard::is_loopback(&url), ..Self::trusted(url, tls) }
    }

    pub fn also_trusted(&self, url: Url) -> Self {
        let tls = self.rules.as_ref().map(|rules| rules.tls.clone()).unwrap_or_default();
        Self { is_local: self.is_local && guard::is_loopback(&url), ..Self::trusted(url, tls) }
    }

    /// The first of these that answers with a document which has `field`.
    pub(super) async fn first_document(sender: &Sender, places: Vec<Self>, field: &str) -> Result<ProviderReply> {
        let mut miss = Kind::Oauth.because("there is no place to look for it");
        for place in places {
            let reply = place.call(sender, Method::GET, HeaderMap::new(), Vec::new(), Secrets::default()).await?;
            match reply.require(field) {
                Ok(_) => return Ok(reply),
                Err(error) => miss = error,
            }
        }
        Err(miss)
    }

    /// One that this server has named, trusted only if it is on the same origin or both are on loopback.
    pub fn beside(&self, url: Url) -> Self {
        if self.is_local && guard::is_loopback(&url) {
            return self.also_trusted(url);
        }
        Self { rules: self.rules.clone().filter(|rules| rules.covers(&url)), ..Self::new(url) }
    }

    /// Whether this caller may use the endpoint, which once answered from `address`.
    pub fn admit(&self, settings: &Settings, address: Option<IpAddr>) -> Result<()> {
        let rule = settings.guard.admit(&self.url, self.rules.is_some())?;
        address.map_or(Ok(()), |address| rule.check(address)).map_err(|refusal| refusal.explain(&self.url))?;
        self.check_scheme(settings)
    }

    pub fn check_scheme(&self, settings: &Settings) -> Result<()> {
        check_url(&self.url)?;
        if self.url.scheme() == "https" || self.is_local || settings.allow_insecure_oauth {
            return Ok(());
        }
        Err(Kind::Blocked.because(
            "an OAuth endpoint must use https://. To allow http://, the user can set HTTP_ALLOW_INSECURE_OAUTH=1",
        ))
    }

    /// Sends one request and follows no redirect. `secrets` are kept out of any error.
    pub(super) async fn call(
        &self,
        sender: &Sender,
        method: Method,
        headers: HeaderMap,
        body: Vec<u8>,
        secrets: Secrets,
    ) -> Result<ProviderReply> {
        self.admit(sender.settings(), None)?;
        let timeout = Timeout { setting: "HTTP_TIMEOUT", ..Timeout::whole(sender.settings().timeout) };
        let mut request = Request::new(method, self.url.clone(), timeout);
        request.purpose = self.purpose;
        request.headers = headers;
        request.payload = Payload::new(vec![Segment::Bytes(body.into())]);
        request.rules = self.rules.clone();
        let mut response = Fetch::new(sender.clone(), request).send().await?;
        let mut body = Vec::new();
        while body.len() < LARGEST_REPLY
            && let Some(chunk) = response.body.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(ProviderReply::new(response.status, response.peer, &body, secrets))
    }
}
