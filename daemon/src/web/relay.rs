//! `/relay/NAME`: a profile's server, on the page's own origin, with each chunk passed on as it arrives.

use std::sync::Arc;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures_util::future::OptionFuture;
use futures_util::stream;
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, header};
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::farewell::Farewell;
use super::keys::Key;
use crate::call::{Class, Content, Label, Plan, Ticket};
use crate::error::{Error, Kind, Result};
use crate::fetch::{self, Progress, Reach, Request, Timeout};
use crate::json;
use crate::tool::Toolbox;

/// A name that ends in a hyphen stands for all that start with it. No cookie or key is among them.
#[rustfmt::skip]
const UPSTREAM: &[&str] = &[
    "mcp-", "last-event-id", "accept", "accept-language", "content-type", "content-encoding", "content-language",
    "if-", "range", "cache-control", "idempotency-key", "prefer", "traceparent", "tracestate",
    "anthropic-version", "anthropic-beta", "openai-beta",
];
#[rustfmt::skip]
const DOWNSTREAM: &[&str] = &[
    "mcp-", "last-event-id", "content-type", "content-length", "content-encoding", "content-language", "content-range",
    "content-disposition", "accept-ranges", "allow", "cache-control", "etag", "last-modified", "link", "location",
    "retry-after", "ratelimit", "ratelimit-", "x-ratelimit-", "request-id", "x-request-id",
];

/// As much of a JSON-RPC message as the relay needs.
#[derive(Default, Deserialize)]
pub struct Envelope {
    pub id: Option<Value>,
    pub method: Option<String>,
}

pub async fn forward(
    toolbox: &Toolbox,
    key: &Key,
    name: &str,
    path: &str,
    head: Parts,
    body: Bytes,
) -> Result<Response> {
    let progress = Arc::<Progress>::default();
    let caller = key.caller.client.caller(&toolbox.services, Arc::clone(&progress))?;
    let profile = caller.profile(name)?;
    let url = profile.url(&head.uri.query().map_or_else(|| path.to_owned(), |query| format!("{path}?{query}")))?;
    let is_mcp = profile.config.mcp || profile.config.tools.is_some();
    let envelope: Envelope = Some(&body).filter(|_| is_mcp).and_then(|body| json::parse(body).ok()).unwrap_or_default();
    let is_listening = (head.method == Method::GET && is_event_stream(head.headers.get(header::ACCEPT)))
        || envelope.method.as_deref() == Some("subscriptions/listen");

    let limit = caller.context.settings.timeout;
    let (timeout, class) =
        if is_listening { (Timeout::Head(limit), Class::Listening) } else { (Timeout::Stall(limit), Class::Call) };
    let mut ticket = toolbox.services.ledger.admit(
        Label::new(Arc::clone(&key.caller.name), head.method.as_str(), Some(&url)),
        progress,
        class,
    )?;
    let request =
        Request { headers: pick(&head.headers, UPSTREAM), decode: false, ..Request::new(head.method, url, timeout) };
    let mut farewell = Farewell::prepare(&caller, &profile, &request, envelope);
    let content = if body.is_empty() { Content::None } else { Content::Bytes(body) };

    let mut call = caller.begin(Plan { request, content, profile: Some(Arc::clone(&profile)) }).await?;
    let sent = tokio::select! {
        sent = call.exchange.send() => sent,
        error = interrupted(&ticket, &key.revoked) => Err(error),
    };
    let upstream = sent.map_err(|mut error| {
        if !matches!(error.kind, Kind::Cancelled | Kind::OutcomeUnknown) {
            farewell.dismiss();
        }
        ticket.fail(&error);
        call.exchange.redactor.text(&mut error.message, false);
        error
    })?;
    if !is_event_stream(upstream.headers.get(header::CONTENT_TYPE)) {
        farewell.dismiss();
    }

    let mut headers = pick(&upstream.headers, DOWNSTREAM);
    if let Some(inside) =
        upstream.header(header::LOCATION).and_then(|to| relocate(to, &call.exchange.fetch.request.url, &profile.reach))
    {
        headers.insert(header::LOCATION, inside);
    }
    for value in headers.values_mut() {
        if let Some(clean) =
            call.exchange.redactor.bytes(value.as_bytes(), false).and_then(|clean| HeaderValue::from_bytes(&clean).ok())
        {
            *value = clean;
        }
    }
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    // A relayed page must never run as if it were ours.
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox"));

    // hyper stops polling a body at its stated length, so its end may never be seen.
    let left = if call.exchange.fetch.request.method == Method::HEAD || upstream.status.as_u16() == 204 {
        Some(0)
    } else {
        upstream.body.length
    };
    let mut flow = Flow { body: upstream.body, left, farewell, ticket, revoked: key.revoked.clone() };
    flow.pass(&[]);
    let chunks = stream::try_unfold(Some(flow), |flow| async {
        OptionFuture::from(flow.map(Flow::next)).await.unwrap_or(Ok(None))
    });
    let mut response = Response::new(Body::from_stream(chunks));
    (*response.status_mut(), *response.headers_mut()) = (upstream.status, headers);
    Ok(response)
}

/// A response on its way to the browser. It is read only as fast as the browser reads, and
/// dropped when the browser leaves, which closes the upstream request.
struct Flow {
    body: fetch::Body,
    left: Option<u64>,
    farewell: Farewell,
    ticket: Ticket,
    revoked: CancellationToken,
}

impl Flow {
    async fn next(mut self) -> Result<Option<(Bytes, Option<Self>)>> {
        let chunk = tokio::select! {
            biased;
            error = interrupted(&self.ticket, &self.revoked) => Err(error),
            chunk = self.body.chunk() => chunk,
        };
        let chunk = match chunk.inspect_err(|error| self.ticket.fail(error)) {
            Err(error) if let (Some(event), None) = (self.farewell.last_event(&error), self.left) => {
                return Ok(Some((event, None)));
            }
            chunk => chunk?,
        };
        match &chunk {
            Some(chunk) => self.pass(chunk),
            None => self.end(),
        }
        Ok(chunk.map(|chunk| (chunk, Some(self))))
    }

    fn pass(&mut self, chunk: &[u8]) {
        self.farewell.watch(chunk);
        self.left = self.left.map(|left| left.saturating_sub(chunk.len() as u64));
        if self.left == Some(0) {
            self.end();
        }
    }

    fn end(&mut self) {
        self.farewell.dismiss();
        self.ticket.settle(None);
    }
}

async fn interrupted(ticket: &Ticket, revoked: &CancellationToken) -> Error {
    revoked.run_until_cancelled(ticket.cancelled()).await;
    Kind::Cancelled.because("the user cancelled the request, revoked its key, or stopped the daemon")
}

fn pick(headers: &HeaderMap, listed: &[&str]) -> HeaderMap {
    let is_listed =
        |name: &str| listed.iter().any(|it| if it.ends_with('-') { name.starts_with(it) } else { name == *it });
    headers
        .iter()
        .filter(|(name, _)| is_listed(name.as_str()))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

fn is_event_stream(media_type: Option<&HeaderValue>) -> bool {
    media_type
        .and_then(|value| value.to_str().ok())
        .is_some_and(|value| value.to_ascii_lowercase().contains("text/event-stream"))
}

/// A redirect within the profile leads back through the relay; any other is made absolute, so that
/// the browser does not bring its key to some other path of ours.
fn relocate(location: &str, from: &url::Url, reach: &Reach) -> Option<HeaderValue> {
    let target = from.join(location).ok()?;
    let inside = target[url::Position::BeforePath..]
        .strip_prefix(reach.base_url.path().trim_end_matches('/'))
        .filter(|_| reach.covers(&target));
    inside.map_or_else(|| target.to_string(), |rest| format!("/relay/{}{rest}", reach.profile)).try_into().ok()
}
