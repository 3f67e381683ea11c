//! The device flow (RFC 8628): waiting for a person to enter a code.

use std::time::Duration;

use hashlink::LruCache;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use tokio::time::Instant;

use crate::error::{Because, DevicePrompt, Error, Kind, Result};
use crate::fetch::Progress;
use crate::ids;

const SLOW_DOWN: Duration = Duration::from_secs(5);
const MOST_CODES: usize = 1024;

#[derive(Clone, Serialize)]
pub struct DeviceCode {
    pub device_code: String,
    #[serde(flatten)]
    pub prompt: DevicePrompt,
    pub expires_in: u64,
    pub interval: u64,
}

pub struct DevicePoll {
    pub device_code: SecretString,
    pub interval: Duration,
    pub patience: Duration,
    /// For when nobody is there to call again after a timeout or a 503.
    pub outlasts_faults: bool,
}

/// How fast each device code may be polled, remembered from one call to the next.
pub struct PollPacer(Mutex<LruCache<String, Pace>>);

#[derive(Clone, Copy, Default)]
struct Pace {
    slowed_by: Duration,
    last_poll: Option<Instant>,
}

impl Default for PollPacer {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(MOST_CODES)))
    }
}

impl PollPacer {
    /// Repeats `ask` while the provider says to wait. `None` means that the person has not yet decided.
    pub async fn poll<T, F>(&self, poll: &DevicePoll, progress: &Progress, ask: impl Fn() -> F) -> Result<Option<T>>
    where
        F: Future<Output = Result<T>>,
    {
        let key = ids::fingerprint([poll.device_code.expose_secret()]);
        let deadline = Instant::now() + poll.patience;
        for polls in 1u64.. {
            let mut pace = self.0.lock().get(&key).copied().unwrap_or_default();
            match pace.last_poll.map(|last| last + poll.interval + pace.slowed_by) {
                Some(next) if next > deadline => break,
                Some(next) => tokio::time::sleep_until(next).await,
                None => {}
            }
            let error = match ask().await {
                Ok(approved) => {
                    self.0.lock().remove(&key);
                    return Ok(Some(approved));
                }
                Err(error) => error,
            };
            let is_fault = is_fault(&error);
            let is_undecided = matches!(error.oauth_code(), Some("authorization_pending" | "slow_down"));
            if error.oauth_code() == Some("slow_down") {
                pace.slowed_by += SLOW_DOWN;
            } else if is_fault {
                // RFC 8628 §3.5 has us slow down after a timeout too.
                pace.slowed_by += poll.interval;
            }
            pace.last_poll = (is_undecided || is_fault).then(Instant::now);
            self.0.lock().insert(key.clone(), pace);

            if is_undecided || (is_fault && poll.outlasts_faults) {
                progress.say(format!("poll {polls}: waiting for the user to approve"));
            } else if error.kind == Kind::OutcomeUnknown {
                return Err(Kind::Timeout.because("the provider did not answer this poll; call again"));
            } else {
                return Err(error);
            }
        }
        Ok(None)
    }
}

/// Whether the poll failed for a reason that says nothing about the person's decision.
fn is_fault(error: &Error) -> bool {
    let status = error.details.oauth_error.as_ref().map(|refusal| refusal.status);
    error.is_transient() || error.kind == Kind::OutcomeUnknown || matches!(status, Some(429 | 500..))
}
