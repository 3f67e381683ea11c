//! What comes from a shim.

use std::sync::Arc;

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

use crate::{json, offload};

/// A call holds its place until its reply is written. So a host that stops reading stops being
/// read, and the memory that it holds is bounded.
pub const MOST_IN_FLIGHT: u32 = 256;

pub type Frames = FramedRead<ReadHalf<Stream>, LengthDelimitedCodec>;

/// A request that is owed a reply.
pub struct Open {
    /// As the shim spells it.
    pub id: String,
    pub place: OwnedSemaphorePermit,
}

/// A line, with its place if it is a request.
pub type Incoming = (Option<Open>, serde_json::Result<ClientJsonRpcMessage>);

/// The shim's lines. They end when it leaves or, once it has said goodbye, when all are answered.
pub fn read(first: BytesMut, frames: Frames) -> BoxStream<'static, Incoming> {
    let places = Arc::new(Semaphore::new(MOST_IN_FLIGHT as usize));
    let next = async |(mut frames, places): (BoxStream<'static, std::io::Result<BytesMut>>, Arc<Semaphore>)| {
        let frame: Bytes = frames.next().await?.ok()?.freeze();
        let (id, line) = match frame::decode(&frame).ok()? {
            ToDaemon::Line { id, line } => (id.map(str::to_owned), frame.slice_ref(line)),
            ToDaemon::Hello(_) | ToDaemon::Command(_) => return None,
            ToDaemon::Goodbye => {
                tokio::select! {
                    _ = places.acquire_many(MOST_IN_FLIGHT) => return None,
                    _ = frames.next() => return None,
                }
            }
        };
        let open = match id {
            Some(id) => Some(Open { id, place: Arc::clone(&places).acquire_owned().await.ok()? }),
            None => None,
        };
        Some(((open, offload::sized(line.len(), move || parse(&line)).await), (frames, places)))
    };
    stream::unfold((stream::iter([Ok(first)]).chain(frames).boxed(), places), next).fuse().boxed()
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
