//! One attempt at one hop.

use std::sync::Arc;

use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use hyper::ext::ReasonPhrase;
use tokio::time::Instant;
use url::Url;

use super::failure::{self, Failure};
use super::payload::Activity;
use super::pools::{self, Route};
use super::{Body, Fetch, Response, Timeout};
use crate::error::{Error, Kind};

impl Fetch {
    pub(super) async fn attempt(&self, cookies: Option<HeaderValue>) -> Result<Response, Failure> {
        let Self { context, request, .. } = self;
        let route = Route::plan(request, &context.settings).await?;
        let is_direct = route.is_direct();
        let client = context.network.pools.client(route).await?;
        if let Some(credentials) = &request.credentials {
            credentials.reach.admit(&request.method, &request.headers, request.timeout.duration()).await?;
        }
        if let Some(journal) = context.journal.as_ref().filter(|_| !request.is_idempotent()) {
            journal.sending_write().await?;
        }

        let started = Instant::now();
        // A pool may hold several closed connections, but only a read is worth more than one further try.
        let mut spare_tries = if request.method.is_safe() { 3 } else { usize::from(request.is_idempotent()) };
        let mut response = loop {
            let (url, headers) = self.on_the_wire(cookies.clone());
            match pools::noting_dials(self.exchange(&client, url, headers, started)).await {
                // The server closed a pooled connection just as we reused it.
                (Err(failure), false) if failure.error.kind == Kind::Protocol && spare_tries > 0 => {
                    spare_tries -= 1;
                }
                (outcome, _) => break outcome?,
            }
        };

        let (status, version) = (response.status(), response.version());
        context.progress.answered(status.as_u16());
        let reason = match response.extensions().get::<ReasonPhrase>() {
            Some(phrase) => String::from_utf8_lossy(phrase.as_bytes()).into_owned(),
            None => status.canonical_reason().unwrap_or_default().to_owned(),
        };
        let peer = response.remote_addr().filter(|_| is_direct).map(|address| address.ip());
        let headers = std::mem::take(response.headers_mut());
        let has_body =
            request.method != Method::HEAD && !matches!(status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED);
        let body = Body::new(
            response,
            &headers,
            request.decode && has_body,
            request.timeout,
            started,
            Arc::clone(&context.progress),
        );
        Ok(Response { status, reason, version, headers, peer, body })
    }

    /// The URL and headers as they are sent, a profile's secrets included.
    fn on_the_wire(&self, cookies: Option<HeaderValue>) -> (Url, HeaderMap) {
        let Self { context, request, .. } = self;
        let (mut url, mut headers) = (request.url.clone(), request.headers.clone());
        if let Some(credentials) = &request.credentials {
            credentials.apply(&mut url, &mut headers);
        }
        add_cookies(&mut headers, cookies);
        headers.entry(header::USER_AGENT).or_insert_with(|| context.settings.user_agent.clone());
        if let Some((from, validator)) = &request.resume {
            headers.insert(header::RANGE, format!("bytes={from}-").parse().expect("ASCII"));
            headers.insert(header::IF_RANGE, validator.clone());
        }
        // A range of a compressed body could not be decoded.
        if request.decode && !headers.contains_key(header::RANGE) {
            headers.entry(header::ACCEPT_ENCODING).or_insert(HeaderValue::from_static("deflate, gzip, br, zstd"));
        }
        if request.payload.length() == 0 && matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(header::CONTENT_LENGTH, 0.into());
        }
        (url, headers)
    }

    async fn exchange(
        &self,
        client: &reqwest::Client,
        url: Url,
        headers: HeaderMap,
        started: Instant,
    ) -> Result<reqwest::Response, Failure> {
        let Self { context, request, .. } = self;
        let mut outgoing = reqwest::Request::new(request.method.clone(), url);
        *outgoing.headers_mut() = headers;
        context.progress.begin_body(
            "waiting for the server",
            0,
            Some(request.payload.length()).filter(|length| *length > 0),
        );
        let activity = (request.payload.length() > 0 || !request.is_idempotent()).then(Activity::default);
        if let Some(activity) = &activity {
            *outgoing.body_mut() =
                Some(reqwest::Body::wrap(request.payload.open(activity.clone(), Arc::clone(&context.progress))));
        }

        let last_activity = || activity.as_ref().and_then(Activity::last);
        let deadline = || match request.timeout {
            Timeout::Whole(limit) => started + limit,
            Timeout::Stall(limit) | Timeout::Head(limit) => last_activity().unwrap_or(started) + limit,
        };
        let mut response = std::pin::pin!(client.execute(outgoing));
        let error = loop {
            match tokio::time::timeout_at(deadline(), &mut response).await {
                Ok(Ok(response)) => return Ok(response),
                Ok(Err(error)) => break self.explain(&error),
                Err(_) if deadline() <= Instant::now() => break failure::timed_out(request.timeout),
                Err(_) => {}
            }
        };
        Err(Failure { error, maybe_sent: activity.is_none() || last_activity().is_some() })
    }

    fn explain(&self, error: &reqwest::Error) -> Error {
        let explained = failure::explain(error, &self.request.url);
        if explained.kind == Kind::Tls && self.request.skip_verification && !self.context.settings.allow_insecure_tls {
            return explained.and(super::STILL_VERIFIED);
        }
        explained
    }
}

/// Adds a session's cookies after any that the caller wrote.
pub fn add_cookies(headers: &mut HeaderMap, cookies: Option<HeaderValue>) {
    let Some(cookies) = cookies else { return };
    let all: Vec<_> = headers.get_all(header::COOKIE).iter().chain([&cookies]).map(HeaderValue::as_bytes).collect();
    let joined = HeaderValue::from_bytes(&all.join(&b"; "[..])).unwrap_or(cookies);
    headers.insert(header::COOKIE, joined);
}
