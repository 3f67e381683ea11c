//! The tool `http`, whose argument `action` picks what it does.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::call::{self, Caller};
use crate::error::{Result, invalid};
use crate::json;
use crate::reply::Output;
use crate::tool::actions::AnyAction;
use crate::tool::arguments::{Group, RawArguments, Schema, arguments};
use crate::tool::definition::{Context, Tool};

pub static TOOL: Tool = Tool {
    name: "http",
    description: DESCRIPTION,
    is_read_only: false,
    is_open_world: true,
    describe_arguments,
    run: |given, context| Box::pin(run(given, context)),
    schema: OnceLock::new(),
};

const DESCRIPTION: &str = "\
Any HTTP request. Filters, paging, `each` and `until` work as in http_get.
- Credentials: prefer a `profile` (see profile_list). It adds secrets that you never see, and `url` may be a path.
- Web form: `submit:\"form\"` gets url, fills in `form` (a choice by its label too) and submits, in one call. \
To stay logged in, session_create a name and pass it as `session`.
- GraphQL pages: `max_pages`, `next:'.data.x.pageInfo|select(.hasNextPage)|{json:{variables:{after:.endCursor}}}'`.
- WebSocket: `send`; jq and `until` see each message, and `until` or `max_events` ends it.
- Files: `download` saves, filtered or not; `multipart` or `body_file` uploads.
- Slow or flaky: `retry`; `background` returns a job_id for http_read.
Private addresses are refused unless the user allows them. An error's message says what to change.";

arguments! {
    struct BackgroundArguments {
        /// Return a job_id at once
        background: Option<bool>,
    }
}

/// What a background job keeps on disk, which is part of the database's format.
#[derive(Serialize, Deserialize)]
pub struct StoredCall {
    #[serde(rename = "client")]
    pub caller: Arc<Caller>,
    pub arguments: Map<String, Value>,
    /// What the person has approved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grant: Option<call::ApprovedRequests>,
}

fn describe_arguments() -> Schema {
    let mut schema = Schema::default();
    AnyAction::describe(&mut schema);
    BackgroundArguments::describe(&mut schema);
    // What is required depends on the action.
    schema.with_none_required()
}

async fn run(mut given: RawArguments, context: Context) -> Result<Output> {
    if BackgroundArguments::take(&mut given)?.background == Some(true) {
        return Box::pin(start_job(given, context)).await;
    }
    AnyAction::parse(given)?.perform(&context).await
}

async fn start_job(given: RawArguments, Context { call, jobs }: Context) -> Result<Output> {
    let arguments = given.to_map();
    let action = AnyAction::parse(given)?;
    let unsuitable = || invalid("only a request or a download can run with `background`");
    let errand = action.errand().ok_or_else(unsuitable)?;
    let spec = errand.first_request().ok_or_else(unsuitable)?;
    errand.judge_beforehand(&call).await?;
    // The job is what goes on record.
    call.ticket().set_label(crate::history::Label::of_tool(TOOL.name));
    let stored =
        json::text(&StoredCall { caller: Arc::clone(call.caller()), arguments, grant: call.consent().hand_over() });
    jobs.add(call.ticket().agent(), call::label(&call, spec).await?, &call.policy().scope, stored).await
}

/// Makes the call that a job stored.
pub async fn run_stored_call(arguments: Map<String, Value>, context: Context) -> Result<Output> {
    AnyAction::parse(TOOL.given(arguments)?)?.perform(&context).await
}
