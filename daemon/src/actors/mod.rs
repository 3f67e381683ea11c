//! The three actors that own shared state. Each has a folder: `mod.rs` holds its messages and the
//! handle that sends them, and `state.rs` what it does with them. None waits on the network or the
//! disk: it queues a write, and the handle waits for the receipt.

mod scheduler;
mod sessions;
mod supervisor;
#[cfg(test)]
mod tests;
mod tokens;

pub use scheduler::Scheduler;
pub use sessions::{CookieJarId, Jar, ListedSession, Scope, Sessions};
use supervisor::Supervisor;
pub use tokens::{Lease, ListedToken, RefreshToken, TokenAnswer, TokenRequest, Tokens};
use tokio::sync::mpsc;

use crate::error::Result;
use crate::store::Store;

#[derive(Clone)]
pub struct Actors {
    pub sessions: Sessions,
    pub tokens: Tokens,
    pub scheduler: Scheduler,
}

/// Each job's id, as it falls due. It never holds more than there are unfinished jobs.
pub type DueJobs = mpsc::UnboundedReceiver<String>;

impl Actors {
    /// Loads each actor from the store.
    pub async fn start(store: &Store, most_sessions: usize) -> Result<(Self, DueJobs)> {
        let supervisor = Supervisor::start().await?;
        let (announce_due, due_jobs) = mpsc::unbounded_channel();
        let (sessions, tokens, scheduler) = tokio::try_join!(
            Sessions::start(&supervisor, store, most_sessions),
            Tokens::start(&supervisor, store),
            Scheduler::start(&supervisor, store, announce_due),
        )?;
        Ok((Self { sessions, tokens, scheduler }, due_jobs))
    }
}
