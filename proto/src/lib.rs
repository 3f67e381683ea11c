//! What the http-mcp daemon and its clients agree on: where files live, how the socket is
//! reached, what travels over it, and how a daemon is started.

pub mod escape;
pub mod frame;
mod home;
pub mod launch;
mod message;
pub mod results;
mod version;

#[cfg_attr(unix, path = "os/unix.rs")]
#[cfg_attr(windows, path = "os/windows.rs")]
pub mod os;

pub use home::Home;
pub use message::{Command, FromDaemon, Hello, HistoryQuery, Remote, Table, ToDaemon};
pub use version::Version;
