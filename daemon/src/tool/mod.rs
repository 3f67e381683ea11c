//! The tools: arguments into a typed action, and each action to the code that performs it.

mod action;
mod arguments;
mod client;
pub mod curl;
mod oauth;
mod plan;
mod schema;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

pub use action::Action;
use action::Reread;
pub use client::Client;
use futures_util::FutureExt;
pub use schema::{HTTP, HTTP_READ, Tool};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::call::{Caller, Class, Label, Output, Services};
use crate::error::{Kind, Result};
use crate::fetch::Progress;
use crate::jobs::{self, Job, Jobs};
use crate::{json, offload};

pub struct Toolbox {
    pub services: Arc<Services>,
    pub jobs: Arc<Jobs>,
}

/// One use of a tool.
pub struct Invocation<'a> {
    pub tool: &'a Tool,
    pub arguments: Map<String, Value>,
    pub client: &'a Client,
    /// The host's name, for the history.
    pub agent: Arc<str>,
    pub progress: Arc<Progress>,
}

#[derive(Serialize, Deserialize)]
struct StoredCall<C> {
    client: C,
    arguments: Map<String, Value>,
}

impl Toolbox {
    pub async fn call(&self, invocation: Invocation<'_>) -> Output {
        let Invocation { tool, arguments, client, agent, progress } = invocation;
        contained(async {
            self.services.config.refresh();
            let caller = client.caller(&self.services, Arc::clone(&progress))?;
            let for_later = arguments.contains_key("background").then(|| arguments.clone());
            let (action, in_background) = Action::parse(tool, arguments, &caller)?;
            let (method, url) = action.summary();
            let label = Label::new(agent, method, url);
            let Some(arguments) = for_later.filter(|_| in_background) else {
                let ticket = self.services.ledger.admit(label, progress, Class::Call)?;
                return Ok(ticket.run(contained(Box::pin(self.perform(action, &caller)))).await);
            };
            let _admitted = self.services.ledger.admit(
                Label::new(Arc::clone(&label.agent), "background", None),
                progress,
                Class::Call,
            )?;
            let id = self.jobs.add(label, &caller.context.scope, json::text(&StoredCall { client, arguments })).await?;
            Ok(Output::of(json!({ "job_id": id, "status": "running" })))
        })
        .await
    }

    /// Performs a job's stored call.
    pub async fn run_job(&self, job: Arc<Job>) {
        let perform = async |stored: String| {
            let StoredCall::<Client> { client, arguments } =
                serde_json::from_str(&stored).map_err(|error| Kind::Internal.because(error))?;
            self.services.config.refresh();
            let mut caller = client.caller(&self.services, Arc::clone(&job.progress))?;
            caller.context.journal = Some(job.clone());
            let (mut action, _) = Action::parse(&HTTP, arguments, &caller)?;
            if let Action::Read(_, reading) = &mut action {
                reading.keep = true;
            }
            let (method, url) = action.summary();
            let mut ticket = self.services.ledger.admit(
                Label::new(job.row().agent.into(), method, url),
                Arc::clone(&job.progress),
                Class::Job,
            )?;
            let output = contained(self.perform(action, &caller)).await;
            ticket.settle(output.error());
            Ok(offload::blocking(move || caller.services.attach_view(output)).await)
        };
        self.jobs.run(&job, |stored| contained(perform(stored))).await;
    }

    pub async fn perform(&self, action: Action, caller: &Caller) -> Result<Output> {
        match action {
            Action::Read(plan, reading) if !plan.has_file() && !reading.expects_large => {
                caller.read(plan, reading).await
            }
            Action::Read(plan, reading) => {
                let caller = caller.clone();
                offload::in_bulk(async move { caller.read(plan, reading).await }).await
            }
            Action::Download(plan, download) => {
                let caller = caller.clone();
                offload::in_bulk(async move { caller.download(plan, download).await }).await
            }
            // Boxed apart, so that the commonest call does not carry the others' state.
            action => Box::pin(self.perform_other(action, caller)).await,
        }
    }

    async fn perform_other(&self, action: Action, caller: &Caller) -> Result<Output> {
        let (sessions, scope) = (&caller.context.network.actors.sessions, Arc::clone(&caller.context.scope));
        let result = match action {
            Action::Read(..) | Action::Download(..) => unreachable!("`perform` sends requests"),
            Action::AsCurl(plan, shell) => return caller.as_curl(*plan, shell).await,
            Action::OAuth(_, action) => return action.perform(caller).await,
            Action::Reread(reread) => return self.reread(reread, caller).await,
            Action::SessionCreate(name) => {
                let ttl = caller.context.settings.session_ttl;
                json::value(&sessions.create(scope, name, ttl).await?)
            }
            Action::SessionClose(name) => json!({ "closed": sessions.close(scope, name).await? }),
            Action::SessionList => {
                let listed = sessions.list(scope).await?;
                json!({ "count": listed.len(), "sessions": listed })
            }
            Action::ProfileList => {
                let mut listed = self.services.profiles.list(&self.services.network).await?;
                listed.retain(|profile| caller.access.reaches_profile(&profile.name));
                json!({ "profiles": listed })
            }
            Action::Cancel(id) => json!({ "cancelled": self.jobs.cancel(id.trim(), &scope).await? }),
        };
        Ok(Output::of(result))
    }

    async fn reread(&self, Reread { mut id, filters, window, wait }: Reread, caller: &Caller) -> Result<Output> {
        if jobs::is_job_id(&id) {
            let mut result = self.jobs.result(&id, &caller.context.scope, wait).await?;
            self.services.restore_view(&mut result).await;
            let wants_view =
                filters.any() || filters.format.is_some() || window.offset > 0 || window.max_chars.is_some();
            match result.response_id() {
                Some(response) if wants_view && !result.failed => id = response.to_owned(),
                _ => return Ok(result),
            }
        }
        caller.reread(&id, &filters, window).await
    }
}

/// Turns an error or a panic into this one call's result.
pub async fn contained(call: impl Future<Output = Result<Output>>) -> Output {
    let panicked = |_| Err(Kind::Internal.because("http-mcp hit a bug, which is in its log; other calls are unharmed"));
    AssertUnwindSafe(call).catch_unwind().await.unwrap_or_else(panicked).unwrap_or_else(Output::from)
}
