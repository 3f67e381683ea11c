//! A rate limit that is exact: never more than `count` in any span of `period`. A token bucket
//! would let nearly twice that through at first, which is what gets a client banned.

use std::collections::VecDeque;
use std::sync::Arc;

use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::config::Rate;

pub struct RateLimiter {
    rate: Rate,
    /// When each entry of the last period was. The lock is fair, so it is also the queue.
    entries: Mutex<VecDeque<Instant>>,
}

impl RateLimiter {
    /// The `earlier` one if its rate is the same, so that an edit to config.toml resets no limit.
    pub fn reuse_or_new(earlier: Option<Arc<Self>>, rate: Rate) -> Arc<Self> {
        match earlier {
            Some(earlier) if earlier.rate == rate => earlier,
            _ => Arc::new(Self { rate, entries: Mutex::default() }),
        }
    }

    /// Waits for a place.
    pub async fn enter(&self) {
        let mut entries = self.entries.lock().await;
        while let Err(free_at) = self.take_place(&mut entries) {
            tokio::time::sleep_until(free_at).await;
        }
    }

    /// Takes a place if there is one.
    pub async fn try_enter(&self) -> bool {
        self.take_place(&mut *self.entries.lock().await).is_ok()
    }

    fn take_place(&self, entries: &mut VecDeque<Instant>) -> Result<(), Instant> {
        let now = Instant::now();
        while entries.pop_front_if(|entry| *entry + self.rate.period <= now).is_some() {}
        match entries.front() {
            Some(oldest) if entries.len() >= self.rate.count.get() as usize => Err(*oldest + self.rate.period),
            _ => {
                entries.push_back(now);
                Ok(())
            }
        }
    }
}
