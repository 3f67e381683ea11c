//! The calls that are running, and the record of those that ran.

mod details;
mod label;
mod record;
mod ticket;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use details::Details;
use http_mcp_proto::HistoryQuery;
use http_mcp_proto::results::ProgressReport;
pub use label::Label;
use parking_lot::Mutex;
use record::{MOST_ROWS, Record};
use serde::Serialize;
use ticket::Entry;
pub use ticket::{CallClass, Ticket};
use tokio::sync::Notify;

use crate::clock::{self, Millis};
use crate::error::{Because, Kind, Result, invalid};
use crate::fetch::Progress;
use crate::ids;
use crate::store::{HistoryFilter, HistoryRow, Store};

const CALL_ID_START: &str = "c_";
const MOST_CALLS: usize = 4096;
/// A call that has run this long is put on disk as cut off, in case a crash keeps its end from being recorded.
const TICK: Duration = Duration::from_millis(20);

pub struct History {
    running: Mutex<Running>,
    record: Record,
    runtime: tokio::runtime::Handle,
    /// Starts the id of a running call, so that no id from another daemon can cancel one of ours.
    id_prefix: String,
    /// Told of each call that ends while the daemon drains.
    call_ended: Notify,
}

#[derive(Default)]
struct Running {
    /// By the id that each will have in the record, so oldest first.
    calls: BTreeMap<i64, Arc<Entry>>,
    last_id: i64,
    is_draining: bool,
    is_ticking: bool,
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

#[derive(Serialize)]
pub struct PastCall {
    #[serde(flatten)]
    row: HistoryRow,
    #[serde(flatten)]
    details: Details,
}

impl History {
    pub async fn load(store: Store) -> Result<Self> {
        let running = Mutex::new(Running { last_id: store.last_history_id().done().await?, ..Running::default() });
        Ok(Self {
            running,
            runtime: tokio::runtime::Handle::current(),
            record: Record::new(store),
            id_prefix: ids::random::<4>(CALL_ID_START) + "_",
            call_ended: Notify::new(),
        })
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
        running.last_id += 1;
        let entry = Arc::new(Entry::new(running.last_id, agent, class, progress));
        running.calls.insert(entry.id, Arc::clone(&entry));
        Ok(Ticket::new(Arc::clone(self), entry))
    }

    fn end(self: &Arc<Self>, id: i64, row: Option<HistoryRow>) {
        let mut running = self.running.lock();
        running.calls.remove(&id);
        if running.is_draining {
            self.call_ended.notify_one();
        }
        if let Some(row) = row {
            tracing::debug!(agent = ?row.agent, method = row.method, url = row.url, status = row.status, error = row.error, ms = row.duration_ms);
            self.record.add(row);
            self.start_ticking(&mut running);
        }
    }

    fn note_sending(self: &Arc<Self>) {
        self.start_ticking(&mut self.running.lock());
    }

    fn start_ticking(self: &Arc<Self>, running: &mut Running) {
        if std::mem::replace(&mut running.is_ticking, true) {
            return;
        }
        let history = Arc::clone(self);
        // On the runtime that outlives every call.
        self.runtime.spawn(async move {
            tokio::time::sleep(TICK).await;
            while history.tick() {
                tokio::time::sleep(TICK).await;
            }
        });
    }

    /// Says whether anything is left to do.
    fn tick(&self) -> bool {
        let mut running = self.running.lock();
        let cut_off: Vec<_> = running.calls.values().filter_map(|entry| entry.row_if_cut_off(TICK)).collect();
        let must_save = !cut_off.is_empty() || self.record.is_due();
        cut_off.into_iter().for_each(|row| self.record.add(row));
        if must_save {
            self.record.save();
        }
        running.is_ticking = !self.record.is_saved() || running.calls.values().any(|entry| entry.is_off_record());
        running.is_ticking
    }

    pub fn running(&self) -> Vec<RunningCall> {
        let describe = |entry: &Arc<Entry>| RunningCall {
            id: format!("{}{}", self.id_prefix, entry.id),
            agent: Arc::clone(&entry.agent),
            label: entry.label(),
            started_at: entry.started_at,
            progress: entry.progress.report(),
        };
        self.running.lock().calls.values().filter(|entry| entry.class != CallClass::Background).map(describe).collect()
    }

    pub fn is_draining(&self) -> bool {
        self.running.lock().is_draining
    }

    /// How long the oldest call that is expected to end has been running.
    pub fn longest(&self) -> Option<Duration> {
        let running = self.running.lock();
        let oldest = running.calls.values().find(|entry| entry.class == CallClass::Ordinary)?;
        Some(oldest.started.elapsed())
    }

    pub fn is_call_id(id: &str) -> bool {
        id.starts_with(CALL_ID_START)
    }

    /// Says whether the call was running.
    pub fn cancel(&self, id: &str) -> bool {
        let Some(Ok(number)) = id.strip_prefix(&self.id_prefix).map(str::parse) else { return false };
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
    pub async fn search(&self, query: HistoryQuery, most: Option<u32>) -> Result<Vec<PastCall>> {
        let age = query.since.as_deref().map(humantime::parse_duration).transpose();
        let age = age.map_err(|_| invalid("write `since` as a length of time, such as 30m, 1h or 2d"))?;
        // Those that run at any time during the search may be there as cut off.
        let mut running: Vec<i64> = self.running.lock().calls.keys().copied().collect();
        let filter = HistoryFilter {
            words: query.text.split_whitespace().take(16).map(Into::into).collect(),
            since: age.map_or(Millis::MIN, |age| clock::now().saturating_sub(clock::millis(age))),
            only_failed: query.failed,
            only_writes: query.writes,
            id: query.id,
            before_id: query.before,
            most: most.map_or(MOST_ROWS, |most| most + running.len() as u32),
        };
        let rows = self.record.search(filter).await?;
        running.extend(self.running.lock().calls.keys());
        let with_details = |row: HistoryRow| {
            let details = row.details.as_ref().and_then(|json| serde_json::from_str(json.get()).ok());
            PastCall { details: details.unwrap_or_default(), row }
        };
        let ended = rows.into_iter().filter(|row| !running.contains(&row.id));
        Ok(ended.take(most.unwrap_or(MOST_ROWS) as usize).map(with_details).collect())
    }

    /// Queues for the disk what is not yet there.
    pub fn save(&self) {
        self.record.save();
    }
}
