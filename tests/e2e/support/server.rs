//! A server on loopback that records what it gets. It speaks HTTP/1.1, unless the test has chosen HTTP/2.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;

use super::reply::Ending;
use super::{PATIENCE, Reply, http2};
use parking_lot::{Condvar, Mutex};

#[derive(Clone, Debug)]
pub struct Request {
    /// How many came before it.
    pub number: usize,
    pub method: String,
    pub target: String,
    /// Names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn line(&self) -> String {
        format!("{} {}", self.method, self.target)
    }

    /// A field of its form or its query.
    pub fn field(&self, name: &str) -> Option<String> {
        let query = self.target.split_once('?').map_or("", |(_, query)| query);
        let mut fields = url::form_urlencoded::parse(&self.body).chain(url::form_urlencoded::parse(query.as_bytes()));
        fields.find(|(given, _)| given == name).map(|(_, value)| value.into_owned())
    }
}

pub(super) type Handler = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

#[derive(Default)]
struct Record {
    requests: Vec<Request>,
    /// Held or streaming connections that the client has closed.
    hang_ups: usize,
    connections: usize,
}

#[derive(Clone)]
pub struct Server {
    pub port: u16,
    scheme: &'static str,
    record: Arc<(Mutex<Record>, Condvar)>,
}

impl Server {
    pub fn new(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(None, handler)
    }

    /// Answers "ok" to everything.
    pub fn plain() -> Self {
        Self::new(|_| Reply::text("ok"))
    }

    /// Answers everything with this body.
    pub fn serving(content_type: &'static str, body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        Self::new(move |_| Reply::of(content_type, &*body))
    }

    /// Answers with the body and the content type that it is sent.
    pub fn echo() -> Self {
        Self::new(|request| Reply::of(request.header("content-type").unwrap_or("text/plain"), &*request.body))
    }

    /// Never answers.
    pub fn silent() -> Self {
        Self::new(|_| Reply::nothing().then_hold())
    }

    pub fn start(
        tls: Option<rustls::ServerConfig>,
        handler: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            port: listener.local_addr().unwrap().port(),
            scheme: if tls.is_some() || http2::is_http2() { "https" } else { "http" },
            record: Arc::default(),
        };
        if tls.is_none() && http2::is_http2() {
            http2::serve(listener, server.clone(), Arc::new(handler));
            return server;
        }
        let (handler, tls, own) = (Arc::new(handler), tls.map(Arc::new), server.clone());
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                own.note_connection();
                let (handler, tls, server) = (Arc::clone(&handler), tls.clone(), own.clone());
                let _ = socket.set_nodelay(true);
                thread::spawn(move || match tls {
                    Some(tls) => server.serve(
                        rustls::StreamOwned::new(rustls::ServerConnection::new(tls).unwrap(), socket),
                        &*handler,
                    ),
                    None => server.serve(socket, &*handler),
                });
            }
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}://127.0.0.1:{}{path}", self.scheme, self.port)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.record.0.lock().requests.clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.requests().iter().map(Request::line).collect()
    }

    #[track_caller]
    pub fn last(&self) -> Request {
        self.record.0.lock().requests.last().expect("the server was never reached").clone()
    }

    pub fn connections(&self) -> usize {
        self.record.0.lock().connections
    }

    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) {
        self.wait(|record| record.requests.len() >= count);
    }

    #[track_caller]
    pub fn wait_for_hang_ups(&self, count: usize) {
        self.wait(|record| record.hang_ups >= count);
    }

    #[track_caller]
    fn wait(&self, done: impl Fn(&Record) -> bool) {
        let (record, changed) = &*self.record;
        assert!(
            !changed.wait_while_for(&mut record.lock(), |record| !done(record), PATIENCE).timed_out(),
            "the server waited in vain"
        );
    }

    pub(super) fn note_connection(&self) {
        self.note(|record| record.connections += 1);
    }

    pub(super) fn note_hang_up(&self) {
        self.note(|record| record.hang_ups += 1);
    }

    /// Gives the request its number.
    pub(super) fn record(&self, mut request: Request) -> Request {
        self.note(|record| {
            request.number = record.requests.len();
            record.requests.push(request.clone());
        });
        request
    }

    fn note<T>(&self, change: impl FnOnce(&mut Record) -> T) -> T {
        let noted = change(&mut self.record.0.lock());
        self.record.1.notify_all();
        noted
    }

    fn serve(&self, socket: impl Read + Write, handler: &dyn Fn(&Request) -> Reply) -> io::Result<()> {
        let mut socket = BufReader::new(socket);
        loop {
            let request = self.record(read_request(&mut socket)?);
            let Reply { head, body, length, ending } = handler(&request);
            if !head.is_empty() {
                let length = length.map_or(String::new(), |length| format!("content-length: {length}\r\n"));
                socket.get_mut().write_all(
                    &[&head[..], length.as_bytes(), b"\r\n", if request.method == "HEAD" { &[] } else { &body[..] }]
                        .concat(),
                )?;
            }
            match ending {
                Ending::KeepAlive => continue,
                Ending::Close => return Ok(()),
                Ending::Reset(_) | Ending::FallSilent => panic!("that needs HTTP/2"),
                Ending::Hold => drop(io::copy(&mut socket, &mut io::sink())),
                Ending::Stream(script) => {
                    if script(socket.get_mut()).is_ok() {
                        return Ok(());
                    }
                }
            }
            self.note_hang_up();
            return Ok(());
        }
    }
}

/// A message's first line, and its headers with their names in lower case.
pub fn read_head(reader: &mut impl BufRead) -> io::Result<(String, Vec<(String, String)>)> {
    let mut lines = reader
        .split(b'\n')
        .map(|line| line.map(|line| String::from_utf8_lossy(&line).trim_end_matches('\r').to_owned()));
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    let headers = lines.map_while(|line| {
        line.ok()?.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim_matches(' ').to_owned()))
    });
    Ok((first, headers.collect()))
}

fn read_request(reader: &mut impl BufRead) -> io::Result<Request> {
    let (first, headers) = read_head(reader)?;
    let mut words = first.split(' ').map(str::to_owned);
    let (method, target) = words.next().zip(words.next()).ok_or(io::ErrorKind::InvalidData)?;
    let mut request = Request { number: 0, method, target, headers, body: Vec::new() };
    request.body = vec![0; request.header("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut request.body)?;
    Ok(request)
}
