//! The arguments that describe an errand, and which of them go together.

mod each;

use std::time::Duration;

use each::Items;

use super::arguments::{Limit, MaybeFiller, Milliseconds, Seconds, arguments};
use super::request_arguments::{AnyText, RequestArguments, Template};
use super::view_arguments::ViewArguments;
use crate::call::Paging;
use crate::errand::{Ending, Errand, Requests, Steps, Until};
use crate::error::{Result, invalid};
use crate::fetch::only_reads;
use crate::filter::{Filters, Format};

const MOST_PAGES: u64 = 10_000;
const MOST_MESSAGES: usize = 1000;
const USUAL_INTERVAL: Duration = Duration::from_secs(1);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(20);

arguments! {
    pub struct ErrandArguments {
        pub request: RequestArguments,
        pub view: ViewArguments,
        /// Follow rel=next for up to this many pages
        max_pages: Option<Limit<MOST_PAGES>>,
        /// jq giving the next page's URL, or {query,json} to merge in; null ends
        next: Option<String>,
        /// Stop a stream after this many events
        max_events: Option<Limit>,
        /// One call per item: it replaces {} in url, or is {url,query,json,form}
        each: Option<MaybeFiller<Items>>,
        /// jq condition: repeat the read until true
        until: Option<String>,
        /// until: default 1000
        every_ms: Option<Milliseconds>,
        /// until: default 50
        wait_seconds: Option<Seconds>,
        /// CSS for a form or its button at url: submits it, changed by form
        submit: Option<String>,
        /// Messages to send to a ws(s):// url
        send: Option<MaybeFiller<Vec<AnyText>>>,
    }
}

impl ErrandArguments {
    /// `verb` is the method that the action's own name gives.
    pub fn into_errand(mut self, verb: Option<http::Method>, max_body: Option<u64>, ending: Ending) -> Result<Errand> {
        let piped = self.request.curl.as_mut().and_then(|pasted| pasted.piped.take());
        let filters = self.view.into_filters(piped)?;
        let messages = self.send.and_then(MaybeFiller::unless_filler);
        let messages: Option<Vec<_>> =
            messages.map(|messages| messages.into_iter().map(|AnyText(text)| text).collect());
        let template = self.request.into_template(verb, self.submit.is_some())?;
        // An empty list is filler only beside a request that is plainly meant without it.
        let items = self.each.map(|each| each.value).filter(|items| !items.is_empty() || !template.stands_alone());
        let output_path = if let Ending::Save(file) = &ending { Some(file.destination.path.as_str()) } else { None };
        let (requests, is_websocket) = match items {
            Some(items) => items.into_requests(&template, output_path)?,
            None => template
                .request(None)
                .map(|(request, is_websocket)| (Requests::One(Box::new(request)), is_websocket))?,
        };
        if self.next.is_some() && self.max_pages.is_none() {
            return Err(invalid("`next` needs `max_pages`, to say how far to go"));
        }
        let paging =
            |Limit(pages)| Paging { max_pages: pages as usize, next: self.next.map(|next| filters.with_only(&next)) };
        let until = |condition: String| Until {
            condition: filters.with_only(&condition),
            interval: self
                .every_ms
                .map(Duration::from)
                .filter(|it| !it.is_zero())
                .unwrap_or(USUAL_INTERVAL)
                .max(SHORTEST_INTERVAL),
            patience: self.wait_seconds.map(Into::into),
        };
        let steps = Steps {
            submit: self.submit,
            messages: websocket_messages(messages, is_websocket, &template)?,
            until: self.until.map(until),
            paging: self.max_pages.map(paging),
            max_body,
            max_events: self.max_events.map(|Limit(events)| events),
        };
        let errand = Errand { requests, steps, filters, ending };
        check_together(&errand)?;
        Ok(errand)
    }

    /// The name of one that makes it more than a single request.
    pub fn compound(&self) -> Option<&'static str> {
        let is_meant = |is_filler: Option<bool>| is_filler == Some(false);
        let given = [
            ("each", is_meant(self.each.as_ref().map(|it| it.is_filler))),
            ("send", is_meant(self.send.as_ref().map(|it| it.is_filler))),
            ("submit", self.submit.is_some()),
            ("until", self.until.is_some()),
        ];
        given.into_iter().find(|(_, is_given)| *is_given).map(|(name, _)| name)
    }
}

fn websocket_messages(
    given: Option<Vec<String>>,
    has_ws_url: bool,
    template: &Template,
) -> Result<Option<Vec<String>>> {
    match given {
        Some(messages) if messages.len() > MOST_MESSAGES => {
            Err(invalid(format!("`send` takes at most {MOST_MESSAGES} messages")))
        }
        Some(_) if !has_ws_url && !template.has_profile() => Err(invalid("`send` needs a ws:// or wss:// URL")),
        None if has_ws_url => Ok(Some(Vec::new())),
        given => Ok(given),
    }
}

fn check_together(errand: &Errand) -> Result<()> {
    let Errand { steps, filters: Filters { format, .. }, .. } = errand;
    let is_each = matches!(errand.requests, Requests::Each(_));
    let is_websocket = steps.messages.is_some();
    let is_plain_get = errand.first_request().is_none_or(|spec| spec.method == "GET" && spec.content.is_none());
    let is_read = steps.submit.is_none() && errand.first_request().is_none_or(|spec| only_reads(&spec.method));
    let clashes = [
        (is_websocket && !is_plain_get, "a WebSocket takes no method or body; put its messages in `send`"),
        (is_websocket && steps.submit.is_some(), "`submit` needs a page, not a WebSocket"),
        (is_websocket && steps.paging.is_some(), "a WebSocket has no pages; end it by `max_events` or `until`"),
        (steps.until.is_some() && !is_read, "`until` would repeat a write; send the write, then poll with a GET"),
        (*format == Some(Format::Image) && is_each, "`each` gives lines of JSON, which cannot hold an image"),
        (
            *format == Some(Format::Image) && matches!(errand.ending, Ending::Save(_)),
            "to save an image, leave out `format`",
        ),
    ];
    clashes.into_iter().find(|(clashes, _)| *clashes).map_or(Ok(()), |(_, problem)| Err(invalid(problem)))
}
