//! `each`: the same call for many items, with a line of JSON for each.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, StreamExt};
use http_mcp_proto::results::{AbortReason, SavedFile};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use super::one::check_is_whole;
use super::plan::{Ending, Errand, Item};
use super::report::take_report_fields;
use crate::budget::Growth;
use crate::call::{AttemptSummary, Call, Collected, PagesRead, is_write};
use crate::config::MAX_BODY;
use crate::document::{Document, RawBody};
use crate::error::{Because, Details, Error, Kind, Result, quote_start};
use crate::fetch::TracedHop;
use crate::filter::Filters;
use crate::json;
use crate::redact::Redactor;
use crate::responses::{Excerpt, ViewRequest};
use crate::warnings::Warnings;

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
    #[serde(skip_serializing_if = "Warnings::is_empty", serialize_with = "Warnings::as_one_text")]
    warning: Warnings,
    #[serde(flatten)]
    pages: PagesRead,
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
    pub fn of_file(SavedFile { status, path, .. }: SavedFile, pages: PagesRead, warning: Warnings) -> Self {
        Self { status: Some(status), path: Some(path), pages, warning, ..Self::default() }
    }

    fn has_failed(&self) -> bool {
        self.error.is_some() || self.status.is_some_and(|status| status >= 400)
    }

    fn has_more_pages(&self) -> bool {
        self.pages.complete == Some(false)
    }

    fn cut_by(&self) -> Option<AbortReason> {
        self.excerpt.as_ref()?.aborted_reason.filter(|reason| *reason != AbortReason::MaxEvents)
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
    if !errand.filters.slurp || lines.iter().all(Line::has_failed) {
        return Ok((as_lines(&lines, call, started).await, Filters::default()));
    }
    Ok((as_array(&mut lines, call, started).await, errand.filters.clone()))
}

/// For `slurp`: the items' bodies as one document, and a word on each that is not whole in it.
async fn as_array(lines: &mut [Line<'_>], call: &Call, started: Instant) -> Collected {
    let redactor = call.redactor().await;
    let left_out = name_some(lines.iter().filter(|line| line.document.is_none()).collect(), &redactor);
    let pages_read = lines.iter().flat_map(|line| &line.document).flat_map(|document| &document.pages);
    let pages_read: HashSet<_> = pages_read.map(|(url, _)| url).collect();
    // The items may themselves be the pages of one listing.
    let goes_on =
        |line: &&Line<'_>| line.has_more_pages() || line.pages.next_url.iter().any(|url| !pages_read.contains(url));
    let unfinished = name_some(lines.iter().filter(goes_on).collect(), &redactor);
    let documents = lines.iter_mut().filter_map(|line| line.document.take());
    let all = documents.reduce(|mut all, document| {
        all.append(document);
        all
    });
    let mut all = all.unwrap_or_else(|| json_lines(String::new(), &redactor));
    all.status = shared_status(lines);
    let mut collected = Collected::of_document(all, AttemptSummary::since(started));
    let warning = &mut collected.summary.warning;
    if !left_out.is_empty() {
        warning.add(format!("The items that failed or gave no body are not in jq's array: {left_out}"));
    }
    if !unfinished.is_empty() {
        warning.add(format!("These items have more pages than jq's array holds: {unfinished}"));
        collected.pages.complete = Some(false);
    }
    collected.failed = Some(lines.iter().filter(|line| line.has_failed()).count());
    collected
}

/// The first few, failures first.
fn name_some(mut lines: Vec<&Line<'_>>, redactor: &Redactor) -> String {
    lines.sort_by_key(|line| !line.has_failed());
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
    let collected = errand.collect_one(call, &item.request).await?;
    if errand.filters.slurp || matches!(errand.ending, Ending::Save(_)) {
        check_unseen_item(errand, call, item, &collected).await?;
    }
    let Collected { mut document, head, pages, mut late_error, summary, done, .. } = collected;
    let mut line = Line {
        status: late_error.as_mut().and_then(take_report_fields).or(document.status),
        headers: head.filter(|_| errand.asks_for_headers(&item.request.spec)).map(|head| head.headers),
        done,
        pages,
        hint: summary.hint,
        trace: summary.trace,
        ..Line::default()
    };
    document.warnings.add_all(summary.warning);
    if errand.filters.slurp && !document.is_error() {
        let has_value = !document.data.as_bytes().trim_ascii().is_empty();
        return Ok(Line { document: has_value.then_some(document), ..line });
    }
    let is_json = errand.filters.give_json() && !document.is_error();
    let size = document.size();
    let view = ViewRequest { filters: errand.filters.clone(), ..ViewRequest::default() };
    let shown = call.responses().show(document, view, &call.viewer().await).await;
    let (mut excerpt, attachment) = shown.map_err(|error| {
        late_error.iter().fold(error.with(|details| details.status = line.status), Error::add_sentence)
    })?;
    line.warning = std::mem::take(&mut excerpt.warning);
    let is_one_value = is_json && !attachment.body.is_empty() && !attachment.body.contains('\n');
    let as_text = || serde_json::value::to_raw_value(&attachment.body).ok();
    line.body =
        if is_one_value { RawValue::from_string(attachment.body.clone()).ok().or_else(as_text) } else { as_text() };
    call.allowance().give_back(size);
    call.allowance().grow(attachment.body.len(), Growth::Large).await?;
    Ok(Line { error: late_error, excerpt: Some(excerpt), was_redacted: attachment.was_redacted, ..line })
}

/// For an item whose own `status`, `done` and `aborted_reason` nobody will see.
async fn check_unseen_item(errand: &Errand, call: &Call, item: &Item, collected: &Collected) -> Result<()> {
    let status = collected.document.status;
    match status {
        Some(400..) => return Ok(()),
        Some(status @ 300..) if errand.filters.slurp => {
            return Err(Kind::Protocol.because("the server's redirect was not followed").with_status(status));
        }
        _ => {}
    }
    let Err(error) = check_is_whole(collected) else { return Ok(()) };
    let error = error.with(|details| details.status = details.status.or(status));
    if is_write(call, &item.request.spec).await {
        return Err(error.add_sentence("The request itself was sent: do not repeat it"));
    }
    Err(error)
}

/// The lines as a document. It counts as an error only if all of them failed.
pub(super) async fn as_lines(lines: &[Line<'_>], call: &Call, started: Instant) -> Collected {
    let text = lines.iter().map(json::text).collect::<Vec<_>>().join("\n");
    let mut document = json_lines(text, &call.redactor().await);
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
    if lines.iter().any(|line| line.done == Some(false) && !line.has_failed()) {
        collected.done = Some(false);
    }
    collected.item_cut_by = lines.iter().find_map(Line::cut_by);
    if lines.iter().any(Line::has_more_pages) {
        collected.pages.complete = Some(false);
    }
    collected
}

fn json_lines(text: String, redactor: &Redactor) -> Document {
    let url = "about:blank".parse().expect("a valid URL");
    Document::decode(RawBody::made_by_us(url, 0, "application/x-ndjson", text.into()), redactor)
}

/// The one that all the items have, if they do.
fn shared_status(lines: &[Line<'_>]) -> Option<u16> {
    lines.first()?.status.filter(|status| lines.iter().all(|line| line.status == Some(*status)))
}
