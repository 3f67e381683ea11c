//! `max_pages`: following a listing's pages into one document. Filters run afterwards, so a bad
//! one never costs the requests again.

use std::collections::HashSet;

use http::header;
use serde_json::{Map, Value};
use url::Url;

use super::document::{Abort, Data, Document};
use super::read::{Page, is_error};
use super::shape::Filters;
use super::{Call, Output, Reading, next_link};
use crate::error::{Error, Kind, Result, excerpt};

impl Call<'_> {
    /// Appends further pages to `all`, and reports on them: `pages`, `complete`, `next_url` and any error.
    pub(super) async fn turn_pages(&mut self, mut all: Page, most: u64, reading: &Reading) -> (Page, Output) {
        let mut next = self.next_url(&all, reading).await;
        let mut visited = HashSet::from([self.exchange.fetch.request.url.clone()]);
        all.document.put_on_one_line();

        let (next_url, failure) = loop {
            let url = match next {
                // Some servers end a listing by linking to a page that they have already given.
                Ok(Some(url)) if visited.insert(url.clone()) => url,
                Ok(_) => break (None, None),
                Err(error) => break (None, Some(error)),
            };
            let count = all.document.pages.len();
            if count as u64 >= most || all.document.aborted.is_some() || !self.may_follow(&url) {
                break (Some(url), None);
            }
            let mut page = match self.receive_page(url.clone(), reading, all.length).await {
                Ok(Some(page)) => page,
                Ok(None) => break (Some(url), None),
                Err(error) => {
                    break (
                        Some(url),
                        Some(error.and(format!("That was page {}; `body` holds those before it", count + 1))),
                    );
                }
            };
            next = self.next_url(&page, reading).await;
            page.document.put_on_one_line();
            all.length += page.length;
            all.document.append(page.document);
        };

        let is_complete = next_url.is_none() && failure.is_none() && all.document.aborted.is_none();
        let mut report = failure.map_or_else(|| Output::of(Map::new().into()), Output::from);
        report.set("pages", all.document.pages.len());
        report.set("complete", is_complete);
        if let Some(url) = next_url {
            report.set("next_url", url.as_str());
        }
        (all, report)
    }

    fn may_follow(&self, url: &Url) -> bool {
        let request = &self.exchange.fetch.request;
        url.origin() == request.url.origin()
            && request.credentials.as_ref().is_none_or(|credentials| credentials.reach.covers(url))
    }

    /// `None` if the page does not fit in what is left of the body limit.
    async fn receive_page(&mut self, url: Url, reading: &Reading, spent: u64) -> Result<Option<Page>> {
        self.exchange.fetch.turn_to(url);
        let page = self.receive(reading, spent).await?;
        let status = page.response.status;
        if is_error(status) {
            let said = excerpt(&String::from_utf8_lossy(page.document.data.as_bytes()));
            return Err(Kind::Protocol
                .because(format!("the server answered {status}: {said}"))
                .with("status", status.as_u16()));
        }
        match page.document.aborted {
            Some(Abort::Timeout) => Err(Kind::Timeout.because("a page did not arrive whole; raise `timeout`")),
            Some(_) => Ok(None),
            None => Ok(Some(page)),
        }
    }

    async fn next_url(&self, page: &Page, reading: &Reading) -> Result<Option<Url>> {
        let target = match &reading.next {
            Some(program) if page.document.aborted.is_none() => {
                let filters = Filters { jq: Some(program.clone()), ..Filters::default() };
                let found = self.caller.services.workers.filter(&page.document, &filters).await;
                first_url(&found.map_err(|error| error.and("That is the program `next`"))?)?
            }
            _ => {
                let links = page
                    .response
                    .headers
                    .get_all(header::LINK)
                    .iter()
                    .filter_map(|value| str::from_utf8(value.as_bytes()).ok());
                links.filter_map(next_link).next().map(str::to_owned)
            }
        };
        let unusable = |error| Kind::Protocol.because(format!("the next page's URL is not valid: {error}"));
        target.map(|target| self.exchange.fetch.request.url.join(&target).map_err(unusable)).transpose()
    }
}

fn first_url(outputs: &str) -> Result<Option<String>, Error> {
    match outputs.lines().next().and_then(|line| serde_json::from_str(line).ok()) {
        None | Some(Value::Null | Value::Bool(false)) => Ok(None),
        Some(Value::String(url)) => Ok(Some(url).filter(|url| !url.is_empty())),
        Some(other) => {
            Err(Kind::Filter.because(format!("`next` must give a URL or null, not {}", excerpt(&other.to_string()))))
        }
    }
}

impl Document {
    /// JSON has line breaks only between its tokens, so it loses nothing by this.
    fn put_on_one_line(&mut self) {
        if let (true, Data::Text(text)) = (self.is_json() && self.framing().is_none(), &mut self.data) {
            *text = text.lines().map(|line| line.trim_matches([' ', '\t', '\r'])).collect();
            self.pages[0].1.end = text.len();
        }
    }

    fn append(&mut self, mut page: Self) {
        let start = self.data.as_bytes().len() + 1;
        match (&mut self.data, &page.data) {
            (Data::Text(text), more) => text.extend(["\n", &String::from_utf8_lossy(more.as_bytes())]),
            (Data::Binary(bytes), more) => bytes.extend(b"\n".iter().chain(more.as_bytes())),
        }
        self.pages.push((page.pages.swap_remove(0).0, start..self.data.as_bytes().len()));
        self.redacted |= page.redacted;
    }
}
