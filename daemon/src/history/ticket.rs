//! One call's place among those that are running.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::details::{Details, without_quotations};
use super::{History, Label};
use crate::clock::{self, Millis};
use crate::error::{Because, Error, Kind};
use crate::fetch::{Progress, Request, only_reads};
use crate::json;
use crate::redact::Redactor;
use crate::store::HistoryRow;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallClass {
    Ordinary,
    /// A stream that only listens. It may stay open for ever, so nothing waits for it.
    Listening,
    /// No caller waits for it. Whoever runs it, such as `jobs`, also shows it and cancels it.
    Background,
}

pub(super) struct Entry {
    pub id: i64,
    pub agent: Arc<str>,
    pub class: CallClass,
    pub started_at: Millis,
    pub started: Instant,
    pub progress: Arc<Progress>,
    notes: Mutex<Notes>,
    cancelled: Notify,
}

#[derive(Clone, Default)]
struct Notes {
    label: Label,
    details: Details,
    error: Option<Kind>,
    is_on_record: bool,
}

impl Entry {
    pub fn new(id: i64, agent: Arc<str>, class: CallClass, progress: Arc<Progress>) -> Self {
        let notes = Mutex::new(Notes { error: Some(Kind::Cancelled), ..Notes::default() });
        Self {
            id,
            agent,
            class,
            started_at: clock::now(),
            started: Instant::now(),
            progress,
            notes,
            cancelled: Notify::new(),
        }
    }

    pub fn label(&self) -> Label {
        self.notes.lock().label.clone()
    }

    /// Says whether it is ours to cancel.
    pub fn cancel(&self) -> bool {
        let is_ours = self.class != CallClass::Background;
        if is_ours {
            self.cancelled.notify_one();
        }
        is_ours
    }

    /// Whether it sends something, and a crash would leave no trace of that.
    pub fn is_off_record(&self) -> bool {
        let notes = self.notes.lock();
        !notes.is_on_record && !notes.label.url.is_empty()
    }

    /// Once, as soon as it is this old.
    pub fn row_if_cut_off(&self, age: Duration) -> Option<HistoryRow> {
        if !self.is_off_record() || self.started.elapsed() < age {
            return None;
        }
        self.notes.lock().is_on_record = true;
        let mut notes = Notes { error: Some(Kind::OutcomeUnknown), ..self.notes.lock().clone() };
        notes.details.message = Some("the daemon was killed, or crashed, during this call".into());
        self.row(notes)
    }

    fn row(&self, Notes { label: Label { method, url }, mut details, error, .. }: Notes) -> Option<HistoryRow> {
        if url.is_empty() {
            return None;
        }
        (details.hops, details.session) = self.progress.hops_and_session();
        Some(HistoryRow {
            id: self.id,
            time: self.started_at,
            agent: Arc::clone(&self.agent),
            method,
            url,
            status: self.progress.last_status(),
            error: error.as_ref().map(json::name),
            duration_ms: clock::millis(self.started.elapsed()),
            bytes: self.progress.bytes_moved() as i64,
            details: serde_json::value::to_raw_value(&details).ok(),
        })
    }
}

/// The call ends when this is dropped. If no outcome was recorded, it counts as cancelled.
pub struct Ticket {
    history: Arc<History>,
    entry: Arc<Entry>,
}

impl Ticket {
    pub(super) fn new(history: Arc<History>, entry: Arc<Entry>) -> Self {
        Self { history, entry }
    }

    pub fn agent(&self) -> &str {
        &self.entry.agent
    }

    /// Only a call whose label has a URL goes into the record.
    pub fn set_label(&self, label: Label) {
        let sends = !label.url.is_empty();
        self.entry.notes.lock().label = label;
        if sends {
            self.history.note_sending();
        }
    }

    pub fn note_request(&self, request: &Request) {
        self.entry.notes.lock().details.note_request(request);
        self.set_label(Label::of_request(request.method.as_str(), &request.url));
    }

    /// Each is a POST, but only a tool's call counts as a write.
    pub fn note_mcp_message(&self, message: String) {
        let details = &mut self.entry.notes.lock().details;
        details.is_write = message.starts_with("tools/call");
        details.mcp = Some(message);
    }

    /// For a request that was refused before it had a URL.
    pub fn note_unsent(&self, method: &http::Method, profile: &str) {
        let details = &mut self.entry.notes.lock().details;
        details.profile = Some(profile.chars().take(64).collect());
        details.is_write |= !only_reads(method);
    }

    /// Resolves if somebody cancels the call in the console, or the daemon stops.
    pub async fn cancelled(&self) -> Error {
        self.entry.cancelled.notified().await;
        Kind::Cancelled
            .because("the user cancelled the call, or stopped the daemon; a request may already have been sent")
    }

    pub fn record_outcome(&self, error: Option<Kind>) {
        self.entry.notes.lock().error = error;
    }

    pub fn record_failure(&self, error: &Error, redactor: &Redactor) {
        let mut error = error.clone();
        redactor.redact_text(&mut error.message);
        let mut notes = self.entry.notes.lock();
        notes.error = Some(error.kind);
        notes.details.message = Some(without_quotations(&error));
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let notes = std::mem::take(&mut *self.entry.notes.lock());
        self.history.end(self.entry.id, self.entry.row(notes));
    }
}
