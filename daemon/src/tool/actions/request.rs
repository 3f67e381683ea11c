//! `request`, `get`, `post` and the other verbs: a request whose response is read into memory.

use super::Action;
use crate::call::{self, IntoMemory, Paging, RequestSpec};
use crate::config::MAX_BODY;
use crate::error::{Result, invalid};
use crate::reply::Output;
use crate::tool::arguments::{Limit, MaybeFiller, arguments};
use crate::tool::definition::Context;
use crate::tool::request_arguments::RequestArguments;
use crate::tool::view_arguments::ViewArguments;

const MOST_PAGES: u64 = 10_000;

arguments! {
    pub struct Arguments {
        pub request: RequestArguments,
        /// Bytes to read (default 2 MiB; 64 MiB with a filter)
        max_body_bytes: Option<Limit<MAX_BODY>>,
        view: ViewArguments,
        /// Header names to return (default all)
        response_headers: Option<Vec<String>>,
        extent: ExtentArguments,
        output_path: Option<MaybeFiller<String>>,
        sha256: Option<MaybeFiller<String>>,
    }
}

arguments! {
    /// How far to read.
    pub struct ExtentArguments {
        /// Follow Link rel=next for up to this many pages (default 1)
        pub max_pages: Option<Limit<MOST_PAGES>>,
        /// jq program giving the next page's URL, in place of Link
        pub next: Option<String>,
        /// Stop an SSE or NDJSON stream after this many events
        pub max_events: Option<Limit>,
    }
}

pub struct SendRequest {
    pub spec: RequestSpec,
    pub delivery: IntoMemory,
}

impl Action for SendRequest {
    const NAMES: &[&str] = &["request", "get", "post", "put", "delete", "patch", "head"];
    type Arguments = Arguments;

    fn new(name: &'static str, arguments: Arguments) -> Result<Self> {
        // Ignoring these would look like a file that was saved.
        for (argument, value) in [("output_path", arguments.output_path), ("sha256", arguments.sha256)] {
            if value.and_then(MaybeFiller::unless_filler).is_some() {
                return Err(invalid(format!("`{argument}` does not go with action `{name}`; use action `download`")));
            }
        }
        let ExtentArguments { max_pages, next, max_events } = arguments.extent;
        if next.is_some() && max_pages.is_none() {
            return Err(invalid("`next` needs `max_pages`, to say how far to go"));
        }
        let delivery = IntoMemory {
            max_body: arguments.max_body_bytes.map(|Limit(bytes)| bytes),
            max_events: max_events.map(|Limit(events)| events),
            paging: max_pages.map(|Limit(pages)| Paging { max_pages: pages as usize, next }),
            max_chars: arguments.view.max_chars(),
            filters: arguments.view.into_filters(),
            response_headers: arguments.response_headers,
        };
        let verb = (name != "request").then_some(name);
        Ok(Self { spec: arguments.request.into_spec(verb)?, delivery })
    }

    fn perform(self, context: &Context) -> impl Future<Output = Result<Output>> {
        call::execute(&context.call, self.spec, self.delivery)
    }

    fn request(&self) -> Option<&RequestSpec> {
        Some(&self.spec)
    }
}
