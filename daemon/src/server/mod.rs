//! The daemon's life: start, serve the local socket, drain.

mod command_line;
mod commands;
mod connection;
mod daemon;
mod instance_lock;
mod log;
mod transfer;
mod upgrade;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use daemon::{Daemon, GRACE};
use http_mcp_proto::launch::{READY, Starter};
use http_mcp_proto::{Home, Version};
use instance_lock::InstanceLock;
use interprocess::local_socket::tokio::Listener;
use interprocess::local_socket::tokio::prelude::*;
use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::actors::Actors;
use crate::config::{Config, ConfigFile, DaemonSettings, Environment, Settings};
use crate::error::{Because, Kind, Result, internal};
use crate::offload;
use crate::store::{self, Store};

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

enum Ending {
    Stop(&'static str),
    Upgrade(PathBuf),
}

/// Runs the daemon until it is stopped or replaced.
pub fn run(mode: Mode) -> Result<()> {
    let home = Home::locate().map_err(|error| Kind::Config.because(error))?;
    let lock = InstanceLock::take(&home, mode)?;
    // One thread serves every small call with no hand-off between cores; `offload` takes the slow work.
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(2 * MOST_CLIENTS).build();
    let runtime = runtime.map_err(internal)?;
    let successor = runtime.block_on(serve(&home, &lock));
    runtime.shutdown_timeout(Duration::from_secs(1));
    drop(lock);
    match successor? {
        Some((starter, executable)) => starter.start(&executable).map_err(internal),
        None => Ok(()),
    }
}

/// Returns the binary to start next, if any, with the sole right to start it.
async fn serve(home: &Home, lock: &InstanceLock) -> Result<Option<(Starter, PathBuf)>> {
    let config = Arc::new(ConfigFile::open(home.config()).await);
    let settings = DaemonSettings::resolve(&Environment::of_this_process(), &config.last_good().unwrap_or_default())?;
    instance_lock::survive_file_size_limit();
    log::start(home, settings.log_level)?;
    let store = Store::open(&home.database())?;
    let (actors, due_jobs) = Actors::start(&store, settings.session_max).await?;
    let (offer_binary, newer_binaries) = mpsc::channel(1);
    let daemon = Arc::new(Daemon::load(home, config, &store, actors, offer_binary).await?);

    let signalled = instance_lock::signals()?;
    let listener = lock.listen(home)?;
    daemon.web.follow_config().await;
    lock.announce(READY);
    tracing::info!("http-mcp {} is listening, as process {}", Version::current(), std::process::id());
    let ending = tokio::select! {
        never = accept(&listener, &daemon) => never,
        () = daemon.run_jobs(due_jobs) => Ending::Stop("the scheduler stopped"),
        () = signalled => Ending::Stop("it was signalled"),
        () = daemon.stop.cancelled() => Ending::Stop("it was asked to"),
        () = store.lost() => Ending::Stop("its database is gone"),
        () = daemon.idle(), if lock.mode == Mode::OnDemand => Ending::Stop("it is idle"),
        executable = upgrade::wait(newer_binaries, &daemon.admin, lock.mode) => Ending::Upgrade(executable),
    };

    let deadline = Instant::now() + GRACE;
    let mut successor = None;
    // Holding the start lock, we keep old shims from starting an old daemon in the gap.
    if let Ending::Upgrade(executable) = &ending
        && lock.mode != Mode::Managed
    {
        let home = home.clone();
        let starter = offload::blocking(move || Starter::wait_for_turn(home)).await;
        successor = starter.ok().map(|starter| (starter, executable.clone()));
    }
    lock.close(home, listener);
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
    if lock.mode == Mode::Managed && matches!(ending, Ending::Upgrade(_)) {
        return Err(Kind::Busy.because("leaving, so that the service manager starts the newer binary"));
    }
    Ok(successor)
}

async fn accept(listener: &Listener, daemon: &Arc<Daemon>) -> ! {
    loop {
        match listener.accept().await {
            Ok(stream) if *daemon.clients.borrow() < MOST_CLIENTS => connection::spawn(daemon, stream),
            Ok(_) => tracing::warn!("turned a client away: {MOST_CLIENTS} are connected"),
            // Out of descriptors, most likely; some will be freed.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

/// Checks config.toml, and this process's settings against it.
pub fn check_config(home: &Home) -> Result<()> {
    let config = Config::read(&home.config())?;
    let environment = Environment::of_this_process();
    Settings::resolve(&environment, &config).and_then(|_| DaemonSettings::resolve(&environment, &config)).map(drop)
}

/// Checks the database without changing it.
pub fn check_database(home: &Home) -> Result<()> {
    store::check(&home.database())
}
