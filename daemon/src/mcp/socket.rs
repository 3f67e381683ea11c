//! rmcp's transport over a shim's connection.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use futures_util::StreamExt;
use http_mcp_proto::{FromDaemon, ToDaemon, frame};
use interprocess::local_socket::tokio::Stream;
use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage, ClientNotification,
    ClientRequest, ContentBlock, GetMeta, JsonRpcMessage, JsonRpcVersion2_0, ProgressToken, RequestId,
    ServerJsonRpcMessage, ServerNotification, ServerResult,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, ServiceExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::bytes::BytesMut;
use tokio_util::codec::{FramedRead, LengthDelimitedCodec};
use tokio_util::sync::CancellationToken;

use super::Handler;
use crate::{json, offload};

/// A call holds its place until its reply is written. So a host that stops reading stops being
/// read, and the memory that it holds is bounded.
const MOST_IN_FLIGHT: u32 = 256;
const MOST_NOTICES: usize = 64;
const BATCH_BYTES: usize = 64 << 10;

pub type Frames = FramedRead<ReadHalf<Stream>, LengthDelimitedCodec>;
pub type SendHalf = WriteHalf<Stream>;

/// Serves one shim, from its `first` frame until it leaves. `retiring` asks it to say goodbye.
pub async fn serve_shim(
    handler: Handler,
    first: BytesMut,
    frames: Frames,
    socket: SendHalf,
    retiring: &CancellationToken,
) {
    let (outbox, queue) = mpsc::channel(MOST_IN_FLIGHT as usize + MOST_NOTICES + 1);
    let gone = CancellationToken::new();
    let transport = Socket {
        frames,
        unread: Some(first),
        said_goodbye: false,
        places: Arc::new(Semaphore::new(MOST_IN_FLIGHT as usize)),
        open: HashMap::new(),
        outbox: outbox.clone(),
        gone: gone.clone(),
    };
    let writer = tokio::spawn(write(queue, socket, gone.clone()));
    let session = async {
        if let Ok(running) = handler.serve_with_ct(transport, gone.clone()).await {
            let _ = running.waiting().await;
        }
    };
    let farewell = async {
        retiring.cancelled().await;
        let _ = outbox.send(Outgoing::Retiring).await;
        std::future::pending().await
    };
    tokio::select! {
        () = session => {}
        () = farewell => {}
    }
    writer.abort();
}

struct Socket {
    frames: Frames,
    /// A frame that is waiting for a place.
    unread: Option<BytesMut>,
    said_goodbye: bool,
    places: Arc<Semaphore>,
    open: HashMap<RequestId, Open>,
    outbox: mpsc::Sender<Outgoing>,
    /// Cancels every call at once, where rmcp by itself would give them five seconds.
    gone: CancellationToken,
}

struct Open {
    /// As the shim spells it.
    id: String,
    progress_token: Option<ProgressToken>,
    place: OwnedSemaphorePermit,
}

enum Outgoing {
    Reply(Open, Box<ServerJsonRpcMessage>),
    /// For a line that rmcp cannot read, whose id it may not be able to write either.
    Refusal(Open, ErrorData),
    Notice {
        id: String,
        line: String,
    },
    Retiring,
}

impl Socket {
    /// rmcp drops this future whenever it has something else to do, so each step leaves its state in `self`.
    async fn next_message(&mut self) -> Option<ClientJsonRpcMessage> {
        while !self.said_goodbye {
            if self.unread.is_none() {
                self.unread = Some(self.frames.next().await?.ok()?);
            }
            let message = match frame::decode(self.unread.as_ref()?).ok()? {
                ToDaemon::Line { id: Some(id), line } => {
                    let place = Arc::clone(&self.places).acquire_owned().await.ok()?;
                    let open = Open { id: id.to_owned(), progress_token: None, place };
                    let parsed = parse(line);
                    self.admit(open, parsed)
                }
                ToDaemon::Line { id: None, line } => {
                    serde_json::from_slice(line).ok().and_then(|message| self.notice(message))
                }
                ToDaemon::Goodbye => {
                    self.said_goodbye = true;
                    None
                }
                ToDaemon::Hello(_) | ToDaemon::Command(_) => return None,
            };
            self.unread = None;
            if message.is_some() {
                return message;
            }
        }
        // Nothing more will be read but the end of the stream.
        tokio::select! {
            _ = self.places.acquire_many(MOST_IN_FLIGHT) => None,
            _ = self.frames.next() => None,
        }
    }

    fn admit(
        &mut self,
        mut open: Open,
        parsed: serde_json::Result<ClientJsonRpcMessage>,
    ) -> Option<ClientJsonRpcMessage> {
        let problem = match parsed {
            Ok(JsonRpcMessage::Request(request)) if !self.open.contains_key(&request.id) => {
                open.progress_token = request.request.get_meta().get_progress_token();
                self.open.insert(request.id.clone(), open);
                return Some(JsonRpcMessage::Request(request));
            }
            Ok(_) => "its id must be a string or an integer that is not in use".to_owned(),
            Err(error) => format!("it is malformed, or nested over 128 deep ({error})"),
        };
        let _ = self.outbox.try_send(Outgoing::Refusal(
            open,
            ErrorData::invalid_request(format!("this is no MCP request: {problem}"), None),
        ));
        None
    }

    fn notice(&mut self, message: ClientJsonRpcMessage) -> Option<ClientJsonRpcMessage> {
        let JsonRpcMessage::Notification(notice) = &message else { return None };
        if let ClientNotification::CancelledNotification(cancelled) = &notice.notification {
            self.open.remove(cancelled.params.request_id.as_ref()?);
        }
        Some(message)
    }

    /// `None` for a message that no open call is waiting for.
    fn address(&mut self, message: ServerJsonRpcMessage) -> Option<Outgoing> {
        let settled = match &message {
            JsonRpcMessage::Response(response) => &response.id,
            JsonRpcMessage::Error(error) => error.id.as_ref()?,
            JsonRpcMessage::Notification(notice) => {
                let ServerNotification::ProgressNotification(progress) = &notice.notification else { return None };
                let call = self
                    .open
                    .values()
                    .find(|open| open.progress_token.as_ref() == Some(&progress.params.progress_token))?;
                // Progress may be dropped; there must always be room for every reply.
                let has_room = self.outbox.capacity() > MOST_IN_FLIGHT as usize + 1;
                return has_room.then(|| Outgoing::Notice { id: call.id.clone(), line: json::text(&message) + "\n" });
            }
            JsonRpcMessage::Request(_) => return None,
        };
        Some(Outgoing::Reply(self.open.remove(settled)?, Box::new(message)))
    }
}

impl Transport<RoleServer> for Socket {
    type Error = Infallible;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        if let Some(outgoing) = self.address(message) {
            let _ = self.outbox.try_send(outgoing);
        }
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = self.next_message().await;
        if message.is_none() {
            self.gone.cancel();
        }
        message
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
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
    let Ok(ToolCall { id, mut params, .. }) = serde_json::from_slice(line) else { return serde_json::from_slice(line) };
    let meta = params.meta.take();
    let mut request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
    if let Some(meta) = meta {
        *request.get_meta_mut() = meta;
    }
    Ok(JsonRpcMessage::request(request, id))
}

/// Writes whatever is waiting in one go.
async fn write(mut queue: mpsc::Receiver<Outgoing>, mut socket: SendHalf, gone: CancellationToken) {
    let _gone = gone.drop_guard();
    let (mut batch, mut places) = (Vec::new(), Vec::new());
    while let Some(outgoing) = queue.recv().await {
        let reply = match outgoing {
            Outgoing::Reply(open, message) => Some((open, reply_line(message).await)),
            Outgoing::Refusal(open, error) => {
                let id: Value = serde_json::from_str(&open.id).unwrap_or_default();
                Some((open, json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string() + "\n"))
            }
            Outgoing::Notice { id, line } => {
                frame::append(&FromDaemon::Notice { id: &id, line: line.as_bytes() }, &mut batch);
                None
            }
            Outgoing::Retiring => {
                frame::append(&FromDaemon::Retiring, &mut batch);
                None
            }
        };
        if let Some((open, line)) = reply {
            frame::append(&FromDaemon::Reply { id: &open.id, line: line.as_bytes() }, &mut batch);
            places.push(open.place);
        }
        if queue.is_empty() || batch.len() >= BATCH_BYTES {
            if socket.write_all(&batch).await.is_err() {
                return;
            }
            batch.clear();
            batch.shrink_to(2 * BATCH_BYTES);
            places.clear();
        }
    }
}

async fn reply_line(mut message: Box<ServerJsonRpcMessage>) -> String {
    let JsonRpcMessage::Response(response) = &mut *message else { return json::text(&message) + "\n" };
    let ServerResult::CallToolResult(result) = &mut response.result else { return json::text(&message) + "\n" };
    let Some(ContentBlock::Text(block)) = result.content.first_mut() else { return json::text(&message) + "\n" };
    let text = std::mem::take(&mut block.text);
    offload::sized(text.len(), move || json::with_long_string(&message, "text", &text) + "\n").await
}
