//! One connection to the local socket: the greeting, then a shim's lines or one command.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use http_mcp_proto::{Hello, ToDaemon, Version, frame, os};
use interprocess::local_socket::tokio::Stream;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::bytes::BytesMut;
use tokio_util::codec::LengthDelimitedCodec;

use super::command_line::CommandLine;
use super::commands;
use super::daemon::Daemon;
use crate::call::{Access, Caller};
use crate::config::Environment;
use crate::mcp::{self, Frames, Handler, SendHalf};

const GREETING_PATIENCE: Duration = Duration::from_secs(30);

/// Counts as a client for as long as it lives.
struct Presence(Arc<Daemon>);

impl Drop for Presence {
    fn drop(&mut self) {
        self.0.clients.send_modify(|count| *count -= 1);
    }
}

pub fn spawn(daemon: &Arc<Daemon>, stream: Stream) {
    daemon.clients.send_modify(|count| *count += 1);
    let presence = Presence(Arc::clone(daemon));
    tokio::spawn(async move {
        if let Err(error) = serve(&presence.0, stream).await {
            tracing::debug!("dropped a connection: {error}");
        }
    });
}

async fn serve(daemon: &Daemon, stream: Stream) -> io::Result<()> {
    os::check_peer(&stream)?;
    let (reader, mut socket) = tokio::io::split(stream);
    let mut frames = LengthDelimitedCodec::builder().max_frame_length(frame::MAX_FRAME).new_read(reader);
    let (environment, first) =
        tokio::time::timeout(GREETING_PATIENCE, greet(daemon, &mut frames, &mut socket)).await??;

    daemon.web.follow_config().await;
    if let ToDaemon::Connect(remote) = frame::decode(&first)? {
        let caller = Caller::new(environment, Access::Bridge);
        Box::pin(crate::bridge::serve(Arc::clone(&daemon.services), caller, remote, frames, socket, &daemon.retiring))
            .await;
        return Ok(());
    }
    if let ToDaemon::Command(command) = frame::decode(&first)? {
        let mut client = CommandLine::new(socket);
        let answer = async {
            let result = commands::answer(daemon, command, environment, &mut client).await;
            client.send_result(result).await.map_err(io::Error::other)
        };
        // The client sends nothing more, so anything that we read means that it has left.
        return tokio::select! {
            biased;
            written = Box::pin(answer) => written,
            _ = frames.next() => Ok(()),
        };
    }
    let handler = Handler::for_shim(Arc::clone(&daemon.toolbox), Caller::new(environment, Access::Agent));
    Box::pin(mcp::serve_shim(handler, first, frames, socket, &daemon.retiring)).await;
    Ok(())
}

/// Returns who the client is, and its first frame after the hello.
async fn greet(daemon: &Daemon, frames: &mut Frames, socket: &mut SendHalf) -> io::Result<(Environment, BytesMut)> {
    socket.write_all(&Version::current().preamble()).await?;
    let mut preamble = [0; Version::PREAMBLE_LEN];
    frames.get_mut().read_exact(&mut preamble).await?;
    let version = Version::from_preamble(&preamble)?;
    let mut next = async || frames.next().await.unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()));
    let ToDaemon::Hello(Hello { executable, folder, variables }) = frame::decode(&next().await?)? else {
        return Err(io::Error::other("it did not start with a hello"));
    };
    if version > Version::current() && !executable.is_empty() {
        let _ = daemon.newer_binaries.try_send(executable.into());
    }
    Ok((Environment::new(folder.into(), variables), next().await?))
}
