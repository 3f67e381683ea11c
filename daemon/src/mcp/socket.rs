//! rmcp's transport over a shim's connection: it pairs each reply and notice with its request.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use bytes::BytesMut;
use futures_util::stream::{BoxStream, StreamExt};
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, GetExtensions, GetMeta, JsonRpcMessage, ProgressToken, RequestId,
    ServerJsonRpcMessage, ServerNotification,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, ServiceExt};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::Handler;
use super::inbox::{self, Frames, Incoming, Open, PLACES};
use super::outbox::{self, Outgoing, SendHalf};
use crate::json;

/// There is always room for every reply and one farewell. Progress is dropped when the rest is full.
const RESERVED: usize = PLACES as usize + 1;
const MOST_NOTICES: usize = 64;

/// Serves one shim, from its `first` frame until it leaves. `retiring` asks it to say goodbye.
pub async fn serve_shim(
    handler: Handler,
    first: BytesMut,
    frames: Frames,
    socket: SendHalf,
    retiring: &CancellationToken,
) {
    let ((outbox, queue), gone) = (mpsc::channel(RESERVED + MOST_NOTICES), CancellationToken::new());
    let transport =
        Socket { inbox: inbox::read(first, frames), open: HashMap::new(), outbox: outbox.clone(), gone: gone.clone() };
    let writer = tokio::spawn(outbox::write(queue, socket, gone.clone()));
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
    inbox: BoxStream<'static, Incoming>,
    open: HashMap<RequestId, (Arc<Open>, Option<ProgressToken>)>,
    outbox: mpsc::Sender<Outgoing>,
    /// Cancels every call at once, where rmcp by itself would give them five seconds.
    gone: CancellationToken,
}

impl Socket {
    /// `None` for a line that rmcp is not to see.
    fn admit(&mut self, incoming: Incoming) -> Option<ClientJsonRpcMessage> {
        let (open, problem) = match incoming {
            (Some(open), Ok(JsonRpcMessage::Request(mut request))) if !self.open.contains_key(&request.id) => {
                request.request.extensions_mut().insert(Arc::clone(&open));
                self.open.insert(request.id.clone(), (open, request.request.get_meta().get_progress_token()));
                return Some(JsonRpcMessage::Request(request));
            }
            (None, Ok(JsonRpcMessage::Notification(notice))) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification {
                    self.open.remove(cancelled.params.request_id.as_ref()?);
                }
                return Some(JsonRpcMessage::Notification(notice));
            }
            (open, Ok(_)) => (open?, "its id must be a string or an integer that is not in use".to_owned()),
            (open, Err(error)) => (open?, error.to_string()),
        };
        let error = ErrorData::invalid_request(format!("this is no MCP request that we take: {problem}"), None);
        let _ = self.outbox.try_send(Outgoing::Refusal(open, error));
        None
    }

    /// `None` for a message that no open call is waiting for.
    fn address(&mut self, message: ServerJsonRpcMessage) -> Option<Outgoing> {
        let settled = match &message {
            JsonRpcMessage::Response(response) => &response.id,
            JsonRpcMessage::Error(error) => error.id.as_ref()?,
            JsonRpcMessage::Notification(notice) => {
                let ServerNotification::ProgressNotification(progress) = &notice.notification else { return None };
                let (call, _) =
                    self.open.values().find(|(_, token)| token.as_ref() == Some(&progress.params.progress_token))?;
                return (self.outbox.capacity() > RESERVED)
                    .then(|| Outgoing::Notice { id: call.id.clone(), line: json::text(&message) + "\n" });
            }
            JsonRpcMessage::Request(_) => return None,
        };
        Some(Outgoing::Reply(self.open.remove(settled)?.0, Box::new(message)))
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
        while let Some(incoming) = self.inbox.next().await {
            if let Some(message) = self.admit(incoming) {
                return Some(message);
            }
        }
        self.gone.cancel();
        None
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
