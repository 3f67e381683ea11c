//! What goes to a shim.

use http_mcp_proto::{FromDaemon, frame};
use interprocess::local_socket::tokio::Stream;
use rmcp::ErrorData;
use rmcp::model::{ContentBlock, JsonRpcMessage, ServerJsonRpcMessage, ServerResult};
use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, WriteHalf};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::inbox::Open;
use crate::{json, offload};

const BATCH_BYTES: usize = 64 << 10;

pub type SendHalf = WriteHalf<Stream>;

pub enum Outgoing {
    Reply(Open, Box<ServerJsonRpcMessage>),
    /// For a line that rmcp cannot read, whose id it may not be able to write either.
    Refusal(Open, ErrorData),
    Notice {
        id: String,
        line: String,
    },
    Retiring,
}

/// Writes whatever is waiting in one go.
pub async fn write(mut queue: mpsc::Receiver<Outgoing>, mut socket: SendHalf, gone: CancellationToken) {
    let _gone = gone.drop_guard();
    let (mut batch, mut written) = (Vec::new(), Vec::new());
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
            written.push(open);
        }
        if queue.is_empty() || batch.len() >= BATCH_BYTES {
            if socket.write_all(&batch).await.is_err() {
                return;
            }
            batch.clear();
            batch.shrink_to(2 * BATCH_BYTES);
            written.clear();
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
