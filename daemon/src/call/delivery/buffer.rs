//! Reading a response into memory, and answering with a view of it.

use http::{HeaderValue, header};
use http_mcp_proto::results::Head;
use serde::Serialize;
use url::Url;

use super::exchange::AttemptSummary;
use super::pages::{self, PagesRead};
use super::read_body::{self, Limits};
use super::{Delivery, Exchange, Paging};
use crate::config::MAX_BODY;
use crate::error::{Error, Result};
use crate::fetch::Request;
use crate::filter::{Filters, Format};
use crate::reply::{Output, Verdict};
use crate::responses::{Excerpt, ViewRequest};

const MARKDOWN_FIRST: &str = "text/markdown, text/html;q=0.9, */*;q=0.8";

#[derive(Default)]
pub struct IntoMemory {
    pub max_body: Option<u64>,
    pub max_events: Option<u64>,
    pub paging: Option<Paging>,
    pub filters: Filters,
    pub max_chars: Option<usize>,
    /// `None` for all.
    pub response_headers: Option<Vec<String>>,
}

/// A request's result, but for its body.
#[derive(Serialize)]
struct Report<'a> {
    /// A filter or a later page failed.
    #[serde(flatten)]
    error: Option<&'a Error>,
    #[serde(flatten)]
    head: Option<Head>,
    #[serde(flatten)]
    excerpt: Option<&'a Excerpt>,
    redirects: &'a [Url],
    #[serde(flatten)]
    pages: PagesRead,
    #[serde(flatten)]
    summary: AttemptSummary,
}

impl Delivery for IntoMemory {
    type Delivered = Output;

    /// HTTP_MAX_BODY is left out of this: a user who raises it still makes mostly small calls.
    fn may_be_large(&self) -> bool {
        self.max_body.map_or(self.filters.any(), |limit| limit > read_body::USUAL_LIMIT)
    }

    fn adjust(&self, request: &mut Request) {
        request.decode = true;
        // A site's own markdown is better than any conversion, but it has no selectors, anchors or rel=next.
        let needs_html = self.filters.select.is_some() || self.paging.is_some() || request.url.fragment().is_some();
        if self.filters.format == Some(Format::Markdown) && self.filters.jq.is_none() && !needs_html {
            request.headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static(MARKDOWN_FIRST));
        }
    }

    async fn deliver(self, exchange: &mut Exchange<'_>) -> Result<Output> {
        let call = exchange.call;
        let chosen_limit = self.max_body.or(call.policy().max_body);
        let limits = Limits {
            bytes: chosen_limit.unwrap_or(if self.filters.any() { MAX_BODY } else { read_body::USUAL_LIMIT }),
            bytes_of_error: chosen_limit.unwrap_or(read_body::USUAL_LIMIT),
            events: self.max_events,
        };
        let mut page = read_body::receive(exchange, limits).await?;
        let mut head = exchange.head(&page.response, self.response_headers.as_deref());
        let redirects = exchange.fetch.history().redirects.clone();
        let is_error_status = page.response.is_error();

        let (pages, mut page_error) = match &self.paging {
            _ if is_error_status => (PagesRead::default(), None),
            None => (PagesRead::only(exchange, &page), None),
            Some(paging) => {
                // These two describe the first page alone, and its link would invite a second fetch.
                if self.response_headers.is_none() {
                    head.headers.retain(|name, _| name != "link" && name != "content-length");
                }
                Box::pin(pages::read_on(exchange, &mut page, paging, limits)).await
            }
        };
        head.content_length = Some(page.length);

        let view = ViewRequest {
            filters: self.filters,
            offset: 0,
            max_chars: self.max_chars.or(call.policy().max_chars),
            keep: page_error.is_some() || call.journal().is_some(),
        };
        let mut shown = call.responses().show(page.document, view, &call.viewer().await).await;
        if let Ok((excerpt, _)) = &mut shown {
            exchange.warnings.add_all(std::mem::take(&mut excerpt.warning));
        }
        let summary = exchange.summary();
        let mut report = Report { error: None, head: None, excerpt: None, redirects: &redirects, pages, summary };
        let (excerpt, attachment) = match shown {
            Ok(shown) => shown,
            Err(error) => {
                let error = page_error.iter().fold(error.with_status(head.status), Error::add_sentence);
                let output = Output::new(&Report { error: Some(&error), ..report });
                return Ok(output.with_verdict(Verdict::Error(error.kind)).with_response_id(error.details.response_id));
            }
        };
        let mut verdict = if is_error_status { Verdict::ErrorStatus } else { Verdict::Success };
        if let Some(error) = &mut page_error {
            verdict = Verdict::Error(error.kind);
            // The report has these two fields of its own.
            error.details.attempts = None;
            head.status = error.details.status.take().unwrap_or(head.status);
        }
        report.error = page_error.as_ref();
        report.head = Some(head);
        report.excerpt = Some(&excerpt);
        let output = Output::new(&report).with_attachment(attachment).with_verdict(verdict);
        Ok(output.with_response_id(excerpt.response_id))
    }
}
