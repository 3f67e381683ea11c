//! When to try again, and how long to wait first.

use std::time::{Duration, SystemTime};

use http::{HeaderValue, header};

use super::failure::Failure;
use super::{Fetch, Response};
use crate::error::{Error, Kind, Result};
use crate::{clock, ids, json};

const LONGEST_PAUSE: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone, Debug)]
pub struct Retry {
    /// Further attempts after the first.
    pub max: u32,
    pub on_status: Option<Vec<u16>>,
    pub backoff: Duration,
    pub max_backoff: Duration,
}

impl Retry {
    /// After a 502 or 504 a write may well have happened, so only the caller can ask to repeat it.
    fn covers(&self, status: u16, is_idempotent: bool) -> bool {
        match &self.on_status {
            Some(listed) => listed.contains(&status),
            None => status == 503 || (is_idempotent && matches!(status, 502 | 504)),
        }
    }

    fn backoff_after(&self, retries: u32) -> Duration {
        self.backoff.saturating_mul(2u32.saturating_pow(retries)).min(self.max_backoff)
    }
}

impl Fetch {
    /// For a body that broke off: waits and returns `Ok` if the hop may be sent again.
    pub async fn recover(&mut self, error: Error) -> Result<()> {
        if !self.request.is_idempotent() {
            return Err(error.and("The server had already answered, so the request took effect"));
        }
        self.recover_from(Failure { error, maybe_sent: true }).await
    }

    pub(super) async fn recover_from(&mut self, Failure { error, maybe_sent }: Failure) -> Result<()> {
        let is_passing = error.kind.is_passing();
        if is_passing && maybe_sent && !self.request.is_idempotent() {
            let method = &self.request.method;
            return Err(Kind::OutcomeUnknown
                .because(&error)
                .with("cause", json::value(&error.kind))
                .and(format!("The {method} was sent, so it may have taken effect: check before you send it again")));
        }
        match self.retry_left().filter(|_| is_passing) {
            Some(retry) => self.back_off(retry.backoff_after(self.trail.retries)).await,
            None if self.trail.retries > 0 => Err(error.with("attempts", self.trail.retries + 1)),
            None => Err(error),
        }
    }

    /// How long to wait before repeating the hop; `None` if this response stands.
    pub(super) async fn wait_after(&mut self, response: &Response) -> Result<Option<Duration>> {
        let (status, is_idempotent) = (response.status.as_u16(), self.request.is_idempotent());
        let is_covered = self.request.retry.as_ref().is_some_and(|retry| retry.covers(status, is_idempotent));
        let asked = (is_covered || matches!(status, 429 | 503)).then(|| retry_after(response)).flatten();
        if let Some(asked) = asked {
            let (key, until) = (self.pause_key(), clock::after(asked.min(LONGEST_PAUSE)));
            self.actors().scheduler.pause(key, until).await?;
        }
        // The server is serving again, before the time that it named.
        if let Some(seen) = self.pause_seen.take().filter(|_| response.status.is_success()) {
            let key = self.pause_key();
            self.actors().scheduler.lift_pause(key, seen).await?;
        }
        let retry =
            self.retry_left().filter(|retry| is_covered && asked.is_none_or(|asked| asked <= retry.max_backoff));
        let wait = retry.map(|retry| retry.backoff_after(self.trail.retries).max(asked.unwrap_or_default()));
        self.trail.retry_after = asked.filter(|_| wait.is_none());
        Ok(wait)
    }

    pub(super) async fn back_off(&mut self, wait: Duration) -> Result<()> {
        self.trail.retries += 1;
        let wait = wait.max(self.shared_pause().await?);
        self.context.progress.say(format!("attempt {} failed; waiting {} ms", self.trail.retries, wait.as_millis()));
        match &self.context.journal {
            Some(journal) => journal.wait(clock::after(wait), self.trail.retries, self.is_first_hop).await,
            None => {
                tokio::time::sleep(wait).await;
                Ok(())
            }
        }
    }

    /// Before a hop's first attempt, waits out what the server told another agent. Says whether it waited.
    pub(super) async fn honour_shared_pause(&mut self) -> Result<bool> {
        if std::mem::replace(&mut self.rested, true) {
            return Ok(false);
        }
        let pause = self.shared_pause().await?;
        if !pause.is_zero() {
            self.context.progress.say(format!("the server asked for a pause; waiting {} ms", pause.as_millis()));
            tokio::time::sleep(pause).await;
        }
        Ok(!pause.is_zero())
    }

    async fn shared_pause(&mut self) -> Result<Duration> {
        let Some(retry) = &self.request.retry else { return Ok(Duration::ZERO) };
        let key = self.pause_key();
        let until = self.actors().scheduler.paused_until(key).await?;
        self.pause_seen = Some(until).filter(|until| *until > clock::now());
        Ok(clock::until(until).min(retry.max_backoff))
    }

    /// Servers limit each account apart, so a pause is for one origin and one identity.
    fn pause_key(&self) -> String {
        let request = &self.request;
        let origin = request.url.origin().ascii_serialization();
        let profile = request.credentials.as_ref().map_or("", |credentials| &credentials.reach.profile);
        let mut secrets: Vec<_> = request.secret_headers().map(HeaderValue::as_bytes).collect();
        secrets.sort_unstable();
        ids::fingerprint(
            [&origin, profile, request.session.as_deref().unwrap_or("")].map(str::as_bytes).into_iter().chain(secrets),
        )
    }

    fn retry_left(&self) -> Option<&Retry> {
        self.request.retry.as_ref().filter(|retry| self.trail.retries < retry.max)
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.header(header::RETRY_AFTER)?.trim();
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default()),
    }
}
