//! Reaching the daemon, and starting one if none runs.

use std::env;
use std::io::{self, BufReader, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use http_mcp_proto::launch::{CERTIFICATE_VARIABLES, DESKTOP_VARIABLES, Starter};
use http_mcp_proto::results::{ErrorKind, Failure};
use http_mcp_proto::{Command, FromDaemon, Hello, Home, ToDaemon, Version, frame, os};
use interprocess::local_socket::Stream;
use interprocess::local_socket::traits::Stream as _;
use serde::de::DeserializeOwned;

/// Starts after which a daemon that is still not there will not come.
const MOST_STARTS: usize = 2;

const GREETING_PATIENCE: Duration = Duration::from_secs(8);

/// The daemon has taken a connection, and says nothing on it.
#[derive(Debug, thiserror::Error)]
#[error(
    "the daemon does not answer, so it is frozen or stopped; `http-mcp stop` ends it, and the next call starts another"
)]
pub struct Frozen;

/// One end of a connection. Clones share it, so that one thread may read while another writes.
#[derive(Clone)]
pub struct Connection {
    stream: Arc<Stream>,
    is_to_older_daemon: bool,
}

/// The variables that may be settings. The daemon knows which are, so a new one needs no new shim.
pub fn hello() -> Hello {
    let is_setting = |name: &str| {
        let is_listed = CERTIFICATE_VARIABLES.contains(&name) || DESKTOP_VARIABLES.contains(&name);
        is_listed || name.starts_with("HTTP_") || name.ends_with("_PROXY")
    };
    let variables =
        env::vars_os().map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()));
    Hello {
        executable: env::current_exe().unwrap_or_default().to_string_lossy().into_owned(),
        folder: env::current_dir().unwrap_or_default().to_string_lossy().into_owned(),
        variables: variables.filter(|(name, _)| is_setting(&name.to_ascii_uppercase())).collect(),
    }
}

impl Connection {
    /// Connects, starting a daemon if need be.
    pub fn open(home: &Home, hello: &Hello) -> Result<Self> {
        if let Some(connection) = Self::to_running(home, hello)? {
            return Ok(connection);
        }
        let starter = Starter::wait_for_turn(home.clone())?;
        let mut started = Ok(());
        for starts in 0..=MOST_STARTS {
            if let Some(connection) = Self::to_running(home, hello)? {
                return Ok(connection);
            }
            started?;
            started = if starts < MOST_STARTS { starter.start(hello.executable.as_ref()) } else { break };
        }
        bail!("the daemon does not take connections; see {}", home.log().display())
    }

    /// For what an older daemon would not understand. Our hello has asked any such daemon to make way.
    pub fn open_to_current(home: &Home, hello: &Hello) -> Result<Self> {
        let started = std::time::Instant::now();
        loop {
            let connection = Self::open(home, hello)?;
            if !connection.is_to_older_daemon || started.elapsed() > GREETING_PATIENCE {
                return Ok(connection);
            }
            drop(connection);
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// `None` if no daemon runs. Once it has greeted us, it will read whatever we send.
    pub fn to_running(home: &Home, hello: &Hello) -> Result<Option<Self>> {
        let greet = || {
            let mut connection = Self { stream: Arc::new(os::connect(home)?), is_to_older_daemon: false };
            let mut greeting = Version::current().preamble();
            frame::append(&ToDaemon::Hello(hello.clone()), &mut greeting);
            (&*connection.stream).write_all(&greeting)?;
            let mut preamble = [0; Version::PREAMBLE_LEN];
            // A named pipe has no time limits.
            let _ = connection.stream.set_recv_timeout(Some(GREETING_PATIENCE));
            connection.read_exact(&mut preamble)?;
            let _ = connection.stream.set_recv_timeout(None);
            connection.is_to_older_daemon = Version::from_preamble(&preamble)? < Version::current();
            io::Result::Ok(connection)
        };
        match greet() {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Err(error).with_context(|| {
                format!("cannot use {}; set HTTP_MCP_HOME to a folder of your own", home.socket().display())
            }),
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) => {
                Err(Frozen.into())
            }
            greeted => Ok(greeted.ok()),
        }
    }

    pub fn send(&self, message: &ToDaemon<'_>) -> io::Result<()> {
        (&*self.stream).write_all(&frame::encode(message))
    }

    /// Runs one command to its end: whether it failed, and its result as JSON.
    pub fn exchange(
        self,
        command: Command,
        mut meanwhile: impl FnMut(FromDaemon<'_>) -> Result<()>,
    ) -> Result<(bool, String)> {
        let lost = |_| Failure::new(ErrorKind::OutcomeUnknown, "the daemon stopped before it answered");
        self.send(&ToDaemon::Command(command)).map_err(lost)?;
        let mut reader = BufReader::new(self);
        let mut content = Vec::new();
        loop {
            frame::read(&mut reader, &mut content).map_err(lost)?;
            match frame::decode(&content)? {
                FromDaemon::Done { failed, json } => return Ok((failed, json.to_owned())),
                message => meanwhile(message)?,
            }
        }
    }

    /// Runs one command, with its failure as an error.
    pub fn ask<T: DeserializeOwned>(
        self,
        command: Command,
        meanwhile: impl FnMut(FromDaemon<'_>) -> Result<()>,
    ) -> Result<T> {
        match self.exchange(command, meanwhile)? {
            (true, json) if let Ok(failure) = serde_json::from_str::<Failure>(&json) => Err(failure.into()),
            (_, json) => Ok(serde_json::from_str(&json)?),
        }
    }
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.stream).read(buffer)
    }
}

#[cfg(unix)]
impl std::os::fd::AsFd for Connection {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        let Stream::UdSocket(socket) = &*self.stream;
        socket.as_fd()
    }
}
