//! What comes from a shim.

use std::sync::{Arc, OnceLock};

use bytes::{Bytes, BytesMut};
use futures_util::stream::{self, BoxStream, StreamExt};
use http_mcp_proto::{ToDaemon, frame};
use interprocess::local_socket::tokio::Stream;
use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, GetMeta,
    JsonRpcMessage, JsonRpcVersion2_0, RequestId,
};
use serde::Deserialize;
use tokio::io::ReadHalf;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::codec::{FramedRead, LengthDelimitedCodec};

use crate::call::Text;
use crate::{json, offload};

/// A request holds its places until its reply is written, so a host that stops reading holds
/// bounded memory. Past this many, its lines are no longer read.
pub const PLACES: u32 = 4096;
const BYTES_PER_PLACE: usize = 64 << 10;
/// The others wait, and can be cancelled while they do.
const MOST_RUNNING: usize = 256;

pub type Frames = FramedRead<ReadHalf<Stream>, LengthDelimitedCodec>;

/// A request that is owed a reply.
pub struct Open {
    /// As the shim spells it.
    pub id: String,
    pub text: OnceLock<Text>,
    running: Arc<Semaphore>,
    turn: OnceLock<OwnedSemaphorePermit>,
    _places: OwnedSemaphorePermit,
}

impl Open {
    /// Waits for the right to run, which lasts until the reply is written.
    pub async fn take_turn(&self) {
        let _ = Arc::clone(&self.running).acquire_owned().await.map(|permit| self.turn.set(permit));
    }

    /// A result's text passes rmcp by, and the shim escapes it on its own agent's time. Returns its empty stand-in.
    pub fn keep_text(&self, text: Text) -> String {
        let _ = self.text.set(text);
        String::new()
    }
}

/// A line, with its place if it is a request.
pub type Incoming = (Option<Arc<Open>>, serde_json::Result<ClientJsonRpcMessage>);

/// The shim's lines. They end when it leaves or, once it has said goodbye, when all are answered.
pub fn read(first: BytesMut, frames: Frames) -> BoxStream<'static, Incoming> {
    let limits = [PLACES as usize, MOST_RUNNING].map(|count| Arc::new(Semaphore::new(count)));
    let next = async |(mut frames, [places, running]): (
        BoxStream<'static, std::io::Result<BytesMut>>,
        [Arc<Semaphore>; 2],
    )| {
        let frame: Bytes = frames.next().await?.ok()?.freeze();
        let (id, line) = match frame::decode(&frame).ok()? {
            ToDaemon::Line { id, line } => (id.map(str::to_owned), frame.slice_ref(line)),
            ToDaemon::Hello(_) | ToDaemon::Command(_) => return None,
            ToDaemon::Goodbye => {
                tokio::select! {
                    _ = places.acquire_many(PLACES) => return None,
                    _ = frames.next() => return None,
                }
            }
        };
        let open = match id {
            Some(id) => {
                let _places =
                    Arc::clone(&places).acquire_many_owned(1 + (line.len() / BYTES_PER_PLACE) as u32).await.ok()?;
                let running = Arc::clone(&running);
                Some(Arc::new(Open { id, text: OnceLock::new(), running, turn: OnceLock::new(), _places }))
            }
            None => None,
        };
        Some(((open, offload::sized(line.len(), move || parse(&line)).await), (frames, [places, running])))
    };
    stream::unfold((stream::iter([Ok(first)]).chain(frames).boxed(), limits), next).fuse().boxed()
}

/// rmcp finds a message's type by trying each in turn, which costs more than a small request does.
/// So the commonest is tried first.
fn parse(line: &[u8]) -> serde_json::Result<ClientJsonRpcMessage> {
    #[derive(Deserialize)]
    struct ToolCall {
        #[serde(rename = "jsonrpc")]
        _version: JsonRpcVersion2_0,
        #[serde(rename = "method")]
        _method: CallToolRequestMethod,
        id: RequestId,
        params: CallToolRequestParams,
    }
    json::check_size(line)?;
    let Ok(ToolCall { id, mut params, .. }) = serde_json::from_slice(line) else { return serde_json::from_slice(line) };
    let meta = params.meta.take();
    let mut request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
    if let Some(meta) = meta {
        *request.get_meta_mut() = meta;
    }
    Ok(JsonRpcMessage::request(request, id))
}
