//! One sending of one hop, by reqwest.

use std::pin::pin;
use std::sync::Arc;

use http::{HeaderValue, Method, StatusCode, header};
use hyper::ext::ReasonPhrase;
use tokio::time::Instant;

use super::cookies::HopCookies;
use super::payload::Activity;
use super::pools::{self, PoolLease};
use super::range::Widening;
use super::retry::FailureStage;
use super::route::Route;
use super::trace::TracedHop;
use super::{Body, Credentials, Failure, Request, Response, Sender, TimeoutKind, failure};
use crate::error::{Kind, Result};

pub struct Attempt<'a> {
    sender: &'a Sender,
    request: &'a Request,
    route: Route,
    pool: PoolLease,
}

impl<'a> Attempt<'a> {
    /// Has the guard judge the URL, and finds the connections that it may use.
    pub async fn prepare(sender: &'a Sender, request: &'a Request) -> Result<Self> {
        let route = Route::plan(request, sender.settings()).await?;
        let pool = sender.pools().lease(&route).await?;
        Ok(Self { sender, request, route, pool })
    }

    /// Returns once the response's head has arrived. The time limit runs from `started`.
    pub async fn send(
        self,
        credentials: Option<&Credentials>,
        cookies: HopCookies,
        started: Instant,
        traced: &mut Option<Box<TracedHop>>,
    ) -> Result<Response, Failure> {
        let progress = self.sender.progress();
        let payload = &self.request.payload;
        progress.begin_body("waiting for the server", 0, (payload.length() > 0).then(|| payload.length()));

        let mut outgoing = self.build_request(credentials, cookies);
        // A resumed download is one stream to its reader, who finds a secret that lies across the break.
        let mut widening = None;
        if self.request.may_echo_secrets && self.request.resume.is_none() {
            widening = Widening::apply(outgoing.headers_mut(), self.sender.known_secrets());
        }
        // reqwest polls a body only once a connection has taken the request. So a write gets one even if it
        // is empty: that is how we know whether a write that failed may have been sent.
        let activity = (payload.length() > 0 || !self.request.is_idempotent()).then(Activity::default);
        if let Some(activity) = &activity {
            *outgoing.body_mut() = Some(reqwest::Body::wrap(payload.open(activity.clone(), Arc::clone(progress))));
        }
        if self.request.is_traced {
            let has_proxy_login = self.route.proxy.as_ref().is_some_and(|proxy| proxy.http_auth.is_some());
            *traced = Some(Box::new(TracedHop::of(&outgoing, payload.length(), credentials, has_proxy_login)));
        }
        let sent_at = Instant::now();
        let answer = pools::noting_dials(self.pool.client().execute(outgoing));
        let answer = self.within_time_limit(answer, started, activity.as_ref()).await;

        let may_be_sent = activity.is_none_or(|activity| activity.last().is_some());
        if let (Some(traced), Some((_, dial))) = (traced.as_mut(), &answer) {
            traced.note_dial(dial.took);
        }
        match answer {
            Some((Ok(response), _)) => {
                let response = self.into_response(response, widening, started)?;
                if let Some(traced) = traced {
                    traced.note_answer(&response, sent_at.elapsed());
                }
                Ok(response)
            }
            Some((Err(error), dial)) => Err(self.failure(&error, may_be_sent, dial.has_begun)),
            None => {
                // An HTTP/2 connection that has gone silent would otherwise be used again and again.
                self.sender.pools().retire(&self.route, &self.pool);
                let stage = if may_be_sent { FailureStage::Unanswered } else { FailureStage::NotSent };
                Err(Failure::new(self.request.timeout.error(), stage))
            }
        }
    }

    /// The request as it is sent, a profile's secrets included, but for its body.
    fn build_request(&self, credentials: Option<&Credentials>, cookies: HopCookies) -> reqwest::Request {
        let request = self.request;
        let mut url = request.url.clone();
        let mut headers = request.headers.clone();
        if let Some(credentials) = credentials {
            credentials.apply(&mut url, &mut headers);
        }
        cookies.add_to(&mut headers);
        if let Some(csrf) = credentials.and_then(|credentials| credentials.csrf.as_ref()) {
            super::credentials::add_csrf_token(csrf, &url, &mut headers);
        }
        headers.entry(header::USER_AGENT).or_insert_with(|| self.sender.settings().user_agent.clone());
        if let Some((from, validator)) = &request.resume {
            headers.insert(header::RANGE, format!("bytes={from}-").parse().expect("ASCII"));
            headers.insert(header::IF_RANGE, validator.clone());
        }
        // The caller could name a coding that we cannot see into.
        if request.may_echo_secrets && headers.get_all(header::ACCEPT_ENCODING).iter().any(|it| it != "identity") {
            headers.remove(header::ACCEPT_ENCODING);
        }
        // A range of a compressed body could not be decoded.
        if request.decode && !headers.contains_key(header::RANGE) {
            headers.entry(header::ACCEPT_ENCODING).or_insert(HeaderValue::from_static("deflate, gzip, br, zstd"));
        }
        if request.payload.length() == 0 && matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(header::CONTENT_LENGTH, 0.into());
        }
        let mut outgoing = reqwest::Request::new(request.method.clone(), url);
        *outgoing.headers_mut() = headers;
        outgoing
    }

    /// `None` if the time runs out. A limit on stalls starts again whenever some of the body is sent.
    async fn within_time_limit<T>(
        &self,
        answer: impl Future<Output = T>,
        started: Instant,
        activity: Option<&Activity>,
    ) -> Option<T> {
        let timeout = self.request.timeout;
        let deadline = || match timeout.kind {
            TimeoutKind::Whole => started + timeout.limit,
            TimeoutKind::Stall | TimeoutKind::Head => {
                activity.and_then(Activity::last).unwrap_or(started) + timeout.limit
            }
        };
        let mut answer = pin!(answer);
        loop {
            match tokio::time::timeout_at(deadline(), &mut answer).await {
                Ok(answer) => return Some(answer),
                Err(_) if deadline() <= Instant::now() => return None,
                Err(_) => {}
            }
        }
    }

    fn failure(&self, cause: &reqwest::Error, may_be_sent: bool, has_dialled: bool) -> Failure {
        let error = failure::explain(cause, &self.request.url);
        if error.kind == Kind::Tls && self.request.skip_verification && !self.sender.settings().allow_insecure_tls {
            return error.add_sentence(failure::STILL_VERIFIED).into();
        }
        Failure::new(error, failure::stage(cause, may_be_sent, has_dialled))
    }

    fn into_response(
        self,
        mut response: reqwest::Response,
        widening: Option<Widening>,
        started: Instant,
    ) -> Result<Response> {
        let mut status = response.status();
        let version = response.version();
        let mut headers = std::mem::take(response.headers_mut());
        let slice = widening.map(|widening| widening.undo(&mut status, &mut headers)).transpose()?.flatten();
        let reason = match response.extensions().get::<ReasonPhrase>() {
            Some(phrase) if status == response.status() => String::from_utf8_lossy(phrase.as_bytes()).into_owned(),
            _ => status.canonical_reason().unwrap_or_default().to_owned(),
        };
        let peer = if self.route.is_direct() { response.remote_addr().map(|address| address.ip()) } else { None };
        let progress = Arc::clone(self.sender.progress());
        progress.note_status(status.as_u16());

        let has_body =
            self.request.method != Method::HEAD && !matches!(status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED);
        let decode = (self.request.decode || self.request.decode_unasked) && has_body;
        let mut switched = None;
        if status == StatusCode::SWITCHING_PROTOCOLS {
            switched = Some(Box::new(std::mem::replace(&mut response, http::Response::new("").into()).into()));
        }
        let mut body = Body::new(response, self.pool, &headers, decode, self.request.timeout, started, progress);
        body.slice = slice.map(Box::new);
        // Such a response may still state a length (RFC 9113 §8.1.1), which must not be waited for.
        if !has_body {
            body.close();
        }
        Ok(Response { status, reason, version, headers, peer, has_body, body, switched })
    }
}
