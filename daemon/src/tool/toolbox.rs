//! Running a tool, now or as a background job.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::Tool;
use super::definition::Context;
use super::tools::http::{self, StoredCall};
use crate::call::{ApprovedRequests, Call, CallSource, Services};
use crate::error::{Result, internal, invalid};
use crate::history::{CallClass, Label};
use crate::jobs::{Job, Jobs};
use crate::reply::{Output, Reply};

pub struct Toolbox {
    services: Arc<Services>,
    jobs: Arc<Jobs>,
}

impl Toolbox {
    pub fn new(services: Arc<Services>, jobs: Arc<Jobs>) -> Self {
        Self { services, jobs }
    }

    pub async fn call(&self, tool: &Tool, arguments: Map<String, Value>, source: CallSource) -> Reply {
        let work = |call: Call| async move {
            call.ticket().set_label(Label::of_tool(tool.name));
            // A model may repeat a call with its arguments in another order.
            let given: BTreeMap<_, _> = arguments.iter().filter(|(_, value)| !value.is_null()).collect();
            call.identify_by(&(tool.name, given));
            check_none_belongs_to_http(tool, &arguments)?;
            (tool.run)(tool.given(arguments)?, self.context(call)).await
        };
        self.services.run(source, work).await
    }

    /// Makes a job's stored call, and stores its result.
    pub async fn run_job(&self, job: Arc<Job>) {
        let reply = match job.unless_cancelled(load(&job, &self.services)).await {
            Ok((source, arguments, grant)) => {
                let work = |call: Call| {
                    if let Some(grant) = grant {
                        call.consent().resume(grant);
                    }
                    job.unless_cancelled(http::run_stored_call(arguments, self.context(call)))
                };
                self.services.run(source, work).await
            }
            Err(error) => self.services.redact(Output::from(error)).await,
        };
        self.jobs.end(&job, reply).await;
    }

    pub fn services(&self) -> &Services {
        &self.services
    }

    fn context(&self, call: Call) -> Context {
        Context { call, jobs: Arc::clone(&self.jobs) }
    }
}

fn check_none_belongs_to_http(tool: &Tool, arguments: &Map<String, Value>) -> Result<()> {
    let is_foreign = |name: &str| !tool.schema().has(name) && http::TOOL.schema().has(name);
    match arguments.iter().find(|(name, value)| is_foreign(name) && !value.is_null() && *value != "") {
        Some((name, _)) => Err(invalid(format!("there is no argument `{name}` here; it belongs to the tool `http`"))),
        None => Ok(()),
    }
}

async fn load(
    job: &Arc<Job>,
    services: &Services,
) -> Result<(CallSource, Map<String, Value>, Option<ApprovedRequests>)> {
    let StoredCall { caller, arguments, grant } = serde_json::from_str(&job.stored_call().await?).map_err(internal)?;
    // A typo is soon mended, and must not cost a job that has waited for hours.
    services.wait_for_config(arguments.contains_key("profile"), job.progress()).await;
    job.resume()?;
    let source = CallSource {
        caller,
        agent: job.row().agent.into(),
        class: CallClass::Background,
        progress: Arc::clone(job.progress()),
        journal: Some(job.clone()),
    };
    Ok((source, arguments, grant))
}
