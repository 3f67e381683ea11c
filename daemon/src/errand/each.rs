//! `each`: the same call for many items, with a line of JSON for each.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, StreamExt};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;
use url::Url;

use super::plan::{Errand, Item};
use crate::budget::Growth;
use crate::call::{AttemptSummary, Call, Collected, is_write};
use crate::config::MAX_BODY;
use crate::document::{Document, RawBody};
use crate::error::{Because, Details, Error, Kind, Result, quote_start};
use crate::fetch::TracedHop;
use crate::filter::Filters;
use crate::json;
use crate::redact::Redactor;
use crate::responses::{Excerpt, ViewRequest};

const AT_A_TIME: usize = 8;
const MOST_NAMED_FAILURES: usize = 5;

#[skip_serializing_none]
#[derive(Default, Serialize)]
pub(super) struct Line<'a> {
    item: Option<&'a Value>,
    #[serde(flatten)]
    error: Option<Error>,
    status: Option<u16>,
    headers: Option<Map<String, Value>>,
    done: Option<bool>,
    #[serde(flatten)]
    excerpt: Option<Excerpt>,
    next_url: Option<Url>,
    hint: Option<String>,
    trace: Option<Vec<TracedHop>>,
    path: Option<String>,
    body: Option<Box<RawValue>>,
    /// For `slurp`, in place of `body`.
    #[serde(skip)]
    document: Option<Document>,
    #[serde(skip)]
    was_redacted: bool,
}

impl Line<'_> {
    pub fn of_file(status: u16, path: String) -> Self {
        Self { status: Some(status), path: Some(path), ..Self::default() }
    }

    fn has_failed(&self) -> bool {
        self.error.is_some() || self.status.is_some_and(|status| status >= 400)
    }

    fn has_no_answer(&self) -> bool {
        self.has_failed() || self.status >= Some(300)
    }

    /// A filter's failure says nothing against the request.
    fn has_request_failed(&self) -> bool {
        self.has_failed() && self.error.as_ref().is_none_or(|error| error.details.response_id.is_none())
    }
}

/// Also gives the filters that are still to be applied.
pub async fn collect(errand: &Errand, call: &Call, items: &[Item]) -> Result<(Collected, Filters)> {
    let started = Instant::now();
    // A misspelt filter must not cost a thousand requests.
    call.responses().check(&errand.filters, call.allowance()).await?;
    let mut lines = run(errand, call, items, |item| Box::pin(read_item(errand, call, item))).await;
    let left_out: Vec<_> = lines.iter().filter(|line| line.document.is_none()).collect();
    let failed = left_out.iter().filter(|line| line.has_no_answer()).count();
    let named = name_some(left_out, &call.redactor().await);
    let mut documents = lines.iter_mut().filter_map(|line| line.document.take());
    let Some(mut all) = documents.next() else {
        return Ok((as_lines(&lines, call, started).await, Filters::default()));
    };
    documents.for_each(|document| all.append(document));
    all.status = shared_status(&lines);
    let mut collected = Collected::of_document(all, AttemptSummary::since(started));
    if !named.is_empty() {
        collected.summary.warning.add(format!("The items that failed or gave no body are not in jq's array: {named}"));
    }
    collected.failed = Some(failed);
    Ok((collected, errand.filters.clone()))
}

/// The first few, failures first.
fn name_some(mut lines: Vec<&Line<'_>>, redactor: &Redactor) -> String {
    lines.sort_by_key(|line| !line.has_no_answer());
    let name = |line: &&Line<'_>| {
        let mut text = json::text(line);
        redactor.redact_text(&mut text);
        quote_start(&text)
    };
    let mut names: Vec<_> = lines.iter().take(MOST_NAMED_FAILURES).map(name).collect();
    if lines.len() > MOST_NAMED_FAILURES {
        names.push(format!("and {} more", lines.len() - MOST_NAMED_FAILURES));
    }
    names.join(", ")
}

/// Does `work` for each item: several at a time or, if they write, in order and only until one fails.
pub(super) async fn run<'a>(
    errand: &Errand,
    call: &Call,
    items: &'a [Item],
    work: impl Fn(&'a Item) -> BoxFuture<'a, Result<Line<'a>>> + Sync,
) -> Vec<Line<'a>> {
    let mut writes = errand.steps.submit.is_some() || errand.steps.messages.as_ref().is_some_and(|it| !it.is_empty());
    for item in items {
        writes = writes || is_write(call, &item.request.spec).await;
    }
    let has_stopped = AtomicBool::new(false);
    let line_for = |(index, item): (usize, &'a Item)| {
        let (has_stopped, work) = (&has_stopped, &work);
        async move {
            let outcome = match has_stopped.load(Ordering::Relaxed) {
                true => Err(Kind::Cancelled.because("not sent, since an earlier item failed")),
                false => work(item).await,
            };
            let line = outcome.unwrap_or_else(|error| Line { error: Some(error), ..Line::default() });
            has_stopped.fetch_or(writes && line.has_request_failed(), Ordering::Relaxed);
            (index, Line { item: Some(&item.given), ..line })
        }
    };
    let pending: Vec<_> = items.iter().enumerate().map(line_for).collect();
    // Unordered, so that one slow item does not idle the other places.
    let mut lines: Vec<_> = stream::iter(pending).buffer_unordered(if writes { 1 } else { AT_A_TIME }).collect().await;
    lines.sort_by_key(|(index, _)| *index);
    lines.into_iter().map(|(_, line)| line).collect()
}

async fn read_item<'a>(errand: &Errand, call: &Call, item: &Item) -> Result<Line<'a>> {
    if call.allowance().bytes() as u64 > 2 * MAX_BODY {
        return Err(Kind::TooLarge.because("not sent, since the earlier items came to too much; filter each body"));
    }
    let Collected { mut document, head, pages, late_error, summary, done, .. } =
        errand.collect_one(call, &item.request).await?;
    let mut line = Line {
        status: document.status,
        headers: head.filter(|_| errand.asks_for_headers(&item.request.spec)).map(|head| head.headers),
        done,
        next_url: pages.next_url,
        hint: summary.hint,
        trace: summary.trace,
        ..Line::default()
    };
    if let Some(error) = late_error {
        return Err(error);
    }
    document.warnings.add_all(summary.warning);
    if errand.filters.slurp && !document.is_error() {
        if document.aborted.is_some_and(|reason| reason != http_mcp_proto::results::AbortReason::MaxEvents) {
            return Err(Kind::TooLarge.because("the body did not arrive whole; raise `timeout` or `max_body_bytes`"));
        }
        let has_value = document.status < Some(300) && !document.data.as_bytes().trim_ascii().is_empty();
        return Ok(Line { document: has_value.then_some(document), ..line });
    }
    let is_json = errand.filters.give_json() && !document.is_error();
    let size = document.size();
    let view = ViewRequest { filters: errand.filters.clone(), ..ViewRequest::default() };
    let shown = call.responses().show(document, view, &call.viewer().await).await;
    let (excerpt, attachment) = shown.map_err(|error| error.with(|details| details.status = line.status))?;
    let is_one_value = is_json && !attachment.body.is_empty() && !attachment.body.contains('\n');
    let as_text = || serde_json::value::to_raw_value(&attachment.body).ok();
    line.body =
        if is_one_value { RawValue::from_string(attachment.body.clone()).ok().or_else(as_text) } else { as_text() };
    call.allowance().give_back(size);
    call.allowance().grow(attachment.body.len(), Growth::Large).await?;
    Ok(Line { excerpt: Some(excerpt), was_redacted: attachment.was_redacted, ..line })
}

/// The lines as a document. It counts as an error only if all of them failed.
pub(super) async fn as_lines(lines: &[Line<'_>], call: &Call, started: Instant) -> Collected {
    let text = lines.iter().map(json::text).collect::<Vec<_>>().join("\n");

    let url = "about:blank".parse().expect("a valid URL");
    let body = RawBody::made_by_us(url, 0, "application/x-ndjson", text.into());
    let mut document = Document::decode(body, &*call.redactor().await);
    document.redacted |= lines.iter().any(|line| line.was_redacted);
    document.status = shared_status(lines);
    let failed = lines.iter().filter(|line| line.has_failed()).count();
    let mut collected = Collected::of_document(document, AttemptSummary::since(started));
    if failed == lines.len() {
        let status = lines.first().and_then(|line| line.status).unwrap_or_default();
        let first = lines.iter().find_map(|line| line.error.clone());
        let mut error = first.unwrap_or_else(|| Kind::Protocol.because(format!("the server answered {status}")));
        error.details = Box::new(Details { approval_id: error.details.approval_id.take(), ..Details::default() });
        collected.late_error = Some(error.add_sentence("Every item failed"));
    }
    collected.failed = Some(failed);
    collected
}

/// The one that all the items have, if they do.
fn shared_status(lines: &[Line<'_>]) -> Option<u16> {
    lines.first()?.status.filter(|status| lines.iter().all(|line| line.status == Some(*status)))
}
