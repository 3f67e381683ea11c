//! One of a provider's URLs, and how it is called.

use std::net::IpAddr;
use std::sync::Arc;

use http::{HeaderMap, Method};
use url::Url;

use super::reply::Reply;
use crate::error::{Kind, Result};
use crate::fetch::{Context, Credentials, Fetch, Reach, Request, Timeout, TlsFiles, check_url};
use crate::redact::Redactor;

const LARGEST_REPLY: usize = 1 << 20;

#[derive(Clone)]
pub struct Endpoint {
    pub url: Url,
    /// Set where the user wrote the endpoint in a profile: the guard then trusts it.
    reach: Option<Arc<Reach>>,
}

impl Endpoint {
    pub fn new(url: Url) -> Self {
        Self { url, reach: None }
    }

    pub fn trusted(url: Url, tls: TlsFiles) -> Self {
        let base_url = url.join("/").unwrap_or_else(|_| url.clone());
        Self { url, reach: Some(Arc::new(Reach { profile: String::new(), base_url, methods: None, rate: None, tls })) }
    }

    /// Another endpoint of the same provider, trusted only if it is on the same origin.
    pub fn beside(&self, url: Url) -> Self {
        Self { reach: self.reach.clone().filter(|reach| reach.covers(&url)), url }
    }

    /// Whether this caller may use the endpoint, which once answered from `address`.
    pub fn admit(&self, context: &Context, address: Option<IpAddr>) -> Result<()> {
        let rule = context.settings.guard.admit(&self.url, self.reach.is_some())?;
        address.map_or(Ok(()), |address| rule.check(address)).map_err(|refusal| refusal.explain(&self.url))?;
        self.check_scheme(context)
    }

    pub fn check_scheme(&self, context: &Context) -> Result<()> {
        check_url(&self.url)?;
        if self.url.scheme() == "https" || context.settings.allow_insecure_oauth {
            return Ok(());
        }
        Err(Kind::Blocked.because(
            "an OAuth endpoint must use https://. To allow http://, the user can set HTTP_ALLOW_INSECURE_OAUTH=1",
        ))
    }

    /// Sends one request and follows no redirect. `secrets` are kept out of any error.
    pub(super) async fn call(
        &self,
        context: &Context,
        method: Method,
        headers: HeaderMap,
        body: Vec<u8>,
        secrets: Redactor,
    ) -> Result<Reply> {
        self.admit(context, None)?;
        let mut request = Request::new(method, self.url.clone(), Timeout::Whole(context.settings.timeout));
        request.headers = headers;
        request.payload = bytes::Bytes::from(body).into();
        request.credentials =
            self.reach.clone().map(|reach| Credentials { reach, headers: HeaderMap::new(), query: Vec::new() });
        // The exchange is no part of a job's own request, so its journal stays out of it.
        let mut response = Fetch::new(Context { journal: None, ..context.clone() }, request).send().await?;
        let mut body = Vec::new();
        while body.len() < LARGEST_REPLY
            && let Some(chunk) = response.body.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(Reply::new(response.status, response.peer, &body, secrets))
    }
}
