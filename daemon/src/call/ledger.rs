//! The calls that are running, and the history of those that ran. It also admits new ones.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::Notify;
use url::Url;

use super::Output;
use crate::clock::{self, Millis};
use crate::error::{Error, Kind, Result};
use crate::fetch::Progress;
use crate::json;
use crate::store::{HistoryRow, Store};

const MOST_CALLS: usize = 4096;
const HISTORY: u32 = 10_000;
/// History reaches the disk in batches, so that no call waits for it.
const SAVED_WITHIN: Duration = Duration::from_secs(1);

/// How a call is shown to people.
#[derive(Clone, Serialize)]
pub struct Label {
    pub agent: Arc<str>,
    pub method: String,
    pub url: String,
}

impl Label {
    /// Webhooks keep secrets in the user, the query and long path segments, so these are left out.
    pub fn new(agent: Arc<str>, method: &str, url: Option<&Url>) -> Self {
        const LONGEST_SEGMENT: usize = 20;
        const MOST_SEGMENTS: usize = 24;
        let mut shown = String::new();
        if let Some(url) = url {
            shown.extend([url.scheme(), "://", &url[url::Position::BeforeHost..url::Position::AfterPort]]);
            for segment in url.path_segments().into_iter().flatten().take(MOST_SEGMENTS) {
                shown.extend(["/", if segment.len() > LONGEST_SEGMENT { "…" } else { segment }]);
            }
        }
        Self { agent, method: method.chars().take(32).collect(), url: shown }
    }
}

pub struct Ledger {
    store: Store,
    state: Mutex<State>,
    emptied: Notify,
}

#[derive(Default)]
struct State {
    running: BTreeMap<u64, Arc<Entry>>,
    admitted: u64,
    is_closed: bool,
    unsaved: VecDeque<HistoryRow>,
}

struct Entry {
    label: Label,
    started_at: Millis,
    started: Instant,
    progress: Arc<Progress>,
    cancelled: Notify,
    class: Class,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Call,
    /// A stream that only listens. It may stay open for ever, so nothing waits for it.
    Listening,
    /// Here only for the history: `jobs` shows it, cancels it, and carries it over a restart.
    Job,
}

/// A call's place in the ledger. Dropped before it is settled, the call counts as cancelled.
pub struct Ticket {
    ledger: Arc<Ledger>,
    number: u64,
    entry: Arc<Entry>,
    error: Option<String>,
}

impl Ledger {
    pub fn new(store: Store) -> Arc<Self> {
        Arc::new(Self { store, state: Mutex::default(), emptied: Notify::new() })
    }

    pub fn admit(self: &Arc<Self>, label: Label, progress: Arc<Progress>, class: Class) -> Result<Ticket> {
        let mut state = self.state.lock();
        if state.is_closed && class != Class::Job {
            return Err(Kind::Busy.because("the daemon is stopping, so nothing was sent; call again in a few seconds"));
        }
        if state.running.len() >= MOST_CALLS {
            return Err(
                Kind::Busy.because(format!("{MOST_CALLS} calls are running, so nothing was sent; call again later"))
            );
        }
        state.admitted += 1;
        let entry = Entry {
            label,
            started_at: clock::now(),
            started: Instant::now(),
            progress,
            cancelled: Notify::new(),
            class,
        };
        let (number, entry) = (state.admitted, Arc::new(entry));
        state.running.insert(number, Arc::clone(&entry));
        Ok(Ticket { ledger: Arc::clone(self), number, entry, error: Some("cancelled".into()) })
    }

    pub fn running(&self) -> Vec<Value> {
        let describe = |(number, entry): (&u64, &Arc<Entry>)| {
            let Label { agent, method, url } = &entry.label;
            let (id, progress) = (format!("c_{number}"), entry.progress.snapshot());
            json!({ "id": id, "agent": agent, "method": method, "url": url, "started_at": entry.started_at, "progress": progress })
        };
        self.state.lock().running.iter().filter(|(_, entry)| entry.class != Class::Job).map(describe).collect()
    }

    /// How long the oldest call has been running.
    pub fn longest(&self) -> Option<Duration> {
        self.state.lock().running.values().find(|entry| entry.class == Class::Call).map(|entry| entry.started.elapsed())
    }

    /// Says whether the call was running.
    pub fn cancel(&self, id: &str) -> bool {
        let number = id.strip_prefix("c_").and_then(|number| number.parse().ok());
        number
            .and_then(|number| self.state.lock().running.get(&number).map(|entry| entry.cancelled.notify_one()))
            .is_some()
    }

    /// Refuses new calls, gives running ones `grace`, then cancels them.
    pub async fn drain(&self, grace: Duration) {
        self.state.lock().is_closed = true;
        let finished = async {
            while self.longest().is_some() {
                self.emptied.notified().await;
            }
        };
        let _ = tokio::time::timeout(grace, finished).await;
        self.state.lock().running.values().for_each(|entry| entry.cancelled.notify_one());
    }

    /// Newest first.
    pub async fn history(&self, count: Option<u32>) -> Result<Vec<HistoryRow>> {
        self.save();
        self.store.history(count.unwrap_or(HISTORY)).done().await
    }

    pub fn save(&self) {
        let rows = std::mem::take(&mut self.state.lock().unsaved);
        if !rows.is_empty() {
            self.store.add_history(rows, HISTORY);
        }
    }

    fn record(self: &Arc<Self>, state: &mut State, row: HistoryRow) {
        tracing::debug!(agent = ?row.agent, method = row.method, url = row.url, status = row.status, error = row.error, ms = row.duration_ms);
        if state.unsaved.is_empty() {
            let ledger = Arc::clone(self);
            tokio::spawn(async move {
                tokio::time::sleep(SAVED_WITHIN).await;
                ledger.save();
            });
        } else if state.unsaved.len() >= HISTORY as usize {
            state.unsaved.pop_front();
        }
        state.unsaved.push_back(row);
    }
}

impl Ticket {
    /// Runs a call to its end, unless somebody cancels it in the console or the daemon stops.
    pub async fn run(mut self, call: impl Future<Output = Output>) -> Output {
        let output = tokio::select! {
            biased;
            output = call => output,
            () = self.cancelled() => {
                Kind::Cancelled.because("the user cancelled the call, or stopped the daemon; a request may already have been sent").into()
            }
        };
        self.settle(output.error());
        output
    }

    pub async fn cancelled(&self) {
        self.entry.cancelled.notified().await;
    }

    pub fn fail(&mut self, error: &Error) {
        self.settle(json::value(&error.kind).as_str());
    }

    pub fn settle(&mut self, error: Option<&str>) {
        self.error = error.map(str::to_owned);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut state = self.ledger.state.lock();
        state.running.remove(&self.number);
        if state.is_closed {
            self.ledger.emptied.notify_one();
        }
        if self.entry.label.url.is_empty() {
            return;
        }
        let (Label { agent, method, url }, progress) = (self.entry.label.clone(), self.entry.progress.snapshot());
        let (time, duration_ms) = (self.entry.started_at, clock::millis(self.entry.started.elapsed()));
        let (status, error, bytes) = (progress.status, self.error.take(), progress.moved as i64);
        self.ledger.record(&mut state, HistoryRow { time, agent, method, url, status, error, duration_ms, bytes });
    }
}
