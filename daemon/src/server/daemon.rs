//! The daemon's parts, put together.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http_mcp_proto::Home;
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::actors::{Actors, DueJobs};
use crate::admin::Admin;
use crate::call::Services;
use crate::clock;
use crate::config::ConfigFile;
use crate::error::Result;
use crate::fetch::Network;
use crate::history::History;
use crate::jobs::Jobs;
use crate::keys::Keys;
use crate::profile::Profiles;
use crate::redact::KnownSecrets;
use crate::responses::Responses;
use crate::store::Store;
use crate::tool::Toolbox;
use crate::web::Web;

const IDLE_EXIT: Duration = Duration::from_secs(15 * 60);
/// How long running calls get to finish, and then token exchanges.
pub const GRACE: Duration = Duration::from_secs(10);

pub struct Daemon {
    pub services: Arc<Services>,
    pub toolbox: Arc<Toolbox>,
    pub admin: Arc<Admin>,
    pub web: Web,
    network: Arc<Network>,
    pub clients: watch::Sender<usize>,
    pub stop: CancellationToken,
    /// Asks each shim to say goodbye.
    pub retiring: CancellationToken,
    /// The paths of newer binaries that clients have told of.
    pub newer_binaries: mpsc::Sender<PathBuf>,
}

impl Daemon {
    pub async fn load(
        home: &Home,
        config: Arc<ConfigFile>,
        store: &Store,
        actors: Actors,
        newer_binaries: mpsc::Sender<PathBuf>,
    ) -> Result<Self> {
        let known_secrets = Arc::new(KnownSecrets::default());
        let network = Arc::new(Network::new(actors.clone(), known_secrets.clone()));
        let profiles = Arc::new(Profiles::new(config.clone(), actors.tokens.clone(), store.clone(), known_secrets));
        let responses = Arc::new(Responses::start());
        let history = Arc::new(History::load(store.clone()).await?);
        let jobs = Arc::new(Jobs::load(store.clone(), actors.scheduler.clone(), responses.clone()).await?);
        let keys = Arc::new(Keys::load(store.clone()).await?);
        let clients = watch::Sender::new(0);

        let apis = crate::api_cache::ApiCache::new(store.clone());
        let services = Services::new(
            home.clone(),
            config.clone(),
            network.clone(),
            profiles.clone(),
            responses,
            apis,
            history.clone(),
        );
        let services = Arc::new(services);
        let toolbox = Arc::new(Toolbox::new(services.clone(), jobs.clone()));
        let admin = Arc::new(Admin {
            home: home.clone(),
            approvals: Arc::clone(services.approvals()),
            actors,
            history,
            jobs,
            keys,
            profiles,
            clients: clients.subscribe(),
            started_at: clock::now(),
        });
        Ok(Self {
            web: Web::new(config, services.clone(), toolbox.clone(), admin.clone()),
            services,
            toolbox,
            admin,
            network,
            clients,
            stop: CancellationToken::new(),
            retiring: CancellationToken::new(),
            newer_binaries,
        })
    }

    pub async fn run_jobs(&self, mut due: DueJobs) {
        while let Some(id) = due.recv().await {
            if let Some(job) = self.admin.jobs.wake(&id) {
                let toolbox = Arc::clone(&self.toolbox);
                tokio::spawn(async move { toolbox.run_job(job).await });
            }
        }
    }

    /// Resolves once it has long had nothing to do.
    pub async fn idle(&self) {
        let mut clients = self.clients.subscribe();
        loop {
            let is_unused = *clients.borrow_and_update() == 0 && self.web.origin().is_none();
            tokio::select! {
                _ = clients.changed() => {}
                () = tokio::time::sleep(IDLE_EXIT), if is_unused => if self.admin.jobs.is_empty() { return },
            }
        }
    }

    /// Each shim's calls so far are served; its later ones wait for the next daemon.
    pub async fn dismiss_clients(&self, deadline: Instant) {
        self.retiring.cancel();
        let _ = tokio::time::timeout_at(deadline, self.clients.subscribe().wait_for(|count| *count == 0)).await;
    }

    pub async fn drain(&self, deadline: Instant) {
        let Admin { history, jobs, .. } = &*self.admin;
        let jobs_between_attempts = async {
            while jobs.any_running() && Instant::now() < deadline {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::join!(history.drain(deadline.saturating_duration_since(Instant::now())), jobs_between_attempts);
        self.dismiss_clients(Instant::now() + Duration::from_secs(1)).await;
        let _ = tokio::time::timeout(GRACE, self.network.finish_detached()).await;
        history.save();
    }
}
