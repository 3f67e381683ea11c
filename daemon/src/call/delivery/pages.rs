//! `max_pages`: following a listing's pages into one document. Filters run afterwards, so a bad
//! one never costs the requests again.

use std::collections::HashSet;

use http::header;
use http_mcp_proto::results::AbortReason;
use serde::Serialize;
use serde_json::Value;
use serde_with::skip_serializing_none;
use url::Url;

use super::Exchange;
use super::read_body::{self, Limits, ReadResponse};
use crate::call::link::{next_in_html, next_link};
use crate::document::Syntax;
use crate::error::{Because, Error, Kind, Result, quote_start};

/// The URLs of a listing's pages are held until it ends.
const MOST_URL_BYTES: usize = 16 << 20;

pub struct Paging {
    pub max_pages: usize,
    /// A jq program that finds the next page's URL, in place of the `Link` header.
    pub next: Option<String>,
}

#[skip_serializing_none]
#[derive(Default, Serialize)]
pub struct PagesRead {
    pages: Option<usize>,
    complete: Option<bool>,
    next_url: Option<Url>,
}

impl PagesRead {
    /// For a call that asked for one page.
    pub fn only(exchange: &Exchange<'_>, first: &ReadResponse) -> Self {
        let url = &exchange.fetch.request().url;
        let next_url = linked_page(first).and_then(|target| url.join(&target).ok());
        Self { next_url: next_url.filter(|next| next != url && next.has_host()), ..Self::default() }
    }
}

/// Appends further pages to `all`, which holds the first. An error leaves those before it there.
pub async fn read_on(
    exchange: &mut Exchange<'_>,
    all: &mut ReadResponse,
    paging: &Paging,
    limits: Limits,
) -> (PagesRead, Option<Error>) {
    let mut next_url = None;
    let ending = append_pages(exchange, all, paging, limits, &mut next_url).await;
    let complete = next_url.is_none() && ending.is_ok() && all.document.aborted.is_none();
    let read = PagesRead { pages: Some(all.document.pages.len()), complete: Some(complete), next_url };
    let error = ending.map(|warning| exchange.warnings.add_all(warning.map(str::to_owned))).err();
    (read, error)
}

/// Leaves in `unread` the page that it did not get to. Gives its reason, unless the listing plainly ended.
async fn append_pages(
    exchange: &mut Exchange<'_>,
    all: &mut ReadResponse,
    paging: &Paging,
    limits: Limits,
    unread: &mut Option<Url>,
) -> Result<Option<&'static str>> {
    const TOO_LARGE: &str = "Paging stopped at the limit on size: go on from `next_url`";
    let mut visited = HashSet::from([exchange.fetch.request().url.clone()]);
    let mut url_bytes = 0;
    let mut next = next_url(exchange, all, paging).await;
    all.document.put_on_one_line();
    while let Some(url) = next? {
        if !visited.insert(url.clone()) {
            return Ok(Some("Paging stopped at a link to a page already read: if more were expected, check `next`"));
        }
        url_bytes += url.as_str().len();
        *unread = Some(url.clone());
        let count = all.document.pages.len();
        if count >= paging.max_pages {
            return Ok(Some("Paging stopped at `max_pages`: go on from `next_url`"));
        }
        if all.document.aborted.is_some() || url_bytes > MOST_URL_BYTES {
            return Ok(Some(TOO_LARGE));
        }
        if !may_follow(exchange, &url) {
            return Ok(Some(
                "Paging stopped at a link out of this origin or profile: fetch `next_url` if you trust it",
            ));
        }
        let room = Limits { bytes: limits.bytes.saturating_sub(all.length), ..limits };
        let received = receive_page(exchange, url, room).await;
        let say_which =
            |error: Error| error.add_sentence(format!("That was page {}; `body` holds those before it", count + 1));
        let Some(mut page) = received.map_err(say_which)? else { return Ok(Some(TOO_LARGE)) };
        *unread = None;
        visited.insert(exchange.fetch.request().url.clone());
        next = next_url(exchange, &page, paging).await;
        page.document.put_on_one_line();
        all.length += page.length;
        all.document.append(page.document);
    }
    Ok(doubt_about_lone_page(all, paging))
}

/// A listing that gave no link at all may page in a way that we were not told of.
fn doubt_about_lone_page(all: &ReadResponse, paging: &Paging) -> Option<&'static str> {
    let is_bare_array = all.document.data.as_bytes().starts_with(b"[");
    if all.document.pages.len() > 1 || paging.max_pages == 1 || paging.next.is_some() || is_bare_array {
        return None;
    }
    Some(match all.document.syntax() {
        Syntax::Html => "The page has no next link (rel=next): if the listing goes on, fetch its pages by their URLs",
        _ => "The response has no next link in its Link header: if its body names the next page, give `next`",
    })
}

fn may_follow(exchange: &Exchange<'_>, url: &Url) -> bool {
    let request = exchange.fetch.request();
    url.origin() == request.url.origin() && request.rules.as_ref().is_none_or(|rules| rules.covers(url))
}

/// `None` if the page does not fit in what is left of the body limit.
async fn receive_page(exchange: &mut Exchange<'_>, url: Url, limits: Limits) -> Result<Option<ReadResponse>> {
    exchange.fetch.start_next_page(url);
    let page = read_body::receive(exchange, limits).await?;
    if page.response.is_error() {
        let status = page.response.status;
        let said = quote_start(&String::from_utf8_lossy(page.document.data.as_bytes()));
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

async fn next_url(exchange: &Exchange<'_>, page: &ReadResponse, paging: &Paging) -> Result<Option<Url>> {
    let target = match &paging.next {
        Some(program) if page.document.aborted.is_none() => {
            let outputs = exchange.call.responses().run_jq(&page.document, program, exchange.call.allowance()).await;
            first_url(&outputs.map_err(|error| error.add_sentence("That is the program `next`"))?)?
        }
        _ => linked_page(page),
    };
    let Some(target) = target else { return Ok(None) };
    let url = exchange.fetch.request().url.join(&target);
    url.map(Some).map_err(|error| Kind::Protocol.because(format!("the next page's URL is not valid: {error}")))
}

/// From the `Link` header, or else from the page's own HTML.
fn linked_page(page: &ReadResponse) -> Option<String> {
    let headers = page.response.headers.get_all(header::LINK).iter();
    match headers.filter_map(|value| str::from_utf8(value.as_bytes()).ok()).find_map(next_link) {
        Some(target) => Some(target.to_owned()),
        None if page.document.syntax() == Syntax::Html => next_in_html(page.document.data.text()?),
        None => None,
    }
}

fn first_url(outputs: &str) -> Result<Option<String>> {
    match outputs.lines().next().and_then(|line| serde_json::from_str(line).ok()) {
        None | Some(Value::Null | Value::Bool(false)) => Ok(None),
        Some(Value::String(url)) => Ok((!url.is_empty()).then_some(url)),
        Some(other) => {
            Err(Kind::Filter
                .because(format!("`next` must give a URL or null, not {}", quote_start(&other.to_string()))))
        }
    }
}
