//! Background jobs and shared pauses: what the retry scheduler keeps.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Row, ToSql, params};
use serde::Serialize;

use super::{Care, Pending, Store, execute, select};
use crate::clock::{self, Millis};

pub const RESULT_LIFETIME: Millis = 24 * 3_600_000;
const MOST_RESULTS: i64 = 2000;
const MOST_RESULT_BYTES: i64 = 256 << 20;
const COLUMNS: &str = "id, owner, agent, method, url, state, repeatable, attempts, created_at, due_at";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Waiting,
    Running,
    Done,
    Failed,
}

impl JobState {
    const NAMES: [(Self, &str); 4] =
        [(Self::Waiting, "waiting"), (Self::Running, "running"), (Self::Done, "done"), (Self::Failed, "failed")];

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Failed)
    }
}

impl ToSql for JobState {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        Self::NAMES[*self as usize].1.to_sql(target)
    }
}

impl FromSql for JobState {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let text = value.as_str()?;
        Self::NAMES.iter().find(|(_, name)| *name == text).map(|(state, _)| *state).ok_or(FromSqlError::InvalidType)
    }
}

#[derive(Clone, Debug)]
pub struct JobRow {
    pub id: String,
    pub owner: Option<String>,
    pub agent: String,
    pub method: String,
    pub url: String,
    pub state: JobState,
    /// Whether starting over cannot repeat a write.
    pub repeatable: bool,
    /// How many have ended.
    pub attempts: u32,
    pub created_at: Millis,
    pub due_at: Millis,
}

/// How a job ended.
#[derive(Default, Serialize)]
pub struct JobOutcome {
    pub http_status: Option<u16>,
    pub error: Option<String>,
}

fn read_job(row: &Row<'_>) -> rusqlite::Result<JobRow> {
    let (id, owner, agent, method, url, state, repeatable, attempts, created_at, due_at) = row.try_into()?;
    Ok(JobRow { id, owner, agent, method, url, state, repeatable, attempts, created_at, due_at })
}

impl Store {
    /// Newest first, less those whose results have expired.
    pub fn jobs(&self) -> Pending<Vec<JobRow>> {
        self.run(|db| {
            let sql = format!("SELECT {COLUMNS} FROM jobs WHERE state IN ('waiting', 'running') OR due_at > ? ORDER BY created_at DESC");
            select(db, &sql, [clock::now() - RESULT_LIFETIME], read_job)
        })
    }

    /// A job with its call or, once it has ended, its result.
    pub fn job(&self, id: String) -> Pending<Option<(JobRow, String)>> {
        self.run(move |db| {
            let sql = format!(
                "SELECT {COLUMNS}, coalesce(result, call) FROM jobs WHERE id = ? AND (result IS NULL OR due_at > ?)"
            );
            let read = |row: &Row<'_>| Ok((read_job(row)?, row.get(10)?));
            Ok(select(db, &sql, params![id, clock::now() - RESULT_LIFETIME], read)?.pop())
        })
    }

    pub fn add_job(&self, job: JobRow, call: String) -> Pending {
        self.enqueue(Care { erases: false, bytes: call.len() }, move |db| {
            let JobRow { id, owner, agent, method, url, state, repeatable, attempts, created_at, due_at } = job;
            let row = params![id, owner, agent, method, url, state, repeatable, attempts, created_at, due_at, call];
            execute(db, "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)", row)
        })
    }

    pub fn update_job(&self, job: JobRow) -> Pending {
        self.run(move |db| {
            let sql = "UPDATE jobs SET state = ?, repeatable = ?, attempts = ?, due_at = ? WHERE id = ?";
            execute(db, sql, params![job.state, job.repeatable, job.attempts, job.due_at, job.id])
        })
    }

    /// Swaps the job's call, and so its credentials, for its result. Old results make room.
    pub fn end_job(&self, job: JobRow, outcome: JobOutcome, result: String) -> Pending {
        self.enqueue(Care { erases: true, bytes: result.len() }, move |db| {
            let sql = "INSERT OR REPLACE INTO job_outcomes SELECT id, ?, ? FROM jobs WHERE id = ?";
            execute(db, sql, params![outcome.http_status, outcome.error, job.id])?;
            let sql = "UPDATE jobs SET state = ?, attempts = ?, due_at = ?, call = NULL, result = ? WHERE id = ?";
            execute(db, sql, params![job.state, job.attempts, clock::now(), result, job.id])?;
            // Only the lengths are materialised: a window over the results themselves would read them all.
            let sql = "WITH ended AS MATERIALIZED (
                           SELECT rowid AS job, due_at, octet_length(result) AS size FROM jobs WHERE result IS NOT NULL)
                       DELETE FROM jobs WHERE rowid IN (
                           SELECT job FROM (
                               SELECT job, count(*) OVER newer AS count, sum(size) OVER newer - size AS bytes
                               FROM ended WINDOW newer AS (ORDER BY due_at DESC))
                           WHERE count > ? OR bytes > ?)";
            execute(db, sql, [MOST_RESULTS, MOST_RESULT_BYTES])
        })
    }

    pub fn job_outcomes(&self) -> Pending<Vec<(String, JobOutcome)>> {
        let read = |row: &Row<'_>| Ok((row.get(0)?, JobOutcome { http_status: row.get(1)?, error: row.get(2)? }));
        self.run(move |db| select(db, "SELECT job, http_status, error FROM job_outcomes", [], read))
    }

    /// When the oldest result expires, if there is one.
    pub fn next_result_expiry(&self) -> Pending<Option<Millis>> {
        let sql = "SELECT min(due_at) + ? FROM jobs WHERE result IS NOT NULL";
        self.run(|db| db.query_row(sql, [RESULT_LIFETIME], |row| row.get(0)))
    }

    pub fn erase_expired_results(&self) -> Pending {
        let sql = "DELETE FROM jobs WHERE result IS NOT NULL AND due_at <= ?";
        self.run_erasing(|db| execute(db, sql, [clock::now() - RESULT_LIFETIME]))
    }

    pub fn pauses(&self) -> Pending<Vec<(String, Millis)>> {
        self.run(|db| select(db, "SELECT key, until FROM pauses WHERE until > ?", [clock::now()], |row| row.try_into()))
    }

    /// Saves one pause, and forgets the one that made room for it.
    pub fn save_pause(&self, key: String, until: Millis, evicted: Option<String>) -> Pending {
        self.run(move |db| {
            execute(db, "DELETE FROM pauses WHERE until < ? OR key = ?", params![clock::now(), evicted])?;
            execute(db, "INSERT OR REPLACE INTO pauses VALUES (?, ?)", params![key, until])
        })
    }
}
