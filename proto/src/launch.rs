//! Starting a daemon in the background.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Home, os};

/// The line that a starting daemon writes to stderr once it listens. Any other says why it failed.
pub const READY: &str = "http-mcp: ready";

/// The settings that belong to the daemon rather than to a client.
const DAEMON_VARIABLES: [&str; 2] = ["HTTP_MCP_LOG", "HTTP_SESSION_MAX"];

/// How a program finds its user's screen, keyring and agents.
pub const DESKTOP_VARIABLES: &[&str] =
    &["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"];

/// The names under which other programs are told whom to trust.
pub const CERTIFICATE_VARIABLES: &[&str] = &["SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"];

#[rustfmt::skip]
const SESSION_VARIABLES: &[&str] = &[
    "PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE",
    "SYSTEMROOT", "SYSTEMDRIVE", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP",
];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the folder {}: {source}; make it yours and writable, or set HTTP_MCP_HOME", .folder.display())]
    Folder { folder: PathBuf, source: io::Error },
    #[error("cannot run {}: {source}", .executable.display())]
    Spawn { executable: PathBuf, source: io::Error },
    #[error("the daemon could not start: {0}")]
    Refused(String),
}

/// The part of this process's environment that describes the user's session and holds no host's secrets.
pub fn session_environment() -> impl Iterator<Item = (OsString, OsString)> {
    env::vars_os().filter(|(name, value)| {
        let name = name.to_string_lossy().to_ascii_uppercase();
        let is_listed = SESSION_VARIABLES.iter().chain(DESKTOP_VARIABLES).any(|listed| *listed == name);
        !value.is_empty() && (is_listed || name.starts_with("LC_"))
    })
}

/// Opens a lock file in the state folder, which is made private first.
pub fn open_lock(home: &Home, path: &Path) -> Result<File, Error> {
    os::make_private_folder(&home.state_folder)
        .and_then(|()| os::private_file().read(true).write(true).create(true).truncate(false).open(path))
        .map_err(|source| Error::Folder { folder: home.state_folder.clone(), source })
}

/// The sole right to start a daemon.
pub struct Starter {
    home: Home,
    _lock: File,
}

impl Starter {
    /// Waits until nobody else is starting one.
    pub fn wait_for_turn(home: Home) -> Result<Self, Error> {
        let lock = open_lock(&home, &home.start_lock())?;
        lock.lock().map_err(|source| Error::Folder { folder: home.state_folder.clone(), source })?;
        Ok(Self { home, _lock: lock })
    }

    /// Starts `executable` as the daemon and returns once it listens.
    pub fn start(&self, executable: &Path) -> Result<(), Error> {
        let spawn_error = |source| Error::Spawn { executable: executable.to_owned(), source };
        let mut command = Command::new(executable);
        command.args(["daemon", "--detach"]).env_clear().envs(session_environment());
        command.envs(DAEMON_VARIABLES.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        if self.home.config_folder == self.home.state_folder {
            command.env(Home::VARIABLE, &self.home.state_folder);
        }
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        os::withhold_inherited_handles();
        let mut parent = command.spawn().map_err(spawn_error)?;
        let stderr = parent.stderr.take().expect("stderr was piped");
        parent.wait().map_err(spawn_error)?;

        let mut reason = Vec::new();
        for line in BufReader::new(stderr.take(1 << 16)).lines().map_while(Result::ok) {
            if line == READY {
                return Ok(());
            }
            reason.push(line.trim_start_matches("http-mcp: ").to_owned());
        }
        if reason.is_empty() {
            reason.push(format!("it gave no reason; see {}", self.home.log().display()));
        }
        Err(Error::Refused(reason.join("\n")))
    }
}

/// The middle step of a start: runs the daemon as an orphan in a session of its own, so that a
/// host that kills its process group or tree spares it.
pub fn detach() -> io::Result<()> {
    let mut command = Command::new(env::current_exe()?);
    command.args(["daemon", "--on-demand"]).current_dir(Home::locate()?.state_folder);
    os::leave_session(&mut command)?;
    command.spawn().map(drop)
}
