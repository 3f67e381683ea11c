//! What goes to a shim.

use std::io;
use std::sync::Arc;

use http_mcp_proto::{FromDaemon, frame};
use interprocess::local_socket::tokio::Stream;
use rmcp::ErrorData;
use rmcp::model::{ContentBlock, JsonRpcMessage, ServerJsonRpcMessage, ServerResult};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, WriteHalf};
use tokio::sync::mpsc;

use super::inbox::OpenRequest;
use crate::reply::Reply;
use crate::{json, offload};

const BATCH_BYTES: usize = 64 << 10;

pub type SendHalf = WriteHalf<Stream>;

pub enum ToShim {
    Response(Arc<OpenRequest>, Box<ServerJsonRpcMessage>),
    /// For a line that rmcp cannot read, whose id it may not be able to write either.
    Refusal(Arc<OpenRequest>, ErrorData),
    /// About the request with this id.
    Notice {
        id: String,
        line: String,
    },
    /// A request or a notification of our own.
    Unprompted {
        line: String,
    },
    Retiring,
}

pub fn line_of(message: &impl Serialize) -> String {
    json::text(message) + "\n"
}

/// Writes whatever is waiting in one go.
pub async fn write(mut queue: mpsc::Receiver<ToShim>, socket: SendHalf) -> io::Result<()> {
    let mut batch = Batch { socket, frames: Vec::new(), answered: Vec::new() };
    while let Some(outgoing) = queue.recv().await {
        match outgoing {
            ToShim::Response(request, message) => {
                match (request.take_reply(), *message) {
                    (Some(reply), JsonRpcMessage::Response(response)) => {
                        batch.add_tool_result(&request.id, &response.result, reply).await?;
                    }
                    (_, message) => batch.add_reply(&request.id, &message).await?,
                }
                batch.answered.push(request);
            }
            ToShim::Refusal(request, error) => {
                let id: Value = serde_json::from_str(&request.id).unwrap_or_default();
                batch.add_reply(&request.id, &json!({ "jsonrpc": "2.0", "id": id, "error": error })).await?;
                batch.answered.push(request);
            }
            ToShim::Notice { id, line } => batch.add(FromDaemon::Notice { id: &id, line: line.as_bytes() }).await?,
            ToShim::Unprompted { line } => batch.add(FromDaemon::Unprompted { line: line.as_bytes() }).await?,
            ToShim::Retiring => batch.add(FromDaemon::Retiring).await?,
        }
        if queue.is_empty() {
            batch.flush().await?;
        }
    }
    Ok(())
}

struct Batch {
    socket: SendHalf,
    frames: Vec<u8>,
    /// They hold their permits until they are written.
    answered: Vec<Arc<OpenRequest>>,
}

impl Batch {
    async fn add_reply(&mut self, id: &str, message: &(impl Serialize + Sync)) -> io::Result<()> {
        self.add(FromDaemon::Reply { id, line: line_of(message).as_bytes() }).await
    }

    /// Sends the body as it is, and then all that the shim must put around it. `result` has no content.
    async fn add_tool_result(&mut self, id: &str, result: &ServerResult, mut reply: Reply) -> io::Result<()> {
        let mut others = json::value(result);
        if let Some(fields) = others.as_object_mut() {
            fields.shift_remove("content");
        }
        let open_result = json::without_closing_brace(json::text(&others));
        let before_text =
            format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{open_result}"content":[{{"type":"text","text":""#);
        let after_text = match reply.take_image() {
            None => "\"}]}}\n".to_owned(),
            Some(image) => {
                let size = image.base64.len();
                let block = ContentBlock::image(image.base64, image.media_type);
                offload::blocking_if_large(size, move || format!("\"}},{}]}}}}\n", json::text(&block))).await
            }
        };
        let parts = reply.take_parts();
        for chunk in parts.body.as_bytes().chunks(BATCH_BYTES) {
            self.add(FromDaemon::Chunk(chunk)).await?;
        }
        let around_text = [before_text.as_bytes(), after_text.as_bytes()];
        self.add(FromDaemon::ToolResult {
            id,
            around_text,
            around_body: [parts.before.as_bytes(), parts.after.as_bytes()],
        })
        .await
    }

    async fn add(&mut self, message: FromDaemon<'_>) -> io::Result<()> {
        frame::append(&message, &mut self.frames);
        if self.frames.len() >= BATCH_BYTES { self.flush().await } else { Ok(()) }
    }

    async fn flush(&mut self) -> io::Result<()> {
        self.socket.write_all(&self.frames).await?;
        self.frames.clear();
        self.frames.shrink_to(2 * BATCH_BYTES);
        self.answered.clear();
        Ok(())
    }
}
