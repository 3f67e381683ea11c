//! Reading a response into memory, and answering with a view of it.

use http_mcp_proto::results::Head;
use serde::Serialize;
use url::Url;

use super::exchange::Effort;
use super::gather::{self, Limits};
use super::pages::{self, PagesRead};
use super::{Delivery, Exchange, Paging};
use crate::config::MAX_BODY;
use crate::error::{Error, Result};
use crate::fetch::Request;
use crate::filter::Filters;
use crate::reply::{Output, Verdict};
use crate::responses::{Excerpt, ViewRequest};

#[derive(Default)]
pub struct Buffer {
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
    pages: Option<PagesRead>,
    #[serde(flatten)]
    effort: Effort,
}

impl Delivery for Buffer {
    type Delivered = Output;

    /// Judged by the call itself: a generous setting says nothing about any one body.
    fn may_be_large(&self) -> bool {
        self.max_body.map_or(self.filters.any(), |limit| limit > gather::USUAL_LIMIT)
    }

    fn adjust(&self, request: &mut Request) {
        request.decode = true;
    }

    async fn deliver(self, exchange: &mut Exchange<'_>) -> Result<Output> {
        let call = exchange.call;
        let chosen_limit = self.max_body.or(call.policy().max_body);
        let limits = Limits {
            bytes: chosen_limit.unwrap_or(if self.filters.any() { MAX_BODY } else { gather::USUAL_LIMIT }),
            bytes_of_error: chosen_limit.unwrap_or(gather::USUAL_LIMIT),
            events: self.max_events,
        };
        let mut page = gather::receive(exchange, limits).await?;
        let mut head = exchange.head(&page.response, self.response_headers.as_deref());
        let redirects = exchange.fetch.trail().redirects.clone();
        let is_error_status = page.response.is_error();

        let mut pages = None;
        let mut page_error = None;
        if let Some(paging) = self.paging.as_ref().filter(|_| !is_error_status) {
            let (read, error) = Box::pin(pages::read_on(exchange, &mut page, paging, limits)).await;
            pages = Some(read);
            page_error = error;
            // These two describe the first page alone, and its link would invite a second fetch.
            if self.response_headers.is_none() {
                head.headers.retain(|name, _| name != "link" && name != "content-length");
            }
        }
        head.content_length = Some(page.length);

        let view = ViewRequest {
            filters: if is_error_status { Filters::default() } else { self.filters },
            offset: 0,
            max_chars: self.max_chars.or(call.policy().max_chars),
            keep: page_error.is_some() || call.journal().is_some(),
        };
        let shown = call.responses().show(page.document, &view, &call.redactor().await).await;
        let effort = exchange.effort(Vec::new());
        let mut report = Report { error: None, head: None, excerpt: None, redirects: &redirects, pages, effort };
        let (excerpt, attachment) = match shown {
            Ok(shown) => shown,
            Err(error) => {
                let error = error.with_status(head.status);
                let output = Output::new(&Report { error: Some(&error), ..report });
                return Ok(output.with_verdict(Verdict::Error(error.kind)).with_response_id(error.details.response_id));
            }
        };
        let mut verdict = if is_error_status { Verdict::ErrorStatus } else { Verdict::Success };
        if let Some(error) = &mut page_error {
            verdict = Verdict::Error(error.kind);
            head.status = error.details.status.take().unwrap_or(head.status);
        }
        report.error = page_error.as_ref();
        report.head = Some(head);
        report.excerpt = Some(&excerpt);
        let output = Output::new(&report).with_attachment(attachment).with_verdict(verdict);
        Ok(output.with_response_id(excerpt.response_id))
    }
}
