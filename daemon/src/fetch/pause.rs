//! A `Retry-After` that one caller was told holds for every caller that retries.

use std::time::Duration;

use http::{HeaderValue, StatusCode};

use super::{Request, Sender, SessionCookies};
use crate::clock::{self, Millis};
use crate::error::Result;
use crate::ids;

const LONGEST_PAUSE: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Default)]
pub struct SharedPause {
    /// The end of the pause that this request last waited for. If it then succeeds, that pause is lifted.
    seen_until: Option<Millis>,
}

impl SharedPause {
    pub async fn wait_out(&mut self, sender: &Sender, request: &Request, cookies: &mut SessionCookies) -> Result<()> {
        if request.retry.is_none() {
            return Ok(());
        }
        // This looks up the session's id, which is part of the pause's key.
        cookies.for_hop(sender, request).await?;
        let wait = self.time_left(sender, request, cookies).await?;
        if !wait.is_zero() {
            sender.progress().say(format!("the server asked for a pause; waiting {} ms", wait.as_millis()));
            tokio::time::sleep(wait).await;
        }
        Ok(())
    }

    /// Never more than the request's own `max_backoff`.
    pub async fn time_left(
        &mut self,
        sender: &Sender,
        request: &Request,
        cookies: &SessionCookies,
    ) -> Result<Duration> {
        let Some(retry) = &request.retry else { return Ok(Duration::ZERO) };
        let until = sender.scheduler().paused_until(key(request, cookies)).await?;
        self.seen_until = (until > clock::now()).then_some(until);
        Ok(clock::until(until).min(retry.max_backoff))
    }

    /// Starts a pause if the server `asked` for one, and ends one early if it is serving again.
    pub async fn update_from_response(
        &mut self,
        sender: &Sender,
        request: &Request,
        cookies: &SessionCookies,
        status: StatusCode,
        asked: Option<Duration>,
    ) -> Result<()> {
        match (asked, self.seen_until.take()) {
            (Some(wait), _) => {
                let until = clock::after(wait.min(LONGEST_PAUSE));
                sender.scheduler().pause(key(request, cookies), until).await
            }
            (None, Some(seen)) if status.is_success() => {
                sender.scheduler().lift_pause(key(request, cookies), seen).await
            }
            (None, _) => Ok(()),
        }
    }
}

/// Servers limit each account apart, so a pause is for one origin and one identity.
fn key(request: &Request, cookies: &SessionCookies) -> String {
    let origin = request.url.origin().ascii_serialization();
    let profile = request.rules.as_ref().map_or("", |rules| &rules.profile);
    let session = cookies.session_id().unwrap_or("");
    let mut secrets: Vec<_> = request.secret_headers().map(HeaderValue::as_bytes).collect();
    secrets.sort_unstable();
    ids::fingerprint([&origin, profile, session].map(str::as_bytes).into_iter().chain(secrets))
}
