//! The retry scheduler: the pauses that servers asked for, and when each background job is due.

use std::collections::{BTreeSet, HashMap};

use hashlink::LinkedHashMap;
use tokio::sync::{mpsc, watch};

use super::supervisor::{Durable, Handle};
use crate::clock::{self, Millis};
use crate::error::Result;
use crate::store::{JobState, Store};

const MOST_PAUSES: usize = 4096;

pub struct Scheduler {
    store: Store,
    /// Oldest first.
    pauses: LinkedHashMap<String, Millis>,
    queue: BTreeSet<(Millis, String)>,
    due_at: HashMap<String, Millis>,
    /// Tells the timer when the first job is due.
    alarm: watch::Sender<Option<Millis>>,
}

impl Durable for Scheduler {
    type Source = (Store, watch::Sender<Option<Millis>>);

    async fn load((store, alarm): Self::Source) -> Result<Self> {
        let (pauses, jobs) = tokio::try_join!(store.pauses().done(), store.jobs().done())?;
        let pauses = pauses.into_iter().collect();
        let mut scheduler = Self { store, pauses, queue: BTreeSet::new(), due_at: HashMap::new(), alarm };
        for job in jobs.into_iter().filter(|job| matches!(job.state, JobState::Waiting | JobState::Running)) {
            scheduler.schedule(job.id, job.due_at);
        }
        Ok(scheduler)
    }
}

impl Scheduler {
    /// Records a `Retry-After`, for every agent to honour.
    pub fn pause(&mut self, key: String, until: Millis) {
        if self.paused_until(&key) >= until {
            return;
        }
        self.pauses.insert(key.clone(), until);
        let evicted = (self.pauses.len() > MOST_PAUSES).then(|| self.pauses.pop_front()).flatten();
        self.store.save_pause(key, until, evicted.map(|(key, _)| key));
    }

    /// Ends a pause early, unless it has been renewed since it was `seen`.
    pub fn lift(&mut self, key: String, seen: Millis) {
        if self.paused_until(&key) == seen {
            self.pauses.remove(&key);
            self.store.save_pause(key, 0, None);
        }
    }

    pub fn paused_until(&self, key: &str) -> Millis {
        self.pauses.get(key).copied().unwrap_or(0)
    }

    pub fn schedule(&mut self, job: String, due_at: Millis) {
        self.unschedule(&job);
        self.due_at.insert(job.clone(), due_at);
        self.queue.insert((due_at, job));
        self.set_alarm();
    }

    pub fn unschedule(&mut self, job: &str) {
        if let Some((job, due_at)) = self.due_at.remove_entry(job) {
            self.queue.remove(&(due_at, job));
            self.set_alarm();
        }
    }

    fn take_due(&mut self) -> Option<String> {
        let (_, job) = self.queue.first().filter(|(due_at, _)| *due_at <= clock::now())?.clone();
        self.unschedule(&job);
        Some(job)
    }

    fn set_alarm(&self) {
        self.alarm.send_replace(self.queue.first().map(|(due_at, _)| *due_at));
    }
}

/// One task sleeps for all jobs; with none, it never wakes.
pub fn start_timer(scheduler: Handle<Scheduler>, mut alarm: watch::Receiver<Option<Millis>>) -> mpsc::Receiver<String> {
    let (due, due_jobs) = mpsc::channel(1);
    tokio::spawn(async move {
        loop {
            let next = *alarm.borrow_and_update();
            tokio::select! {
                changed = alarm.changed() => if changed.is_err() { return },
                () = clock::sleep_until(next.unwrap_or(0)), if next.is_some() => {
                    if let Ok(Some(job)) = scheduler.ask(Scheduler::take_due).await && due.send(job).await.is_err() {
                        return;
                    }
                }
            }
        }
    });
    due_jobs
}
