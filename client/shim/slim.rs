//! Moving a running shim into an executable that holds nothing else.
//!
//! Linux's loader writes to a mebibyte of `http-mcp`'s pages, to relocate its libraries' tables, and
//! that would be most of each agent's memory. `http-mcp` still works with no such file beside it.

use std::env;
use std::path::{Path, PathBuf};

use http_mcp_proto::{Hello, Version};

use super::link::Handshake;
use crate::connection;

/// Not arguments, which every user can read.
const INITIALIZE: &str = "MCP_SHIM_INITIALIZE";
const INITIALIZED: &str = "MCP_SHIM_INITIALIZED";
const REMOTE: &str = "MCP_SHIM_REMOTE";

/// Where the slim executable is, given the whole one.
pub fn beside(whole: &Path) -> PathBuf {
    let mut path = whole.as_os_str().to_owned();
    path.push("-shim");
    path.into()
}

/// Turns into the `-shim` file beside our own. Returns if there is none to trust.
#[cfg(unix)]
pub(super) fn hand_over(hello: &Hello, handshake: &Handshake) {
    use std::os::unix::{fs::MetadataExt, process::CommandExt};
    use std::process::Command;

    let whole = Path::new(&hello.executable);
    let slim = beside(whole);
    // In a shared folder, anybody could have put a file of that name.
    let owner = |path: &Path| Some(path.symlink_metadata().ok().filter(|file| file.is_file())?.uid());
    let is_ours = owner(&slim).is_some_and(|it| owner(whole) == Some(it));
    // There is no way back, so it must first show that it runs, and is not left over from another release.
    if is_ours && Command::new(&slim).output().is_ok_and(|answer| answer.stdout == introduction().as_bytes()) {
        let remote = serde_json::to_string(&handshake.remote).ok();
        let lines = [(INITIALIZE, &handshake.initialize), (INITIALIZED, &handshake.initialized), (REMOTE, &remote)];
        let lines = lines.map(|(name, line)| (name, line.as_deref().unwrap_or_default()));
        let _ = Command::new(&slim).args([&hello.executable, &hello.folder]).envs(lines).exec();
    }
}

#[cfg(not(unix))]
pub(super) fn hand_over(_: &Hello, _: &Handshake) {}

/// The other side of the hand-over.
pub fn take_over() {
    let line = |name| env::var(name).ok().map(|line| Some(line).filter(|line| !line.is_empty()));
    let argument = |number| env::args_os().nth(number)?.into_string().ok();
    match (argument(1), argument(2), line(INITIALIZE), line(INITIALIZED)) {
        (Some(executable), Some(folder), Some(initialize), Some(initialized)) => {
            let remote = env::var(REMOTE).ok().and_then(|remote| serde_json::from_str(&remote).ok());
            let handshake = Handshake { initialize, initialized, remote };
            super::resume(Hello { executable, folder, ..connection::hello() }, handshake)
        }
        _ => print!("{}", introduction()),
    }
}

fn introduction() -> String {
    format!("This is a part of http-mcp {}. Run, or register, `http-mcp` itself.\n", Version::current())
}
