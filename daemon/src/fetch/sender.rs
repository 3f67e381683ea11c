//! What all requests share, and on whose behalf one is sent.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;

use super::pools::Pools;
use super::{Progress, Request, fair_reads};
use crate::actors::{Actors, Scheduler, Scope, Sessions, Tokens};
use crate::clock::Millis;
use crate::config::Settings;
use crate::error::Result;
use crate::redact::KnownSecrets;

pub struct Network {
    actors: Actors,
    pools: Pools,
    known_secrets: Arc<KnownSecrets>,
    /// Requests that outlive their caller, such as a token exchange.
    detached: TaskTracker,
}

impl Network {
    pub fn new(actors: Actors, known_secrets: Arc<KnownSecrets>) -> Self {
        fair_reads::install();
        Self { actors, pools: Pools::default(), known_secrets, detached: TaskTracker::new() }
    }

    pub fn known_secrets(&self) -> &Arc<KnownSecrets> {
        &self.known_secrets
    }

    /// Runs `work` to its end even if its caller leaves, or the daemon is asked to stop.
    pub fn detach<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.detached.spawn(work)
    }

    pub async fn finish_detached(&self) {
        self.detached.close();
        self.detached.wait().await;
    }
}

/// Lets a background job put on disk how far it has come.
pub trait Journal: Send + Sync {
    /// How many attempts failed before this daemon started.
    fn earlier_attempts(&self) -> u32;
    fn created_at(&self) -> Millis;

    /// Called before a request is sent that must not be sent twice.
    fn sending_write(&self) -> BoxFuture<'_, Result<()>>;
    /// Waits until the next attempt is due. `from_start` says that it would repeat the very first hop.
    fn wait(&self, due_at: Millis, attempts: u32, from_start: bool) -> BoxFuture<'_, Result<()>>;
}

/// Holds each of a caller's hops against the user's rules.
pub trait Gate: Send + Sync {
    /// Whether there is any rule that could match it.
    fn binds(&self, request: &Request) -> bool;
    fn admit<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Result<Admission>>;
}

#[derive(PartialEq)]
pub enum Admission {
    Free,
    Approved,
}

/// One caller's way to the network: its settings, its sessions, and where its progress is shown.
#[derive(Clone)]
pub struct Sender {
    network: Arc<Network>,
    settings: Arc<Settings>,
    scope: Arc<Scope>,
    progress: Arc<Progress>,
    gate: Arc<dyn Gate>,
}

impl Sender {
    pub fn new(
        network: Arc<Network>,
        settings: Arc<Settings>,
        scope: Arc<Scope>,
        progress: Arc<Progress>,
        gate: Arc<dyn Gate>,
    ) -> Self {
        Self { network, settings, scope, progress, gate }
    }

    pub fn gate(&self) -> &dyn Gate {
        &*self.gate
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn scope(&self) -> Arc<Scope> {
        Arc::clone(&self.scope)
    }

    pub fn progress(&self) -> &Arc<Progress> {
        &self.progress
    }

    pub fn sessions(&self) -> &Sessions {
        &self.network.actors.sessions
    }

    pub fn tokens(&self) -> &Tokens {
        &self.network.actors.tokens
    }

    pub(super) fn scheduler(&self) -> &Scheduler {
        &self.network.actors.scheduler
    }

    pub(super) fn known_secrets(&self) -> &Arc<KnownSecrets> {
        &self.network.known_secrets
    }

    pub(super) fn pools(&self) -> &Pools {
        &self.network.pools
    }
}
