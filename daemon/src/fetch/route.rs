//! The way to a server: what the guard allows, through which proxy, trusting whom.

use std::time::Duration;

use http::{HeaderValue, header};
use url::{Origin, Url};

use super::Request;
use super::resolver::system_lookup;
use super::tls::Trust;
use crate::config::Settings;
use crate::error::Result;
use crate::guard::{self, AddressRule, Refusal};

pub const PING_INTERVAL: Duration = Duration::from_secs(10);

/// Everything that decides whether a connection may be shared. A pooled connection skips the
/// resolver and the handshake, and with them the guard and the certificate check.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Route {
    origin: Origin,
    /// Which of the addresses behind the name that is dialled may be used.
    pub rule: AddressRule,
    pub proxy: Option<Proxy>,
    /// `None` where nothing speaks TLS, so that plain HTTP never loads the roots.
    pub trust: Option<Trust>,
    pub http1_only: bool,
    /// How long an HTTP/2 server may leave a PING unanswered.
    pub ping_patience: Duration,
    /// A connection is driven by the runtime that dialled it.
    runtime: tokio::runtime::Id,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Proxy {
    pub url: String,
    pub http_auth: Option<HeaderValue>,
    pub socks_auth: Option<(String, String)>,
}

impl Route {
    pub async fn plan(request: &Request, settings: &Settings) -> Result<Self> {
        let url = &request.url;
        let is_in_profile = request.rules.is_some();
        let mut rule = settings.guard.admit(url, is_in_profile)?;
        let proxy = proxy_for(url, settings)?;
        if proxy.is_some() {
            Box::pin(check_behind_proxy(request, &rule)).await?;
            // The resolver will see only the proxy, which may itself be private.
            rule = AddressRule::default();
        }
        let is_https = url.scheme() == "https";
        let uses_tls = is_https || proxy.as_ref().is_some_and(|proxy| proxy.url.starts_with("https"));
        // In HTTP/2 the URL's host is sent as well, and servers refuse a `Host` that differs from it.
        let names_own_host = request.headers.contains_key(header::HOST);
        Ok(Self {
            origin: url.origin(),
            rule,
            proxy,
            trust: uses_tls.then(|| Trust::of(request, settings)),
            http1_only: !is_https || request.http1_only || names_own_host,
            ping_patience: if is_https { ping_patience(request.timeout.limit) } else { Duration::ZERO },
            runtime: tokio::runtime::Handle::current().id(),
        })
    }

    /// SOCKS4 has no way to name an IPv6 address.
    pub fn needs_ipv4(&self) -> bool {
        self.proxy.as_ref().is_some_and(|proxy| proxy.url.starts_with("socks4://"))
    }

    pub fn is_direct(&self) -> bool {
        self.proxy.is_none()
    }
}

/// A server that is merely busy answers no PING either, so a patient caller's connection must be
/// as patient. There are few values, since each needs connections of its own.
fn ping_patience(timeout: Duration) -> Duration {
    const USUAL: Duration = Duration::from_secs(20);
    if timeout <= USUAL + PING_INTERVAL {
        return USUAL;
    }
    Duration::from_secs(timeout.as_secs().next_power_of_two())
}

fn proxy_for(url: &Url, settings: &Settings) -> Result<Option<Proxy>> {
    let Some(proxies) = &settings.proxies else { return Ok(None) };
    if guard::is_loopback(url) {
        return Ok(None);
    }
    let Ok(origin) = url.origin().ascii_serialization().parse() else { return Ok(None) };
    Ok(proxies.for_origin(&origin)?.map(|proxy| Proxy {
        url: proxy.uri().to_string(),
        http_auth: proxy.basic_auth().cloned(),
        socks_auth: proxy.raw_auth().map(|(user, password)| (user.to_owned(), password.to_owned())),
    }))
}

/// Judges the addresses that the target has on this machine, since the proxy will dial it for us.
async fn check_behind_proxy(request: &Request, rule: &AddressRule) -> Result<()> {
    let Some(name) = request.url.domain() else { return Ok(()) };
    if rule.allows_everything() {
        return Ok(());
    }
    let verdict = match tokio::time::timeout(request.timeout.limit, system_lookup(name.to_owned())).await {
        Ok(Ok(addresses)) => addresses.into_iter().try_for_each(|address| rule.check(address)),
        _ if rule.needs_address() => Err(Refusal::NotListed),
        _ => Ok(()),
    };
    verdict.map_err(|refusal| refusal.explain(&request.url))
}
