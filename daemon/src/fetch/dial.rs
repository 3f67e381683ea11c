//! Opening a connection: through the guard's resolver, then any proxy, then TLS.

use std::cell::Cell;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::uri::Scheme;
use http::{HeaderValue, Uri};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV4, SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::Intercept;
use rustls::ClientConfig;
use tower::{BoxError, Service, ServiceExt};

use super::resolver::GuardedResolver;
use super::wire::Wire;
use crate::guard::AddressRule;

/// A peer that has vanished is given up on after three unanswered probes, this far apart.
const PROBE_INTERVAL: Duration = Duration::from_secs(15);
const SOCKS_PORT: u16 = 1080;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Proxy {
    uri: Uri,
    http_auth: Option<HeaderValue>,
    socks_auth: Option<(String, String)>,
}

impl From<Intercept> for Proxy {
    fn from(proxy: Intercept) -> Self {
        Self {
            uri: proxy.uri().clone(),
            http_auth: proxy.basic_auth().cloned(),
            socks_auth: proxy.raw_auth().map(|(user, password)| (user.to_owned(), password.to_owned())),
        }
    }
}

impl Proxy {
    pub fn speaks_tls(&self) -> bool {
        is_https(&self.uri)
    }

    /// The header for a request that the proxy reads. In a tunnel it would reach the server.
    pub fn authorization_for(&self, target: &Uri) -> Option<&HeaderValue> {
        self.http_auth.as_ref().filter(|_| !is_https(target))
    }
}

/// Cheap to clone, since hyper clones it for every request.
#[derive(Clone)]
pub struct Dialler(Arc<Way>);

struct Way {
    tcp: HttpConnector<GuardedResolver>,
    proxy: Option<Proxy>,
    tls: Arc<ClientConfig>,
}

impl Dialler {
    pub fn new(rule: AddressRule, proxy: Option<Proxy>, tls: ClientConfig) -> Self {
        let mut tcp = HttpConnector::new_with_resolver(GuardedResolver::system(rule));
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(PROBE_INTERVAL));
        tcp.set_keepalive_interval(Some(PROBE_INTERVAL));
        tcp.set_keepalive_retries(Some(3));
        // No probe is sent while data is unacknowledged, so a dead connection would stay pooled for minutes.
        #[cfg(target_os = "linux")]
        tcp.set_tcp_user_timeout(Some(2 * PROBE_INTERVAL));
        Self(Arc::new(Way { tcp, proxy, tls: Arc::new(tls) }))
    }
}

impl Service<Uri> for Dialler {
    type Response = Wire;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Wire, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, target: Uri) -> Self::Future {
        let _ = DIALLED.try_with(|dialled| dialled.set(true));
        let (way, tls) = (Arc::clone(&self.0), Arc::clone(&self.0.tls));
        let reach = tower::service_fn(move |target| Arc::clone(&way).reach(target));
        Box::pin(async move { HttpsConnector::from((reach, tls)).oneshot(target).await.map(Wire::new) })
    }
}

impl Way {
    /// A connection on which the target hears us, not yet in the target's TLS.
    async fn reach(self: Arc<Self>, target: Uri) -> Result<Wire, BoxError> {
        let tcp = self.tcp.clone();
        let Some(proxy) = &self.proxy else { return Ok(Wire::new(tcp.oneshot(target).await?)) };
        if proxy.uri.scheme_str().is_some_and(|scheme| scheme.starts_with("socks")) {
            return through_socks(proxy, tcp, target).await;
        }
        // CONNECT is sent in HTTP/1.1, so the proxy must not choose HTTP/2.
        let mut tls = ClientConfig::clone(&self.tls);
        tls.alpn_protocols.clear();
        let to_proxy = HttpsConnector::from((tcp, tls));
        if !is_https(&target) {
            return Ok(Wire::new(to_proxy.oneshot(proxy.uri.clone()).await?).forwarded());
        }
        let tunnel = proxy.http_auth.iter().cloned().fold(Tunnel::new(proxy.uri.clone(), to_proxy), Tunnel::with_auth);
        Ok(Wire::new(tunnel.oneshot(target).await?))
    }
}

async fn through_socks(proxy: &Proxy, tcp: HttpConnector<GuardedResolver>, mut target: Uri) -> Result<Wire, BoxError> {
    let scheme = proxy.uri.scheme_str().unwrap_or_default();
    let (host, port) = (proxy.uri.host().unwrap_or_default(), proxy.uri.port_u16().unwrap_or(SOCKS_PORT));
    let (server, is_v4) = (format!("{scheme}://{host}:{port}").parse()?, scheme.starts_with("socks4"));
    // As in curl, only socks4a and socks5h leave the lookup to the proxy. hyper's own would block the thread.
    if matches!(scheme, "socks4" | "socks5") {
        let port = target.port_u16().unwrap_or(if is_https(&target) { 443 } else { 80 });
        let name = target.host().unwrap_or_default().trim_matches(['[', ']']).parse()?;
        // The target was judged when its route was planned.
        let mut found = GuardedResolver::system(AddressRule::default()).oneshot(name).await?;
        let mut address =
            found.find(|address| !is_v4 || address.is_ipv4()).ok_or("SOCKS4 reaches only IPv4 addresses")?;
        address.set_port(port);
        target = format!("tcp://{address}").parse()?;
    }
    Ok(Wire::new(match proxy.socks_auth.clone() {
        _ if is_v4 => SocksV4::new(server, tcp).oneshot(target).await?,
        Some((user, password)) => SocksV5::new(server, tcp).with_auth(user, password).oneshot(target).await?,
        None => SocksV5::new(server, tcp).oneshot(target).await?,
    }))
}

fn is_https(uri: &Uri) -> bool {
    uri.scheme() == Some(&Scheme::HTTPS)
}

tokio::task_local! {
    static DIALLED: Cell<bool>;
}

/// Runs a request, and says whether it dialled rather than reuse a pooled connection.
pub async fn noting_dials<T>(request: impl Future<Output = T>) -> (T, bool) {
    DIALLED.scope(Cell::new(false), async { (request.await, DIALLED.with(Cell::get)) }).await
}
