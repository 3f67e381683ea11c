//! What all calls share, and the one way into and out of a call.

use std::sync::Arc;

use http_mcp_proto::Home;

use super::{Call, Caller};
use crate::config::ConfigFile;
use crate::error::Result;
use crate::fetch::{Journal, Network, Progress, Sender};
use crate::history::{Class, History};
use crate::profile::{Profile, Profiles};
use crate::reply::{Output, Reply};
use crate::responses::Responses;

pub struct Services {
    pub(super) home: Home,
    pub(super) profiles: Arc<Profiles>,
    pub(super) responses: Arc<Responses>,
    config: Arc<ConfigFile>,
    network: Arc<Network>,
    history: Arc<History>,
}

/// Who makes a call, and how it is watched.
pub struct Origin {
    pub caller: Arc<Caller>,
    /// The name that people see it under, such as its host's.
    pub agent: Arc<str>,
    pub class: Class,
    pub progress: Arc<Progress>,
    /// Only a background job has one.
    pub journal: Option<Arc<dyn Journal>>,
}

impl Origin {
    pub fn new(caller: Arc<Caller>, agent: Arc<str>) -> Self {
        Self { caller, agent, class: Class::Ordinary, progress: Arc::default(), journal: None }
    }
}

impl Services {
    pub fn new(
        home: Home,
        config: Arc<ConfigFile>,
        network: Arc<Network>,
        profiles: Arc<Profiles>,
        responses: Arc<Responses>,
        history: Arc<History>,
    ) -> Self {
        Self { home, profiles, responses, config, network, history }
    }

    /// Admits a call, runs `work` for it, and redacts whatever comes of that.
    pub async fn run<F>(self: &Arc<Self>, origin: Origin, work: impl FnOnce(Call) -> F) -> Reply
    where
        F: Future<Output = Result<Output>>,
    {
        match self.admit(origin) {
            Ok(call) => call.finish(call.supervise(work(call.clone())).await).await,
            Err(error) => self.redact(error.into()).await,
        }
    }

    /// The first half of [`Self::run`], for a call whose response outlives the code that starts it.
    pub fn admit(self: &Arc<Self>, origin: Origin) -> Result<Call> {
        let Origin { caller, agent, class, progress, journal } = origin;
        self.config.refresh();
        let policy = caller.policy(self.config.last_good()?)?;
        let ticket = self.history.admit(agent, class, Arc::clone(&progress))?;
        let sender =
            Sender::new(Arc::clone(&self.network), Arc::clone(&policy.settings), Arc::clone(&policy.scope), progress);
        Ok(Call::new(Arc::clone(self), caller, policy, sender, ticket, journal))
    }

    /// For a caller that must know something of a profile before its call is admitted.
    pub fn profile(&self, name: &str) -> Result<Arc<Profile>> {
        self.profiles.get(name)
    }

    /// Runs `work` to its end even if the daemon is asked to stop meanwhile.
    pub fn detach(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.network.detach(work);
    }

    /// Makes any result fit to be handed out.
    pub async fn redact(&self, output: Output) -> Reply {
        output.redact(self.profiles.redactor().await).await
    }
}
