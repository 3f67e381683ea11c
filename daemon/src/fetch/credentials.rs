//! A profile's credentials, ready to send, and the limits that come with them.

use base64::prelude::*;
use futures_util::future::BoxFuture;
use http::{HeaderMap, HeaderValue, Method, header};
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use std::sync::Arc;
use url::{Url, form_urlencoded};

use super::{RateLimiter, Request, Response, TlsFiles};
use crate::config::{Csrf, Rules, readings};
use crate::error::{Because, Kind, Result, invalid, quote_start};
use crate::redact::MARK;
use crate::{guard, short_url};

/// Where a request gets its credentials from.
pub trait Authorizer: Send + Sync {
    /// The credentials for this hop, unless the profile's rules refuse it.
    fn authorize<'a>(&'a mut self, request: &'a Request) -> BoxFuture<'a, Result<Credentials>>;
    /// Sees each response first, and says whether to send the hop again, with other credentials.
    fn review<'a>(
        &'a mut self,
        request: &'a Request,
        response: &'a mut Response,
        may_resend: bool,
    ) -> BoxFuture<'a, Result<bool>>;
}

#[derive(Clone, Default)]
pub struct Credentials {
    pub headers: HeaderMap,
    pub query: Vec<(String, SecretString)>,
    /// Those of the profile's own login.
    pub cookies: Option<HeaderValue>,
    /// The spelling of the path that was signed.
    pub path: Option<String>,
    /// Only for a write.
    pub csrf: Option<Csrf>,
}

/// Where and how a profile's credentials may be used. The guard trusts what lies inside.
#[derive(Clone)]
pub struct ProfileRules {
    pub covers_whole_origin: bool,
    pub profile: String,
    pub base_url: Url,
    pub methods: Option<Vec<Method>>,
    /// The user's `confirm` and `deny`, which a call's gate enforces.
    pub of_user: Arc<Rules>,
    pub rate: Option<Arc<RateLimiter>>,
    pub tls: TlsFiles,
}

impl ProfileRules {
    pub fn covers(&self, url: &Url) -> bool {
        let base = self.base_url.path().trim_end_matches('/');
        let same_origin = url.scheme() == self.base_url.scheme()
            && url.host() == self.base_url.host()
            && url.port() == self.base_url.port();
        let is_below = guard::is_below(url.path(), base) && (base.is_empty() || !may_climb(url.path()));
        same_origin && (self.covers_whole_origin || is_below)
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
            format!("{}/{}", base.trim_end_matches('/'), target.trim_prefix('/'))
        };
        let url = Url::parse(&whole).map_err(|error| invalid(format!("`url` is neither a URL nor a path: {error}")))?;
        self.check_covers(&url)?;
        Ok(url)
    }

    /// For another server that the profile names. That gets no credential, not even a client's certificate.
    pub fn trusting_only(&self, url: &Url) -> Self {
        Self::of_origin(url, TlsFiles { identity: None, ..self.tls.clone() })
    }

    /// Only has the guard trust that origin.
    pub fn of_origin(url: &Url, tls: TlsFiles) -> Self {
        Self {
            covers_whole_origin: true,
            profile: String::new(),
            base_url: url.clone(),
            methods: None,
            of_user: Arc::default(),
            rate: None,
            tls,
        }
    }

    pub fn for_whole_origin(&self) -> Self {
        Self { covers_whole_origin: true, ..self.clone() }
    }

    /// Of a URL that it covers.
    pub fn path_below<'a>(&self, url: &'a Url) -> &'a str {
        let below = url.path().get(self.base_url.path().trim_end_matches('/').len()..).unwrap_or_default();
        if below.is_empty() { "/" } else { below }
    }

    /// Whether a caller could send this at all. `path` lies below `base_url`.
    pub fn allows(&self, method: &str, path: &str) -> bool {
        let mut denials = self.of_user.deny.iter().filter(|rule| rule.covers_method(method));
        let is_denied = denials.any(|rule| readings(path).iter().any(|path| rule.covers_path(path)));
        !is_denied && self.methods.as_ref().is_none_or(|allowed| allowed.iter().any(|it| it == method))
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
        let host = headers.get(header::HOST).cloned().map(|host| (header::HOST, host));
        let csrf = self.csrf.iter().map(|csrf| &csrf.header).filter(|name| headers.contains_key(*name));
        let added = self.headers.keys().chain(csrf).chain(self.cookies.as_ref().map(|_| &header::COOKIE));
        let marks = added.map(|name| (name.clone(), HeaderValue::from_static(MARK)));
        let query = self.query.iter().map(|(name, _)| (name.clone(), MARK.into())).collect();
        Self { headers: host.into_iter().chain(marks).collect(), query, ..Self::default() }.apply(url, headers);
        url.set_query(url.query().map(|query| query.replace("%5Bredacted%5D", MARK)).as_deref());
    }

    /// The profile's values win over any that the caller gave under the same names.
    pub fn apply(&self, url: &mut Url, headers: &mut HeaderMap) {
        headers.remove(header::HOST);
        if self.cookies.is_some() {
            headers.remove(header::COOKIE);
        }
        headers.extend(self.headers.clone());
        super::cookies::HopCookies(self.cookies.clone()).add_to(headers);
        if let Some(path) = &self.path {
            url.set_path(path);
        }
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

/// Copies the token from its cookie, as a site's own script would, which also brings an `Origin`.
pub fn add_csrf_token(csrf: &Csrf, url: &Url, headers: &mut HeaderMap) {
    let cookies = headers.get_all(header::COOKIE).iter().filter_map(|it| it.to_str().ok()).flat_map(|it| it.split(';'));
    let value = cookies.filter_map(|pair| pair.trim().split_once('=')).find(|(name, _)| *name == csrf.cookie);
    let token = value.map(|(_, value)| percent_decode_str(value.trim_matches('"')).collect::<Vec<_>>());
    if let Some(token) = token.and_then(|token| HeaderValue::from_bytes(&token).ok()) {
        headers.insert(&csrf.header, token);
    }
    if let Ok(origin) = url.origin().ascii_serialization().parse() {
        headers.entry(header::ORIGIN).or_insert(origin);
    }
}

/// Whether a header or parameter of this name is likely to hold a credential.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["auth", "key", "token", "secret", "password", "cookie"].iter().any(|word| name.contains(word))
}

/// The value of `Authorization` for `user:password`.
pub fn basic(account: impl AsRef<[u8]>) -> http::HeaderValue {
    format!("Basic {}", BASE64_STANDARD.encode(account)).try_into().expect("base64 is ASCII")
}
