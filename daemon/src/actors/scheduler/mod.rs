//! The retry scheduler: the pauses that servers asked for, and when each background job is due.

mod state;

use ractor::RpcReplyPort;
use state::Schedule;
use tokio::sync::mpsc::UnboundedSender;

use super::supervisor::{Address, Supervisor};
use crate::clock::{Alarm, Millis};
use crate::error::Result;
use crate::store::Store;

pub(super) enum Message {
    Pause { key: String, until: Millis, reply: RpcReplyPort<()> },
    LiftPause { key: String, seen: Millis, reply: RpcReplyPort<()> },
    PausedUntil { key: String, reply: RpcReplyPort<Millis> },
    Schedule { job: String, due_at: Millis, reply: RpcReplyPort<()> },
    Unschedule { job: String, reply: RpcReplyPort<()> },
    AnnounceDueJobs(RpcReplyPort<()>),
}

#[derive(Clone)]
pub struct Scheduler(pub(super) Address<Message>);

impl Scheduler {
    pub(super) async fn start(supervisor: &Supervisor, store: &Store, due: UnboundedSender<String>) -> Result<Self> {
        supervisor.start_actor::<Schedule>((store.clone(), due), Alarm::punctual()).await.map(Self)
    }

    /// Records a `Retry-After`, for every agent to honour.
    pub async fn pause(&self, key: String, until: Millis) -> Result<()> {
        self.0.ask(|reply| Message::Pause { key, until, reply }).await
    }

    /// Ends a pause early, unless it has been renewed since it was `seen`.
    pub async fn lift_pause(&self, key: String, seen: Millis) -> Result<()> {
        self.0.ask(|reply| Message::LiftPause { key, seen, reply }).await
    }

    /// A moment in the past if there is no pause.
    pub async fn paused_until(&self, key: String) -> Result<Millis> {
        self.0.ask(|reply| Message::PausedUntil { key, reply }).await
    }

    /// Replaces any earlier time for this job.
    pub async fn schedule(&self, job: String, due_at: Millis) -> Result<()> {
        self.0.ask(|reply| Message::Schedule { job, due_at, reply }).await
    }

    pub async fn unschedule(&self, job: String) -> Result<()> {
        self.0.ask(|reply| Message::Unschedule { job, reply }).await
    }
}
