//! What goes to a shim.

use std::io;
use std::sync::Arc;

use http_mcp_proto::{FromDaemon, escape, frame};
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
    Reply(Arc<Open>, Box<ServerJsonRpcMessage>),
    /// For a line that rmcp cannot read, whose id it may not be able to write either.
    Refusal(Arc<Open>, ErrorData),
    Notice {
        id: String,
        line: String,
    },
    Retiring,
}

/// Writes whatever is waiting in one go.
pub async fn write(mut queue: mpsc::Receiver<Outgoing>, socket: SendHalf, gone: CancellationToken) -> io::Result<()> {
    let _gone = gone.drop_guard();
    let mut batch = Batch { socket, frames: Vec::new(), settled: Vec::new() };
    while let Some(outgoing) = queue.recv().await {
        match outgoing {
            Outgoing::Reply(open, message) => {
                let line = offload::sized(image_size(&message), move || json::text(&message) + "\n").await;
                batch.reply(open, &line).await?;
            }
            Outgoing::Refusal(open, error) => {
                let id: Value = serde_json::from_str(&open.id).unwrap_or_default();
                batch.reply(open, &(json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string() + "\n")).await?;
            }
            Outgoing::Notice { id, line } => batch.add(FromDaemon::Notice { id: &id, line: line.as_bytes() }).await?,
            Outgoing::Retiring => batch.add(FromDaemon::Retiring).await?,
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
    /// They hold their places until they are written.
    settled: Vec<Arc<Open>>,
}

impl Batch {
    async fn reply(&mut self, open: Arc<Open>, line: &str) -> io::Result<()> {
        let id = &open.id;
        match open.text.get().and_then(|text| Some((text, escape::split_at_empty(line, "text")?))) {
            None => self.add(FromDaemon::Reply { id, line: line.as_bytes() }).await?,
            Some((text, around_text)) => {
                for chunk in text.body.as_bytes().chunks(BATCH_BYTES) {
                    self.add(FromDaemon::Chunk(chunk)).await?;
                }
                self.add(FromDaemon::ToolResult { id, around_text, around_body: text.around_body() }).await?;
            }
        }
        self.settled.push(open);
        Ok(())
    }

    async fn add(&mut self, message: FromDaemon<'_>) -> io::Result<()> {
        frame::append(&message, &mut self.frames);
        if self.frames.len() >= BATCH_BYTES { self.flush().await } else { Ok(()) }
    }

    async fn flush(&mut self) -> io::Result<()> {
        self.socket.write_all(&self.frames).await?;
        self.frames.clear();
        self.frames.shrink_to(2 * BATCH_BYTES);
        self.settled.clear();
        Ok(())
    }
}

/// With its text kept apart, only an image makes a reply long.
fn image_size(message: &ServerJsonRpcMessage) -> usize {
    let JsonRpcMessage::Response(response) = message else { return 0 };
    let ServerResult::CallToolResult(result) = &response.result else { return 0 };
    result.content.iter().filter_map(ContentBlock::as_image).map(|image| image.data.len()).sum()
}
