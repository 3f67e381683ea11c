//! What `fetch` is asked to send.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, HeaderValue, Method};
use url::Url;

use super::overrides::{self, method_overrides};
use super::{OwnJar, Payload, ProfileRules, Retry, is_secret_name};
use crate::error::{Because, Error, Kind, Result, invalid};

const IDEMPOTENCY_KEY: &str = "idempotency-key";
/// The `http` crate's limit on a request's target.
const LONGEST_URL: usize = 65_000;

/// All but RFC 3986's unreserved characters.
pub const RESERVED: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Whose request it is. A profile's rules for callers bind only the first kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Callers,
    /// The daemon's own, to learn about a profile's API or to get its tokens.
    DaemonsOwn,
    /// The same, with none of the profile's credentials.
    Anonymous,
    /// The daemon's own, to log a profile in.
    Login,
}

#[derive(Clone)]
pub struct Request {
    pub purpose: Purpose,
    pub method: Method,
    pub url: Url,
    /// The caller's own, which a redirect to another origin drops.
    pub headers: HeaderMap,
    pub payload: Payload,
    /// An id or a name.
    pub session: Option<String>,
    /// For cookies that last only as long as the call, where there is no session.
    pub own_jar: Option<Arc<OwnJar>>,
    /// Any hop that would write is refused.
    pub must_only_read: bool,
    /// What is to be sent on the WebSocket that it opens. With any, it counts as a POST.
    pub messages: Arc<[String]>,
    /// The person has approved this hop, and for one sending.
    pub is_approved: bool,
    pub is_traced: bool,
    /// The profile that it is sent under, for as long as its URL stays within that profile.
    pub rules: Option<Arc<ProfileRules>>,
    pub timeout: Timeout,
    /// With `None`, a redirect is the result.
    pub max_redirects: Option<usize>,
    pub retry: Option<Retry>,
    pub skip_verification: bool,
    pub http1_only: bool,
    /// Whether to ask for a compressed body and decode it, or to pass the bytes on as they come.
    pub decode: bool,
    /// Whether its server may know a profile's secret. Nothing is then asked of it that would hide one from redaction.
    pub may_echo_secrets: bool,
    /// Decodes a body that comes compressed though that was not asked for.
    pub decode_unasked: bool,
    /// Asks for the body from this byte on, if it still has this validator.
    pub resume: Option<(u64, HeaderValue)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Timeout {
    pub kind: TimeoutKind,
    pub limit: Duration,
    /// What this caller would raise to get more time.
    pub setting: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeoutKind {
    /// For a hop, body included.
    Whole,
    /// For the longest time without a byte moving.
    Stall,
    /// For the response's head; its body may then be silent for ever.
    Head,
}

impl Timeout {
    pub fn whole(limit: Duration) -> Self {
        Self { kind: TimeoutKind::Whole, limit, setting: "`timeout`" }
    }

    pub(super) fn error(self) -> Error {
        let what = if self.kind == TimeoutKind::Whole { "no whole answer came within" } else { "nothing moved for" };
        let limit = self.limit.as_millis();
        Kind::Timeout.because(format!("{what} {limit} ms; raise {} if the server is just slow", self.setting))
    }
}

impl Request {
    pub fn new(method: Method, url: Url, timeout: Timeout) -> Self {
        Self {
            purpose: Purpose::Callers,
            method,
            url,
            headers: HeaderMap::new(),
            payload: Payload::default(),
            session: None,
            own_jar: None,
            must_only_read: false,
            messages: Arc::default(),
            is_approved: false,
            is_traced: false,
            rules: None,
            timeout,
            max_redirects: None,
            retry: None,
            skip_verification: false,
            http1_only: false,
            decode: true,
            may_echo_secrets: false,
            decode_unasked: false,
            resume: None,
        }
    }

    /// The method that rules judge it by, then any that it asks the server to use in its place.
    pub fn methods(&self) -> Vec<String> {
        let own = if self.messages.is_empty() { self.method.as_str() } else { "POST" };
        std::iter::once(own.to_owned()).chain(method_overrides(self)).collect()
    }

    /// Whether a method override in its body could get past a rule, so that the body may not stay in a file.
    pub fn must_show_its_fields(&self, gate: &dyn super::Gate) -> bool {
        let has_rule = gate.binds(self) || self.rules.as_ref().is_some_and(|rules| rules.methods.is_some());
        has_rule && self.method == Method::POST && !overrides::Fields::of(self).is_empty()
    }

    pub fn is_write(&self) -> bool {
        !only_reads(&self.method) || !self.methods().iter().all(only_reads)
    }

    /// Whether sending it twice does no more than sending it once.
    pub fn is_idempotent(&self) -> bool {
        if self.is_approved && self.retry.is_none() && self.is_write() {
            return false;
        }
        let is_so = |method: &String| Method::from_bytes(method.as_bytes()).is_ok_and(|it| it.is_idempotent());
        (self.method.is_idempotent() && method_overrides(self).iter().all(is_so))
            || self.headers.get(IDEMPOTENCY_KEY).is_some_and(|key| !key.is_empty())
    }

    /// Under any of these names, as CGI reads them, to which `_` and `-` are one.
    pub fn headers_read_as<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a HeaderValue> {
        let is_same = |(sent, ours): (u8, u8)| sent == ours || (sent, ours) == (b'_', b'-');
        let is_named = move |sent: &str| {
            names.iter().any(|ours| sent.len() == ours.len() && sent.bytes().zip(ours.bytes()).all(is_same))
        };
        self.headers.iter().filter(move |(name, _)| is_named(name.as_str())).map(|(_, value)| value)
    }

    /// The values of the caller's headers that look like credentials.
    pub fn secret_headers(&self) -> impl Iterator<Item = &HeaderValue> {
        self.headers
            .iter()
            .filter(|(name, _)| *name != IDEMPOTENCY_KEY && is_secret_name(name.as_str()))
            .map(|(_, value)| value)
    }

    pub fn become_get(&mut self) {
        self.method = Method::GET;
        self.payload = Payload::default();
        keep_headers(&mut self.headers, |name| !name.starts_with("content-"));
    }

    /// Points the request at `url`, leaving behind what was meant only for where it was. What is
    /// dropped stays dropped, even if a later hop leads back.
    pub(super) fn move_to(&mut self, url: Url) {
        if url.origin() != self.url.origin() {
            keep_for_other_origin(&mut self.headers, !self.payload.segments().is_empty());
        }
        self.rules.take_if(|rules| !rules.covers(&url));
        self.url = url;
    }
}

/// API keys travel under many names, so only headers that are known to be harmless go along.
pub fn keep_for_other_origin(headers: &mut HeaderMap, has_body: bool) {
    keep_headers(headers, |name| match name {
        "user-agent" | "range" => true,
        "content-type" => has_body,
        _ => name.starts_with("accept"),
    });
}

fn keep_headers(headers: &mut HeaderMap, keep: impl Fn(&str) -> bool) {
    let dropped: Vec<_> = headers.keys().filter(|name| !keep(name.as_str())).cloned().collect();
    for name in dropped {
        headers.remove(name);
    }
}

pub fn only_reads(method: impl AsRef<str>) -> bool {
    matches!(method.as_ref(), "GET" | "HEAD" | "OPTIONS")
}

pub fn check_url(url: &Url) -> Result<()> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(invalid(format!("a URL must start with http:// or https://, not `{}:`", url.scheme())));
    }
    check_url_length(url.as_str().len())
}

pub fn check_url_length(bytes: usize) -> Result<()> {
    if bytes > LONGEST_URL {
        return Err(invalid(format!("the URL is over {LONGEST_URL} bytes long; send the data in a body")));
    }
    Ok(())
}
