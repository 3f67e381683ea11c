//! `doctor`: checks what can go wrong, changes nothing, and says how to mend each fault.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use http_mcp::terminal::say;
use http_mcp_proto::{Command, Home, Version};

use http_mcp_proto::results::Status;

use super::daemon;

pub fn run() -> Result<ExitCode> {
    let home = Home::locate()?;
    let checks = [
        ("config", config(&home)),
        ("permissions", permissions(&home)),
        ("database", database(&home)),
        ("socket", socket(&home)),
    ];
    for (name, outcome) in &checks {
        match outcome {
            Ok(finding) => say(format_args!("ok    {name}: {finding}"))?,
            Err(fault) => say(format_args!("FAIL  {name}: {fault:#}"))?,
        }
    }
    Ok(if checks.iter().all(|(_, outcome)| outcome.is_ok()) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn config(home: &Home) -> Result<String> {
    http_mcp_daemon::check_config(home)?;
    Ok(format!(
        "{} {}",
        home.config().display(),
        if home.config().exists() { "is valid" } else { "is absent, so the defaults apply" }
    ))
}

fn permissions(home: &Home) -> Result<String> {
    let folder = &home.state_folder;
    let existing = folder.ancestors().find(|it| it.exists()).unwrap_or(folder);
    tempfile::tempfile_in(existing)
        .with_context(|| format!("make {} writable, or set HTTP_MCP_HOME", existing.display()))?;
    check_private(folder, "700")?;
    // A private folder already hides what is in it.
    if check_private(&home.config_folder, "700").is_err() {
        check_private(&home.config(), "600")?;
    }
    Ok(format!("{} is yours alone", folder.display()))
}

#[cfg(unix)]
fn check_private(path: &Path, mode: &str) -> Result<()> {
    use std::os::unix::fs::MetadataExt;
    let (Ok(metadata), shown) = (path.metadata(), path.display()) else { return Ok(()) };
    ensure!(
        metadata.uid() == rustix::process::geteuid().as_raw(),
        "{shown} belongs to another user; take it with chown, or set HTTP_MCP_HOME"
    );
    ensure!(metadata.mode() & 0o077 == 0, "other users can reach {shown}; run: chmod {mode} '{shown}'");
    Ok(())
}

/// The daemon sets the state folder's ACL at each start.
#[cfg(windows)]
fn check_private(_: &Path, _: &str) -> Result<()> {
    Ok(())
}

fn database(home: &Home) -> Result<String> {
    let path = home.database();
    if !path.exists() {
        return Ok("there is none yet; the first call makes it".into());
    }
    http_mcp_daemon::check_database(home).with_context(|| path.display().to_string())?;
    Ok(format!("{} is sound", path.display()))
}

fn socket(home: &Home) -> Result<String> {
    let Some(Status { version, socket, .. }) = daemon::ask_running(home, Command::Status)? else {
        ensure!(
            !home.is_daemon_lock_held(),
            "a daemon runs but does not listen; end the process that {} names",
            home.daemon_lock().display()
        );
        return Ok("no daemon runs; the first call starts one".into());
    };
    let note = if Version::parse(&version) < Version::current() {
        "; this newer binary replaces it at its next call"
    } else {
        ""
    };
    Ok(format!("http-mcp {version} answers at {socket}{note}"))
}
