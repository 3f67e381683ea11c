//! The one way into and out of a call.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use http_mcp_proto::Home;

use super::approval::Consent;
use super::shared::Shared;
use super::{Approvals, Call, Caller, NamedCaller};
use crate::api_cache::ApiCache;
use crate::config::ConfigFile;
use crate::error::{Result, bug};
use crate::fetch::{Journal, Network, Progress, Sender};
use crate::history::{CallClass, History};
use crate::profile::{Profile, Profiles};
use crate::reply::{Output, Reply};
use crate::responses::Responses;

pub struct Services {
    shared: Arc<Shared>,
    approvals: Arc<Approvals>,
    config: Arc<ConfigFile>,
    network: Arc<Network>,
    history: Arc<History>,
}

/// Who makes a call, and how it is watched.
#[derive(Clone)]
pub struct CallSource {
    pub caller: Arc<Caller>,
    /// The name that people see it under, such as its host's.
    pub agent: Arc<str>,
    pub class: CallClass,
    pub progress: Arc<Progress>,
    /// Only a background job has one.
    pub journal: Option<Arc<dyn Journal>>,
}

impl CallSource {
    pub fn new(caller: Arc<Caller>, agent: Arc<str>) -> Self {
        Self { caller, agent, class: CallClass::Ordinary, progress: Arc::default(), journal: None }
    }
}

impl From<&NamedCaller> for CallSource {
    fn from(named: &NamedCaller) -> Self {
        Self::new(Arc::clone(&named.caller), Arc::clone(&named.name))
    }
}

impl Services {
    pub fn new(
        home: Home,
        config: Arc<ConfigFile>,
        network: Arc<Network>,
        profiles: Arc<Profiles>,
        responses: Arc<Responses>,
        api_cache: ApiCache,
        history: Arc<History>,
    ) -> Self {
        let shared = Arc::new(Shared { home, profiles, responses, api_cache });
        Self { shared, approvals: Arc::default(), config, network, history }
    }

    /// Admits a call, runs `work` for it, and redacts whatever comes of that.
    pub async fn run<F>(self: &Arc<Self>, source: CallSource, work: impl FnOnce(Call) -> F) -> Reply
    where
        F: Future<Output = Result<Output>>,
    {
        let call = match self.admit(source).await {
            Ok(call) => call,
            Err(error) => return self.redact(error.into()).await,
        };
        let outcome = call.unless_cancelled_or_panicking(work(call.clone())).await;
        match AssertUnwindSafe(call.finish(outcome)).catch_unwind().await {
            Ok(reply) => reply,
            Err(_panic) => call.finish(Err(bug())).await,
        }
    }

    /// The first half of [`Self::run`], for a call whose response outlives the code that starts it.
    pub async fn admit(self: &Arc<Self>, source: CallSource) -> Result<Call> {
        let CallSource { caller, agent, class, progress, journal } = source;
        self.config.refresh().await;
        let policy = caller.policy(self.config.last_good()?)?;
        let ticket = self.history.admit(Arc::clone(&agent), class, Arc::clone(&progress))?;
        let known_secrets = Arc::clone(self.network.known_secrets());
        let consent =
            Arc::new(Consent::new(Arc::clone(&self.approvals), Arc::clone(&self.config), known_secrets, agent));
        let settings = Arc::clone(&policy.settings);
        let scope = Arc::clone(&policy.scope);
        let sender = Sender::new(Arc::clone(&self.network), settings, scope, progress, consent.clone());
        Ok(Call::new(Arc::clone(&self.shared), caller, policy, sender, ticket, journal, consent))
    }

    pub fn approvals(&self) -> &Arc<Approvals> {
        &self.approvals
    }

    /// Whether any call could need the person's approval.
    pub async fn may_ask(&self) -> bool {
        self.config.refresh().await;
        self.config.last_good().is_ok_and(|config| config.may_ask())
    }

    /// For a caller that must know something of a profile before its call is admitted.
    pub fn profile(&self, name: &str) -> Result<Arc<Profile>> {
        self.shared.profiles.get(name)
    }

    pub fn profile_or_url(&self, name: &str) -> Result<Arc<Profile>> {
        self.shared.profiles.get_or_make(name)
    }

    /// Has those of the user's own headers redacted that look like credentials.
    pub fn keep_secret<'a>(&self, profile: &str, headers: impl Iterator<Item = (&'a str, &'a str)>) {
        let values = headers.filter(|(name, _)| crate::fetch::is_secret_name(name)).map(|(_, value)| value);
        self.shared
            .profiles
            .add_secrets(profile, values.filter_map(|value| value.rsplit(' ').next()).map(Into::into).collect());
    }

    /// Waits until config.toml is sound enough for a call, which may need a profile from it.
    pub async fn wait_for_config(&self, needs_profile: bool, progress: &Progress) {
        loop {
            self.config.refresh().await;
            let config = if needs_profile { self.config.current() } else { self.config.last_good() };
            if config.is_ok() {
                return;
            }
            progress.say("waiting for the user to mend config.toml; `http-mcp doctor` names the fault");
            tokio::time::sleep(std::time::Duration::from_millis(500)).await;
        }
    }

    /// Runs `work` to its end even if the daemon is asked to stop meanwhile.
    pub fn detach(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.network.detach(work);
    }

    /// Makes any result fit to be handed out.
    pub async fn redact(&self, output: Output) -> Reply {
        self.shared.redact(output).await
    }
}
