//! Privacy and the socket on Unix: a path in a folder that only its owner can enter.

use std::fs::{self, DirBuilder, OpenOptions, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::process::Command;
use std::{env, io};

use interprocess::local_socket::{GenericFilePath, ListenerOptions, Name, Stream, prelude::*};

use crate::Home;

/// `sun_path` holds 104 bytes on macOS and 108 on Linux.
const LONGEST_SOCKET_PATH: usize = 100;

pub fn make_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = fs::metadata(folder)?;
    if metadata.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("it belongs to another user"));
    }
    if metadata.mode() & 0o077 != 0 {
        fs::set_permissions(folder, Permissions::from_mode(metadata.mode() & 0o700))?;
    }
    Ok(())
}

pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

pub fn connect(home: &Home) -> io::Result<Stream> {
    let stream = with_socket_name(home, Stream::connect)?;
    check_peer(&stream)?;
    Ok(stream)
}

/// Binds the socket in place of any stale one. The caller holds the daemon's lock.
pub fn listen<L>(home: &Home, create: impl FnOnce(ListenerOptions<'_>) -> io::Result<L>) -> io::Result<L> {
    let listener = with_socket_name(home, |name| {
        create(ListenerOptions::new().name(name).try_overwrite(true).reclaim_name(false))
    })?;
    fs::set_permissions(home.socket(), Permissions::from_mode(0o600))?;
    Ok(listener)
}

pub fn check_peer(stream: &impl interprocess::local_socket::traits::StreamCommon) -> io::Result<()> {
    if stream.peer_creds()?.euid() == Some(rustix::process::geteuid().as_raw()) {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::PermissionDenied, "the socket's other end belongs to another user"))
}

/// A path too long for a socket address is reached from inside its folder. Callers use only
/// absolute paths on other threads, so the brief change of folder is harmless.
fn with_socket_name<T>(home: &Home, open: impl FnOnce(Name<'static>) -> io::Result<T>) -> io::Result<T> {
    let socket = home.socket();
    let Some(file_name) = socket.file_name().filter(|_| socket.as_os_str().len() > LONGEST_SOCKET_PATH) else {
        return open(socket.to_fs_name::<GenericFilePath>()?);
    };
    let name = file_name.to_owned().to_fs_name::<GenericFilePath>()?;
    let previous = env::current_dir().unwrap_or_else(|_| "/".into());
    env::set_current_dir(&home.state_folder)?;
    let opened = open(name);
    env::set_current_dir(previous)?;
    opened
}

/// Keeps descriptors that the host leaked to us out of the daemon, which would hold them open.
pub(crate) fn withhold_inherited_handles() {
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
}

pub(crate) fn leave_session(_child: &mut Command) -> io::Result<()> {
    Ok(rustix::process::setsid().map(drop)?)
}
