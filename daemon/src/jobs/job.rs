//! One job that has not ended.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::StoredResult;
use crate::actors::Scheduler;
use crate::clock::{self, Millis};
use crate::error::{Because, Kind, Result, internal};
use crate::fetch::{Journal, Progress};
use crate::store::{JobRow, JobState, Store};

/// A request this late may no longer be what anybody wants.
const TOO_LATE: Millis = 3_600_000;

pub struct Job {
    store: Store,
    scheduler: Scheduler,
    row: Mutex<JobRow>,
    progress: Arc<Progress>,
    /// Whether a task of this daemon runs it.
    has_task: AtomicBool,
    due: Notify,
    cancelled: CancellationToken,
    ended: CancellationToken,
    /// For whoever is waiting as it ends, who is then spared reading it back from the disk.
    result: Mutex<Option<StoredResult>>,
}

impl Job {
    pub(super) fn new(row: JobRow, store: Store, scheduler: Scheduler) -> Arc<Self> {
        Arc::new(Self {
            store,
            scheduler,
            row: Mutex::new(row),
            progress: Arc::default(),
            has_task: false.into(),
            due: Notify::new(),
            cancelled: CancellationToken::new(),
            ended: CancellationToken::new(),
            result: Mutex::default(),
        })
    }

    pub fn row(&self) -> JobRow {
        self.row.lock().clone()
    }

    pub fn progress(&self) -> &Arc<Progress> {
        &self.progress
    }

    /// Gives the call that was stored for it, unless it must not be made now.
    pub async fn stored_call(&self) -> Result<String> {
        let row = self.row();
        if !row.repeatable {
            return Err(Kind::OutcomeUnknown.because(format!(
                "the daemon stopped after this {} may have been sent, so it was not sent again: check whether it took effect",
                row.method
            )));
        }
        let (_, call) = self.store.job(row.id).done().await?.ok_or_else(|| internal("the job is not on disk"))?;
        Ok(call)
    }

    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = self.cancelled.run_until_cancelled(work).await;
        outcome.unwrap_or_else(|| {
            let JobRow { repeatable, method, .. } = self.row();
            let doubt = format!(" after this {method} may have been sent: check whether it took effect");
            Err(Kind::Cancelled.because(format!("the job was cancelled{}", if repeatable { "" } else { &doubt })))
        })
    }

    /// Says whether the waker must start a task for it.
    pub(super) fn wake(&self) -> bool {
        self.due.notify_one();
        !self.has_task.swap(true, Ordering::Relaxed)
    }

    pub(super) fn is_running(&self) -> bool {
        self.row.lock().state == JobState::Running
    }

    pub(super) fn cancel(&self) {
        self.cancelled.cancel();
    }

    pub(super) fn announce_end(&self, saved_result: Option<StoredResult>) {
        *self.result.lock() = saved_result;
        self.ended.cancel();
    }

    /// Only the first to ask gets the result.
    pub(super) async fn ended(&self) -> Option<StoredResult> {
        self.ended.cancelled().await;
        self.result.lock().take()
    }

    /// Marks it as running, unless it is too late for that.
    pub fn resume(&self) -> Result<()> {
        let mut row = self.row.lock();
        if clock::now() - row.due_at > TOO_LATE {
            let problem =
                "the job was over an hour late, so nothing more was sent; make it again if it is still wanted";
            return Err(Kind::Timeout.because(problem));
        }
        row.state = JobState::Running;
        Ok(())
    }

    async fn save(&self, change: impl FnOnce(&mut JobRow)) -> Result<()> {
        change(&mut self.row.lock());
        self.store.update_job(self.row()).done().await
    }
}

impl Journal for Job {
    fn earlier_attempts(&self) -> u32 {
        self.row.lock().attempts
    }

    fn created_at(&self) -> Millis {
        self.row.lock().created_at
    }

    fn sending_write(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.save(|row| row.repeatable = false))
    }

    fn wait(&self, due_at: Millis, attempts: u32, from_start: bool) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            self.save(|row| {
                row.state = JobState::Waiting;
                row.due_at = due_at;
                row.attempts = attempts;
                row.repeatable |= from_start;
            })
            .await?;
            // A wake-up left over from earlier must not cut the wait short.
            while clock::now() < due_at {
                self.scheduler.schedule(self.row().id, due_at).await?;
                self.due.notified().await;
            }
            self.resume()
        })
    }
}
