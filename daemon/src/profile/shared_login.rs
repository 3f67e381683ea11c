//! One login in the browser for however many hosts need it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http_mcp_proto::results::LoginPrompt;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::Profile;
use crate::error::{Because, Kind, Result, internal};
use crate::fetch::Sender;

/// Short of where hosts give up. The login itself goes on.
const PATIENCE: Duration = Duration::from_secs(50);
/// After a login has failed, no tab is opened for this long.
const REST: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct SharedLogin {
    current: Mutex<Option<watch::Receiver<Stage>>>,
    /// Each login that is under way holds a clone, whoever began it.
    under_way: Arc<()>,
}

#[derive(Clone, Default)]
struct Stage {
    page: Option<String>,
    ended: Option<(Instant, Result<()>)>,
}

impl SharedLogin {
    pub fn is_pending(&self) -> bool {
        Arc::strong_count(&self.under_way) > 1
    }

    pub fn count_as_pending(&self) -> Arc<()> {
        Arc::clone(&self.under_way)
    }
}

impl Profile {
    /// For a request, begun at `since`, that was told to log in. Only the caller that starts the login gets `open`ed.
    pub async fn log_in_once(
        self: &Arc<Self>,
        sender: &Sender,
        since: Instant,
        open: impl FnOnce(&str) + Send + 'static,
    ) -> Result<()> {
        let answers_us = |stage: &&watch::Receiver<Stage>| match &stage.borrow().ended {
            None => stage.has_changed().is_ok(),
            Some((at, outcome)) => *at > since || (outcome.is_err() && at.elapsed() < REST),
        };
        let mut stage = {
            let mut current = self.shared_login.current.lock();
            let joined = current.as_ref().filter(answers_us).cloned();
            current.insert(joined.unwrap_or_else(|| self.start_login(sender.clone(), open))).clone()
        };
        let _ = tokio::time::timeout(PATIENCE, stage.wait_for(|stage| stage.ended.is_some())).await;
        match stage.borrow().clone() {
            Stage { ended: Some((_, outcome)), .. } => outcome,
            Stage { page: Some(page), .. } => Err(Kind::LoginRequired.because(format!(
                "the user has yet to finish the login in their browser; ask them to open {page} , then try again"
            ))),
            _ => Err(internal("the login did not get as far as its page")),
        }
    }

    fn start_login(
        self: &Arc<Self>,
        sender: Sender,
        open: impl FnOnce(&str) + Send + 'static,
    ) -> watch::Receiver<Stage> {
        let (report, stage) = watch::channel(Stage::default());
        let profile = Arc::clone(self);
        tokio::spawn(async move {
            let show = |LoginPrompt { url, .. }| {
                open(&url);
                report.send_modify(|stage| stage.page = Some(url));
            };
            let outcome = profile.log_in_by_any_oauth(&sender, show).await;
            report.send_modify(|stage| stage.ended = Some((Instant::now(), outcome)));
        });
        stage
    }
}
