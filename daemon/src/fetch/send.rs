//! One attempt at one hop.

use std::pin::pin;
use std::sync::Arc;

use http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use hyper::body::Incoming;
use hyper::ext::ReasonPhrase;
use hyper_util::client::legacy::{self, connect::HttpInfo};
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::failure::{self, Failure};
use super::payload::{Activity, Outgoing};
use super::pools::{Client, Route};
use super::{Body, Fetch, Response, Timeout, dial};
use crate::error::{Error, Kind, invalid};

const MOST_INTERIM_REPLIES: u32 = 1000;

impl Fetch {
    pub(super) async fn attempt(&self, cookies: Option<HeaderValue>) -> Result<Response, Failure> {
        let Self { context, request, .. } = self;
        let route = Route::plan(request, &context.settings).await?;
        let client = context.network.pools.client(&route).await?;
        if let Some(credentials) = &request.credentials {
            credentials.reach.admit(&request.method, &request.headers, request.timeout.duration()).await?;
        }
        if let Some(journal) = context.journal.as_ref().filter(|_| !request.is_idempotent()) {
            journal.sending_write().await?;
        }

        let started = Instant::now();
        // A pool may hold several closed connections, but only a read is worth more than one further try.
        let mut spare_tries = if request.method.is_safe() { 8 } else { usize::from(request.is_idempotent()) };
        let interim_replies = Arc::new(Semaphore::new(0));
        let response = loop {
            let outgoing = self.on_the_wire(cookies.clone(), &route)?;
            match dial::noting_dials(self.exchange(&client, outgoing, started, &interim_replies)).await {
                // The server closed a pooled connection just as we reused it, or turned the request away unread.
                (Err(Failure { error, maybe_sent }), dialled)
                    if error.kind == Kind::Protocol
                        && !(dialled && maybe_sent)
                        && interim_replies.available_permits() == 0
                        && spare_tries > 0 =>
                {
                    spare_tries -= 1;
                }
                (outcome, _) => break outcome?,
            }
        };

        let (head, body) = response.into_parts();
        let (status, version, extensions) = (head.status, head.version, &head.extensions);
        context.progress.answered(status.as_u16());
        let reason = match extensions.get::<ReasonPhrase>() {
            Some(phrase) => String::from_utf8_lossy(phrase.as_bytes()).into_owned(),
            None => status.canonical_reason().unwrap_or_default().to_owned(),
        };
        let peer = extensions.get::<HttpInfo>().filter(|_| route.proxy.is_none()).map(|info| info.remote_addr().ip());
        let has_body =
            request.method != Method::HEAD && !matches!(status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED);
        let body =
            Body::new(body, &head, request.decode && has_body, request.timeout, started, Arc::clone(&context.progress));
        Ok(Response { status, reason, version, headers: head.headers, peer, body })
    }

    /// The request as it is sent, a profile's secrets included, but for its body.
    fn on_the_wire(&self, cookies: Option<HeaderValue>, route: &Route) -> Result<http::Request<Outgoing>, Error> {
        let Self { context, request, .. } = self;
        let (mut url, mut headers) = (request.url.clone(), request.headers.clone());
        if let Some(credentials) = &request.credentials {
            credentials.apply(&mut url, &mut headers);
        }
        let uri = Uri::try_from(url.as_str()).map_err(|error| invalid(format!("the URL cannot be sent: {error}")))?;
        if let Some(account) = route.proxy.as_ref().and_then(|proxy| proxy.authorization_for(&uri)) {
            headers.entry(header::PROXY_AUTHORIZATION).or_insert_with(|| account.clone());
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
        headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        let mut outgoing = http::Request::default();
        (*outgoing.method_mut(), *outgoing.uri_mut(), *outgoing.headers_mut()) = (request.method.clone(), uri, headers);
        Ok(outgoing)
    }

    /// Adds a permit to `interim_replies` for each 1xx.
    async fn exchange(
        &self,
        client: &Client,
        mut outgoing: http::Request<Outgoing>,
        started: Instant,
        interim_replies: &Arc<Semaphore>,
    ) -> Result<http::Response<Incoming>, Failure> {
        let Self { context, request, .. } = self;
        context.progress.begin_body(
            "waiting for the server",
            0,
            Some(request.payload.length()).filter(|length| *length > 0),
        );
        let activity = (request.payload.length() > 0 || !request.is_idempotent()).then(Activity::default);
        if let Some(activity) = &activity {
            *outgoing.body_mut() = request.payload.open(activity.clone(), Arc::clone(&context.progress));
        }
        let counter = Arc::clone(interim_replies);
        hyper::ext::on_informational(&mut outgoing, move |_| counter.add_permits(1));

        let last_activity = || activity.as_ref().and_then(Activity::last);
        let deadline = || match request.timeout {
            Timeout::Whole(limit) => started + limit,
            Timeout::Stall(limit) | Timeout::Head(limit) => last_activity().unwrap_or(started) + limit,
        };
        let (mut response, mut flood) =
            (client.request(outgoing), pin!(interim_replies.acquire_many(MOST_INTERIM_REPLIES)));
        let error = loop {
            tokio::select! {
                biased;
                answered = &mut response => match answered {
                    Ok(response) => return Ok(response),
                    Err(error) if request.is_idempotent() && failure::was_turned_away(&error) => {
                        return Err(self.explain(&error).into());
                    }
                    Err(error) => break self.explain(&error),
                },
                _ = &mut flood => {
                    break Kind::Protocol.because(format!("the server sent {MOST_INTERIM_REPLIES} interim (1xx) replies and no answer"));
                }
                () = tokio::time::sleep_until(deadline()) => if deadline() <= Instant::now() {
                    break failure::timed_out(request.timeout);
                },
            }
        };
        Err(Failure { error, maybe_sent: activity.is_none() || last_activity().is_some() })
    }

    fn explain(&self, error: &legacy::Error) -> Error {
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
