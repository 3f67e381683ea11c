//! The device flow (RFC 8628).

use std::time::Duration;

use hashlink::LruCache;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use tokio::time::Instant;

use super::{Client, refusal_code};
use crate::error::{Error, Kind, Result};
use crate::fetch::Context;
use crate::ids;

const SLOW_DOWN: Duration = Duration::from_secs(5);
const MOST_CODES: usize = 1024;
const DAY_S: i64 = 24 * 3600;

#[derive(Clone, Serialize)]
pub struct DeviceCode {
    pub device_code: String,
    pub user_code: String,
    pub verification_uri: String,
    pub verification_uri_complete: Option<String>,
    pub expires_in: u64,
    pub interval: u64,
}

impl Client {
    pub async fn start_device_login(&self, context: &Context) -> Result<DeviceCode> {
        let reply = self.request_device_code(context).await?;
        let seconds =
            |name, default| reply.seconds(name).filter(|it| *it > 0).map_or(default, |it| it.min(DAY_S) as u64);
        // Google says `url`.
        let link = |suffix| {
            reply
                .text(&format!("verification_url{suffix}"))
                .or_else(|| reply.text(&format!("verification_uri{suffix}")))
        };
        Ok(DeviceCode {
            device_code: reply.require("device_code")?,
            user_code: reply.require("user_code")?,
            verification_uri: link("").map_or_else(|| reply.require("verification_uri"), Ok)?,
            verification_uri_complete: link("_complete"),
            expires_in: seconds("expires_in", 900),
            interval: seconds("interval", 5),
        })
    }
}

pub struct Poll {
    pub device_code: SecretString,
    pub interval: Duration,
    pub patience: Duration,
    /// For when nobody is there to call again after a timeout or a 503.
    pub outlasts_faults: bool,
}

/// How fast each device code may be polled, remembered from one call to the next.
pub struct Pace(Mutex<LruCache<String, Gait>>);

#[derive(Clone, Copy, Default)]
struct Gait {
    slowed_by: Duration,
    last_poll: Option<Instant>,
}

impl Default for Pace {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(MOST_CODES)))
    }
}

impl Pace {
    /// Repeats `ask` while the provider says to wait. `None` means that the person has not yet decided.
    pub async fn poll<T, F>(&self, context: &Context, poll: &Poll, ask: impl Fn() -> F) -> Result<Option<T>>
    where
        F: Future<Output = Result<T>>,
    {
        let (key, deadline) = (ids::fingerprint([poll.device_code.expose_secret()]), Instant::now() + poll.patience);
        for polls in 1u64.. {
            let mut gait = self.0.lock().get(&key).copied().unwrap_or_default();
            match gait.last_poll.map(|last| last + poll.interval + gait.slowed_by) {
                Some(next) if next > deadline => break,
                Some(next) => tokio::time::sleep_until(next).await,
                None => {}
            }
            let outcome = ask().await;
            let is_fault = outcome.as_ref().is_err_and(is_passing);
            let goes_on = match outcome.as_ref().err().and_then(refusal_code) {
                Some("authorization_pending") => true,
                Some("slow_down") => {
                    gait.slowed_by += SLOW_DOWN;
                    true
                }
                // RFC 8628 §3.5 has us slow down after a timeout too.
                _ if is_fault => {
                    gait.slowed_by += poll.interval;
                    poll.outlasts_faults
                }
                _ => false,
            };
            self.0.lock().insert(key.clone(), Gait { last_poll: (goes_on || is_fault).then(Instant::now), ..gait });
            match outcome {
                _ if goes_on => {}
                Err(error) if error.kind == Kind::OutcomeUnknown => {
                    return Err(Kind::Timeout.because("the provider did not answer this poll; call again"));
                }
                outcome => return outcome.map(Some),
            }
            context.progress.say(format!("poll {polls}: waiting for the user to approve"));
        }
        Ok(None)
    }
}

fn is_passing(error: &Error) -> bool {
    let status = error.details.get("oauth_error").and_then(|refusal| refusal["status"].as_u64());
    error.kind.is_passing() || error.kind == Kind::OutcomeUnknown || matches!(status, Some(429 | 500..))
}
