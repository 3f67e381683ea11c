//! The stdio shim. It forwards lines, and remembers only the handshake and the ids in flight, so
//! it needs no async runtime, no TLS and no knowledge of the tools.

mod host;
mod line;
mod link;
mod message;
pub mod slim;

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;
use std::time::Duration;

use host::{Batch, Host};
use http_mcp_proto::frame::MAX_LINE;
use http_mcp_proto::{Hello, Remote};
use link::{Handshake, Link};
use message::{INTERNAL_ERROR, INVALID_REQUEST, Message, PARSE_ERROR};
use serde_json::value::RawValue;

use crate::{connection, terminal};

/// How long calls get to answer once stdin has closed.
const LAST_CALLS: Duration = Duration::from_secs(5);
/// A chance waits this long at a time for a moment of rest, and so may delay the host's next line.
const QUICK_ANSWER: Duration = Duration::from_millis(10);
const WAITS_A_CHANCE: u8 = 100;
const CHANCES_TO_SLIM: u8 = 3;
const KEPT_BUFFER: usize = 64 << 10;

pub fn run() -> ! {
    Shim { chances_to_slim: CHANCES_TO_SLIM, ..Shim::new(connection::hello(), Handshake::default()) }.serve()
}

/// Stands for a remote server. It slims down at once, since doing so later would cost its session.
pub fn run_for(remote: Remote) -> ! {
    let handshake = Handshake { remote: Some(remote), ..Handshake::default() };
    let hello = connection::hello();
    if cfg!(target_os = "linux") {
        slim::hand_over(&hello, &handshake);
    }
    resume(hello, handshake)
}

/// Goes on from where the shim in `http-mcp` handed over.
fn resume(hello: Hello, handshake: Handshake) -> ! {
    let mut shim = Shim::new(hello, handshake);
    if shim.link.handshake.remote.is_none() {
        shim.link.rejoin();
    }
    shim.serve()
}

struct Shim {
    host: Arc<Host>,
    link: Link,
    /// Whether the host has asked for anything but the handshake.
    has_begun: bool,
    chances_to_slim: u8,
}

impl Shim {
    fn new(hello: Hello, handshake: Handshake) -> Self {
        let host = Host::start();
        Self { link: Link::new(Arc::clone(&host), hello, handshake), host, has_begun: false, chances_to_slim: 0 }
    }

    fn serve(mut self) -> ! {
        // Larger than the standard library's own buffer, which is then never used and hides nothing.
        let mut stdin = BufReader::with_capacity(KEPT_BUFFER, io::stdin().lock());
        let mut line = Vec::new();
        while let Ok(1..) = stdin.by_ref().take(MAX_LINE as u64 + 1).read_until(b'\n', &mut line) {
            if line.len() > MAX_LINE && !line.ends_with(b"\n") {
                let _ = stdin.skip_until(b'\n');
                let problem = format!("the line is over {} MiB; send a large body with `body_file`", MAX_LINE >> 20);
                self.host
                    .say(&message::error(message::id_near_start(&line).as_deref(), INVALID_REQUEST, &problem), None);
            } else {
                self.receive(line.trim_prefix("\u{feff}".as_bytes()).trim_ascii());
            }
            line.clear();
            line.shrink_to(KEPT_BUFFER);
            if cfg!(target_os = "linux") && self.has_begun && stdin.buffer().is_empty() {
                self.slim_down_if_at_rest();
            }
        }
        // Exiting closes the socket, which cancels whatever is still unanswered.
        self.host.settle(LAST_CALLS);
        self.host.exit()
    }

    /// With the host's first answer written and nothing under way, only the handshake need be carried over.
    fn slim_down_if_at_rest(&mut self) {
        let Some(left) = self.chances_to_slim.checked_sub(1) else { return };
        self.chances_to_slim = left;
        for _ in 0..WAITS_A_CHANCE {
            if self.host.settle(QUICK_ANSWER) {
                slim::hand_over(&self.link.hello, &self.link.handshake);
                self.chances_to_slim = 0;
                return;
            }
            if host::has_said_more() {
                return;
            }
        }
    }

    fn receive(&mut self, line: &[u8]) {
        match line.first() {
            None => {}
            // MCP 2025-03-26 has batches. Their members go on one by one, and are answered together.
            Some(b'[') if let Ok(members @ [_, ..]) = serde_json::from_slice::<Vec<&RawValue>>(line).as_deref() => {
                let batch = Arc::new(Batch::default());
                members.iter().for_each(|member| self.forward(member.get().as_bytes(), Some(&batch)));
                self.host.close_batch(batch);
            }
            Some(_) => self.forward(line, None),
        }
    }

    fn forward(&mut self, line: &[u8], batch: Option<&Arc<Batch>>) {
        let message = match Message::parse(line) {
            Ok(message) => message,
            Err(error) => {
                let code = if error.is_data() { INVALID_REQUEST } else { PARSE_ERROR };
                return self
                    .host
                    .say(&message::error(None, code, &format!("the line is not a JSON-RPC message: {error}")), batch);
            }
        };
        match (message.id(), message.method.as_deref()) {
            (Some(id), Some(_)) if self.host.is_waiting_for(&id) => {
                self.host.say(&message::error(Some(&id), INVALID_REQUEST, "this id is still in use"), batch);
            }
            (Some(id), Some(method)) => {
                self.has_begun |= method != "initialize";
                if let Err(error) = self.link.request(&id, &message, line, batch) {
                    terminal::complain(format_args!("{error:#}"));
                    self.host.say(&message::error(Some(&id), INTERNAL_ERROR, &format!("{error:#}")), batch);
                }
            }
            (None, Some(_)) => {
                // Forgotten here, a cancelled call's reply is dropped even if it is already on its way.
                if let Some(id) = message.cancelled_id() {
                    self.host.cancel(&id);
                }
                self.link.notify(&message, line);
            }
            (_, None) if message.is_response() => self.link.notify(&message, line),
            (id, None) => {
                self.host.say(&message::error(id.as_deref(), INVALID_REQUEST, "the message has no method"), batch)
            }
        }
    }
}
