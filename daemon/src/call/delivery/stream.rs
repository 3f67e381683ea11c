//! Passing a response on as it arrives, to the command line or through the relay.

use http::{HeaderMap, StatusCode, header};
use http_mcp_proto::results::{Head, TransferEvent};
use url::Url;

use super::{Delivery, Exchange};
use crate::call::Call;
use crate::document::{MAY_BE_SHORT, is_text, media_type};
use crate::error::Result;
use crate::fetch::{Body, Request, TimeoutKind};
use crate::redact::Redactor;
use crate::reply::{Output, RedactedChunk, RedactedHeaders, StreamRedactor};

#[derive(Default)]
pub struct AsStream {
    /// What the request's time limit is for, if not the usual.
    pub timeout_kind: Option<TimeoutKind>,
}

/// A response whose body is read only as fast as its taker asks for it. Dropping it hangs up.
pub struct Streamed {
    pub status: StatusCode,
    pub was_redirected_in_profile: bool,
    /// By a redirect, so that the status is not about the request that was made.
    pub has_changed_method: bool,
    pub head: StreamedHead,
    pub body: StreamedBody,
}

/// A response's head, which can be had only by way of redaction.
pub struct StreamedHead {
    url: Url,
    headers: HeaderMap,
    for_person: Head,
}

impl StreamedHead {
    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn into_event(self) -> Output {
        Output::new(&TransferEvent { head: Some(self.for_person), progress: None })
    }

    /// `adapt` is given the headers, and the URL that answered.
    pub fn into_headers(
        self,
        redactor: &Redactor,
        adapt: impl FnOnce(&HeaderMap, &Url) -> HeaderMap,
    ) -> RedactedHeaders {
        RedactedHeaders::new(adapt(&self.headers, &self.url), redactor)
    }
}

pub struct StreamedBody {
    call: Call,
    /// `None` once it has ended.
    source: Option<Body>,
    /// How many bytes are still to be passed on, if that is known.
    left: Option<u64>,
    redactor: StreamRedactor,
    may_be_short: bool,
    trace: Vec<crate::fetch::TracedHop>,
}

impl Delivery for AsStream {
    type Delivered = Streamed;

    fn adjust(&self, request: &mut Request) {
        request.timeout.kind = self.timeout_kind.unwrap_or(request.timeout.kind);
        request.decode_unasked = request.may_echo_secrets;
    }

    async fn deliver(self, exchange: &mut Exchange<'_>) -> Result<Streamed> {
        let response = exchange.fetch.send().await?;
        let for_person = Head { version: Some(response.version_name()), ..exchange.head(&response, None) };
        let mut headers = response.headers;
        if response.body.is_decoded() {
            headers.remove(header::CONTENT_ENCODING);
            headers.remove(header::CONTENT_LENGTH);
        }
        let body = StreamedBody {
            call: exchange.call.clone(),
            left: if response.has_body { response.body.length() } else { Some(0) },
            redactor: redactor_for(&headers),
            may_be_short: false,
            trace: exchange.fetch.history().trace.clone(),
            source: Some(response.body),
        };
        let has_changed_method = for_person.method.is_some();
        let head = StreamedHead { url: exchange.fetch.request().url.clone(), headers, for_person };
        let was_redirected_in_profile =
            !exchange.fetch.history().redirects.is_empty() && exchange.fetch.request().rules.is_some();
        Ok(Streamed { status: response.status, was_redirected_in_profile, has_changed_method, head, body })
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
            Some(bytes) => {
                self.redactor.note_masking(source.has_masked())?;
                self.redactor.pass(bytes, &self.call.redactor().await)?
            }
            None => {
                self.may_be_short = source.may_be_short();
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

    /// What a person is told once it has ended.
    pub fn report(&self) -> Output {
        let warning = self.may_be_short.then_some(MAY_BE_SHORT);
        Output::new(&serde_json::json!({ "warning": warning, "trace": self.trace }))
            .marked_redacted(self.redactor.has_masked())
    }
}
