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
    describe_arguments,
    run: |given, context| Box::pin(run(given, context)),
    schema: OnceLock::new(),
};

const DESCRIPTION: &str = "\
Make HTTP requests. Returns JSON: status, headers, body. Ask only for what you need:
- JSON: `jq` picks fields, e.g. `.[]|[.id,.title]`. Add `max_pages` to walk a listing in one call; jq runs on each page.
- Web page or PDF: `format:\"markdown\"`, plus `find:\"phrase\"` or a #fragment in the URL for one passage. `select` takes CSS.
- `response_headers:[]` leaves headers out.
- A cut or filtered result has a `response_id`: page or refilter it with http_read. Never repeat a request for that.
- Form login: session_create with a name; get the page with `session` and `format:\"forms\"`; post its fields as `form`. \
Sessions keep cookies and are shared with other agents.
- Credentials: prefer a `profile` (see profile_list). It adds secrets that you never see, and `url` may be a path.
- Files: `download` saves; `multipart` or `body_file` uploads. Event streams: `max_events`.
- Slow or flaky: `retry`; `background:true` returns a job_id for http_read.
Private and local addresses are refused unless the user allows them. Errors are {error,message}; the message says what to change.";

arguments! {
    struct BackgroundArguments {
        /// Return a job_id at once (default false)
        background: Option<bool>,
    }
}

/// What a background job keeps on disk, which is part of the database's format.
#[derive(Serialize, Deserialize)]
pub struct StoredCall {
    #[serde(rename = "client")]
    pub caller: Arc<Caller>,
    pub arguments: Map<String, Value>,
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
    let stored = json::text(&StoredCall { caller: Arc::clone(call.caller()), arguments: given.to_map() });
    let action = AnyAction::parse(given)?;
    let spec = action.request().ok_or_else(|| invalid("only a request or a download can run with `background`"))?;
    jobs.add(call.ticket().agent(), call::label(&call, spec).await?, &call.policy().scope, stored).await
}

/// Makes the call that a job stored.
pub async fn run_stored_call(arguments: Map<String, Value>, context: Context) -> Result<Output> {
    AnyAction::parse(TOOL.given(arguments)?)?.perform(&context).await
}
