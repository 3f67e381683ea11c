//! Reading one response's body into memory, within its limits.

use http::header;
use http_mcp_proto::results::AbortReason;

use super::Exchange;
use crate::document::{Document, EventScanner, Framing, RawBody, media_type};
use crate::error::{Kind, Result};
use crate::fetch::{Body, BodyReader, Failure, Request, Response};
use crate::offload;

/// The limit on a body that no filter will shrink.
pub const USUAL_LIMIT: u64 = 2 << 20;

#[derive(Clone, Copy)]
pub struct Limits {
    pub bytes: u64,
    /// For a status of 400 or more.
    pub bytes_of_error: u64,
    pub events: Option<u64>,
}

/// A response that has been read.
pub struct ReadResponse {
    pub response: Response,
    pub document: Document,
    /// The whole body's size where that is known, else the bytes read.
    pub length: u64,
}

/// Sends the exchange's current request, and decodes and redacts the body.
pub async fn receive(exchange: &mut Exchange<'_>, mut limits: Limits) -> Result<ReadResponse> {
    let (response, body) = exchange.fetch.send_to(&mut limits).await?;
    let is_partial = body.aborted.is_some() || exchange.fetch.request().method == http::Method::HEAD;
    let length = match response.body.length() {
        Some(stated) if is_partial => stated,
        _ => body.bytes.len() as u64,
    };
    let redactor = exchange.call.redactor().await;
    let document = offload::blocking_if_large(body.bytes.len(), move || Document::decode(body, &redactor)).await;
    Ok(ReadResponse { response, document, length })
}

impl BodyReader for Limits {
    type Received = (Response, RawBody);

    async fn receive(&mut self, mut response: Response, request: &mut Request) -> Result<Self::Received, Failure> {
        let content_type = response.header(header::CONTENT_TYPE).map(str::to_owned);
        let mut limit = self.bytes;
        let mut events = self.events.map(|wanted| EventCounter::new(content_type.as_deref(), wanted));
        if response.is_error() {
            limit = self.bytes_of_error;
            events = None;
        }
        let (bytes, aborted) =
            read(&mut response.body, limit as usize, events).await.map_err(Failure::body_broke_off)?;
        response.body.close();
        let error_status = response.is_error().then_some(response.status.as_u16());
        Ok((response, RawBody { url: request.url.clone(), error_status, content_type, bytes, aborted }))
    }
}

async fn read(
    body: &mut Body,
    limit: usize,
    mut events: Option<EventCounter>,
) -> Result<(Vec<u8>, Option<AbortReason>)> {
    let expected = body.length().unwrap_or(0).min(limit as u64);
    let mut bytes = Vec::with_capacity(expected as usize);
    loop {
        let chunk = match body.chunk().await {
            Ok(Some(chunk)) => chunk,
            Ok(None) => return Ok((bytes, None)),
            Err(error) if error.kind == Kind::Timeout => return Ok((bytes, Some(AbortReason::Timeout))),
            Err(error) => return Err(error),
        };
        let room = limit - bytes.len();
        bytes.extend_from_slice(&chunk[..chunk.len().min(room)]);
        if let Some(end) = events.as_mut().and_then(|events| events.end_of_last(&bytes)) {
            bytes.truncate(end);
            return Ok((bytes, Some(AbortReason::MaxEvents)));
        }
        if chunk.len() > room {
            return Ok((bytes, Some(AbortReason::MaxBody)));
        }
        // A large body that nobody expected shares its thread with every small call.
        if bytes.len() as u64 > USUAL_LIMIT {
            tokio::task::yield_now().await;
        }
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
