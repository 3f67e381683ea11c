//! Cancelling upstream when a browser leaves. From MCP 2026-07-28 a closed stream cancels by itself;
//! before that, a server goes on working until it is told `notifications/cancelled`.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Method};
use serde_json::{Value, json};

use super::relay::Envelope;
use crate::call::{Caller, Content, Framing, Plan, Scanner};
use crate::error::Error;
use crate::fetch::Request;
use crate::profile::Profile;

pub const SESSION_ID: &str = "mcp-session-id";
const FIRST_SESSIONLESS_REVISION: &[u8] = b"2026-07-28";
/// An event this long is the answer, for all that matters.
const LONGEST_EVENT: usize = 1 << 20;

/// Whether a request belongs to a revision with sessions. The earliest ones sent no version.
pub fn has_sessions(headers: &HeaderMap) -> bool {
    headers.get("mcp-protocol-version").is_none_or(|version| version.as_bytes() < FIRST_SESSIONLESS_REVISION)
}

/// Posts the cancellation when it is dropped, unless the request was answered first.
pub struct Farewell(Option<Box<Unanswered>>);

struct Unanswered {
    id: Value,
    caller: Caller,
    profile: Arc<Profile>,
    request: Request,
    /// The stream since its last whole event.
    unread: Vec<u8>,
    scanner: Scanner,
}

impl Farewell {
    pub fn prepare(caller: &Caller, profile: &Arc<Profile>, request: &Request, envelope: Envelope) -> Self {
        let is_call = request.method == Method::POST && envelope.method.is_some_and(|method| method != "initialize");
        Self(envelope.id.filter(|_| is_call).map(|id| {
            let (caller, profile, request) = (caller.clone(), Arc::clone(profile), request.clone());
            Box::new(Unanswered {
                id,
                caller,
                profile,
                request,
                unread: Vec::new(),
                scanner: Scanner::new(Framing::Sse),
            })
        }))
    }

    /// A last event that fails the call. MCP clients would otherwise wait on a broken stream until
    /// their own timeout.
    pub fn last_event(&self, error: &Error) -> Option<Bytes> {
        let error = json!({ "code": -32603, "message": error.message, "data": { "error": error.kind } });
        let reply = json!({ "jsonrpc": "2.0", "id": self.0.as_ref()?.id, "error": error });
        Some(format!("\n\nevent: message\ndata: {reply}\n\n").into())
    }

    pub fn dismiss(&mut self) {
        self.0 = None;
    }

    /// Looks for the answer in the next part of the event stream.
    pub fn watch(&mut self, chunk: &[u8]) {
        self.0.take_if(|call| {
            call.unread.extend_from_slice(chunk);
            while let Some(data) = call.scanner.next_event(&call.unread) {
                if serde_json::from_slice(&data)
                    .is_ok_and(|Envelope { id, method }| method.is_none() && id.as_ref() == Some(&call.id))
                {
                    return true;
                }
            }
            call.scanner.forget_past(&mut call.unread) > LONGEST_EVENT
        });
    }
}

impl Drop for Farewell {
    fn drop(&mut self) {
        let Some(Unanswered { id, caller, profile, mut request, .. }) = self.0.take().map(|call| *call) else { return };
        // Without a session, the same id may be some other client's call.
        if !has_sessions(&request.headers) || !request.headers.contains_key(SESSION_ID) {
            return;
        }
        for about_the_call in ["mcp-method", "mcp-name"] {
            request.headers.remove(about_the_call);
        }
        let notice = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id, "reason": "the client left" } });
        let plan = Plan { request, content: Content::Bytes(notice.to_string().into()), profile: Some(profile) };
        let exchanges = caller.services.network.exchanges.clone();
        exchanges.spawn(async move {
            if let Err(error) = async { caller.begin(plan).await?.exchange.send().await }.await {
                tracing::warn!("could not cancel a relayed call upstream: {:?}", error.kind);
            }
        });
    }
}
