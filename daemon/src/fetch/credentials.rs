//! A profile's credentials, ready to send, and the limits that come with them.

use futures_util::future::BoxFuture;
use http::{HeaderMap, Method};
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use std::sync::Arc;
use url::{Url, form_urlencoded};

use super::{RateLimiter, Request, TlsFiles};
use crate::error::{Because, Kind, Result, invalid, quote_start};
use crate::redact::MARK;
use crate::{guard, short_url};

/// Where a request gets its credentials from.
pub trait Authorizer: Send + Sync {
    /// The credentials for this hop, unless the profile's rules refuse it.
    fn authorize<'a>(&'a mut self, request: &'a Request) -> BoxFuture<'a, Result<Credentials>>;
    /// Looks for other credentials than those that a server has just turned down, and says whether it found any.
    fn renew(&mut self) -> BoxFuture<'_, Result<bool>>;
}

#[derive(Clone, Default)]
pub struct Credentials {
    pub headers: HeaderMap,
    pub query: Vec<(String, SecretString)>,
}

/// Where and how a profile's credentials may be used. The guard trusts what lies inside.
pub struct ProfileRules {
    pub profile: String,
    pub base_url: Url,
    pub methods: Option<Vec<Method>>,
    pub rate: Option<Arc<RateLimiter>>,
    pub tls: TlsFiles,
}

impl ProfileRules {
    pub fn covers(&self, url: &Url) -> bool {
        let base = self.base_url.path().trim_end_matches('/');
        let same_origin = url.scheme() == self.base_url.scheme()
            && url.host() == self.base_url.host()
            && url.port() == self.base_url.port();
        same_origin && guard::is_below(url.path(), base) && (base.is_empty() || !may_climb(url.path()))
    }

    /// The URL that `target` means: itself, or a path to append to `base_url`.
    pub fn url(&self, target: &str) -> Result<Url> {
        let base = self.base_url.as_str();
        let is_absolute = target.split(['/', '?', '#']).next().is_some_and(|start| start.ends_with(':'));
        let whole = if is_absolute {
            target.to_owned()
        } else if target.is_empty() || target.starts_with(['?', '#']) {
            format!("{base}{target}")
        } else {
            format!("{}/{}", base.trim_end_matches('/'), target.strip_prefix('/').unwrap_or(target))
        };
        let url = Url::parse(&whole).map_err(|error| invalid(format!("`url` is neither a URL nor a path: {error}")))?;
        self.check_covers(&url)?;
        Ok(url)
    }

    pub fn check_covers(&self, url: &Url) -> Result<()> {
        if self.covers(url) {
            return Ok(());
        }
        Err(Kind::Blocked.because(format!(
            "profile `{}` reaches only {} and below; give a path there, or leave out `profile`",
            self.profile,
            short_url::of(&self.base_url)
        )))
    }

    /// Judges the method, and any that the request asks the server to use in its place.
    pub fn check_methods(&self, request: &Request) -> Result<()> {
        let Some(allowed) = &self.methods else { return Ok(()) };
        let mut methods = request.methods().into_iter();
        let Some(method) = methods.find(|method| !allowed.iter().any(|it| it == method.as_str())) else {
            return Ok(());
        };
        let method = quote_start(&method);
        let profile = &self.profile;
        let allowed = allowed.iter().map(Method::as_str).collect::<Vec<_>>().join(", ");
        Err(Kind::Blocked.because(format!(
            "profile `{profile}` allows only {allowed}. The user can add {method} to its `methods` in config.toml"
        )))
    }

    /// Queues for the profile's `rate`, for as long as the request's time limit.
    pub(super) async fn wait_for_rate(&self, request: &Request) -> Result<()> {
        let Some(rate) = &self.rate else { return Ok(()) };
        tokio::time::timeout(request.timeout.limit, rate.enter()).await.map_err(|_| {
            let profile = &self.profile;
            Kind::Busy.because(format!(
                "the queue for the `rate` of profile `{profile}` outlasted `timeout`, so this attempt was not sent"
            ))
        })
    }
}

/// Whether a server that decodes slashes, or drops `;parameters`, could find a `..` that the URL
/// parser did not.
fn may_climb(path: &str) -> bool {
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    decode(&decode(path)).split(['/', '\\']).any(|segment| segment.split(';').next() == Some(".."))
}

impl PartialEq for Credentials {
    fn eq(&self, other: &Self) -> bool {
        let same_value = |(ours, theirs): (&(_, SecretString), &(_, SecretString))| {
            ours.1.expose_secret() == theirs.1.expose_secret()
        };
        self.headers == other.headers && self.query.iter().zip(&other.query).all(same_value)
    }
}

impl Credentials {
    /// Puts a mark in place of each value that [`Self::apply`] added.
    pub(super) fn hide_in(&self, url: &mut Url, headers: &mut HeaderMap) {
        let host = headers.get(http::header::HOST).cloned().map(|host| (http::header::HOST, host));
        let marks = self.headers.keys().map(|name| (name.clone(), http::HeaderValue::from_static(MARK)));
        let query = self.query.iter().map(|(name, _)| (name.clone(), MARK.into())).collect();
        Self { headers: host.into_iter().chain(marks).collect(), query }.apply(url, headers);
        url.set_query(url.query().map(|query| query.replace("%5Bredacted%5D", MARK)).as_deref());
    }

    /// The profile's values win over any that the caller gave under the same names.
    pub fn apply(&self, url: &mut Url, headers: &mut HeaderMap) {
        headers.remove(http::header::HOST);
        headers.extend(self.headers.clone());
        if self.query.is_empty() {
            return;
        }
        let is_ours = |pair: &str| {
            form_urlencoded::parse(pair.as_bytes()).any(|(name, _)| self.query.iter().any(|ours| ours.0 == name))
        };
        let kept =
            url.query().map(|query| query.split('&').filter(|pair| !is_ours(pair)).collect::<Vec<_>>().join("&"));
        url.set_query(kept.as_deref());
        url.query_pairs_mut().extend_pairs(self.query.iter().map(|(name, value)| (name, value.expose_secret())));
    }
}

/// Whether a header or parameter of this name is likely to hold a credential.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["auth", "key", "token", "secret", "password", "cookie"].iter().any(|word| name.contains(word))
}
