//! The wall clock. Every expiry uses it, because the monotonic clock stops while a machine sleeps.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::sync::watch;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

pub fn now() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, millis)
}

pub fn millis(duration: Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}

pub fn after(duration: Duration) -> Millis {
    now().saturating_add(millis(duration))
}

/// The time left until `moment`; zero once it has passed.
pub fn until(moment: Millis) -> Duration {
    Duration::from_millis(moment.saturating_sub(now()).try_into().unwrap_or(0))
}

/// Rings at the earliest moment that it has been set for. Unset, it never wakes its thread.
#[derive(Clone)]
pub struct Alarm {
    moment: watch::Sender<Option<Millis>>,
    /// How long it sleeps before it looks at the wall clock again.
    longest_nap: Duration,
    /// Moments are rounded up to a multiple of this.
    step: Millis,
}

impl Alarm {
    /// For work that somebody waits for. It notices within seconds that the machine has slept.
    pub fn punctual() -> Self {
        Self { moment: watch::Sender::default(), longest_nap: Duration::from_secs(10), step: 1 }
    }

    /// For erasing what has expired. It sleeps the whole way, and rings at most once a second.
    pub fn for_expiry() -> Self {
        Self { moment: watch::Sender::default(), longest_nap: Duration::MAX, step: 1000 }
    }

    pub fn ring_by(&self, moment: Millis) {
        let rounded = moment.saturating_add(self.step - 1) / self.step * self.step;
        self.moment.send_if_modified(|set_for| {
            let is_sooner = set_for.is_none_or(|earlier| rounded < earlier);
            if is_sooner {
                *set_for = Some(rounded);
            }
            // After a machine's sleep it may be overdue, and must look at the clock again.
            is_sooner || set_for.is_some_and(|earlier| earlier <= now())
        });
    }

    pub fn unset(&self) {
        self.moment.send_replace(None);
    }

    /// Waits until it rings, which leaves it unset.
    pub async fn ringing(&self) {
        let mut changes = self.moment.subscribe();
        loop {
            let left = changes.borrow_and_update().map(until);
            match left {
                Some(Duration::ZERO) => return self.unset(),
                Some(left) => drop(tokio::time::timeout(left.min(self.longest_nap), changes.changed()).await),
                None => drop(changes.changed().await),
            }
        }
    }
}
