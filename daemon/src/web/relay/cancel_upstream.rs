//! Cancelling upstream when a browser leaves before its call is answered.

use std::sync::Arc;

use http::Method;
use serde_json::Value;

use super::Envelope;
use crate::call::{CallSource, RequestSpec, Services, cancellation_notice};
use crate::document::{EventScanner, Framing};
use crate::history::CallClass;
use crate::keys::Key;

use crate::web::revision;

/// An event this long is the answer, for all that matters.
const LONGEST_EVENT: usize = 1 << 20;

/// Posts the cancellation when it is dropped, unless the call was answered first.
pub struct CancelUpstream(Option<Box<UnansweredCall>>);

struct UnansweredCall {
    id: Value,
    services: Arc<Services>,
    source: CallSource,
    /// The call's own request, without its body.
    spec: RequestSpec,
    /// The stream since its last whole event.
    unread: Vec<u8>,
    scanner: EventScanner,
}

impl CancelUpstream {
    pub fn prepare(services: &Arc<Services>, key: &Key, spec: &RequestSpec, envelope: Envelope) -> Self {
        let Envelope { id: Some(id), method: Some(method) } = envelope else { return Self(None) };
        if spec.method != Method::POST || method == "initialize" {
            return Self(None);
        }
        Self(Some(Box::new(UnansweredCall {
            id,
            services: Arc::clone(services),
            source: CallSource { class: CallClass::Background, ..CallSource::from(&key.holder) },
            spec: spec.clone(),
            unread: Vec::new(),
            scanner: EventScanner::new(Framing::Sse),
        })))
    }

    pub fn unanswered_id(&self) -> Option<&Value> {
        self.0.as_ref().map(|call| &call.id)
    }

    /// The same, unless its stream could be resumed.
    pub fn abandoned_id(&self) -> Option<&Value> {
        self.0.as_ref().filter(|call| call.scanner.last_id().is_none()).map(|call| &call.id)
    }

    pub fn dismiss(&mut self) {
        self.0 = None;
    }

    /// Looks for the answer in the next part of the event stream.
    pub fn watch(&mut self, chunk: &[u8]) {
        self.0.take_if(|call| call.is_answered_by(chunk));
    }
}

impl UnansweredCall {
    fn is_answered_by(&mut self, chunk: &[u8]) -> bool {
        self.unread.extend_from_slice(chunk);
        while let Some(data) = self.scanner.next_event(&self.unread) {
            if let Ok(Envelope { id: Some(id), method: None }) = serde_json::from_slice(&data)
                && id == self.id
            {
                return true;
            }
        }
        self.scanner.forget_past(&mut self.unread) > LONGEST_EVENT
    }
}

impl Drop for CancelUpstream {
    fn drop(&mut self) {
        // Without a session, the same id may be some other client's call.
        if let Some(call) = self.0.take_if(|call| revision::is_in_session(&call.spec.headers)) {
            cancellation_notice(&call.services, call.source, call.spec, &call.id);
        }
    }
}
