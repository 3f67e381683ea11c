//! `max_pages`: following a listing's pages into one document. Filters run afterwards, so a bad
//! one never costs the requests again.

use std::collections::HashSet;

use http::header;
use http_mcp_proto::results::AbortReason;
use serde::Serialize;
use serde_json::Value;
use url::Url;

use super::Exchange;
use super::gather::{self, Limits, Page};
use crate::call::link::next_link;
use crate::error::{Because, Error, Kind, Result, excerpt};

pub struct Paging {
    pub max_pages: usize,
    /// A jq program that finds the next page's URL, in place of the `Link` header.
    pub next: Option<String>,
}

#[derive(Serialize)]
pub struct PagesRead {
    pages: usize,
    complete: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_url: Option<Url>,
}

/// Appends further pages to `all`, which holds the first. An error leaves those before it there.
pub async fn read_on(
    exchange: &mut Exchange<'_>,
    all: &mut Page,
    paging: &Paging,
    limits: Limits,
) -> (PagesRead, Option<Error>) {
    let mut unread = None;
    let error = append_pages(exchange, all, paging, limits, &mut unread).await.err();
    let complete = unread.is_none() && error.is_none() && all.document.aborted.is_none();
    (PagesRead { pages: all.document.pages.len(), complete, next_url: unread }, error)
}

/// Leaves in `unread` the page that it did not get to.
async fn append_pages(
    exchange: &mut Exchange<'_>,
    all: &mut Page,
    paging: &Paging,
    limits: Limits,
    unread: &mut Option<Url>,
) -> Result<()> {
    let mut visited = HashSet::from([exchange.fetch.request().url.clone()]);
    let mut next = next_url(exchange, all, paging).await;
    all.document.put_on_one_line();
    while let Some(url) = next? {
        // Some servers end a listing by linking to a page that they have already given.
        if !visited.insert(url.clone()) {
            break;
        }
        *unread = Some(url.clone());
        let count = all.document.pages.len();
        if count >= paging.max_pages || all.document.aborted.is_some() || !may_follow(exchange, &url) {
            break;
        }
        let room = Limits { bytes: limits.bytes.saturating_sub(all.length), ..limits };
        let received = receive_page(exchange, url, room).await;
        let which = |error: Error| error.and(format!("That was page {}; `body` holds those before it", count + 1));
        let Some(mut page) = received.map_err(which)? else { break };
        *unread = None;
        next = next_url(exchange, &page, paging).await;
        page.document.put_on_one_line();
        all.length += page.length;
        all.document.append(page.document);
    }
    Ok(())
}

fn may_follow(exchange: &Exchange<'_>, url: &Url) -> bool {
    let request = exchange.fetch.request();
    url.origin() == request.url.origin() && request.reach.as_ref().is_none_or(|reach| reach.covers(url))
}

/// `None` if the page does not fit in what is left of the body limit.
async fn receive_page(exchange: &mut Exchange<'_>, url: Url, limits: Limits) -> Result<Option<Page>> {
    exchange.fetch.turn_to(url);
    let page = gather::receive(exchange, limits).await?;
    if page.response.is_error() {
        let status = page.response.status;
        let said = excerpt(&String::from_utf8_lossy(page.document.data.as_bytes()));
        return Err(Kind::Protocol
            .because(format!("the server answered {status}: {said}"))
            .with_status(status.as_u16()));
    }
    match page.document.aborted {
        Some(AbortReason::Timeout) => Err(Kind::Timeout.because("a page did not arrive whole; raise `timeout`")),
        Some(_) => Ok(None),
        None => Ok(Some(page)),
    }
}

async fn next_url(exchange: &Exchange<'_>, page: &Page, paging: &Paging) -> Result<Option<Url>> {
    let target = match &paging.next {
        Some(program) if page.document.aborted.is_none() => {
            let outputs = exchange.call.responses().run_jq(&page.document, program).await;
            first_url(&outputs.map_err(|error| error.and("That is the program `next`"))?)?
        }
        _ => {
            let headers = page.response.headers.get_all(header::LINK).iter();
            headers.filter_map(|value| str::from_utf8(value.as_bytes()).ok()).find_map(next_link).map(str::to_owned)
        }
    };
    let Some(target) = target else { return Ok(None) };
    let url = exchange.fetch.request().url.join(&target);
    url.map(Some).map_err(|error| Kind::Protocol.because(format!("the next page's URL is not valid: {error}")))
}

fn first_url(outputs: &str) -> Result<Option<String>> {
    match outputs.lines().next().and_then(|line| serde_json::from_str(line).ok()) {
        None | Some(Value::Null | Value::Bool(false)) => Ok(None),
        Some(Value::String(url)) => Ok((!url.is_empty()).then_some(url)),
        Some(other) => {
            Err(Kind::Filter.because(format!("`next` must give a URL or null, not {}", excerpt(&other.to_string()))))
        }
    }
}
