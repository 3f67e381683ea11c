//! What comes from a shim.

use std::sync::{Arc, OnceLock};

use bytes::{Bytes, BytesMut};
use futures_util::stream::{self, BoxStream, StreamExt};
use http_mcp_proto::{ToDaemon, frame};
use interprocess::local_socket::tokio::Stream;
use parking_lot::Mutex;
use rmcp::model::ClientJsonRpcMessage;
use tokio::io::ReadHalf;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::codec::{FramedRead, LengthDelimitedCodec};

use super::message;
use crate::offload;
use crate::reply::Reply;

/// A request holds its permits until its reply is written, so a host that stops reading holds
/// bounded memory. Past this many, its lines are no longer read.
pub const MEMORY_PERMITS: u32 = 4096;
const BYTES_PER_PERMIT: usize = 64 << 10;
/// The others wait, and can be cancelled while they do.
const MOST_RUNNING: usize = 256;

pub type Frames = FramedRead<ReadHalf<Stream>, LengthDelimitedCodec>;

/// A request that is owed a reply.
pub struct OpenRequest {
    /// As the shim spells it.
    pub id: String,
    /// A tool's result, on its way from the handler to the outbox.
    reply: Mutex<Option<Reply>>,
    run_permits: Arc<Semaphore>,
    turn: OnceLock<OwnedSemaphorePermit>,
    _memory_permits: OwnedSemaphorePermit,
}

impl OpenRequest {
    /// Waits for the right to run, which lasts until the reply is written.
    pub async fn wait_for_turn(&self) {
        if let Ok(turn) = Arc::clone(&self.run_permits).acquire_owned().await {
            let _ = self.turn.set(turn);
        }
    }

    pub fn set_reply(&self, reply: Reply) {
        *self.reply.lock() = Some(reply);
    }

    pub fn take_reply(&self) -> Option<Reply> {
        self.reply.lock().take()
    }
}

/// One line from the host.
pub struct Incoming {
    /// `None` for a notification, or for a response to a request of ours.
    pub request: Option<Arc<OpenRequest>>,
    pub message: serde_json::Result<ClientJsonRpcMessage>,
}

struct Inbox {
    frames: BoxStream<'static, std::io::Result<BytesMut>>,
    memory_permits: Arc<Semaphore>,
    run_permits: Arc<Semaphore>,
}

/// The shim's lines. They end when it leaves or, once it has said goodbye, when all are answered.
pub fn read(first: BytesMut, frames: Frames) -> BoxStream<'static, Incoming> {
    let inbox = Inbox {
        frames: stream::iter([Ok(first)]).chain(frames).boxed(),
        memory_permits: Arc::new(Semaphore::new(MEMORY_PERMITS as usize)),
        run_permits: Arc::new(Semaphore::new(MOST_RUNNING)),
    };
    // As a stream, a line that is half read is not lost when rmcp turns to something else.
    stream::unfold(inbox, async |mut inbox| Some((inbox.next().await?, inbox))).fuse().boxed()
}

impl Inbox {
    async fn next(&mut self) -> Option<Incoming> {
        let frame: Bytes = self.frames.next().await?.ok()?.freeze();
        let (id, line) = match frame::decode(&frame).ok()? {
            ToDaemon::Line { id, line } => (id, frame.slice_ref(line)),
            ToDaemon::Hello(_) | ToDaemon::Command(_) | ToDaemon::Connect(_) => return None,
            ToDaemon::Goodbye => {
                tokio::select! {
                    _all_answered = self.memory_permits.acquire_many(MEMORY_PERMITS) => return None,
                    _hung_up = self.frames.next() => return None,
                }
            }
        };
        let mut request = None;
        if let Some(id) = id {
            let memory_permits = 1 + (line.len() / BYTES_PER_PERMIT) as u32;
            request = Some(Arc::new(OpenRequest {
                id: id.to_owned(),
                reply: Mutex::default(),
                run_permits: Arc::clone(&self.run_permits),
                turn: OnceLock::new(),
                _memory_permits: Arc::clone(&self.memory_permits).acquire_many_owned(memory_permits).await.ok()?,
            }));
        }
        let message = offload::blocking_if_large(line.len(), move || message::parse(&line)).await;
        Some(Incoming { request, message })
    }
}
