//! `status` and `stop`, which start nothing.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use http_mcp::connection::{self, Connection};
use http_mcp::terminal::{self, say};
use http_mcp_proto::results::{Status, Stopping};
use http_mcp_proto::{Command, Hello, Home};
use serde::de::DeserializeOwned;

const NOT_RUNNING: u8 = 3;
const EXIT_PATIENCE: Duration = Duration::from_secs(30);

/// `None` if no daemon runs. With no executable named, no upgrade starts either.
pub fn ask_running<T: DeserializeOwned>(home: &Home, command: Command) -> Result<Option<T>> {
    let hello = Hello { executable: String::new(), ..connection::hello() };
    Connection::to_running(home, &hello)?.map(|connection| connection.ask(command, |_| Ok(()))).transpose()
}

pub fn status(as_json: bool) -> Result<ExitCode> {
    let Some(status) = ask_running::<Status>(&Home::locate()?, Command::Status)? else {
        terminal::complain("no daemon is running; the first call starts one");
        return Ok(ExitCode::from(NOT_RUNNING));
    };
    if as_json {
        terminal::show_json(&serde_json::to_string(&status)?)?;
    } else {
        let Status { version, pid, socket, web, clients, calls, .. } = status;
        let web = web.as_deref().unwrap_or("off");
        say(format_args!("http-mcp {version} is running as process {pid}"))?;
        say(format_args!("socket   {socket}\nweb      {web}\nclients  {clients}\ncalls    {calls}"))?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn stop() -> Result<()> {
    say(if stop_and_wait(&Home::locate()?)? { "Stopped." } else { "No daemon was running." })
}

/// Gives the process that it killed.
#[cfg(unix)]
fn kill(home: &Home) -> Option<u32> {
    use rustix::process::{Pid, Signal, kill_process};
    // Once the lock is free, the id in it may be any process's.
    let pid = home.is_daemon_lock_held().then(|| home.daemon_pid())??;
    kill_process(Pid::from_raw(pid.try_into().ok()?)?, Signal::KILL).ok().map(|()| pid)
}

/// Says whether one was running.
pub fn stop_and_wait(home: &Home) -> Result<bool> {
    let pid = match ask_running(home, Command::Stop) {
        Ok(Some(Stopping { pid })) => pid,
        Ok(None) => return Ok(false),
        #[cfg(unix)]
        Err(error) if error.is::<connection::Frozen>() => kill(home).ok_or(error)?,
        Err(error) => return Err(error),
    };
    // A waiting shim may start the next daemon at once, so a lock that names another process means gone too.
    let started = Instant::now();
    let has_successor = || home.daemon_pid().is_some_and(|holder| holder != pid);
    while home.is_daemon_lock_held() && !has_successor() {
        ensure!(started.elapsed() < EXIT_PATIENCE, "process {pid} has not exited; see {}", home.log().display());
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(true)
}
