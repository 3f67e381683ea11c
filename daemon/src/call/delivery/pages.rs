//! `max_pages`: following a listing's pages into one document. Filters run afterwards, so a bad
//! one never costs the requests again.

use std::collections::HashSet;
use std::ops::Range;

use http_mcp_proto::results::AbortReason;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_with::skip_serializing_none;
use url::Url;

use super::Exchange;
use super::next_page::{NextPage, fingerprint, linked_from};
use super::read_body::{self, Limits, ReadResponse};
use crate::document::{Document, Syntax};
use crate::error::{Because, Error, Kind, Result, quote_start};
use crate::fetch::Request;
use crate::filter::Filters;

/// The URLs of a listing's pages are held until it ends.
const MOST_URL_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct Paging {
    pub max_pages: usize,
    /// A jq program that finds the next page, in place of a link.
    pub next: Option<Filters>,
}

#[skip_serializing_none]
#[derive(Default, Serialize)]
pub struct PagesRead {
    pages: Option<usize>,
    pub complete: Option<bool>,
    pub next_url: Option<Url>,
    /// To merge into the body, where pages are asked for by that.
    next_json: Option<Box<RawValue>>,
}

impl PagesRead {
    /// For a call that asked for one page.
    pub(super) fn only(exchange: &Exchange<'_>, first: &ReadResponse) -> Self {
        let url = &exchange.fetch.request().url;
        let next_url = linked_from(first, url).and_then(|target| url.join(&target).ok());
        Self { next_url: next_url.filter(|next| next != url && next.has_host()), ..Self::default() }
    }
}

/// Appends further pages to `all`, which holds the answer to `first`. An error leaves those before it there.
pub async fn read_on(
    exchange: &mut Exchange<'_>,
    first: Request,
    all: &mut ReadResponse,
    paging: &Paging,
    limits: Limits,
) -> (PagesRead, Option<Error>) {
    let mut walk = Walk { exchange, first, paging, read: PagesRead::default() };
    let ending = walk.append_pages(all, limits).await;
    let mut read = walk.read;
    read.pages = Some(all.document.pages.len());
    read.complete = Some(read.next_url.is_none() && ending.is_ok() && all.document.aborted.is_none());
    let error = ending.map(|warning| exchange.warnings.add_all(warning.map(str::to_owned))).err();
    (read, error)
}

struct Walk<'a, 'c> {
    exchange: &'a mut Exchange<'c>,
    first: Request,
    paging: &'a Paging,
    /// It names the page that has not been got to.
    read: PagesRead,
}

impl Walk<'_, '_> {
    /// Gives its reason for stopping, unless the listing plainly ended.
    async fn append_pages(&mut self, all: &mut ReadResponse, limits: Limits) -> Result<Option<&'static str>> {
        const TOO_LARGE: &str = "Paging stopped at the limit on size: go on from `next_url`";
        const READ_BEFORE: &str = "Paging stopped at a page already read: if more were expected, check `next`";
        let mut visited = HashSet::from([fingerprint(&self.first), fingerprint(self.exchange.fetch.request())]);
        let mut url_bytes = 0;
        let mut next = self.after(all).await;
        all.document.put_on_one_line();
        while let Some(NextPage { request, json }) = next? {
            let asked = request.url.clone();
            if !visited.insert(fingerprint(&request)) {
                return Ok(Some(READ_BEFORE));
            }
            url_bytes += request.url.as_str().len();
            self.read = PagesRead { next_url: Some(request.url.clone()), next_json: json, ..PagesRead::default() };
            let count = all.document.pages.len();
            if count >= self.paging.max_pages && self.read.next_json.is_some() {
                return Ok(Some("Paging stopped at `max_pages`: go on with `next_json` as `json`"));
            }
            if count >= self.paging.max_pages {
                return Ok(Some("Paging stopped at `max_pages`: go on from `next_url`"));
            }
            if all.document.aborted.is_some() || url_bytes > MOST_URL_BYTES {
                return Ok(Some(TOO_LARGE));
            }
            if !self.may_follow(&request) {
                return Ok(Some(
                    "Paging stopped at a link out of this origin or profile: fetch `next_url` if you trust it",
                ));
            }
            let room = Limits { bytes: limits.bytes.saturating_sub(all.length), ..limits };
            let say_which =
                |error: Error| error.add_sentence(format!("That was page {}; `body` holds those before it", count + 1));
            let Some(mut page) = self.receive(request, room).await.map_err(say_which)? else {
                return Ok(Some(TOO_LARGE));
            };
            self.read = PagesRead::default();
            visited.insert(fingerprint(self.exchange.fetch.request()));
            next = self.after(&page).await;
            page.document.put_on_one_line();
            if self.exchange.fetch.request().url != asked && is_among(&page.document, &all.document) {
                return Ok(Some(READ_BEFORE));
            }
            all.length += page.length;
            all.document.append(page.document);
        }
        Ok(doubt_about_lone_page(all, self.paging))
    }

    async fn after(&self, page: &ReadResponse) -> Result<Option<NextPage>> {
        let current = self.exchange.fetch.request();
        match &self.paging.next {
            Some(program) if page.document.aborted.is_none() => {
                let call = self.exchange.call;
                let outputs = call.responses().run_jq(&page.document, program, call.allowance()).await;
                let outputs = outputs.map_err(|error| error.add_sentence("That is the program `next`"))?;
                NextPage::from_outputs(&outputs, &self.first, current)
            }
            _ => linked_from(page, &current.url).map(|target| NextPage::at(&target, current)).transpose(),
        }
    }

    /// A request carries the headers of the one that it was made from, so it must stay on that one's origin.
    fn may_follow(&self, next: &Request) -> bool {
        let current = self.exchange.fetch.request();
        let has_first_headers = next.headers == self.first.headers && next.headers != current.headers;
        let from = if has_first_headers { &self.first.url } else { &current.url };
        next.url.origin() == from.origin() && next.rules.as_ref().is_none_or(|rules| rules.covers(&next.url))
    }

    /// `None` if the page does not fit in what is left of the body limit.
    async fn receive(&mut self, request: Request, limits: Limits) -> Result<Option<ReadResponse>> {
        self.exchange.fetch.start_next_page(request);
        let page = read_body::receive(self.exchange, limits).await?;
        if !page.response.status.is_success() {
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
}

/// By its content too, since some sites show each page in turn at one URL.
fn is_among(page: &Document, all: &Document) -> bool {
    let has_its_url = |url: &Url| page.pages.first().is_some_and(|(its, _)| its == url);
    let has_its_content = |range: &Range<usize>| all.data.as_bytes().get(range.clone()) == Some(page.data.as_bytes());
    all.pages.iter().any(|(url, range)| has_its_url(url) && has_its_content(range))
}

/// A listing that gave no link at all may page in a way that we were not told of.
fn doubt_about_lone_page(all: &ReadResponse, paging: &Paging) -> Option<&'static str> {
    let is_bare_array = all.document.data.as_bytes().starts_with(b"[");
    if all.document.pages.len() > 1 || paging.max_pages == 1 || paging.next.is_some() || is_bare_array {
        return None;
    }
    Some(match all.document.syntax() {
        Syntax::Html => "The page has no next link (rel=next): if the listing goes on, fetch its pages by `each`",
        _ => "The response has no next link in its Link header: if its body names the next page, give `next`",
    })
}
