//! What the daemon holds, as the console and the command line show it.

use std::sync::Arc;

use http_mcp_proto::results::{Cancelled, Decided, Rows, Status};
use http_mcp_proto::{HistoryQuery, Home, Table, Version};
use serde::Serialize;
use tokio::sync::watch;

use crate::actors::{Actors, ListedSession, ListedToken, Scope};
use crate::call::{Approvals, PendingApproval};
use crate::clock::Millis;
use crate::error::Result;
use crate::history::{History, PastCall, RunningCall};
use crate::jobs::{Jobs, ListedJob};
use crate::keys::Keys;
use crate::profile::{ListedProfile, Profiles};
use crate::reply::Output;

const HISTORY_IN_CONSOLE: u32 = 200;

pub struct Admin {
    pub home: Home,
    pub actors: Actors,
    pub history: Arc<History>,
    pub approvals: Arc<Approvals>,
    pub jobs: Arc<Jobs>,
    pub keys: Arc<Keys>,
    pub profiles: Arc<Profiles>,
    pub clients: watch::Receiver<usize>,
    pub started_at: Millis,
}

/// All that the console shows.
#[derive(Serialize)]
struct Overview {
    status: Status,
    calls: Vec<RunningCall>,
    jobs: Vec<ListedJob>,
    sessions: Vec<ListedSession>,
    tokens: Vec<ListedToken>,
    profiles: Vec<ListedProfile>,
    approvals: Vec<PendingApproval>,
    history: Vec<PastCall>,
    config_error: Option<String>,
}

impl Admin {
    /// `web` is the listener's origin.
    pub fn status(&self, web: Option<String>) -> Status {
        Status {
            pid: std::process::id(),
            version: Version::current().to_string(),
            socket: self.home.socket().display().to_string(),
            clients: *self.clients.borrow(),
            calls: self.history.running().len(),
            tasks: tokio::runtime::Handle::current().metrics().num_alive_tasks(),
            web,
            started_at: self.started_at,
            is_draining: self.history.is_draining(),
        }
    }

    pub async fn table(&self, table: Table) -> Result<Output> {
        fn output(rows: impl Serialize) -> Output {
            Output::new(&Rows { rows })
        }
        Ok(match table {
            Table::Sessions => output(self.actors.sessions.list_with_names().await?),
            Table::Tokens => output(self.actors.tokens.list().await?),
            Table::Profiles => output(self.profiles.list().await?),
            Table::Jobs => output(self.jobs.list().await?),
            Table::History => self.history(HistoryQuery::default()).await?,
            Table::Approvals => output(self.approvals.pending()),
            Table::Keys => output(self.keys.list()),
        })
    }

    pub async fn overview(&self, web: Option<String>) -> Result<Output> {
        let (profiles, config_error) = match self.profiles.list().await {
            Ok(profiles) => (profiles, None),
            Err(error) => (Vec::new(), Some(error.message)),
        };
        Ok(Output::new(&Overview {
            status: self.status(web),
            calls: self.history.running(),
            jobs: self.jobs.list().await?,
            sessions: self.actors.sessions.list_with_names().await?,
            tokens: self.actors.tokens.list().await?,
            profiles,
            approvals: self.approvals.pending(),
            history: self.history.search(HistoryQuery::default(), Some(HISTORY_IN_CONSOLE)).await?,
            config_error,
        }))
    }

    pub async fn history(&self, query: HistoryQuery) -> Result<Output> {
        Ok(Output::new(&Rows { rows: self.history.search(query, None).await? }))
    }

    pub async fn history_for_console(&self, query: HistoryQuery) -> Result<Output> {
        Ok(Output::new(&Rows { rows: self.history.search(query, Some(HISTORY_IN_CONSOLE)).await? }))
    }

    pub fn decide(&self, id: &str, approves: bool) -> Output {
        Output::new(&Decided { decided: self.approvals.decide(id, approves) })
    }

    /// Cancels a job or a running call.
    pub async fn cancel(&self, id: &str) -> Result<Output> {
        let cancelled = if History::is_call_id(id) {
            self.history.cancel(id)
        } else {
            self.jobs.cancel(id, &Scope::default()).await?
        };
        Ok(Output::new(&Cancelled { cancelled }))
    }
}
