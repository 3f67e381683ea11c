//! reqwest's clients, each of which is a pool of connections for one route.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use hashlink::LruCache;
use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tower::util::MapFutureLayer;

use super::resolver::GuardedResolver;
use super::route::{PING_INTERVAL, Proxy, Route};
use super::tls::TlsConfigs;
use crate::error::{Because, Kind, Result};

const MOST_ROUTES: usize = 256;
const IDLE_PER_POOL: usize = 256;
const IDLE_FOR: Duration = Duration::from_secs(90);
const MOST_RESPONSE_HEADERS: usize = 500;

/// An HTTP/2 pool is one connection, on which servers allow 100 requests or more. Past this many a
/// route gets another, so that one agent's open streams keep nobody waiting.
const STREAMS_PER_CONNECTION: usize = 50;
const STREAM_WINDOW: u32 = 2 << 20;
/// Room for every stream's window, so that readers who stall hold up only themselves.
const CONNECTION_WINDOW: u32 = (STREAMS_PER_CONNECTION as u32 + 1) * STREAM_WINDOW;

/// A request's share in a pool, which it holds until its response has been read.
#[derive(Clone)]
pub struct PoolLease(Arc<reqwest::Client>);

impl PoolLease {
    pub fn client(&self) -> &reqwest::Client {
        &self.0
    }

    /// `Pools` itself holds one share.
    fn requests(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}

#[derive(Default)]
pub struct Pools {
    /// `None` while the daemon is idle.
    open: Arc<Mutex<Option<OpenPools>>>,
    tls: TlsConfigs,
}

struct OpenPools {
    by_route: LruCache<Route, Vec<PoolLease>>,
    was_used: bool,
}

impl Pools {
    pub async fn lease(&self, route: &Route) -> Result<PoolLease> {
        if let Some(pool) = self.with_open(|open| open.with_room(route)) {
            return Ok(pool);
        }
        let tls = Box::pin(self.tls.get(route.trust.as_ref())).await?;
        self.with_open(|open| match open.with_room(route) {
            // Another call has built one meanwhile.
            Some(pool) => Ok(pool),
            None => Ok(open.add(route, build(route, tls)?)),
        })
    }

    /// Later requests dial afresh. Those that are under way go on.
    pub fn retire(&self, route: &Route, pool: &PoolLease) {
        if route.http1_only {
            return;
        }
        self.with_open(|open| {
            if let Some(pools) = open.by_route.get_mut(route) {
                pools.retain(|other| !Arc::ptr_eq(&other.0, &pool.0));
            }
        });
    }

    fn with_open<T>(&self, work: impl FnOnce(&mut OpenPools) -> T) -> T {
        let mut open = self.open.lock();
        let open = open.get_or_insert_with(|| {
            tokio::spawn(close_when_idle(Arc::clone(&self.open)));
            OpenPools { by_route: LruCache::new(MOST_ROUTES), was_used: true }
        });
        open.was_used = true;
        work(open)
    }
}

impl OpenPools {
    fn with_room(&mut self, route: &Route) -> Option<PoolLease> {
        let has_room = |pool: &&PoolLease| route.http1_only || pool.requests() < STREAMS_PER_CONNECTION;
        self.by_route.get(route)?.iter().find(has_room).cloned()
    }

    fn add(&mut self, route: &Route, client: reqwest::Client) -> PoolLease {
        let pool = PoolLease(Arc::new(client));
        let mut pools = self.by_route.remove(route).unwrap_or_default();
        pools.push(pool.clone());
        self.by_route.insert(route.clone(), pools);
        pool
    }
}

/// Drops every client once none has been used for a while. A reqwest client runs a timer for as long as it
/// lives, which would keep waking an idle daemon.
async fn close_when_idle(open: Arc<Mutex<Option<OpenPools>>>) {
    loop {
        tokio::time::sleep(IDLE_FOR).await;
        let mut open = open.lock();
        match &mut *open {
            Some(pools) if pools.was_used => pools.was_used = false,
            _ => return *open = None,
        }
    }
}

fn build(route: &Route, mut tls: rustls::ClientConfig) -> Result<reqwest::Client> {
    tls.alpn_protocols = vec![b"http/1.1".to_vec()];
    if !route.http1_only {
        tls.alpn_protocols.insert(0, b"h2".to_vec());
    }
    let mut builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .dns_resolver(Arc::new(GuardedResolver::system(route.rule.clone(), route.needs_ipv4())))
        .connector_layer(MapFutureLayer::new(note_dial))
        // `Fetch` does both, so that the guard and a profile's rate see every sending.
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .no_proxy()
        .pool_max_idle_per_host(IDLE_PER_POOL)
        .pool_idle_timeout(IDLE_FOR)
        // See `fair_reads`.
        .connection_verbose(route.trust.is_none())
        .http1_title_case_headers()
        .http1_allow_obsolete_multiline_headers_in_responses(true)
        .http1_allow_spaces_after_header_name_in_responses(true)
        .http1_ignore_invalid_headers_in_responses(true)
        .http1_max_headers(MOST_RESPONSE_HEADERS)
        .http2_max_header_list_size(256 << 10)
        .http2_initial_stream_window_size(STREAM_WINDOW)
        .http2_initial_connection_window_size(CONNECTION_WINDOW)
        .http2_keep_alive_interval(PING_INTERVAL)
        .http2_keep_alive_timeout(route.ping_patience);
    #[cfg(target_os = "linux")]
    {
        // The kernel would give up on a server that merely stops reading, whatever the caller's limit.
        builder = builder.tcp_user_timeout(None);
    }
    let unusable =
        |error: reqwest::Error| Kind::Config.because(format!("cannot use the proxy: {}", error.without_url()));
    if let Some(proxy) = &route.proxy {
        builder = builder.proxy(through(proxy).map_err(unusable)?);
    }
    builder.build().map_err(unusable)
}

fn through(proxy: &Proxy) -> reqwest::Result<reqwest::Proxy> {
    let mut configured = reqwest::Proxy::all(&proxy.url)?;
    if let Some(header) = &proxy.http_auth {
        configured = configured.custom_http_auth(header.clone());
    }
    if let Some((user, password)) = &proxy.socks_auth {
        // reqwest puts these into a URL, and decodes them from there.
        let encoded = |text| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        configured = configured.basic_auth(&encoded(user), &encoded(password));
    }
    Ok(configured)
}

/// Whether a request dialled rather than reuse a pooled connection.
#[derive(Clone, Copy, Default)]
pub struct Dial {
    pub has_begun: bool,
    pub took: Option<Duration>,
}

tokio::task_local! {
    static DIAL: Cell<Dial>;
}

fn note_dial<F: Future>(dialling: F) -> impl Future<Output = F::Output> {
    // A dial that outlives its request has nobody to tell.
    let note = |took| DIAL.try_with(|dial| dial.set(Dial { has_begun: true, took })).unwrap_or_default();
    note(None);
    let began = std::time::Instant::now();
    async move {
        let connection = dialling.await;
        note(Some(began.elapsed()));
        connection
    }
}

pub async fn noting_dials<T>(request: impl Future<Output = T>) -> (T, Dial) {
    DIAL.scope(Cell::default(), async { (request.await, DIAL.with(Cell::get)) }).await
}
