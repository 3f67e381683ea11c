//! The daemon's side. When a daemon goes, the next request finds or starts another and replays
//! the handshake to it, but never a call.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::{Result, bail};
use http_mcp_proto::{FromDaemon, Hello, Home, Remote, ToDaemon, frame};
use parking_lot::Mutex;

use super::host::{Batch, Host, Request};
use super::line::Line;
use super::message::Message;
use crate::connection::Connection;
use crate::{browser, terminal};

/// The host waits for no such ids, so the replies to them are dropped.
const REPLAY_ID: &str = "\"http-mcp replay\"";
const REJOIN_ID: &str = "\"http-mcp rejoin\"";
const MOST_STANDING: usize = 200;
const MOST_TRIES: usize = 4;
const READ_AHEAD: usize = 16 << 10;
/// A buffer that large replies keep needing is not given back each time.
const KEPT_REPLY_BUFFER: usize = 4 << 20;

/// `None` once nothing more may be sent on it.
type Sender = Arc<Mutex<Option<Connection>>>;

pub struct Link {
    host: Arc<Host>,
    /// Taken at the start: the binary's path and the working folder may change under us.
    pub hello: Hello,
    sender: Sender,
    receiver: Option<JoinHandle<()>>,
    pub handshake: Handshake,
    /// The host's requests whose effect lasts, less their ids, by what each is about.
    standing: BTreeMap<String, String>,
}

/// The lines to replay to each new daemon.
#[derive(Default)]
pub struct Handshake {
    pub initialize: Option<String>,
    pub initialized: Option<String>,
    /// The server that the shim stands for, if it is not the daemon's own.
    pub remote: Option<Remote>,
}

impl Link {
    pub fn new(host: Arc<Host>, hello: Hello, handshake: Handshake) -> Self {
        Self { host, hello, sender: Sender::default(), receiver: None, handshake, standing: BTreeMap::new() }
    }

    pub fn request(&mut self, id: &str, message: &Message<'_>, line: &[u8], batch: Option<&Arc<Batch>>) -> Result<()> {
        for _ in 0..MOST_TRIES {
            if self.sender.lock().is_none() {
                self.connect()?;
            }
            // Holding the lock, we know that the receiver is not failing requests just now.
            let mut sender = self.sender.lock();
            let Some(connection) = &*sender else { continue };
            self.host.expect(
                id,
                Request {
                    is_call: message.is("tools/call"),
                    is_handshaken: self.handshake.initialize.is_some(),
                    batch: batch.cloned(),
                },
            );
            if connection.send(&ToDaemon::Line { id: Some(id), line }).is_ok() {
                if let Some(params) = message.params
                    && message.is("initialize")
                {
                    self.handshake.initialize = Some(format!(
                        r#"{{"jsonrpc":"2.0","id":{REPLAY_ID},"method":"initialize","params":{params}}}"#
                    ));
                }
                drop(sender);
                self.note_standing(message);
                return Ok(());
            }
            // No daemon got the whole frame, so this is no second sending.
            self.host.forget(id);
            *sender = None;
        }
        bail!("the daemon keeps closing its connection; run `http-mcp doctor`")
    }

    fn note_standing(&mut self, message: &Message<'_>) {
        let (Some(method @ ("resources/subscribe" | "resources/unsubscribe" | "logging/setLevel")), Some(params)) =
            (message.method.as_deref(), message.params)
        else {
            return;
        };
        let about = serde_json::from_str::<serde_json::Value>(params.get()).unwrap_or_default()["uri"].to_string();
        self.standing.remove(&about);
        if method != "resources/unsubscribe" && self.standing.len() < MOST_STANDING && params.get().len() < READ_AHEAD {
            self.standing.insert(about, format!(r#""method":"{method}","params":{params}"#));
        }
    }

    /// Passes on a notification or a response. With no daemon there is nobody to tell.
    pub fn notify(&mut self, message: &Message<'_>, line: &[u8]) {
        if message.is("notifications/initialized") {
            self.handshake.initialized = Some(String::from_utf8_lossy(line).into_owned());
        }
        let mut sender = self.sender.lock();
        if let Some(connection) = &*sender
            && connection.send(&ToDaemon::Line { id: None, line }).is_err()
        {
            *sender = None;
        }
    }

    fn connect(&mut self) -> Result<()> {
        // What the last daemon left unanswered is settled first.
        if let Some(receiver) = self.receiver.take() {
            let _ = receiver.join();
        }
        let open = if self.handshake.remote.is_some() { Connection::open_to_current } else { Connection::open };
        self.adopt(open(&Home::locate()?, &self.hello)?);
        Ok(())
    }

    /// Connects if a daemon runs, which then counts this agent and does not go idle.
    pub fn rejoin(&mut self) {
        if let Some(connection) =
            Home::locate().ok().and_then(|home| Connection::to_running(&home, &self.hello).ok()?)
        {
            self.adopt(connection.clone());
            // With no handshake to replay, this is what tells the daemon that we are a shim.
            let ping = format!(r#"{{"jsonrpc":"2.0","id":{REJOIN_ID},"method":"ping"}}"#);
            let _ = connection.send(&ToDaemon::Line { id: Some(REJOIN_ID), line: ping.as_bytes() });
        }
    }

    fn adopt(&mut self, connection: Connection) {
        if let Some(remote) = self.handshake.remote.clone() {
            let _ = connection.send(&ToDaemon::Connect(remote));
        }
        for (id, line) in [(Some(REPLAY_ID), &self.handshake.initialize), (None, &self.handshake.initialized)] {
            // If this fails, so will the request that follows.
            let _ = line.as_ref().map(|line| connection.send(&ToDaemon::Line { id, line: line.as_bytes() }));
        }
        for (number, request) in self.standing.values().enumerate() {
            let id = format!("\"http-mcp replay {number}\"");
            let line = format!(r#"{{"jsonrpc":"2.0","id":{id},{request}}}"#);
            let _ = connection.send(&ToDaemon::Line { id: Some(&id), line: line.as_bytes() });
        }
        self.sender = Arc::new(Mutex::new(Some(connection.clone())));
        let host = Arc::clone(&self.host);
        let sender = Arc::clone(&self.sender);
        self.receiver = Some(thread::spawn(move || receive(connection, &host, &sender)));
    }
}

/// Only whole replies reach the host, so a daemon's death leaves no half line in its stream.
fn receive(connection: Connection, host: &Host, sender: &Sender) {
    let mut reader = BufReader::with_capacity(READ_AHEAD, connection);
    let mut content = Vec::new();
    let mut body = Vec::new();
    loop {
        if reader.buffer().is_empty() {
            host.flush();
            #[cfg(unix)]
            super::host::watch_stdout_until(reader.get_ref());
        }
        if frame::read(&mut reader, &mut content).is_err() {
            break;
        }
        match frame::decode(&content) {
            Ok(FromDaemon::Reply { id, line }) => host.reply(id, line.into()),
            Ok(FromDaemon::Chunk(chunk)) => body.extend(chunk),
            Ok(FromDaemon::ToolResult { id, around_text, around_body }) => {
                host.reply(id, Line { around_text, around_body, body: &body });
                body.clear();
                body.shrink_to(KEPT_REPLY_BUFFER);
            }
            Ok(FromDaemon::Notice { id, line }) => host.notice(id, line.into()),
            Ok(FromDaemon::Unprompted { line }) => host.say(line, None),
            Ok(FromDaemon::OpenInBrowser(url)) => {
                terminal::complain(format_args!("to log in, open {url}"));
                browser::open(url)
                    .unwrap_or_else(|error| terminal::complain(format_args!("cannot open a browser: {error}")));
            }
            Ok(FromDaemon::Retiring) => {
                // The lock's holder may be waiting for the daemon, which may be waiting for us to read.
                let sender = Arc::clone(sender);
                thread::spawn(move || sender.lock().take().map(|connection| connection.send(&ToDaemon::Goodbye)));
            }
            // A newer daemon may know more kinds of frame.
            _ => {}
        }
        if content.capacity() > KEPT_REPLY_BUFFER {
            content = Vec::new();
        }
    }
    sender.lock().take();
    host.fail_all();
}
