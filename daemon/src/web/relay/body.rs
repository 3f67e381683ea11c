//! A response on its way to the browser.

use std::sync::Arc;

use axum::body::Body;
use bytes::Bytes;
use futures_util::stream;
use serde_json::{Value, json};

use super::CancelUpstream;
use crate::call::{Call, StreamedBody};
use crate::error::{Because, Error, Kind, Result};
use crate::keys::Key;

/// It is read only as fast as the browser reads, and dropped when the browser leaves, which closes
/// the upstream request.
pub struct RelayedBody {
    pub source: StreamedBody,
    pub cancel_upstream: CancelUpstream,
    pub call: Call,
    pub key: Arc<Key>,
}

impl RelayedBody {
    pub fn into_body(mut self) -> Body {
        self.settle_if_all_passed();
        Body::from_stream(stream::try_unfold(Some(self), async |body| match body {
            Some(body) => body.next().await,
            None => Ok(None),
        }))
    }

    /// The next bytes, and itself if more may follow.
    async fn next(mut self) -> Result<Option<(Bytes, Option<Self>)>> {
        match unless_interrupted(&self.call, &self.key, self.source.chunk()).await {
            Ok(Some(chunk)) => {
                self.cancel_upstream.watch(chunk.bytes());
                self.settle_if_all_passed();
                Ok(Some((chunk.bytes().clone(), Some(self))))
            }
            // A server that gave its events ids expects the client to come back for the rest.
            Ok(None) if let Some(id) = self.cancel_upstream.abandoned_id().cloned() => {
                let error = Kind::OutcomeUnknown.because("the server closed its stream before it answered");
                self.call.note_any_failure(Some(&error)).await;
                Ok(Some((failing_event(&self.call, &id, error).await, None)))
            }
            Ok(None) => {
                self.settle();
                Ok(None)
            }
            Err(error) => {
                // An event cannot be added to a body whose length was stated.
                match self.cancel_upstream.unanswered_id() {
                    Some(id) if self.source.left().is_none() => {
                        Ok(Some((failing_event(&self.call, id, error).await, None)))
                    }
                    _ => Err(error),
                }
            }
        }
    }

    /// hyper stops polling a body at its stated length, so its end may never be seen.
    fn settle_if_all_passed(&mut self) {
        if self.source.left() == Some(0) {
            self.settle();
        }
    }

    fn settle(&mut self) {
        self.cancel_upstream.dismiss();
        self.call.ticket().record_outcome(None);
    }
}

/// Runs part of a relayed call, and notes a failure for the history.
pub async fn unless_interrupted<T>(call: &Call, key: &Key, work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = key.revoked.run_until_cancelled(call.unless_cancelled_or_panicking(work)).await;
    let outcome = outcome.unwrap_or_else(|| Err(Kind::Cancelled.because("the user revoked the request's key")));
    call.note_any_failure(outcome.as_ref().err()).await;
    outcome
}

/// A last event that fails an MCP call. Clients would otherwise wait on a broken stream until their own timeout.
async fn failing_event(call: &Call, id: &Value, error: Error) -> Bytes {
    let rpc_error = call.redact(error.into()).await.into_rpc_error();
    format!("\n\nevent: message\ndata: {}\n\n", json!({ "jsonrpc": "2.0", "id": id, "error": rpc_error })).into()
}
