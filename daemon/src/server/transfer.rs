//! A person's `get`, `post` or `download`: the body streams to the command line as it arrives.

use std::sync::Arc;
use std::time::Duration;

use http_mcp_proto::FromDaemon;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Daemon;
use super::commands::{AGENT, send};
use crate::call::{BYTES_PER_WRITE, Call, Caller, Class, Label, Output};
use crate::error::{Result, invalid};
use crate::fetch::Progress;
use crate::mcp::SendHalf;
use crate::tool::{Action, Client, contained};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
struct Order {
    arguments: Map<String, Value>,
    /// curl's options, by their long names.
    options: Vec<(String, String)>,
}

impl Daemon {
    pub(super) async fn transfer(&self, order: &str, client: &Client, socket: &mut SendHalf) -> Result<Output> {
        let Order { arguments, options } = serde_json::from_str(order).map_err(invalid)?;
        let progress = Arc::<Progress>::default();
        let caller = client.caller(&self.toolbox.services, Arc::clone(&progress))?;
        // A person names a session to use it, whether or not it exists yet; an id must exist.
        if let Some(name) = arguments.get("session").and_then(Value::as_str).filter(|name| !is_session_id(name)) {
            self.toolbox.perform(Action::SessionCreate(Some(name.to_owned())), &caller).await?;
        }
        let action = Action::of_person(arguments, options, &caller)?;
        let (method, url) = action.summary();
        let ticket = self.toolbox.services.ledger.admit(
            Label::new(AGENT.into(), method, url),
            Arc::clone(&progress),
            Class::Call,
        )?;
        Ok(ticket.run(contained(self.run_for_person(action, &caller, socket))).await)
    }

    async fn run_for_person(&self, action: Action, caller: &Caller, socket: &mut SendHalf) -> Result<Output> {
        match action {
            Action::Read(plan, reading) if !reading.filters.any() => {
                let mut call = caller.begin(*plan).await?;
                let outcome = stream(&mut call, socket).await;
                Ok(call.conclude(outcome))
            }
            action => reporting(&caller.context.progress, socket, self.toolbox.perform(action, caller)).await?,
        }
    }
}

fn is_session_id(text: &str) -> bool {
    ["s_", "u_"].iter().any(|prefix| text.strip_prefix(prefix).is_some_and(|digits| digits.len() == 24))
}

async fn stream(call: &mut Call<'_>, socket: &mut SendHalf) -> Result<Output> {
    let progress = Arc::clone(&call.exchange.fetch.context.progress);
    let mut response = reporting(&progress, socket, call.exchange.send()).await??;
    let mut head = Output { fields: call.describe(&response, None), ..Output::default() };
    head.set("content_length", response.body.length);
    head.set("version", format!("{:?}", response.version));
    head.redact(&call.exchange.redactor);
    send(socket, FromDaemon::Event(&json!({ "head": head.fields }).to_string())).await?;
    while let Some(chunk) = response.body.chunk().await? {
        for piece in chunk.chunks(BYTES_PER_WRITE) {
            send(socket, FromDaemon::Chunk(piece)).await?;
        }
    }
    Ok(Output::default())
}

/// Runs `work`, and tells the command line how it is going. No frame is left half written.
async fn reporting<T>(progress: &Progress, socket: &mut SendHalf, work: impl Future<Output = T>) -> Result<T> {
    let mut work = std::pin::pin!(work);
    loop {
        match tokio::time::timeout(PROGRESS_INTERVAL, &mut work).await {
            Ok(outcome) => return Ok(outcome),
            Err(_) => send(socket, FromDaemon::Event(&json!({ "progress": progress.snapshot() }).to_string())).await?,
        }
    }
}
