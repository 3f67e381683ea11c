//! Deciding when a newer binary takes over.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use http_mcp_proto::Version;
use tokio::sync::mpsc;

use super::Mode;
use crate::admin::Admin;

/// A call that has run this long would not end within a drain, or would hold everybody up.
const LONG_CALL: Duration = Duration::from_millis(500);

/// Resolves once a client has told of a newer binary, and no long call is in flight.
pub async fn wait(mut offers: mpsc::Receiver<PathBuf>, admin: &Admin, mode: Mode) -> PathBuf {
    let own = std::env::current_exe().ok();
    while let Some(executable) = offers.recv().await {
        // A service manager starts only the binary in its unit, so no other can succeed us.
        if (mode == Mode::Managed && own.as_ref() != Some(&executable)) || !is_newer(&executable).await {
            continue;
        }
        while admin.jobs.any_running() || admin.history.longest().is_some_and(|running| running > LONG_CALL) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        return executable;
    }
    std::future::pending().await
}

/// Asks the file itself. It may have been removed or rolled back since its client started, and
/// giving way to it would then be the start of a loop.
async fn is_newer(executable: &Path) -> bool {
    let mut command = tokio::process::Command::new(executable);
    let asked = command.arg("--version").stdin(Stdio::null()).kill_on_drop(true).output();
    let Ok(Ok(answer)) = tokio::time::timeout(Duration::from_secs(10), asked).await else { return false };
    String::from_utf8_lossy(&answer.stdout)
        .split_whitespace()
        .last()
        .is_some_and(|text| Version::parse(text) > Version::current())
}
