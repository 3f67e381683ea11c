//! Accepting HTTP connections, within bounds on their number and on their patience.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::routes::Routes;

const MOST_CONNECTIONS: usize = 8192;
const BACKLOG: u32 = 4096;
/// For a request's head, and so also for an idle connection.
const HEAD_PATIENCE: Duration = Duration::from_secs(30);

pub struct Listener {
    pub address: SocketAddr,
    _accepting: AbortOnDropHandle<()>,
}

impl Listener {
    /// `routes` is given the address that was bound.
    pub fn start(address: SocketAddr, routes: impl FnOnce(SocketAddr) -> Routes) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // On Windows this option would let another program take the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        let address = socket.local_addr()?;
        let accepting = tokio::spawn(accept(socket.listen(BACKLOG)?, Arc::new(routes(address))));
        Ok(Self { address, _accepting: AbortOnDropHandle::new(accepting) })
    }
}

async fn accept(listener: TcpListener, routes: Arc<Routes>) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = Arc::clone(&places).acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        // An event must leave at once, however small.
        let _ = stream.set_nodelay(true);
        let routes = Arc::clone(&routes);
        tokio::spawn(async move {
            let respond = |request: http::Request<_>| {
                Box::pin(async { Ok::<_, !>(routes.respond(request.map(axum::body::Body::new)).await) })
            };
            let mut server = http1::Builder::new();
            let _ = server
                .timer(TokioTimer::new())
                .header_read_timeout(HEAD_PATIENCE)
                .serve_connection(TokioIo::new(stream), service_fn(respond))
                .await;
            drop(place);
        });
    }
}
