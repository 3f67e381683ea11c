//! One call's place among those that are running.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{History, Label};
use crate::clock::{self, Millis};
use crate::error::{Because, Error, Kind};
use crate::fetch::Progress;
use crate::json;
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
    pub agent: Arc<str>,
    pub class: CallClass,
    pub label: Mutex<Label>,
    pub started_at: Millis,
    pub started: Instant,
    pub progress: Arc<Progress>,
    cancelled: Notify,
}

impl Entry {
    pub fn new(agent: Arc<str>, class: CallClass, progress: Arc<Progress>) -> Self {
        Self {
            agent,
            class,
            label: Mutex::default(),
            started_at: clock::now(),
            started: Instant::now(),
            progress,
            cancelled: Notify::new(),
        }
    }

    /// Says whether it is ours to cancel.
    pub fn cancel(&self) -> bool {
        let is_ours = self.class != CallClass::Background;
        if is_ours {
            self.cancelled.notify_one();
        }
        is_ours
    }
}

/// The call ends when this is dropped. If no outcome was recorded, it counts as cancelled.
pub struct Ticket {
    history: Arc<History>,
    number: u64,
    entry: Arc<Entry>,
    error: Mutex<Option<Kind>>,
}

impl Ticket {
    pub(super) fn new(history: Arc<History>, number: u64, entry: Arc<Entry>) -> Self {
        Self { history, number, entry, error: Mutex::new(Some(Kind::Cancelled)) }
    }

    pub fn agent(&self) -> &str {
        &self.entry.agent
    }

    /// Only a call whose label has a URL goes into the record.
    pub fn set_label(&self, label: Label) {
        *self.entry.label.lock() = label;
    }

    /// Resolves if somebody cancels the call in the console, or the daemon stops.
    pub async fn cancelled(&self) -> Error {
        self.entry.cancelled.notified().await;
        Kind::Cancelled
            .because("the user cancelled the call, or stopped the daemon; a request may already have been sent")
    }

    pub fn record_outcome(&self, error: Option<Kind>) {
        *self.error.lock() = error;
    }

    fn row(&self) -> Option<HistoryRow> {
        let entry = &self.entry;
        let Label { method, url } = std::mem::take(&mut *entry.label.lock());
        if url.is_empty() {
            return None;
        }
        Some(HistoryRow {
            time: entry.started_at,
            agent: Arc::clone(&entry.agent),
            method,
            url,
            status: entry.progress.last_status(),
            error: self.error.lock().as_ref().map(json::name),
            duration_ms: clock::millis(entry.started.elapsed()),
            bytes: entry.progress.bytes_moved() as i64,
        })
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.history.end(self.number, self.row());
    }
}
