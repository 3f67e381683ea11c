//! The wall clock. Every expiry uses it, because the monotonic clock stops while a machine sleeps.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// How long a wait goes on before it looks at the wall clock again.
const LONGEST_NAP: Duration = Duration::from_secs(10);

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

pub async fn sleep_until(moment: Millis) {
    while let Some(left) = Some(until(moment)).filter(|left| !left.is_zero()) {
        tokio::time::sleep(left.min(LONGEST_NAP)).await;
    }
}
