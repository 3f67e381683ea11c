//! A profile's credentials, ready to send, and the limits that come with them.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, Method};
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use url::{Url, form_urlencoded};

use super::{TlsFiles, Window};
use crate::error::{Kind, Result};
use crate::guard;

#[derive(Clone)]
pub struct Credentials {
    pub reach: Arc<Reach>,
    pub headers: HeaderMap,
    pub query: Vec<(String, SecretString)>,
}

/// Where and how a profile's credentials may be used. The guard trusts what lies inside.
pub struct Reach {
    pub profile: String,
    pub base_url: Url,
    pub methods: Option<Vec<Method>>,
    pub rate: Option<Arc<Window>>,
    pub tls: TlsFiles,
}

impl Reach {
    pub fn covers(&self, url: &Url) -> bool {
        let base = self.base_url.path().trim_end_matches('/');
        let same_origin = url.scheme() == self.base_url.scheme()
            && url.host() == self.base_url.host()
            && url.port() == self.base_url.port();
        same_origin && guard::is_below(url.path(), base) && (base.is_empty() || !may_climb(url.path()))
    }

    pub fn check_method(&self, method: &Method) -> Result<()> {
        let Some(allowed) = self.methods.as_ref().filter(|allowed| !allowed.contains(method)) else { return Ok(()) };
        let (profile, allowed) = (&self.profile, allowed.iter().map(Method::as_str).collect::<Vec<_>>().join(", "));
        Err(Kind::Blocked.because(format!(
            "profile `{profile}` allows only {allowed}. The user can add {method} to its `methods` in config.toml"
        )))
    }

    /// Checks the method, then queues for the rate limit.
    pub(super) async fn admit(&self, method: &Method, headers: &HeaderMap, patience: Duration) -> Result<()> {
        self.check_method(method)?;
        // Many frameworks take these for the real method.
        for name in ["x-http-method-override", "x-http-method", "x-method-override"] {
            let overrides = headers.get_all(name).iter().map(|value| value.as_bytes().to_ascii_uppercase());
            overrides
                .filter_map(|name| Method::from_bytes(&name).ok())
                .try_for_each(|method| self.check_method(&method))?;
        }
        let Some(rate) = &self.rate else { return Ok(()) };
        tokio::time::timeout(patience, rate.enter()).await.map_err(|_| {
            let profile = &self.profile;
            Kind::Busy.because(format!(
                "the queue for the `rate` of profile `{profile}` outlasted `timeout`; nothing was sent"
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

impl Credentials {
    pub fn is_same_as(&self, other: &Self) -> bool {
        let same_value = |(ours, theirs): (&(_, SecretString), &(_, SecretString))| {
            ours.1.expose_secret() == theirs.1.expose_secret()
        };
        self.headers == other.headers && self.query.iter().zip(&other.query).all(same_value)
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
