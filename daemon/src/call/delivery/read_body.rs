//! Reading one response's body into memory, within its limits.

use std::time::{Duration, Instant};

use http::header;
use http_mcp_proto::results::AbortReason;

use super::Exchange;
use crate::budget::Growth;
use crate::call::Call;
use crate::document::{Document, EventScanner, Framing, RawBody, media_type};
use crate::error::{Kind, Result, quote_start};
use crate::fetch::{Body, BodyReader, Failure, Request, Response, only_reads};
use crate::offload;

/// The limit on a body that no filter will shrink.
pub const USUAL_LIMIT: u64 = 2 << 20;

const PATIENCE_PAST_LIMIT: Duration = Duration::from_millis(200);

#[derive(Clone, Copy)]
pub struct Limits {
    pub bytes: u64,
    /// For a status of 400 or more.
    pub bytes_of_error: u64,
    pub events: Option<u64>,
    /// Whether the body is also kept as it came, secrets and all.
    pub keeps_raw_body: bool,
}

/// A response that has been read.
pub struct ReadResponse {
    pub response: Response,
    pub document: Document,
    pub raw_body: Option<RawBody>,
    /// The whole body's size where that is known, else the bytes read.
    pub length: u64,
}

/// Sends the exchange's current request, and decodes and redacts the body.
pub async fn receive(exchange: &mut Exchange<'_>, limits: Limits) -> Result<ReadResponse> {
    let mut reader =
        Collector { call: exchange.call, limits, can_be_fetched_again: only_reads(&exchange.first_method) };
    let (response, body) = exchange.fetch.send_to(&mut reader).await?;
    let is_partial = body.aborted.is_some() || exchange.fetch.request().method == http::Method::HEAD;
    let length = match response.body.length() {
        Some(stated) if is_partial => stated,
        _ => body.bytes.len() as u64,
    };
    let redactor = exchange.call.redactor().await;
    let size = body.bytes.len();
    let decode = move || (limits.keeps_raw_body.then(|| body.clone()), Document::decode(body, &redactor));
    let (raw_body, document) = offload::blocking_if_large(size, decode).await;
    Ok(ReadResponse { response, document, raw_body, length })
}

/// What a server said, for a message.
pub async fn start_of(response: &mut Response, call: &Call) -> String {
    let mut bytes = response.body.chunk().await.ok().flatten().unwrap_or_default().to_vec();
    let secrets = call.redactor().await;
    if response.body.length() != Some(bytes.len() as u64) {
        secrets.drop_last_word(&mut bytes);
    }
    quote_start(&String::from_utf8_lossy(&secrets.redact_bytes(&bytes).unwrap_or(bytes)))
}

struct Collector<'a> {
    call: &'a Call,
    limits: Limits,
    can_be_fetched_again: bool,
}

impl BodyReader for Collector<'_> {
    type Received = (Response, RawBody);

    async fn receive(&mut self, mut response: Response, request: &mut Request) -> Result<Self::Received, Failure> {
        let content_type = response.header(header::CONTENT_TYPE).map(str::to_owned);

        let mut limit = self.limits.bytes as usize;
        let mut events = self.limits.events.map(|wanted| EventCounter::new(content_type.as_deref(), wanted));
        if response.is_error() {
            limit = self.limits.bytes_of_error as usize;
            events = None;
        }
        let body = &mut response.body;
        let (mut bytes, aborted) = self.read(body, limit, events).await.map_err(Failure::body_broke_off)?;
        match aborted {
            Some(AbortReason::MaxBody) => Box::pin(self.cut_between_secrets(body, &mut bytes, limit)).await,
            Some(AbortReason::Timeout) if request.may_echo_secrets => {
                self.call.redactor().await.drop_last_word(&mut bytes)
            }
            _ => {}
        }
        body.close();
        let raw = RawBody {
            url: request.url.clone(),
            status: response.status.as_u16(),
            content_type,
            bytes,
            aborted,
            may_be_short: body.may_be_short(),
            was_masked: body.has_masked(),
            can_be_fetched_again: self.can_be_fetched_again,
        };
        Ok((response, raw))
    }
}

impl Collector<'_> {
    /// It stops once it has more than `limit` bytes.
    async fn read(
        &self,
        body: &mut Body,
        limit: usize,
        mut events: Option<EventCounter>,
    ) -> Result<(Vec<u8>, Option<AbortReason>)> {
        let expected = body.length().unwrap_or(u64::MAX).min(limit as u64);
        let growth = if expected <= USUAL_LIMIT { Growth::Bounded } else { Growth::Large };
        let mut bytes = Vec::with_capacity(body.length().map_or(0, |_| expected as usize));
        loop {
            let chunk = match body.chunk().await {
                Ok(Some(chunk)) => chunk,
                Ok(None) => return Ok((bytes, None)),
                Err(error) if error.kind == Kind::Timeout => return Ok((bytes, Some(AbortReason::Timeout))),
                Err(error) => return Err(error),
            };
            if !self.call.allowance().try_grow(chunk.len(), growth) {
                let asked = Instant::now();
                Box::pin(self.call.allowance().grow(chunk.len(), growth)).await?;
                body.extend_time_limit(asked.elapsed());
            }
            bytes.extend_from_slice(&chunk);
            if let Some(end) = events.as_mut().and_then(|events| events.end_of_last(&bytes[..bytes.len().min(limit)])) {
                bytes.truncate(end);
                return Ok((bytes, Some(AbortReason::MaxEvents)));
            }
            if bytes.len() > limit {
                return Ok((bytes, Some(AbortReason::MaxBody)));
            }
            // A large body that nobody expected shares its thread with every small call.
            if bytes.len() as u64 > USUAL_LIMIT {
                tokio::task::yield_now().await;
            }
        }
    }

    /// Reads far enough past the limit to see whether a secret lies across it.
    async fn cut_between_secrets(&self, body: &mut Body, bytes: &mut Vec<u8>, limit: usize) {
        let secrets = self.call.redactor().await;
        let enough = limit + secrets.margin();
        let deadline = tokio::time::Instant::now() + PATIENCE_PAST_LIMIT;
        while bytes.len() < enough {
            match tokio::time::timeout_at(deadline, body.chunk()).await {
                Ok(Ok(Some(chunk))) => bytes.extend_from_slice(&chunk),
                Ok(Ok(None)) => break,
                Ok(Err(_)) | Err(_) => {
                    secrets.drop_last_word(bytes);
                    break;
                }
            }
        }
        secrets.cut(bytes, limit.min(bytes.len()));
    }
}

struct EventCounter {
    scanner: EventScanner,
    wanted: u64,
}

impl EventCounter {
    fn new(content_type: Option<&str>, wanted: u64) -> Self {
        let framing = Framing::of(&media_type(content_type)).unwrap_or(Framing::Lines);
        Self { scanner: EventScanner::new(framing), wanted }
    }

    /// Where the last wanted event ends, once it is in `body`.
    fn end_of_last(&mut self, body: &[u8]) -> Option<usize> {
        while self.wanted > 0 {
            self.scanner.next_event(body)?;
            self.wanted -= 1;
        }
        Some(self.scanner.position())
    }
}
