//! Reading a response, and any pages after it, into memory.

use std::time::Duration;

use http::{HeaderValue, header};
use http_mcp_proto::results::{AbortReason, Head};
use url::Url;

use super::exchange::AttemptSummary;
use super::pages::{self, PagesRead};
use super::read_body::{self, Limits, ReadResponse, USUAL_LIMIT};
use super::{Delivery, Exchange, Paging};
use crate::document::{Document, RawBody};
use crate::error::{Error, Result};
use crate::fetch::{self, Request};

const MARKDOWN_FIRST: &str = "text/markdown, text/html;q=0.9, */*;q=0.8";

#[derive(Clone)]
pub struct IntoMemory {
    pub limits: Limits,
    pub paging: Option<Paging>,
    /// `None` for all.
    pub response_headers: Option<Vec<String>>,
    pub prefers_markdown: bool,
}

/// A response in memory, and how it came about.
pub struct Collected {
    pub document: Document,
    /// Not redacted, and there only if it was asked for.
    pub raw_body: Option<RawBody>,
    /// `None` for a document that was put together from many responses.
    pub head: Option<Head>,
    pub redirects: Vec<Url>,
    pub pages: PagesRead,
    /// The document holds the pages before the one that failed.
    pub late_error: Option<Error>,
    pub summary: AttemptSummary,
    pub retry_after: Option<Duration>,
    /// Whether `until` came to hold.
    pub done: Option<bool>,
    /// How many of `each`'s items failed.
    pub failed: Option<usize>,
    /// The limit of size or time that cut the body of one of `each`'s items.
    pub item_cut_by: Option<AbortReason>,
}

impl IntoMemory {
    /// For one response that the daemon reads for itself.
    pub fn at_most(bytes: u64) -> Self {
        let limits = Limits { bytes, bytes_of_error: bytes.min(USUAL_LIMIT), events: None, keeps_raw_body: false };
        Self { limits, paging: None, response_headers: None, prefers_markdown: false }
    }
}

impl Delivery for IntoMemory {
    type Delivered = Collected;

    fn adjust(&self, request: &mut Request) {
        request.decode = true;
        // A site's own markdown is better than any conversion, but it has no anchors and no rel=next.
        if self.prefers_markdown && self.paging.is_none() && request.url.fragment().is_none() {
            request.headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static(MARKDOWN_FIRST));
        }
    }

    async fn deliver(self, exchange: &mut Exchange<'_>) -> Result<Collected> {
        let first_request = self.paging.as_ref().map(|_| exchange.fetch.request().clone());
        let mut read = read_body::receive(exchange, self.limits).await?;
        let mut head = exchange.head(&read.response, self.response_headers.as_deref());
        let redirects = exchange.fetch.history().redirects.clone();
        let (pages, late_error) = match self.paging.as_ref().zip(first_request) {
            _ if read.response.is_error() => (PagesRead::default(), None),
            None => (PagesRead::only(exchange, &read), None),
            Some((paging, first_request)) => {
                // These two describe the first page alone, and its link would invite a second fetch.
                if self.response_headers.is_none() {
                    head.headers.retain(|name, _| name != "link" && name != "content-length");
                }
                Box::pin(pages::read_on(exchange, first_request, &mut read, paging, self.limits)).await
            }
        };
        Ok(Collected { redirects, pages, late_error, ..Collected::of_response(read, head, exchange) })
    }
}

impl Collected {
    pub fn of_document(document: Document, summary: AttemptSummary) -> Self {
        Self {
            document,
            raw_body: None,
            head: None,
            redirects: Vec::new(),
            pages: PagesRead::default(),
            late_error: None,
            summary,
            retry_after: None,
            done: None,
            failed: None,
            item_cut_by: None,
        }
    }

    pub(super) fn of_response(read: ReadResponse, head: Head, exchange: &Exchange<'_>) -> Self {
        Self {
            raw_body: read.raw_body,
            head: Some(Head { content_length: Some(read.length), ..head }),
            retry_after: fetch::retry_after(&read.response),
            ..Self::of_document(read.document, exchange.summary())
        }
    }
}
