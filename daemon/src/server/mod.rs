//! The daemon's life: start, serve the local socket, drain.

mod commands;
mod connection;
mod log;
mod seat;
mod transfer;
mod upgrade;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http_mcp_proto::launch::{READY, Starter};
use http_mcp_proto::{Home, Version};
use interprocess::local_socket::tokio::prelude::*;
use seat::Seat;
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::actors::Actors;
use crate::call::Services;
use crate::config::{Config, ConfigFile, DaemonSettings, Environment, Settings};
use crate::error::{Kind, Result};
use crate::fetch::Network;
use crate::jobs::Jobs;
use crate::offload;
use crate::store::{self, Store};
use crate::tool::Toolbox;
use crate::web::Web;

const IDLE_EXIT: Duration = Duration::from_secs(15 * 60);
const GRACE: Duration = Duration::from_secs(10);
const MOST_CLIENTS: usize = 1024;

/// Who started the daemon.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Foreground,
    /// A client that found none. It exits when idle, and gives way to a managed one.
    OnDemand,
    /// systemd or launchd.
    Managed,
}

struct Daemon {
    toolbox: Arc<Toolbox>,
    web: Arc<Web>,
    clients: watch::Sender<usize>,
    stop: CancellationToken,
    /// Asks each shim to say goodbye.
    retiring: CancellationToken,
    /// The paths of newer binaries that clients have told of.
    newer: mpsc::Sender<PathBuf>,
}

enum Ending {
    Stop(&'static str),
    Upgrade(PathBuf),
}

/// Runs the daemon until it is stopped or replaced.
pub fn run(mode: Mode) -> Result<()> {
    let home = Home::locate().map_err(|error| Kind::Config.because(error))?;
    let seat = Seat::take(&home, mode)?;
    // One thread serves every small call with no hand-off between cores; `offload` takes the slow work.
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(2 * MOST_CLIENTS).build();
    let runtime = runtime.map_err(|error| Kind::Internal.because(error))?;
    let successor = runtime.block_on(serve(&home, &seat));
    runtime.shutdown_timeout(Duration::from_secs(1));
    drop(seat);
    match successor? {
        Some((starter, executable)) => starter.start(&executable).map_err(|error| Kind::Internal.because(error)),
        None => Ok(()),
    }
}

/// Returns the binary to start next, if any, with the sole right to start it.
async fn serve(home: &Home, seat: &Seat) -> Result<Option<(Starter, PathBuf)>> {
    let config = Arc::new(ConfigFile::new(home.config()));
    let settings = DaemonSettings::resolve(&Environment::of_this_process(), &config.last_good().unwrap_or_default())?;
    log::start(home, settings.log_level)?;
    let store = Store::open(&home.database())?;
    let (actors, mut due_jobs) = Actors::start(&store, settings.session_max).await?;
    let jobs = Arc::new(Jobs::load(store.clone(), actors.scheduler.clone()).await?);
    let services = Arc::new(Services::new(home.clone(), config, Network::new(actors), store.clone()));
    let toolbox = Arc::new(Toolbox { services, jobs });
    let (clients, (newer, offers)) = (watch::Sender::new(0), mpsc::channel(1));
    let web = Web::new(Arc::clone(&toolbox), store.clone(), clients.subscribe()).await?;
    let daemon = Arc::new(Daemon {
        toolbox,
        web,
        clients,
        stop: CancellationToken::new(),
        retiring: CancellationToken::new(),
        newer,
    });

    let (signalled, listener) = (seat::signals()?, seat.listen(home)?);
    daemon.web.follow_config();
    seat.announce(READY);
    tracing::info!("http-mcp {} is listening, as process {}", Version::current(), std::process::id());

    let accept = async {
        loop {
            match listener.accept().await {
                Ok(stream) if *daemon.clients.borrow() < MOST_CLIENTS => connection::spawn(&daemon, stream),
                Ok(_) => tracing::warn!("turned a client away: {MOST_CLIENTS} are connected"),
                // Out of descriptors, most likely; some will be freed.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    };
    let run_jobs = async {
        while let Some(id) = due_jobs.recv().await {
            if let Some(job) = daemon.toolbox.jobs.wake(&id) {
                let toolbox = Arc::clone(&daemon.toolbox);
                tokio::spawn(async move { toolbox.run_job(job).await });
            }
        }
    };
    let ending = tokio::select! {
        () = accept => unreachable!("it never ends"),
        () = run_jobs => Ending::Stop("the scheduler stopped"),
        () = signalled => Ending::Stop("it was signalled"),
        () = daemon.stop.cancelled() => Ending::Stop("it was asked to"),
        () = store.lost() => Ending::Stop("its database is gone"),
        () = daemon.idle(), if seat.mode == Mode::OnDemand => Ending::Stop("it is idle"),
        executable = upgrade::wait(offers, &daemon.toolbox, seat.mode) => Ending::Upgrade(executable),
    };

    let deadline = Instant::now() + GRACE;
    let mut successor = None;
    // Holding the start lock, we keep old shims from starting an old daemon in the gap.
    if let (Ending::Upgrade(executable), false) = (&ending, seat.mode == Mode::Managed) {
        let home = home.clone();
        successor = offload::blocking(move || Starter::wait_for_turn(home))
            .await
            .ok()
            .map(|starter| (starter, executable.clone()));
    }
    seat.close(home, listener);
    daemon.web.close();
    match &ending {
        Ending::Stop(reason) => tracing::info!("stopping, because {reason}"),
        Ending::Upgrade(executable) => {
            tracing::info!("giving way to {}", executable.display());
            daemon.dismiss_clients(deadline).await;
        }
    }
    daemon.drain(deadline).await;
    let _ = store.flush().done().await;
    // A service manager starts again only what has failed.
    if seat.mode == Mode::Managed && matches!(ending, Ending::Upgrade(_)) {
        return Err(Kind::Busy.because("leaving, so that the service manager starts the newer binary"));
    }
    Ok(successor)
}

impl Daemon {
    async fn idle(&self) {
        let mut clients = self.clients.subscribe();
        loop {
            let is_unused = *clients.borrow_and_update() == 0 && self.web.origin().is_none();
            tokio::select! {
                _ = clients.changed() => {}
                () = tokio::time::sleep(IDLE_EXIT), if is_unused => if self.toolbox.jobs.is_empty() { return },
            }
        }
    }

    /// Each shim's calls so far are served; its later ones wait for the next daemon.
    async fn dismiss_clients(&self, deadline: Instant) {
        self.retiring.cancel();
        let _ = tokio::time::timeout_at(deadline, self.clients.subscribe().wait_for(|count| *count == 0)).await;
    }

    async fn drain(&self, deadline: Instant) {
        let Toolbox { services, jobs } = &*self.toolbox;
        let attempts = async {
            while jobs.any_running() && Instant::now() < deadline {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::join!(services.ledger.drain(deadline.saturating_duration_since(Instant::now())), attempts);
        self.dismiss_clients(Instant::now() + Duration::from_secs(1)).await;
        services.network.exchanges.close();
        let _ = tokio::time::timeout(GRACE, services.network.exchanges.wait()).await;
        services.ledger.save();
    }
}

/// Checks config.toml, and this process's settings against it.
pub fn check_config(home: &Home) -> Result<()> {
    let (config, environment) = (Config::read(&home.config())?, Environment::of_this_process());
    Settings::resolve(&environment, &config).and_then(|_| DaemonSettings::resolve(&environment, &config)).map(drop)
}

/// Checks the database without changing it.
pub fn check_database(home: &Home) -> Result<()> {
    store::check(&home.database())
}
