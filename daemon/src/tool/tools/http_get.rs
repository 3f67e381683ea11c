//! The tool `http_get`, which can only read, so that a host may allow it without asking.

use std::sync::OnceLock;

use crate::errand::{Ending, Presentation};
use crate::error::{Result, invalid};
use crate::reply::Output;
use crate::tool::actions::Action;
use crate::tool::actions::request::{Arguments, SendRequest};
use crate::tool::arguments::{Group, RawArguments};
use crate::tool::definition::{Context, Tool};

pub const USUAL_MAX_CHARS: usize = 24_000;

#[rustfmt::skip]
const ARGUMENTS: &[&str] = &[
    "url", "profile", "session", "query", "headers", "timeout", "response_headers", "jq", "parse", "slurp", "select",
    "format", "find", "max_chars", "max_pages", "next", "max_events", "each", "until", "every_ms", "wait_seconds",
];

pub static TOOL: Tool = Tool {
    name: "http_get",
    description: DESCRIPTION,
    is_read_only: true,
    is_open_world: true,
    describe_arguments: || Arguments::schema().with_only(ARGUMENTS),
    run: |given, context| Box::pin(run(given, context)),
    schema: OnceLock::new(),
};

const DESCRIPTION: &str = "\
GET a URL; prefer it to http for reading. Returns a line of JSON (status, and anything unusual), then the body. \
Do the whole job in one call:
- Data: `jq` over JSON, CSV (an array of objects of strings), YAML, TOML, XML or text.
- Page or PDF: `format:\"markdown\"`; one part by `find`, `select` or a #fragment.
- Listing: `max_pages`; jq runs on each page, or with `slurp` once on the array of pages, e.g. `add|length`.
- Many URLs: `url:\"…/items/{}\"` and `each:[1,2]`. Waiting: `until:'.state==\"done\"'`.
Page or refilter a `response_id` with http_read; do not fetch again.";

async fn run(mut given: RawArguments, context: Context) -> Result<Output> {
    let SendRequest(mut errand) = Action::new(None, Arguments::take(&mut given)?)?;
    if errand.steps.messages.is_some() {
        return Err(invalid("a WebSocket can write, so it needs the tool `http`"));
    }
    errand.allow_only_reading();
    if let Ending::Show(Presentation { is_brief, usual_max_chars, .. }) = &mut errand.ending {
        *is_brief = Some(true);
        *usual_max_chars = Some(USUAL_MAX_CHARS);
    }
    errand.run(&context.call).await
}
