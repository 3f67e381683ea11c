//! The tool `http_read`, which reads more of an earlier result.

use std::sync::OnceLock;
use std::time::Duration;

use crate::error::Result;
use crate::jobs;
use crate::reply::Output;
use crate::responses::{Keep, ViewRequest};
use crate::tool::arguments::{Group, Number, RawArguments, Seconds, arguments};
use crate::tool::definition::{Context, Tool};
use crate::tool::view_arguments::{MOST_CHARS, ViewArguments};

const USUAL_WAIT: Duration = Duration::from_secs(30);

pub static TOOL: Tool = Tool {
    name: "http_read",
    description: "Read more of an earlier result, with no request. `offset` alone goes on in the same view; filters apply \
        afresh to the whole response. With a job_id it waits for that job.",
    is_read_only: true,
    is_open_world: false,
    describe_arguments: Arguments::schema,
    run: |given, context| Box::pin(run(given, context)),
    schema: OnceLock::new(),
};

arguments! {
    pub struct Arguments {
        /// A response_id, searched_id or job_id
        id: String,
        /// Such as next_offset; find's offsets are into searched_id
        offset: Option<Number<MOST_CHARS>>,
        /// For a job (default 30)
        wait_seconds: Option<Seconds>,
        view: ViewArguments,
    }
}

async fn run(mut given: RawArguments, Context { call, jobs }: Context) -> Result<Output> {
    let Arguments { id, offset, wait_seconds, view } = Arguments::take(&mut given)?;
    let request = ViewRequest {
        offset: offset.map_or(0, Number::count),
        max_chars: view.max_chars(),
        filters: view.into_filters(None)?,
        keep: Keep::Always,
    };
    let mut id = id.trim().to_owned();
    if jobs::is_job_id(&id) {
        let scope = &call.policy().scope;
        let wants_view = request.filters.make_new_view() || request.offset > 0 || request.max_chars.is_some();
        let response_to_view = || if wants_view { jobs.response_id(&id, scope) } else { None };
        id = match response_to_view() {
            Some(in_memory) => in_memory,
            None => {
                let result = jobs.result(&id, scope, wait_seconds.map_or(USUAL_WAIT, Into::into)).await?;
                let Some(restored) = response_to_view() else { return Ok(result) };
                restored
            }
        };
    }
    let viewer = call.viewer().await;
    let (excerpt, attachment) = call.responses().show_again(&id, request, call.policy().max_chars, &viewer).await?;
    Ok(Output::new(&excerpt).with_attachment(attachment))
}
