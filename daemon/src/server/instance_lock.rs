//! Being the one daemon: its lock, its socket, and its service manager.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::time::{Duration, Instant};

use http_mcp_proto::{Home, launch, os};
use interprocess::local_socket::tokio::Listener;
use parking_lot::Mutex;

use super::Mode;
use crate::error::{Because, Error, Kind, Result};
use crate::store;

/// Longer than a drain can take.
const PREDECESSOR_PATIENCE: Duration = Duration::from_secs(25);
const ON_DEMAND: &str = "on-demand";

pub struct InstanceLock {
    pub mode: Mode,
    _lock: File,
    /// From systemd, whose socket it stays.
    #[cfg(unix)]
    inherited: Mutex<Option<std::os::unix::net::UnixListener>>,
    /// Tells our socket from one that has since been bound at the same path.
    bound: Mutex<Option<u64>>,
}

impl InstanceLock {
    /// Takes the daemon's lock, waiting for a predecessor that is on its way out.
    pub fn take(home: &Home, mode: Mode) -> Result<Self> {
        #[cfg(unix)]
        let inherited = listenfd::ListenFd::from_env().take_unix_listener(0).map_err(|error| unusable(home, &error))?;
        #[cfg(unix)]
        let mode = if inherited.is_some() { Mode::Managed } else { mode };

        let mut lock = launch::open_lock(home, &home.daemon_lock()).map_err(|error| Kind::File.because(error))?;
        let started = Instant::now();
        let mut has_asked = false;
        loop {
            #[cfg(windows)]
            os::erase_dead_pipes_name(home).map_err(|error| unusable(home, &error))?;
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(unusable(home, &error)),
                Err(TryLockError::WouldBlock) if started.elapsed() > PREDECESSOR_PATIENCE => {
                    return Err(Kind::Busy.because(format!(
                        "another daemon will not leave; its process id is in {}",
                        home.daemon_lock().display()
                    )));
                }
                Err(TryLockError::WouldBlock) if mode == Mode::Managed => has_asked = has_asked || ask_to_leave(home),
                Err(TryLockError::WouldBlock) if mode == Mode::Foreground && os::connect(home).is_ok() => {
                    return Err(Kind::Busy.because("a daemon is already running; `http-mcp stop` ends it"));
                }
                // A managed daemon has come up meanwhile, and will serve whoever started us.
                Err(TryLockError::WouldBlock)
                    if started.elapsed() > Duration::from_millis(200) && os::connect(home).is_ok() =>
                {
                    return Err(Kind::Busy.because("a daemon is already running"));
                }
                Err(TryLockError::WouldBlock) => {}
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        // Only a note for others, so a full disk is no reason to stop.
        let _ = lock.set_len(0).and_then(|()| {
            write!(lock, "{} {}", std::process::id(), if mode == Mode::OnDemand { ON_DEMAND } else { "" })
        });
        raise_descriptor_limit();
        Ok(Self {
            mode,
            _lock: lock,
            #[cfg(unix)]
            inherited: Mutex::new(inherited),
            bound: Mutex::default(),
        })
    }

    pub fn listen(&self, home: &Home) -> Result<Listener> {
        #[cfg(unix)]
        if let Some(socket) = self.inherited.lock().take() {
            use interprocess::os::unix::uds_local_socket::tokio::Listener as UnixListener;
            let adopted =
                socket.set_nonblocking(true).and_then(|()| UnixListener::try_from(std::os::fd::OwnedFd::from(socket)));
            return adopted.map(Listener::from).map_err(|error| unusable(home, &error));
        }
        let listener = os::listen(home, |options| options.create_tokio()).map_err(|error| unusable(home, &error))?;
        *self.bound.lock() = store::identity(&home.socket());
        Ok(listener)
    }

    /// Tells whoever started us that we are listening.
    pub fn announce(&self, line: &str) {
        let _ = writeln!(io::stderr(), "{line}");
        #[cfg(unix)]
        let _ = sd_notify::notify(&[sd_notify::NotifyState::Ready]);
    }

    pub fn close(&self, home: &Home, listener: Listener) {
        if self.bound.lock().is_some_and(|ours| store::identity(&home.socket()) == Some(ours)) {
            let _ = fs::remove_file(home.socket());
        }
        drop(listener);
        #[cfg(unix)]
        let _ = sd_notify::notify(&[sd_notify::NotifyState::Stopping]);
    }
}

/// Has a daemon that was started on demand drain, so that a managed one can take its place.
fn ask_to_leave(home: &Home) -> bool {
    let holder = fs::read_to_string(home.daemon_lock()).unwrap_or_default();
    let Some(pid) = holder.strip_suffix(ON_DEMAND).and_then(|pid| pid.trim().parse::<i32>().ok()) else { return false };
    #[cfg(unix)]
    return rustix::process::Pid::from_raw(pid)
        .is_some_and(|pid| rustix::process::kill_process(pid, rustix::process::Signal::TERM).is_ok());
    #[cfg(windows)]
    return pid != 0;
}

/// The usual soft limit, 1,024 or even 256, is short of a thousand relayed streams.
fn raise_descriptor_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        // macOS refuses more than this, whatever its hard limit says.
        let wanted = maximum.unwrap_or(u64::MAX).min(if cfg!(target_os = "macos") { 10_240 } else { 65_536 });
        let _ = setrlimit(Resource::Nofile, Rlimit { current: current.map(|current| current.max(wanted)), maximum });
    }
}

/// A write past `ulimit -f` then fails, rather than kill the daemon. tokio's handler stays for good.
pub fn survive_file_size_limit() {
    #[cfg(unix)]
    let _ =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()));
}

/// Resolves on SIGTERM or SIGINT, which are caught from this call on.
pub fn signals() -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let caught = [tokio::signal::unix::SignalKind::terminate(), tokio::signal::unix::SignalKind::interrupt()]
        .map(tokio::signal::unix::signal);
    #[cfg(windows)]
    let caught = [tokio::signal::windows::ctrl_c()];
    let mut caught =
        caught.into_iter().collect::<io::Result<Vec<_>>>().map_err(|error| Kind::Internal.because(error))?;
    Ok(
        async move { drop(futures_util::future::select_all(caught.iter_mut().map(|signal| Box::pin(signal.recv()))).await) },
    )
}

fn unusable(home: &Home, error: &io::Error) -> Error {
    Kind::File.because(format!(
        "cannot listen in {}: {error}; make it writable, or set HTTP_MCP_HOME",
        home.state_folder.display()
    ))
}
