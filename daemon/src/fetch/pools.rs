//! Connection pools. A pooled connection skips the resolver and the handshake, and with them the
//! guard and the certificate check; so there is one pool for each set of rules.

use std::sync::Arc;
use std::time::Duration;

use hashlink::LruCache;
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use parking_lot::Mutex;

use super::Request;
use super::dial::{Dialler, Proxy};
use super::payload::Outgoing;
use super::resolver::system_lookup;
use super::tls::{TlsConfigs, Trust};
use crate::config::Settings;
use crate::error::Result;
use crate::guard::{self, AddressRule, Refusal};

const MOST_POOLS: usize = 64;
const IDLE_PER_HOST: usize = 256;
const IDLE_FOR: Duration = Duration::from_secs(90);
const MOST_RESPONSE_HEADERS: usize = 500;

pub type Client = Arc<legacy::Client<Dialler, Outgoing>>;

/// Everything that decides whether a connection may be shared.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Route {
    rule: AddressRule,
    pub proxy: Option<Proxy>,
    /// `None` where nothing speaks TLS, so that plain HTTP never loads the roots.
    trust: Option<Trust>,
    /// A connection is driven by the runtime that dialled it.
    runtime: tokio::runtime::Id,
}

impl Route {
    pub async fn plan(request: &Request, settings: &Settings) -> Result<Self> {
        let url = &request.url;
        let mut rule = settings.guard.admit(url, request.credentials.is_some())?;
        let matcher = settings.proxies.as_ref().filter(|_| !guard::is_loopback(url));
        let proxy = matcher.and_then(|matcher| matcher.intercept(&url.origin().ascii_serialization().parse().ok()?));
        let proxy = proxy.map(Proxy::from);
        if proxy.is_some() {
            // The resolver will see only the proxy, which may itself be private.
            let target_rule = std::mem::take(&mut rule);
            if let Some(name) = url.domain().filter(|_| !target_rule.allows_everything()) {
                let verdict =
                    match tokio::time::timeout(request.timeout.duration(), system_lookup(name.to_owned())).await {
                        Ok(Ok(addresses)) => addresses.into_iter().try_for_each(|address| target_rule.check(address)),
                        _ if target_rule.needs_address() => Err(Refusal::NotListed),
                        _ => Ok(()),
                    };
                verdict.map_err(|refusal| refusal.explain(url))?;
            }
        }
        let uses_tls = url.scheme() == "https" || proxy.as_ref().is_some_and(Proxy::speaks_tls);
        Ok(Self {
            rule,
            proxy,
            trust: uses_tls.then(|| Trust::of(request, settings)),
            runtime: tokio::runtime::Handle::current().id(),
        })
    }
}

#[derive(Default)]
pub struct Pools {
    /// `None` while the daemon is idle.
    open: Arc<Mutex<Option<Open>>>,
    tls: TlsConfigs,
}

struct Open {
    clients: LruCache<Route, Client>,
    was_used: bool,
}

impl Pools {
    pub async fn client(&self, route: &Route) -> Result<Client> {
        if let Some(client) = self.with_clients(|clients| clients.get(route).cloned()) {
            return Ok(client);
        }
        let built = build(route, Box::pin(self.tls.get(route.trust.as_ref())).await?);
        Ok(self.with_clients(|clients| {
            // Another call may have built one meanwhile, and already have connections in it.
            let client = clients.get(route).cloned().unwrap_or(built);
            clients.insert(route.clone(), client.clone());
            client
        }))
    }

    fn with_clients<T>(&self, use_them: impl FnOnce(&mut LruCache<Route, Client>) -> T) -> T {
        let mut open = self.open.lock();
        let open = open.get_or_insert_with(|| {
            tokio::spawn(close_when_idle(Arc::clone(&self.open)));
            Open { clients: LruCache::new(MOST_POOLS), was_used: true }
        });
        open.was_used = true;
        use_them(&mut open.clients)
    }
}

/// Each pool keeps a timer going for as long as it lives, and an idle daemon must not wake.
async fn close_when_idle(open: Arc<Mutex<Option<Open>>>) {
    loop {
        tokio::time::sleep(IDLE_FOR).await;
        if open.lock().take_if(|open| !std::mem::take(&mut open.was_used)).is_some() {
            return;
        }
    }
}

fn build(route: &Route, tls: rustls::ClientConfig) -> Client {
    let client = legacy::Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .pool_max_idle_per_host(IDLE_PER_HOST)
        .pool_idle_timeout(IDLE_FOR)
        .http1_allow_obsolete_multiline_headers_in_responses(true)
        .http1_allow_spaces_after_header_name_in_responses(true)
        .http1_max_headers(MOST_RESPONSE_HEADERS)
        .http2_max_header_list_size(256 << 10)
        .build(Dialler::new(route.rule.clone(), route.proxy.clone(), tls));
    Arc::new(client)
}
