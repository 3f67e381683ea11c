//! The three actors that own shared state. Each is a plain struct whose methods neither wait nor
//! block; a request runs in its own task and only asks them short questions.

mod grants;
mod jar;
mod scheduler;
mod sessions;
mod supervisor;
#[cfg(test)]
mod tests;
mod tokens;

pub use grants::RefreshToken;
pub use scheduler::Scheduler;
pub use sessions::{Scope, Sessions};
pub use supervisor::Handle;
use supervisor::Supervisor;
pub use tokens::{Answer, Lease, TokenRequest, Tokens};
use tokio::sync::mpsc;

use crate::error::Result;
use crate::store::Store;

#[derive(Clone)]
pub struct Actors {
    pub sessions: Handle<Sessions>,
    pub tokens: Handle<Tokens>,
    pub scheduler: Handle<Scheduler>,
}

impl Actors {
    /// Loads each actor from the store. The receiver yields each job's id as it falls due.
    pub async fn start(store: &Store, session_max: usize) -> Result<(Self, mpsc::Receiver<String>)> {
        let supervisor = Supervisor::start().await?;
        let (alarm, next_due) = tokio::sync::watch::channel(None);
        let (sessions, tokens, scheduler) = tokio::try_join!(
            supervisor.adopt((store.clone(), session_max)),
            supervisor.adopt(store.clone()),
            supervisor.adopt((store.clone(), alarm)),
        )?;
        let due_jobs = scheduler::start_timer(Handle::clone(&scheduler), next_due);
        Ok((Self { sessions, tokens, scheduler }, due_jobs))
    }
}
