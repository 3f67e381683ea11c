//! Where files live.

use std::path::{self, PathBuf};
use std::{env, io};

/// One daemon's files. They follow from the home folder alone, because some hosts strip `XDG_*`
/// from a server's environment and every host must find the same daemon.
#[derive(Clone, Debug)]
pub struct Home {
    pub config_folder: PathBuf,
    pub state_folder: PathBuf,
}

impl Home {
    pub const VARIABLE: &str = "HTTP_MCP_HOME";

    pub fn locate() -> io::Result<Self> {
        if let Some(folder) = Self::chosen_folder()? {
            return Ok(Self { config_folder: folder.clone(), state_folder: folder });
        }
        let user = Self::user_folder()?;
        let (config, state) =
            if cfg!(windows) { (r"AppData\Roaming", r"AppData\Local") } else { (".config", ".local/state") };
        Ok(Self { config_folder: user.join(config).join("http-mcp"), state_folder: user.join(state).join("http-mcp") })
    }

    /// The folder that `HTTP_MCP_HOME` names, if it is set.
    pub fn chosen_folder() -> io::Result<Option<PathBuf>> {
        let Some(folder) = env::var_os(Self::VARIABLE).filter(|folder| !folder.is_empty()) else { return Ok(None) };
        path::absolute(Self::expand_tilde(folder.into())).map(Some)
    }

    pub fn user_folder() -> io::Result<PathBuf> {
        env::home_dir().ok_or_else(|| io::Error::other("there is no home folder: set HOME or HTTP_MCP_HOME"))
    }

    /// Reads a leading `~` as a shell would: hosts' config files pass through none.
    pub fn expand_tilde(path: PathBuf) -> PathBuf {
        match (path.strip_prefix("~"), env::home_dir()) {
            (Ok(rest), Some(user)) => user.join(rest),
            _ => path,
        }
    }

    pub fn config(&self) -> PathBuf {
        self.config_folder.join("config.toml")
    }

    pub fn database(&self) -> PathBuf {
        self.state_folder.join("state.db")
    }

    pub fn log(&self) -> PathBuf {
        self.state_folder.join("daemon.log")
    }

    /// The socket; on Windows, a file that holds the pipe's name.
    pub fn socket(&self) -> PathBuf {
        self.state_folder.join("daemon.sock")
    }

    /// Held by the daemon for its whole life. Only the holder may unlink the socket.
    pub fn daemon_lock(&self) -> PathBuf {
        self.state_folder.join("daemon.lock")
    }

    /// Whether a daemon lives, though it may not be listening.
    pub fn is_daemon_lock_held(&self) -> bool {
        std::fs::File::open(self.daemon_lock()).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    /// The process that holds the daemon's lock, or last held it.
    pub fn daemon_pid(&self) -> Option<u32> {
        std::fs::read_to_string(self.daemon_lock()).ok()?.split_whitespace().next()?.parse().ok()
    }

    /// Held by whoever is starting a daemon, so that a crowd of clients starts one.
    pub fn start_lock(&self) -> PathBuf {
        self.state_folder.join("start.lock")
    }
}
