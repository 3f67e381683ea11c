//! An errand's result, in full or in brief.

use http_mcp_proto::results::Head;
use serde::Serialize;
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;
use url::Url;

use super::plan::Presentation;
use crate::call::{AttemptSummary, Call, Collected, PagesRead};
use crate::error::{Error, Result};
use crate::filter::Filters;
use crate::reply::{Output, Verdict};
use crate::responses::{Excerpt, Keep, ViewRequest};

/// All but the body.
#[skip_serializing_none]
#[derive(Serialize)]
struct Report<'a> {
    /// A filter or a later page failed.
    #[serde(flatten)]
    error: Option<&'a Error>,
    #[serde(flatten)]
    head: Option<ShownHead>,
    done: Option<bool>,
    failed: Option<usize>,
    #[serde(flatten)]
    excerpt: Option<&'a Excerpt>,
    redirects: Option<&'a [Url]>,
    #[serde(flatten)]
    pages: PagesRead,
    #[serde(flatten)]
    summary: AttemptSummary,
}

#[skip_serializing_none]
#[derive(Serialize)]
#[serde(untagged)]
enum ShownHead {
    Full(Head),
    Brief { status: Option<u16>, url: Option<String>, headers: Option<Map<String, Value>> },
}

/// Clears the fields that a report has of its own, and gives the status among them.
pub fn take_report_fields(error: &mut Error) -> Option<u16> {
    error.details.attempts = None;
    error.details.aborted_reason = None;
    error.details.errors.clear();
    error.details.status.take()
}

pub async fn show(call: &Call, collected: Collected, filters: Filters, presentation: &Presentation) -> Result<Output> {
    let Collected { mut document, head, redirects, pages, mut late_error, mut summary, done, failed, .. } = collected;
    let is_brief = presentation.is_brief(call);
    let mut status = document.status;
    let mut verdict = if document.is_error() { Verdict::ErrorStatus } else { Verdict::Success };
    document.is_brief = is_brief;
    if call.journal().is_some() {
        // A view by `http_read` may be all that is ever seen of a job.
        document.warnings.add_all(summary.warning.clone());
        if late_error.is_some() {
            document.warnings.add("The job ended in an error, so this is only what came before that");
        }
    }
    let view = ViewRequest {
        filters,
        offset: 0,
        max_chars: presentation.max_chars.or(call.policy().max_chars).or(presentation.usual_max_chars),
        keep: if late_error.is_some() || call.journal().is_some() { Keep::Always } else { Keep::IfMoreToRead },
    };
    let mut shown = call.responses().show(document, view, &call.viewer().await).await;
    if let Ok((excerpt, _)) = &mut shown {
        summary.warning.add_all(std::mem::take(&mut excerpt.warning));
        excerpt.aborted_reason = excerpt.aborted_reason.or(collected.item_cut_by);
    }
    if is_brief {
        summary.abbreviate();
    }
    let all_redirects = (!is_brief && head.is_some()).then_some(&redirects[..]);
    let mut report =
        Report { error: None, head: None, done, failed, excerpt: None, redirects: all_redirects, pages, summary };
    let (excerpt, attachment) = match shown {
        Ok(shown) => shown,
        Err(error) => {
            let error = late_error.iter().fold(error.with(|details| details.status = status), Error::add_sentence);
            call.note_any_failure(Some(&error)).await;
            // A page of GraphQL errors names no next page, and is no end of the listing either.
            report.pages.complete.take_if(|_| !error.details.errors.is_empty());
            let output = Output::new(&Report { error: Some(&error), ..report });
            return Ok(output.with_verdict(Verdict::Error(error.kind)).with_response_id(error.details.response_id));
        }
    };
    if let Some(error) = &mut late_error {
        verdict = Verdict::Error(error.kind);
        status = take_report_fields(error).or(status);
    }
    call.note_any_failure(late_error.as_ref()).await;
    report.error = late_error.as_ref();
    report.head = Some(match head {
        Some(head) if !is_brief => ShownHead::Full(Head { status: status.unwrap_or(head.status), ..head }),
        Some(Head { url, headers, .. }) => ShownHead::Brief {
            status,
            url: (!redirects.is_empty()).then_some(url),
            headers: (!headers.is_empty()).then_some(headers),
        },
        None => ShownHead::Brief { status, url: None, headers: None },
    });
    report.excerpt = Some(&excerpt);
    let output = Output::new(&report).with_attachment(attachment).with_verdict(verdict);
    Ok(output.with_response_id(excerpt.response_id).with_approval_id(late_error.and_then(|it| it.details.approval_id)))
}
