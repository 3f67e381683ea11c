//! Background jobs. A job's schedule is on disk, so it outlives both its shim and the daemon.

mod job;
mod stored_result;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use hashlink::LruCache;
use http_mcp_proto::results::ProgressReport;
pub use job::Job;
use parking_lot::Mutex;
use serde::Serialize;
use serde_with::skip_serializing_none;
use stored_result::StoredResult;

use crate::actors::{Scheduler, Scope};
use crate::clock::{self, Alarm, Millis};
use crate::error::{Because, Error, Kind, Result, internal};
use crate::history::Label;
use crate::reply::{Output, Reply};
use crate::responses::Responses;
use crate::store::{JobOutcome, JobRow, JobState, RESULT_LIFETIME, Store};
use crate::{ids, offload};

const MOST_UNFINISHED: usize = 1000;
const MOST_REMEMBERED_RESPONSES: usize = 2000;
const PREFIX: &str = "j_";

pub struct Jobs {
    store: Store,
    scheduler: Scheduler,
    responses: Arc<Responses>,
    unfinished: Mutex<HashMap<String, Arc<Job>>>,
    /// The owner and `response_id` of jobs that have been read, so that a further page costs no reading of the disk.
    response_ids: Mutex<LruCache<String, (Option<String>, String)>>,
    result_expiry: Alarm,
}

/// What a job that has not ended says of itself.
#[skip_serializing_none]
#[derive(Default, Serialize)]
struct Unfinished<'a> {
    job_id: &'a str,
    status: &'static str,
    attempts: Option<u32>,
    progress: Option<ProgressReport>,
    next_attempt_in_ms: Option<Millis>,
}

#[derive(Serialize)]
pub struct ListedJob {
    id: String,
    agent: String,
    method: String,
    url: String,
    status: JobState,
    created_at: Millis,
    due_at: Option<Millis>,
    attempts: u32,
    progress: Option<ProgressReport>,
    #[serde(flatten)]
    outcome: JobOutcome,
}

pub fn is_job_id(id: &str) -> bool {
    id.starts_with(PREFIX)
}

impl Jobs {
    pub async fn load(store: Store, scheduler: Scheduler, responses: Arc<Responses>) -> Result<Self> {
        let mut unfinished = HashMap::new();
        for row in store.jobs().done().await?.into_iter().filter(|row| !row.state.has_ended()) {
            unfinished.insert(row.id.clone(), Job::new(row, store.clone(), scheduler.clone()));
        }
        let result_expiry = Alarm::for_expiry();
        tokio::spawn(erase_results_when_due(store.clone(), result_expiry.clone()));
        let response_ids = Mutex::new(LruCache::new(MOST_REMEMBERED_RESPONSES));
        Ok(Self { store, scheduler, responses, unfinished: Mutex::new(unfinished), response_ids, result_expiry })
    }

    /// Answers with the job's id once it is on disk. `call` is whatever its runner needs.
    pub async fn add(self: &Arc<Self>, agent: &str, label: Label, scope: &Scope, call: String) -> Result<Output> {
        if self.unfinished.lock().len() >= MOST_UNFINISHED {
            return Err(Kind::Busy.because(format!("{MOST_UNFINISHED} jobs are unfinished; cancel some, or wait")));
        }
        let id = ids::random::<16>(PREFIX);
        let now = clock::now();
        let row = JobRow {
            id: id.clone(),
            owner: scope.owner.clone(),
            agent: agent.to_owned(),
            method: label.method,
            url: label.url,
            state: JobState::Waiting,
            repeatable: true,
            attempts: 0,
            created_at: now,
            due_at: now,
        };
        // A job that reaches the disk must be scheduled, even if its caller leaves meanwhile.
        tokio::spawn(Arc::clone(self).save_and_schedule(row, call)).await.map_err(internal)??;
        Ok(Output::new(&Unfinished { job_id: &id, status: "running", ..Unfinished::default() }))
    }

    async fn save_and_schedule(self: Arc<Self>, row: JobRow, call: String) -> Result<()> {
        self.store.add_job(row.clone(), call).done().await?;
        let job = Job::new(row.clone(), self.store.clone(), self.scheduler.clone());
        self.unfinished.lock().insert(row.id.clone(), job);
        self.scheduler.schedule(row.id, row.due_at).await
    }

    /// Wakes a job that is due. If no task runs it yet, returns it for the caller to run and then [`Self::end`].
    pub fn wake(&self, id: &str) -> Option<Arc<Job>> {
        let job = self.unfinished.lock().get(id).cloned()?;
        job.wake().then_some(job)
    }

    pub async fn end(&self, job: &Job, reply: Reply) {
        let mut row = job.row();
        row.attempts += u32::from(row.state == JobState::Running);
        row.state = if reply.is_error() { JobState::Failed } else { JobState::Done };
        let id = row.id.clone();
        let error = reply.error_kind().as_ref().map(crate::json::name);
        let outcome = JobOutcome { http_status: job.progress().last_status(), error };
        let result = StoredResult::of(reply, &self.responses).await;
        let (text, result) = offload::blocking(move || (result.encode(), result)).await;
        // The store logs a failure; `result` then tells the job's reader.
        let saved = self.store.end_job(row, outcome, text).done().await;
        self.unfinished.lock().remove(&id);
        self.result_expiry.ring_by(clock::now() + RESULT_LIFETIME);
        let _ = self.scheduler.unschedule(id).await;
        job.announce_end(saved.ok().map(|()| result));
    }

    /// The id of an ended job's response, if that is known and in memory.
    pub fn response_id(&self, id: &str, scope: &Scope) -> Option<String> {
        let (owner, response_id) = self.response_ids.lock().get(id).cloned()?;
        (scope.reaches(&owner) && self.responses.has(&response_id)).then_some(response_id)
    }

    /// The job's result or, if it has none within `patience`, its progress. Its response is then kept again.
    pub async fn result(&self, id: &str, scope: &Scope, patience: Duration) -> Result<Output> {
        let mut at_hand = None;
        if let Some(job) = self.find(id, scope) {
            let Ok(result) = tokio::time::timeout(patience, job.ended()).await else { return Ok(progress_of(&job)) };
            at_hand = result.map(|result| (job.row(), result));
        }
        let (row, result) = match at_hand {
            Some(found) => found,
            None => self.read_result(id, scope).await?,
        };
        let (output, response) = result.into_output();
        if let Some((response_id, saved)) = response {
            if !self.responses.has(&response_id) {
                self.responses.restore(response_id.clone(), saved).await;
            }
            self.response_ids.lock().insert(row.id, (row.owner, response_id));
        }
        Ok(output)
    }

    async fn read_result(&self, id: &str, scope: &Scope) -> Result<(JobRow, StoredResult)> {
        let stored = self.store.job(id.to_owned()).done().await?;
        let (row, text) = stored.filter(|(row, _)| scope.reaches(&row.owner)).ok_or_else(not_found)?;
        if !row.state.has_ended() {
            let problem = "the job ended, but its result could not be saved; check that the disk has room";
            return Err(Kind::File.because(problem));
        }
        Ok((row, StoredResult::decode(text).await?))
    }

    /// Says whether the job was still unfinished.
    pub async fn cancel(&self, id: &str, scope: &Scope) -> Result<bool> {
        let Some(job) = self.find(id, scope) else {
            self.result(id, scope, Duration::ZERO).await?;
            return Ok(false);
        };
        job.cancel();
        // One that has no task yet gets one, to end it.
        self.scheduler.schedule(id.to_owned(), 0).await?;
        job.ended().await;
        Ok(true)
    }

    pub async fn list(&self) -> Result<Vec<ListedJob>> {
        let rows = self.store.jobs().done().await?;
        let mut outcomes: HashMap<_, _> = self.store.job_outcomes().done().await?.into_iter().collect();
        let unfinished = self.unfinished.lock();
        let describe = |stored: JobRow| {
            let job = unfinished.get(&stored.id);
            let row = job.map_or(stored, |job| job.row());
            ListedJob {
                outcome: outcomes.remove(&row.id).unwrap_or_default(),
                id: row.id,
                agent: row.agent,
                method: row.method,
                url: row.url,
                status: row.state,
                created_at: row.created_at,
                due_at: (row.state == JobState::Waiting).then_some(row.due_at),
                attempts: row.attempts + u32::from(row.state == JobState::Running),
                progress: job.map(|job| job.progress().report()),
            }
        };
        Ok(rows.into_iter().map(describe).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.unfinished.lock().is_empty()
    }

    /// Whether any is in the middle of an attempt.
    pub fn any_running(&self) -> bool {
        self.unfinished.lock().values().any(|job| job.is_running())
    }

    fn find(&self, id: &str, scope: &Scope) -> Option<Arc<Job>> {
        self.unfinished.lock().get(id).filter(|job| scope.reaches(&job.row().owner)).cloned()
    }
}

fn progress_of(job: &Job) -> Output {
    let row = job.row();
    Output::new(&Unfinished {
        job_id: &row.id,
        status: "running",
        attempts: Some(row.attempts),
        progress: Some(job.progress().report()),
        next_attempt_in_ms: (row.state == JobState::Waiting).then(|| clock::millis(clock::until(row.due_at))),
    })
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
