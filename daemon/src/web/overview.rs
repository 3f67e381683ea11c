//! What the daemon holds, as the console and the command line show it. None of it is secret.

use http_mcp_proto::{Table, Version};
use serde_json::{Value, json};

use super::Web;
use crate::actors::Scope;
use crate::error::Result;
use crate::jobs;
use crate::json;
use crate::tool::Toolbox;

impl Web {
    pub fn status(&self) -> Value {
        let services = &self.toolbox.services;
        json!({
            "pid": std::process::id(),
            "version": Version::current().to_string(),
            "socket": services.home.socket().display().to_string(),
            "clients": *self.clients.borrow(),
            "calls": services.ledger.running().len(),
            "tasks": tokio::runtime::Handle::current().metrics().num_alive_tasks(),
            "web": self.origin(),
            "started_at": self.started_at,
        })
    }

    /// `most` bounds the history.
    pub async fn table(&self, table: Table, most: Option<u32>) -> Result<Value> {
        let Toolbox { services, jobs } = &*self.toolbox;
        let actors = &services.network.actors;
        Ok(match table {
            Table::Sessions => json::value(&actors.sessions.list(Default::default()).await?),
            Table::Tokens => json::value(&actors.tokens.list().await?),
            Table::Profiles => json::value(&services.profiles.list(&services.network).await?),
            Table::Jobs => jobs.list().await?.into(),
            Table::History => json::value(&services.ledger.history(most).await?),
            Table::Keys => json::value(&self.keys.list()),
        })
    }

    /// Cancels a job or a running call, and says whether it was still going.
    pub async fn cancel(&self, id: &str) -> Result<bool> {
        if !jobs::is_job_id(id) && self.toolbox.services.ledger.cancel(id) {
            return Ok(true);
        }
        self.toolbox.jobs.cancel(id, &Scope::default()).await
    }
}
