//! What the retry scheduler holds, and what it does with each message.

use std::collections::{BTreeSet, HashMap};

use hashlink::LinkedHashMap;
use ractor::RpcReplyPort;
use tokio::sync::mpsc::UnboundedSender;

use super::Message;
use crate::actors::supervisor::{State, answer};
use crate::clock::{self, Alarm, Millis};
use crate::error::Result;
use crate::store::Store;

const MOST_PAUSES: usize = 4096;

pub(super) struct Schedule {
    store: Store,
    alarm: Alarm,
    /// Oldest first.
    pauses: LinkedHashMap<String, Millis>,
    queue: BTreeSet<(Millis, String)>,
    due_at: HashMap<String, Millis>,
    announce_due: UnboundedSender<String>,
}

impl State for Schedule {
    type Message = Message;
    type Source = (Store, UnboundedSender<String>);

    async fn load((store, announce_due): Self::Source, alarm: Alarm) -> Result<Self> {
        let (pauses, jobs) = tokio::try_join!(store.pauses().done(), store.jobs().done())?;
        let pauses = pauses.into_iter().collect();
        let mut schedule = Self { store, alarm, pauses, queue: BTreeSet::new(), due_at: HashMap::new(), announce_due };
        for job in jobs.into_iter().filter(|job| !job.state.has_ended()) {
            schedule.add(job.id, job.due_at);
        }
        schedule.set_alarm();
        Ok(schedule)
    }

    fn handle(&mut self, message: Message) {
        let reply = match message {
            Message::PausedUntil { key, reply } => return answer(reply, self.paused_until(&key)),
            Message::Pause { key, until, reply } => {
                self.pause(key, until);
                reply
            }
            Message::LiftPause { key, seen, reply } => {
                self.lift_pause(key, seen);
                reply
            }
            Message::Schedule { job, due_at, reply } => {
                self.add(job, due_at);
                reply
            }
            Message::Unschedule { job, reply } => {
                self.remove(&job);
                reply
            }
            Message::AnnounceDueJobs(reply) => {
                self.announce_due_jobs();
                reply
            }
        };
        self.set_alarm();
        answer(reply, ());
    }

    fn alarm_message(handled: RpcReplyPort<()>) -> Message {
        Message::AnnounceDueJobs(handled)
    }
}

impl Schedule {
    fn pause(&mut self, key: String, until: Millis) {
        if self.paused_until(&key) >= until {
            return;
        }
        self.pauses.insert(key.clone(), until);
        let evicted = if self.pauses.len() > MOST_PAUSES { self.pauses.pop_front() } else { None };
        self.store.save_pause(key, until, evicted.map(|(key, _)| key));
    }

    fn lift_pause(&mut self, key: String, seen: Millis) {
        if self.paused_until(&key) == seen {
            self.pauses.remove(&key);
            self.store.save_pause(key, 0, None);
        }
    }

    fn paused_until(&self, key: &str) -> Millis {
        self.pauses.get(key).copied().unwrap_or(0)
    }

    fn add(&mut self, job: String, due_at: Millis) {
        self.remove(&job);
        self.due_at.insert(job.clone(), due_at);
        self.queue.insert((due_at, job));
    }

    fn remove(&mut self, job: &str) {
        if let Some((job, due_at)) = self.due_at.remove_entry(job) {
            self.queue.remove(&(due_at, job));
        }
    }

    fn announce_due_jobs(&mut self) {
        while let Some((due_at, job)) = self.queue.first().cloned()
            && due_at <= clock::now()
        {
            self.remove(&job);
            let _ = self.announce_due.send(job);
        }
    }

    fn set_alarm(&self) {
        self.alarm.unset();
        if let Some((first, _)) = self.queue.first() {
            self.alarm.ring_by(*first);
        }
    }
}
