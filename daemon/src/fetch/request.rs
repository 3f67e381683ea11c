//! What `fetch` is asked to send.

use std::time::Duration;

use http::{HeaderMap, HeaderValue, Method};
use url::Url;

use super::{Credentials, Payload, Retry, is_secret_name};
use crate::error::{Result, invalid};

const IDEMPOTENCY_KEY: &str = "idempotency-key";
/// The `http` crate's limit on a request's target.
const LONGEST_URL: usize = 65_000;

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    /// The caller's own, which a redirect to another origin drops.
    pub headers: HeaderMap,
    pub payload: Payload,
    /// An id or a name.
    pub session: Option<String>,
    pub credentials: Option<Credentials>,
    pub timeout: Timeout,
    /// With `None`, a redirect is the result.
    pub max_redirects: Option<usize>,
    pub retry: Option<Retry>,
    pub skip_verification: bool,
    /// Whether to ask for a compressed body and decode it, or to pass the bytes on as they come.
    pub decode: bool,
    /// Asks for the body from this byte on, if it still has this validator.
    pub resume: Option<(u64, HeaderValue)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Timeout {
    /// For a hop, body included.
    Whole(Duration),
    /// For the longest time without a byte moving.
    Stall(Duration),
    /// For the response's head; its body may then be silent for ever.
    Head(Duration),
}

impl Timeout {
    pub fn duration(self) -> Duration {
        let (Self::Whole(duration) | Self::Stall(duration) | Self::Head(duration)) = self;
        duration
    }
}

impl Request {
    pub fn new(method: Method, url: Url, timeout: Timeout) -> Self {
        Self {
            method,
            url,
            headers: HeaderMap::new(),
            payload: Payload::default(),
            session: None,
            credentials: None,
            timeout,
            max_redirects: None,
            retry: None,
            skip_verification: false,
            decode: true,
            resume: None,
        }
    }

    /// Whether sending it twice does no more than sending it once.
    pub fn is_idempotent(&self) -> bool {
        self.method.is_idempotent() || self.headers.get(IDEMPOTENCY_KEY).is_some_and(|key| !key.is_empty())
    }

    /// The values of the caller's headers that look like credentials.
    pub fn secret_headers(&self) -> impl Iterator<Item = &HeaderValue> {
        self.headers
            .iter()
            .filter(|(name, _)| *name != IDEMPOTENCY_KEY && is_secret_name(name.as_str()))
            .map(|(_, value)| value)
    }
}

pub fn check_url(url: &Url) -> Result<()> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(invalid(format!("a URL must start with http:// or https://, not `{}:`", url.scheme())));
    }
    if url.as_str().len() > LONGEST_URL {
        return Err(invalid(format!("the URL is over {LONGEST_URL} bytes long; send the data in a body")));
    }
    Ok(())
}
