//! The calls that are running, and the record of those that ran.

mod label;
mod record;
mod ticket;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use http_mcp_proto::results::ProgressReport;
pub use label::Label;
use parking_lot::Mutex;
use record::Record;
use serde::Serialize;
use ticket::Entry;
pub use ticket::{CallClass, Ticket};
use tokio::sync::Notify;

use crate::clock::Millis;
use crate::error::{Because, Kind, Result};
use crate::fetch::Progress;
use crate::store::{HistoryRow, Store};

const MOST_CALLS: usize = 4096;

pub struct History {
    running: Mutex<Running>,
    record: Arc<Record>,
    /// Told of each call that ends while the daemon drains.
    call_ended: Notify,
}

#[derive(Default)]
struct Running {
    /// By number, so oldest first.
    calls: BTreeMap<u64, Arc<Entry>>,
    admitted: u64,
    is_draining: bool,
}

#[derive(Serialize)]
pub struct RunningCall {
    id: String,
    agent: Arc<str>,
    #[serde(flatten)]
    label: Label,
    started_at: Millis,
    progress: ProgressReport,
}

impl History {
    pub fn new(store: Store) -> Self {
        Self { running: Mutex::default(), record: Arc::new(Record::new(store)), call_ended: Notify::new() }
    }

    /// Lets a call in, unless there are too many or the daemon is stopping.
    pub fn admit(self: &Arc<Self>, agent: Arc<str>, class: CallClass, progress: Arc<Progress>) -> Result<Ticket> {
        let mut running = self.running.lock();
        if running.is_draining && class != CallClass::Background {
            return Err(Kind::Busy.because("the daemon is stopping, so nothing was sent; call again in a few seconds"));
        }
        if running.calls.len() >= MOST_CALLS {
            let problem = format!("{MOST_CALLS} calls are running, so nothing was sent; call again later");
            return Err(Kind::Busy.because(problem));
        }
        running.admitted += 1;
        let number = running.admitted;
        let entry = Arc::new(Entry::new(agent, class, progress));
        running.calls.insert(number, Arc::clone(&entry));
        Ok(Ticket::new(Arc::clone(self), number, entry))
    }

    fn end(&self, number: u64, row: Option<HistoryRow>) {
        if let Some(row) = row {
            self.record.add(row);
        }
        let mut running = self.running.lock();
        running.calls.remove(&number);
        if running.is_draining {
            self.call_ended.notify_one();
        }
    }

    pub fn running(&self) -> Vec<RunningCall> {
        let describe = |(number, entry): (&u64, &Arc<Entry>)| RunningCall {
            id: format!("c_{number}"),
            agent: Arc::clone(&entry.agent),
            label: entry.label.lock().clone(),
            started_at: entry.started_at,
            progress: entry.progress.report(),
        };
        self.running
            .lock()
            .calls
            .iter()
            .filter(|(_, entry)| entry.class != CallClass::Background)
            .map(describe)
            .collect()
    }

    /// How long the oldest call that is expected to end has been running.
    pub fn longest(&self) -> Option<Duration> {
        let running = self.running.lock();
        let oldest = running.calls.values().find(|entry| entry.class == CallClass::Ordinary)?;
        Some(oldest.started.elapsed())
    }

    /// Says whether the call was running.
    pub fn cancel(&self, id: &str) -> bool {
        let Some(Ok(number)) = id.strip_prefix("c_").map(str::parse) else { return false };
        self.running.lock().calls.get(&number).is_some_and(|entry| entry.cancel())
    }

    /// Refuses new calls, gives running ones `grace`, then cancels them.
    pub async fn drain(&self, grace: Duration) {
        self.running.lock().is_draining = true;
        let all_ended = async {
            while self.longest().is_some() {
                self.call_ended.notified().await;
            }
        };
        let _ = tokio::time::timeout(grace, all_ended).await;
        for entry in self.running.lock().calls.values() {
            entry.cancel();
        }
    }

    /// Past calls, newest first.
    pub async fn past(&self, most: Option<u32>) -> Result<Vec<HistoryRow>> {
        self.record.newest(most).await
    }

    /// Queues for the disk what is not yet there.
    pub fn save(&self) {
        self.record.save();
    }
}
