//! Background jobs. A job's schedule is on disk, so it outlives both its shim and the daemon.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::actors::{Scheduler, Scope};
use crate::call::{Label, Output};
use crate::clock::{self, Alarm, Millis};
use crate::error::{Error, Kind, Result};
use crate::fetch::{Journal, Progress};
use crate::store::{JobRow, JobState, RESULT_LIFETIME, Store};
use crate::{ids, json, offload};

const MOST_UNFINISHED: usize = 1000;
/// A request this late may no longer be what anybody wants.
const TOO_LATE: Millis = 3_600_000;
const PREFIX: &str = "j_";

pub struct Jobs {
    store: Store,
    scheduler: Scheduler,
    unfinished: Mutex<HashMap<String, Arc<Job>>>,
    result_expiry: Alarm,
}

pub struct Job {
    store: Store,
    scheduler: Scheduler,
    row: Mutex<JobRow>,
    pub progress: Arc<Progress>,
    /// Whether a task of this daemon runs it.
    is_claimed: Mutex<bool>,
    due: Notify,
    cancelled: CancellationToken,
    ended: CancellationToken,
}

pub fn is_job_id(id: &str) -> bool {
    id.starts_with(PREFIX)
}

impl Jobs {
    pub async fn load(store: Store, scheduler: Scheduler) -> Result<Self> {
        let rows = store.jobs().done().await?;
        let result_expiry = Alarm::for_expiry();
        tokio::spawn(erase_results_when_due(store.clone(), result_expiry.clone()));
        let jobs = Self { store, scheduler, unfinished: Mutex::default(), result_expiry };
        for row in rows.into_iter().filter(|row| matches!(row.state, JobState::Waiting | JobState::Running)) {
            jobs.unfinished.lock().insert(row.id.clone(), jobs.job(row));
        }
        Ok(jobs)
    }

    /// Returns the job's id once it is on disk. `call` is whatever its runner needs.
    pub async fn add(self: &Arc<Self>, label: Label, scope: &Scope, call: String) -> Result<String> {
        if self.unfinished.lock().len() >= MOST_UNFINISHED {
            return Err(Kind::Busy.because(format!("{MOST_UNFINISHED} jobs are unfinished; cancel some, or wait")));
        }
        let (id, now, Label { agent, method, url }) = (ids::random::<16>(PREFIX), clock::now(), label);
        let (owner, agent, state) = (scope.owner.clone(), agent.to_string(), JobState::Waiting);
        let row = JobRow {
            id: id.clone(),
            owner,
            agent,
            method,
            url,
            state,
            repeatable: true,
            attempts: 0,
            created_at: now,
            due_at: now,
        };
        // A job that reaches the disk must be scheduled, even if its caller leaves meanwhile.
        let jobs = Arc::clone(self);
        let added = tokio::spawn(async move {
            jobs.store.add_job(row.clone(), call).done().await?;
            let id = row.id.clone();
            jobs.unfinished.lock().insert(id.clone(), jobs.job(row));
            jobs.scheduler.schedule(id, now).await
        });
        added.await.map_err(|error| Kind::Internal.because(error))?.map(|()| id)
    }

    /// Wakes a job that is due. If no task runs it yet, returns it for the caller to [`Jobs::run`].
    pub fn wake(&self, id: &str) -> Option<Arc<Job>> {
        let job = self.unfinished.lock().get(id).cloned()?;
        job.due.notify_one();
        job.claim().then_some(job)
    }

    /// Runs a job to its end. `perform` gets the call that was stored for it.
    pub async fn run<F: Future<Output = Output>>(&self, job: &Job, perform: impl FnOnce(String) -> F) {
        let work = async {
            let row = job.row();
            if !row.repeatable {
                return Err(Kind::OutcomeUnknown.because(format!(
                    "the daemon stopped after this {} may have been sent, so it was not sent again: check whether it took effect",
                    row.method
                )));
            }
            job.resume()?;
            let (_, call) = self.store.job(row.id).done().await?.ok_or_else(not_found)?;
            Ok(perform(call).await)
        };
        let outcome = job
            .cancelled
            .run_until_cancelled(work)
            .await
            .unwrap_or_else(|| Err(Kind::Cancelled.because("the job was cancelled")));
        let output = outcome.unwrap_or_else(Output::from);
        let (state, row) = (if output.failed { JobState::Failed } else { JobState::Done }, job.row());
        let row = JobRow { state, attempts: row.attempts + u32::from(row.state == JobState::Running), ..row };
        let id = row.id.clone();
        let result = offload::blocking(move || json::text(&output)).await;
        // The store logs a failure; `result` then tells the job's reader.
        let _ = self.store.end_job(row, result).done().await;
        self.unfinished.lock().remove(&id);
        self.result_expiry.ring_by(clock::now() + RESULT_LIFETIME);
        let _ = self.scheduler.unschedule(id).await;
        job.ended.cancel();
    }

    /// The job's result or, if it has none within `patience`, its progress.
    pub async fn result(&self, id: &str, scope: &Scope, patience: Duration) -> Result<Output> {
        if let Some(job) = self.find(id, scope)
            && tokio::time::timeout(patience, job.ended.cancelled()).await.is_err()
        {
            let (row, progress) = (job.row(), job.progress.snapshot());
            let mut output = Output::of(
                json!({ "job_id": id, "status": "running", "attempts": row.attempts, "progress": progress }),
            );
            if row.state == JobState::Waiting {
                output.set("next_attempt_in_ms", clock::millis(clock::until(row.due_at)));
            }
            return Ok(output);
        }
        let (row, result) = self
            .store
            .job(id.to_owned())
            .done()
            .await?
            .filter(|(row, _)| scope.reaches(&row.owner))
            .ok_or_else(not_found)?;
        if matches!(row.state, JobState::Waiting | JobState::Running) {
            return Err(
                Kind::File.because("the job ended, but its result could not be saved; check that the disk has room")
            );
        }
        offload::sized(result.len(), move || serde_json::from_str(&result))
            .await
            .map_err(|error| Kind::Internal.because(error))
    }

    /// Says whether the job was still unfinished.
    pub async fn cancel(&self, id: &str, scope: &Scope) -> Result<bool> {
        let Some(job) = self.find(id, scope) else {
            return self.result(id, scope, Duration::ZERO).await.map(|_| false);
        };
        job.cancelled.cancel();
        // One that has no task yet gets one, to end it.
        let id = id.to_owned();
        self.scheduler.schedule(id, 0).await?;
        job.ended.cancelled().await;
        Ok(true)
    }

    pub async fn list(&self) -> Result<Vec<Value>> {
        let rows = self.store.jobs().done().await?;
        let unfinished = self.unfinished.lock();
        let describe = |stored: JobRow| {
            let job = unfinished.get(&stored.id);
            let JobRow { id, agent, method, url, state, attempts, created_at, due_at, .. } =
                job.map_or(stored, |job| job.row());
            let (due_at, progress) =
                ((state == JobState::Waiting).then_some(due_at), job.map(|job| job.progress.snapshot()));
            let attempts = attempts + u32::from(state == JobState::Running);
            json!({
                "id": id, "agent": agent, "method": method, "url": url, "status": state,
                "created_at": created_at, "due_at": due_at, "attempts": attempts, "progress": progress,
            })
        };
        Ok(rows.into_iter().map(describe).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.unfinished.lock().is_empty()
    }

    /// Whether any is in the middle of an attempt.
    pub fn any_running(&self) -> bool {
        self.unfinished.lock().values().any(|job| job.row.lock().state == JobState::Running)
    }

    fn find(&self, id: &str, scope: &Scope) -> Option<Arc<Job>> {
        self.unfinished.lock().get(id).filter(|job| scope.reaches(&job.row.lock().owner)).cloned()
    }

    fn job(&self, row: JobRow) -> Arc<Job> {
        Arc::new(Job {
            store: self.store.clone(),
            scheduler: self.scheduler.clone(),
            row: Mutex::new(row),
            progress: Arc::default(),
            is_claimed: Mutex::new(false),
            due: Notify::new(),
            cancelled: CancellationToken::new(),
            ended: CancellationToken::new(),
        })
    }
}

impl Job {
    pub fn row(&self) -> JobRow {
        self.row.lock().clone()
    }

    fn claim(&self) -> bool {
        !std::mem::replace(&mut self.is_claimed.lock(), true)
    }

    fn resume(&self) -> Result<()> {
        let mut row = self.row.lock();
        if clock::now() - row.due_at > TOO_LATE {
            return Err(Kind::Timeout.because(
                "the job was over an hour late, so nothing more was sent; make it again if it is still wanted",
            ));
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

    fn sending_write(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.save(|row| row.repeatable = false))
    }

    fn wait(&self, due_at: Millis, attempts: u32, from_start: bool) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            self.save(|row| {
                (row.state, row.due_at, row.attempts) = (JobState::Waiting, due_at, attempts);
                row.repeatable |= from_start;
            })
            .await?;
            // A wake-up left over from earlier must not cut the wait short.
            while clock::now() < due_at {
                let id = self.row().id;
                self.scheduler.schedule(id, due_at).await?;
                self.due.notified().await;
            }
            self.resume()
        })
    }
}

async fn erase_results_when_due(store: Store, alarm: Alarm) {
    loop {
        if let Ok(Some(next)) = store.next_result_expiry().done().await {
            alarm.ring_by(next);
        }
        alarm.ringing().await;
        // The store logs a failure, which is not worth meeting again every second.
        if store.erase_expired_results().done().await.is_err() {
            tokio::time::sleep(Duration::from_secs(60)).await;
        }
    }
}

fn not_found() -> Error {
    Kind::NotFound.because("no job or running call has this id; a job's result is kept for a day")
}
