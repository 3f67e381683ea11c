//! The command line's end of a connection, which takes only what has been redacted.

use std::io::Cursor;

use http_mcp_proto::{FromDaemon, frame};
use tokio::io::AsyncWriteExt;

use crate::error::{Because, Kind, Result};
use crate::files::BYTES_PER_WRITE;
use crate::mcp::SendHalf;
use crate::reply::{RedactedChunk, Reply};

pub struct CommandLine {
    socket: SendHalf,
    /// A call may be cancelled in the middle of a frame, whose rest must still precede its result.
    unsent: Cursor<Vec<u8>>,
}

impl CommandLine {
    pub fn new(socket: SendHalf) -> Self {
        Self { socket, unsent: Cursor::default() }
    }

    pub async fn send_event(&mut self, event: Reply) -> Result<()> {
        self.send(FromDaemon::Event(&event.into_json().await)).await
    }

    pub async fn send_chunk(&mut self, chunk: RedactedChunk) -> Result<()> {
        for piece in chunk.bytes().chunks(BYTES_PER_WRITE) {
            self.send(FromDaemon::Chunk(piece)).await?;
        }
        Ok(())
    }

    pub async fn send_result(mut self, result: Reply) -> Result<()> {
        let failed = result.is_error();
        self.send(FromDaemon::Done { failed, json: &result.into_text().await }).await
    }

    async fn send(&mut self, message: FromDaemon<'_>) -> Result<()> {
        frame::append(&message, self.unsent.get_mut());
        let written = self.socket.write_all_buf(&mut self.unsent).await;
        written.map_err(|_| Kind::Cancelled.because("the command line has gone"))?;
        self.unsent.get_mut().clear();
        self.unsent.set_position(0);
        Ok(())
    }
}
