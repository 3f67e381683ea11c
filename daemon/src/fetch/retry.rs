//! Whether to send a hop again, and how long to wait first. Nothing here has an effect.

use std::time::{Duration, SystemTime};

use http::{StatusCode, header};

use super::{Request, Response};

/// A pool may hold several closed connections, and a busy server may close one after another.
const MOST_RESENDS: u32 = 8;

/// The caller's `retry`.
#[derive(Clone, Debug)]
pub struct Retry {
    /// Further attempts after the first.
    pub max: u32,
    pub on_status: Option<Vec<u16>>,
    pub backoff: Duration,
    pub max_backoff: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self { max: 3, on_status: None, backoff: Duration::from_millis(500), max_backoff: Duration::from_secs(10) }
    }
}

/// What kept an attempt from ending its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureStage {
    /// No byte of it left this machine.
    NotSent,
    /// The server says that it did nothing with it, or a pooled connection closed before taking it.
    NotProcessed,
    /// As `NotProcessed`, and the server asks for HTTP/1.1.
    NeedsHttp1,
    /// A pooled connection closed as it was used, so it most likely went unread.
    StaleConnection,
    Unanswered,
    Status {
        status: StatusCode,
        retry_after: Option<Duration>,
    },
    BodyBrokeOff,
    /// Asked for the rest of a body, the server sent something else.
    CannotResume,
}

/// How often a request has been sent again so far.
#[derive(Clone, Copy, Default)]
pub struct ResendCounts {
    /// After a wait, under the caller's `retry`.
    pub retries: u32,
    /// At once, since the last wait or hop.
    pub resends: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Decision {
    ResendNow,
    WaitThenRetry(Duration),
    /// The response or the error stands.
    Stop,
    /// A write may or may not have happened.
    OutcomeUnknown,
    /// A write happened, though its answer is lost.
    TookEffect,
}

pub fn decide(request: &Request, stage: FailureStage, counts: ResendCounts) -> Decision {
    let is_repeatable = request.is_idempotent();
    let most_resends = match stage {
        FailureStage::NotProcessed | FailureStage::NeedsHttp1 | FailureStage::CannotResume => MOST_RESENDS,
        FailureStage::StaleConnection if request.method.is_safe() => MOST_RESENDS,
        FailureStage::StaleConnection if is_repeatable => 1,
        FailureStage::StaleConnection | FailureStage::Unanswered if !is_repeatable => return Decision::OutcomeUnknown,
        FailureStage::BodyBrokeOff if !is_repeatable => return Decision::TookEffect,
        _ => 0,
    };
    if counts.resends < most_resends {
        return Decision::ResendNow;
    }
    let Some(retry) = request.retry.as_ref().filter(|retry| counts.retries < retry.max) else { return Decision::Stop };
    let backoff = retry.backoff.saturating_mul(2u32.saturating_pow(counts.retries)).min(retry.max_backoff);
    match stage {
        FailureStage::Status { status, .. } if !is_retried_on(request, status) => Decision::Stop,
        FailureStage::Status { retry_after: Some(asked), .. } if asked > retry.max_backoff => Decision::Stop,
        FailureStage::Status { retry_after: Some(asked), .. } => Decision::WaitThenRetry(backoff.max(asked)),
        _ => Decision::WaitThenRetry(backoff),
    }
}

/// After a 502 or 504 a write may well have happened, so only the caller can ask to repeat it.
fn is_retried_on(request: &Request, status: StatusCode) -> bool {
    let status = status.as_u16();
    match &request.retry {
        None => false,
        Some(Retry { on_status: Some(listed), .. }) => listed.contains(&status),
        Some(_) => status == 503 || (request.is_idempotent() && matches!(status, 502 | 504)),
    }
}

/// The response's `Retry-After`, on a status where that asks for a pause.
pub fn wait_asked_for(request: &Request, response: &Response) -> Option<Duration> {
    if !matches!(response.status.as_u16(), 429 | 503) && !is_retried_on(request, response.status) {
        return None;
    }
    retry_after(response)
}

pub fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.header(header::RETRY_AFTER)?.trim();
    if let Ok(seconds) = text.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let moment = httpdate::parse_http_date(text).ok()?;
    Some(moment.duration_since(SystemTime::now()).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use http::Method;

    use super::Decision::{OutcomeUnknown, ResendNow, Stop, TookEffect, WaitThenRetry};
    use super::*;
    use crate::fetch::Timeout;

    #[test]
    fn a_write_is_repeated_only_if_it_is_known_to_be_unread() {
        let wait = || WaitThenRetry(Duration::from_millis(500));
        let status = |code: u16| FailureStage::Status { status: code.try_into().unwrap(), retry_after: None };
        let cases = [
            (FailureStage::NotSent, [Stop, wait(), Stop, wait()]),
            (FailureStage::NotProcessed, [ResendNow, ResendNow, ResendNow, ResendNow]),
            (FailureStage::StaleConnection, [ResendNow, ResendNow, OutcomeUnknown, OutcomeUnknown]),
            (FailureStage::Unanswered, [Stop, wait(), OutcomeUnknown, OutcomeUnknown]),
            (FailureStage::BodyBrokeOff, [Stop, wait(), TookEffect, TookEffect]),
            (status(503), [Stop, wait(), Stop, wait()]),
            (status(504), [Stop, wait(), Stop, Stop]),
        ];
        for (stage, expected) in cases {
            let decided = [(Method::GET, false), (Method::GET, true), (Method::POST, false), (Method::POST, true)].map(
                |(method, retries)| {
                    let url = "http://a.example/".parse().unwrap();
                    let mut request = Request::new(method, url, Timeout::whole(Duration::ZERO));
                    request.retry = retries.then(Retry::default);
                    decide(&request, stage, ResendCounts::default())
                },
            );
            assert_eq!(decided, expected, "{stage:?}");
        }
    }
}
