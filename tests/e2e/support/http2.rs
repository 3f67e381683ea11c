//! The same test server over HTTP/2 with TLS, and a way to run a test against it.

use std::cell::Cell;
use std::future::poll_fn;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use h2::server::SendResponse;
use h2::{Reason, RecvStream, SendStream};
use tokio::runtime::Runtime;
use tokio::sync::mpsc;
use tokio_rustls::TlsAcceptor;

use super::reply::Ending;
use super::server::{Handler, read_head};
use super::{Authority, Reply, Request, Server};

/// Runs the named tests of this file again, with every server that they start speaking HTTP/2.
macro_rules! also_over_http2 {
    ($($(#[$condition:meta])* $test:ident),* $(,)?) => {
        mod over_http2 {
            $($(#[$condition])* #[test] fn $test() {
                crate::support::use_http2();
                super::$test();
            })*
        }
    };
}
pub(crate) use also_over_http2;

pub static AUTHORITY: LazyLock<Authority> = LazyLock::new(Authority::new);
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// As nginx, Apache and most networks allow.
const MOST_STREAMS: u32 = 100;

thread_local! {
    #[allow(clippy::missing_const_for_thread_local, reason = "for Windows, clippy overlooks the `const`")]
    static IS_CHOSEN: Cell<bool> = const { Cell::new(false) };
}

/// From here on, this test's servers speak only HTTP/2, and its homes trust them.
pub fn use_http2() {
    IS_CHOSEN.set(true);
}

pub fn is_http2() -> bool {
    IS_CHOSEN.get()
}

/// What a reply asks of its connection.
enum Order {
    Close,
    /// It reads and writes nothing more, but stays open.
    FallSilent,
}

pub(super) fn serve(listener: std::net::TcpListener, server: Server, handler: Handler) {
    let mut config = AUTHORITY.server_config(2200, false);
    config.alpn_protocols = vec![b"h2".to_vec()];
    let acceptor = TlsAcceptor::from(Arc::new(config));
    listener.set_nonblocking(true).unwrap();
    RUNTIME.spawn(async move {
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        while let Ok((socket, _)) = listener.accept().await {
            server.note_connection();
            let _ = socket.set_nodelay(true);
            tokio::spawn(serve_connection(acceptor.accept(socket), server.clone(), Arc::clone(&handler)));
        }
    });
}

async fn serve_connection(
    tls: tokio_rustls::Accept<tokio::net::TcpStream>,
    server: Server,
    handler: Handler,
) -> Option<()> {
    let mut builder = h2::server::Builder::new();
    let mut connection = builder.max_concurrent_streams(MOST_STREAMS).handshake(tls.await.ok()?).await.ok()?;
    let (order, mut orders) = mpsc::unbounded_channel();
    let last_order = loop {
        tokio::select! {
            // Accepting also writes what is queued, which must go out before the connection closes.
            biased;
            accepted = connection.accept() => {
                let (request, respond) = accepted?.ok()?;
                let (server, handler, order) = (server.clone(), Arc::clone(&handler), order.clone());
                std::thread::spawn(move || answer(request, respond, &server, &handler, &order));
            }
            order = orders.recv() => break order?,
        }
    };
    let _ = poll_fn(|context| std::task::Poll::Ready(connection.poll_closed(context))).await;
    match last_order {
        Order::Close => None,
        Order::FallSilent => std::future::pending().await,
    }
}

fn answer(
    request: http::Request<RecvStream>,
    mut respond: SendResponse<Bytes>,
    server: &Server,
    handler: &Handler,
    order: &mpsc::UnboundedSender<Order>,
) -> Option<()> {
    let request = server.record(RUNTIME.block_on(read_request(request))?);
    let Reply { head, body, length, ending } = handler(&request);
    if head.is_empty() {
        match ending {
            Ending::Reset(reason) => respond.send_reset(reason),
            Ending::FallSilent => order.send(Order::FallSilent).ok()?,
            Ending::Hold => {
                let _ = RUNTIME.block_on(poll_fn(|context| respond.poll_reset(context)));
                server.note_hang_up();
            }
            _ => order.send(Order::Close).ok()?,
        }
        // Dropping the stream would tell the client something.
        RUNTIME.block_on(order.closed());
        return Some(());
    }
    let mut stream = BodyWriter(respond.send_response(response(&head, length), false).ok()?);
    if request.method != "HEAD" {
        stream.write_all(&body).ok()?;
    }
    let is_short = request.method != "HEAD" && length.is_some_and(|length| length > body.len() as u64);
    match ending {
        Ending::Close if is_short => {
            order.send(Order::Close).ok()?;
            RUNTIME.block_on(order.closed());
        }
        Ending::KeepAlive | Ending::Close => stream.finish(),
        Ending::Reset(reason) => stream.0.send_reset(reason),
        Ending::Hold | Ending::FallSilent => {
            let _ = RUNTIME.block_on(poll_fn(|context| stream.0.poll_reset(context)));
            server.note_hang_up();
        }
        Ending::Stream(script) => match script(&mut stream) {
            Ok(()) => stream.finish(),
            Err(_) => server.note_hang_up(),
        },
    }
    Some(())
}

async fn read_request(request: http::Request<RecvStream>) -> Option<Request> {
    let (head, mut stream) = request.into_parts();
    let mut body = Vec::new();
    while let Some(chunk) = stream.data().await {
        let chunk = chunk.ok()?;
        stream.flow_control().release_capacity(chunk.len()).ok()?;
        body.extend(chunk);
    }
    let mut headers = vec![("host".to_owned(), head.uri.authority()?.to_string())];
    headers.extend(
        head.headers.iter().map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())),
    );
    Some(Request {
        number: 0,
        method: head.method.to_string(),
        target: head.uri.path_and_query()?.to_string(),
        headers,
        body,
    })
}

/// `head` is as HTTP/1.1 would send it.
fn response(mut head: &[u8], length: Option<u64>) -> http::Response<()> {
    let (status_line, headers) = read_head(&mut head).unwrap();
    let mut response = http::Response::builder().status(status_line.split(' ').nth(1).unwrap());
    for (name, value) in headers.into_iter().chain(length.map(|length| ("content-length".into(), length.to_string()))) {
        response = response.header(name, value);
    }
    response.body(()).unwrap()
}

struct BodyWriter(SendStream<Bytes>);

impl BodyWriter {
    fn finish(mut self) {
        let _ = self.0.send_data(Bytes::new(), true);
    }
}

impl Write for BodyWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.reserve_capacity(bytes.len());
        while self.0.capacity() == 0 {
            let granted = RUNTIME.block_on(poll_fn(|context| self.0.poll_capacity(context)));
            granted.unwrap_or(Err(Reason::CANCEL.into())).map_err(io::Error::other)?;
        }
        let length = self.0.capacity().min(bytes.len());
        self.0.send_data(Bytes::copy_from_slice(&bytes[..length]), false).map_err(io::Error::other)?;
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
