//! Passing a response on as it arrives, to the command line or through the relay.

use http::{HeaderMap, StatusCode, Version, header};
use http_mcp_proto::results::Head;

use super::{Delivery, Exchange};
use crate::call::Call;
use crate::document::{is_text, media_type};
use crate::error::Result;
use crate::fetch::{Body, Request, TimeoutKind};
use crate::reply::{RedactedChunk, RedactedHeaders, StreamRedactor};

#[derive(Default)]
pub struct AsStream {
    /// What the request's time limit is for, if not the usual.
    pub timeout_kind: Option<TimeoutKind>,
}

/// A response whose body is read only as fast as its taker asks for it. Dropping it hangs up.
pub struct Streamed {
    pub status: StatusCode,
    pub headers: RedactedHeaders,
    /// The same for a person, who gets it as a result of its own.
    pub head: Head,
    pub body: StreamedBody,
}

pub struct StreamedBody {
    call: Call,
    /// `None` once it has ended.
    source: Option<Body>,
    /// How many bytes are still to be passed on, if that is known.
    left: Option<u64>,
    redactor: StreamRedactor,
}

impl Delivery for AsStream {
    type Delivered = Streamed;

    fn may_be_large(&self) -> bool {
        false
    }

    fn adjust(&self, request: &mut Request) {
        request.timeout.kind = self.timeout_kind.unwrap_or(request.timeout.kind);
    }

    async fn deliver(self, exchange: &mut Exchange<'_>) -> Result<Streamed> {
        let response = exchange.fetch.send().await?;
        let version =
            if response.version == Version::HTTP_2 { "HTTP/2".into() } else { format!("{:?}", response.version) };
        let head = Head { version: Some(version), ..exchange.head(&response, None) };
        let body = StreamedBody {
            call: exchange.call.clone(),
            left: if response.has_body { response.body.length() } else { Some(0) },
            redactor: redactor_for(&response.headers),
            source: Some(response.body),
        };
        let headers = RedactedHeaders::new(response.headers, &exchange.call.redactor().await);
        Ok(Streamed { status: response.status, headers, head, body })
    }
}

fn redactor_for(headers: &HeaderMap) -> StreamRedactor {
    let media_type = media_type(headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()));
    if media_type.is_empty() || is_text(&media_type) { StreamRedactor::masking() } else { StreamRedactor::refusing() }
}

impl StreamedBody {
    /// The next bytes, of which there may be none yet; `None` at the end.
    pub async fn chunk(&mut self) -> Result<Option<RedactedChunk>> {
        let Some(source) = &mut self.source else { return Ok(None) };
        let chunk = match source.chunk().await? {
            Some(bytes) => self.redactor.pass(bytes, &self.call.redactor().await)?,
            None => {
                self.source = None;
                self.redactor.finish()
            }
        };
        self.left = self.left.map(|left| left.saturating_sub(chunk.bytes().len() as u64));
        Ok(Some(chunk))
    }

    pub fn left(&self) -> Option<u64> {
        self.left
    }

    pub fn has_masked_a_secret(&self) -> bool {
        self.redactor.has_masked()
    }
}
