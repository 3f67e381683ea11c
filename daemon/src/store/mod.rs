//! SQLite. One thread owns the connection and commits whatever is waiting as one group, so many
//! callers share one disk flush.

mod api_indexes;
mod history;
mod jobs;
mod keys;
mod oauth_clients;
mod open;
mod sessions;
mod tokens;

use std::path::{Path, PathBuf};
use std::sync::mpsc;

pub use api_indexes::ApiIndexRow;
pub use history::{HistoryFilter, HistoryRow};
pub use jobs::{JobOutcome, JobRow, JobState, RESULT_LIFETIME};
pub use keys::KeyRow;
pub use open::{check, identity};
use rusqlite::Connection;
pub use sessions::{Cookie, CookieChange, SessionRow};
pub use tokens::{RotationRow, Token, TokenChange, TokenRow};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::error::{Because, Kind, Result};

const QUEUE: usize = 16_384;
const GROUP: usize = 512;
/// Work that writes this much is committed by itself: if the disk cannot take it, a token must not be lost with it.
const BULKY_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct Store {
    queue: mpsc::SyncSender<Box<dyn Work>>,
    lost: CancellationToken,
}

/// Work that is already queued. Await [`Pending::done`] to know that it is on disk, or drop it.
pub struct Pending<T = ()>(oneshot::Receiver<Result<T>>);

impl<T> Pending<T> {
    pub async fn done(self) -> Result<T> {
        self.0.await.unwrap_or_else(|_| Err(Kind::Busy.because("the database is not keeping up; try again")))
    }
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let (queue, waiting) = mpsc::sync_channel(QUEUE);
        let lost = CancellationToken::new();
        let writer = Writer { connection: open::open(path)?, path: path.to_owned(), lost: lost.clone() };
        let thread = std::thread::Builder::new().name("store".into()).spawn(move || writer.run(&waiting));
        thread.map_err(|error| Kind::Internal.because(error))?;
        Ok(Self { queue, lost })
    }

    /// Resolves if the file is deleted or found corrupt. Only a fresh daemon can mend that.
    pub async fn lost(&self) {
        self.lost.cancelled().await;
    }

    /// Resolves once all earlier work is on disk.
    pub fn flush(&self) -> Pending {
        self.run(|_| Ok(()))
    }

    fn run<T: Send + 'static>(&self, sql: impl Sql<T>) -> Pending<T> {
        self.enqueue(Care::default(), sql)
    }

    fn run_erasing(&self, sql: impl Sql<()>) -> Pending {
        self.enqueue(Care { erases: true, bytes: 0 }, sql)
    }

    fn enqueue<T: Send + 'static>(&self, care: Care, sql: impl Sql<T>) -> Pending<T> {
        let (reply, pending) = oneshot::channel();
        // A full queue drops the work and with it `reply`, which its caller sees as `busy`.
        let _ = self.queue.try_send(Box::new(Task { sql: Some(sql), care, output: None, reply }));
        Pending(pending)
    }
}

#[derive(Clone, Copy, Default)]
struct Care {
    /// It deletes secrets, whose old pages are then cleared from the write-ahead log too.
    erases: bool,
    /// About how much it writes, if that may be much.
    bytes: usize,
}

trait Sql<T>: FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static {}
impl<T, F: FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static> Sql<T> for F {}

trait Work: Send {
    fn care(&self) -> Care;
    fn execute(&mut self, connection: &Connection) -> rusqlite::Result<()>;
    fn finish(self: Box<Self>, committed: Result<()>);
}

struct Task<F, T> {
    sql: Option<F>,
    care: Care,
    output: Option<T>,
    reply: oneshot::Sender<Result<T>>,
}

impl<F: Sql<T>, T: Send> Work for Task<F, T> {
    fn care(&self) -> Care {
        self.care
    }

    fn execute(&mut self, connection: &Connection) -> rusqlite::Result<()> {
        self.output = self.sql.take().map(|sql| sql(connection)).transpose()?;
        Ok(())
    }

    fn finish(self: Box<Self>, committed: Result<()>) {
        let Self { output, reply, .. } = *self;
        if let Some(result) = committed.map(|()| output).transpose() {
            let _ = reply.send(result);
        }
    }
}

struct Writer {
    connection: Connection,
    path: PathBuf,
    lost: CancellationToken,
}

impl Writer {
    fn run(mut self, waiting: &mpsc::Receiver<Box<dyn Work>>) {
        let born = open::identity(&self.path);
        while let Ok(first) = waiting.recv() {
            let all = std::iter::once(first).chain(waiting.try_iter().take(GROUP));
            let mut group = Vec::new();
            for work in all {
                if work.care().bytes < BULKY_BYTES {
                    group.push(work);
                } else {
                    self.settle(std::mem::take(&mut group), born);
                    self.settle(vec![work], born);
                }
            }
            self.settle(group, born);
        }
    }

    /// `born` is the identity of the file that was opened.
    fn settle(&mut self, mut group: Vec<Box<dyn Work>>, born: Option<u64>) {
        if group.is_empty() {
            return;
        }
        let outcome = match self.commit(&mut group) {
            // SQLite goes on writing to an unlinked file, where nothing is safe.
            _ if open::identity(&self.path) != born => Err(self.give_up("it was deleted")),
            Err(error) if open::is_corrupt(&error) => Err(self.give_up("it is corrupt")),
            Err(error) => Err(format!("{error}; check that its disk has room and is writable")),
            Ok(()) => Ok(()),
        };
        let outcome =
            outcome.map_err(|cause| Kind::File.because(format!("cannot use {}: {cause}", self.path.display())));
        if let Err(error) = &outcome {
            tracing::error!("{error}");
        }
        group.into_iter().for_each(|work| work.finish(outcome.clone()));
    }

    fn commit(&mut self, group: &mut [Box<dyn Work>]) -> rusqlite::Result<()> {
        let transaction = self.connection.transaction()?;
        group.iter_mut().try_for_each(|work| work.execute(&transaction))?;
        transaction.commit()?;
        if group.iter().any(|work| work.care().erases)
            && let Err(error) = self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
        {
            tracing::warn!("cannot clear the write-ahead log: {error}");
        }
        Ok(())
    }

    fn give_up(&self, cause: &str) -> String {
        self.lost.cancel();
        format!("{cause}; the daemon is restarting with a new one, so try again")
    }
}

/// Runs a statement that returns no rows.
fn execute(connection: &Connection, sql: &str, params: impl rusqlite::Params) -> rusqlite::Result<()> {
    connection.prepare_cached(sql)?.execute(params).map(drop)
}

/// Collects a query's rows.
fn select<T>(
    connection: &Connection,
    sql: &str,
    params: impl rusqlite::Params,
    read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
) -> rusqlite::Result<Vec<T>> {
    connection.prepare_cached(sql)?.query_map(params, read)?.collect()
}
