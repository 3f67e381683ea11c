//! rmcp's transport over a shim's connection. Lines pass both ways, and each reply and progress
//! notice is paired with its request.

use std::collections::HashMap;
use std::io;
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
use super::inbox::{self, Frames, Incoming, MEMORY_PERMITS, OpenRequest};
use super::outbox::{self, SendHalf, ToShim, line_of};
use crate::ids;

/// There is always room for every reply and one notice of retirement.
const RESERVED: usize = MEMORY_PERMITS as usize + 1;
/// Other lines that may wait. Past this many, they are not sent.
const MOST_OTHERS: usize = 64;

/// Serves one shim, from its `first` frame until it leaves. `retiring` asks it to say goodbye.
pub async fn serve_shim(
    handler: Handler,
    first: BytesMut,
    frames: Frames,
    socket: SendHalf,
    retiring: &CancellationToken,
) {
    let (outbox, queue) = mpsc::channel(RESERVED + MOST_OTHERS);
    let gone = CancellationToken::new();
    let transport = ShimTransport::new(inbox::read(first, frames), outbox.clone(), gone.clone());
    let gone_once_unwritable = gone.clone().drop_guard();
    let writer = tokio::spawn(async move {
        let _guard = gone_once_unwritable;
        outbox::write(queue, socket).await
    });
    let session = async {
        // rmcp copies a request's future a dozen times on the way to its task. This makes it a pointer.
        if let Ok(running) = handler.into_dyn().serve_with_ct(transport, gone).await {
            let _ = running.waiting().await;
        }
    };
    let announce_retirement = async {
        retiring.cancelled().await;
        let _ = outbox.send(ToShim::Retiring).await;
        std::future::pending().await
    };
    tokio::select! {
        () = session => {}
        () = announce_retirement => {}
    }
    writer.abort();
}

struct ShimTransport {
    inbox: BoxStream<'static, Incoming>,
    open: HashMap<RequestId, (Arc<OpenRequest>, Option<ProgressToken>)>,
    outbox: mpsc::Sender<ToShim>,
    /// Starts the ids of our own requests. A host outlives daemons, and its late answer to one
    /// daemon's question must not pass for an answer to the next one's.
    id_prefix: String,
    /// Cancels every call at once, where rmcp by itself would give them five seconds.
    gone: CancellationToken,
}

impl ShimTransport {
    fn new(inbox: BoxStream<'static, Incoming>, outbox: mpsc::Sender<ToShim>, gone: CancellationToken) -> Self {
        Self { inbox, open: HashMap::new(), outbox, id_prefix: ids::random::<8>("") + "-", gone }
    }

    /// `None` for a line that rmcp is not to see.
    fn admit(&mut self, Incoming { request, message }: Incoming) -> Option<ClientJsonRpcMessage> {
        let Some(open) = request else { return self.admit_unanswered(message.ok()?) };
        let problem = match message {
            Ok(JsonRpcMessage::Request(mut request)) if !self.open.contains_key(&request.id) => {
                request.request.extensions_mut().insert(Arc::clone(&open));
                self.open.insert(request.id.clone(), (open, request.request.get_meta().get_progress_token()));
                return Some(JsonRpcMessage::Request(request));
            }
            Ok(_) => "its id must be a string or an integer that is not in use".to_owned(),
            Err(error) => error.to_string(),
        };
        let error = ErrorData::invalid_request(format!("this is no MCP request that we take: {problem}"), None);
        let _ = self.outbox.try_send(ToShim::Refusal(open, error));
        None
    }

    /// For a line that is owed no reply.
    fn admit_unanswered(&mut self, mut message: ClientJsonRpcMessage) -> Option<ClientJsonRpcMessage> {
        match &mut message {
            JsonRpcMessage::Request(_) => return None,
            JsonRpcMessage::Response(response) => response.id = self.id_for_rmcp(&response.id)?,
            JsonRpcMessage::Error(error) => error.id = Some(self.id_for_rmcp(error.id.as_ref()?)?),
            JsonRpcMessage::Notification(notice) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification {
                    self.open.remove(cancelled.params.request_id.as_ref()?);
                }
            }
        }
        Some(message)
    }

    /// `None` for a message about a call that is no longer open.
    fn address(&mut self, mut message: ServerJsonRpcMessage) -> Option<ToShim> {
        match &mut message {
            JsonRpcMessage::Response(response) => {
                let (request, _) = self.open.remove(&response.id)?;
                return Some(ToShim::Response(request, Box::new(message)));
            }
            JsonRpcMessage::Error(error) => {
                let (request, _) = self.open.remove(error.id.as_ref()?)?;
                return Some(ToShim::Response(request, Box::new(message)));
            }
            JsonRpcMessage::Request(request) => request.id = self.id_for_host(&request.id),
            JsonRpcMessage::Notification(notice) => match &mut notice.notification {
                ServerNotification::ProgressNotification(progress) => {
                    let wanted = Some(&progress.params.progress_token);
                    let (request, _) = self.open.values().find(|(_, token)| token.as_ref() == wanted)?;
                    return Some(ToShim::Notice { id: request.id.clone(), line: line_of(&message) });
                }
                ServerNotification::CancelledNotification(cancelled) => {
                    cancelled.params.request_id = cancelled.params.request_id.as_ref().map(|id| self.id_for_host(id));
                }
                _ => {}
            },
        }
        Some(ToShim::Unprompted { line: line_of(&message) })
    }

    fn id_for_host(&self, id: &RequestId) -> RequestId {
        RequestId::String(format!("{}{id}", self.id_prefix).into())
    }

    fn id_for_rmcp(&self, id: &RequestId) -> Option<RequestId> {
        let RequestId::String(text) = id else { return None };
        text.strip_prefix(&self.id_prefix)?.parse().ok().map(RequestId::Number)
    }

    fn post(&self, outgoing: ToShim) -> io::Result<()> {
        let is_reply = matches!(outgoing, ToShim::Response(..));
        if !is_reply && self.outbox.capacity() <= RESERVED {
            return Err(io::Error::other("the host is not reading"));
        }
        let _ = self.outbox.try_send(outgoing);
        Ok(())
    }
}

impl Transport<RoleServer> for ShimTransport {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(self.address(message).map_or(Ok(()), |outgoing| self.post(outgoing)))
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

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn connect() -> (ShimTransport, mpsc::Receiver<ToShim>) {
        let (outbox, queue) = mpsc::channel(RESERVED + MOST_OTHERS);
        (ShimTransport::new(futures_util::stream::empty().boxed(), outbox, CancellationToken::new()), queue)
    }

    #[tokio::test]
    async fn a_hosts_answer_reaches_only_the_connection_that_asked() {
        let (mut asker, mut sent) = connect();
        let ping = serde_json::from_value(json!({ "jsonrpc": "2.0", "id": 7, "method": "ping" })).unwrap();
        asker.send(ping).await.unwrap();
        let Ok(ToShim::Unprompted { line }) = sent.try_recv() else { panic!("the request was not sent") };
        let id = serde_json::from_str::<Value>(&line).unwrap()["id"].take();

        let answer = || {
            let message = serde_json::from_value(json!({ "jsonrpc": "2.0", "id": id, "result": {} }));
            Incoming { request: None, message }
        };
        assert_eq!(json!(asker.admit(answer()))["id"], 7);
        assert!(connect().0.admit(answer()).is_none());
    }
}
