//! Privacy and the socket on Windows: a named pipe that only its user can open.
//!
//! Any user may create a pipe of any free name. So each daemon picks a random name and writes it
//! into the private state folder, and clients trust it only while the daemon's lock is held.

// The standard library exposes neither a process's SID, a folder's ACL nor handle inheritance.
#![allow(unsafe_code)]

use std::fs::{self, File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::ptr::null_mut;

use interprocess::local_socket::{GenericFilePath, ListenerOptions, Stream, prelude::*};
use interprocess::os::windows::local_socket::ListenerOptionsExt;
use interprocess::os::windows::security_descriptor::{AsSecurityDescriptor, SecurityDescriptor};
use widestring::{U16CStr, U16CString};
use windows_sys::Win32::Foundation::{HANDLE, HANDLE_FLAG_INHERIT, LocalFree, SetHandleInformation};
use windows_sys::Win32::Security::Authorization::ConvertSidToStringSidW;
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetTokenInformation, PROTECTED_DACL_SECURITY_INFORMATION, SetFileSecurityW, TOKEN_USER,
    TokenUser,
};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};

use crate::Home;

/// What `GetCurrentProcessToken` returns; it is an inline function, so no library exports it.
const CURRENT_PROCESS_TOKEN: HANDLE = -4isize as HANDLE;

pub fn make_private_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let descriptor = only_this_user("OICI;FA")?;
    let path = U16CString::from_os_str(folder).map_err(io::Error::other)?;
    let parts = DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION;
    // SAFETY: the path is NUL-terminated, and it and the descriptor outlive the call.
    succeeded(unsafe { SetFileSecurityW(path.as_ptr(), parts, descriptor.as_sd().cast_mut()) })
}

/// Files inherit the state folder's ACL.
pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

pub fn connect(home: &Home) -> io::Result<Stream> {
    if !home.is_daemon_lock_held() {
        return Err(io::ErrorKind::ConnectionRefused.into());
    }
    Stream::connect(fs::read_to_string(home.socket())?.to_fs_name::<GenericFilePath>()?)
}

/// Creates the pipe and publishes its name. The caller holds the daemon's lock.
pub fn listen<L>(home: &Home, create: impl FnOnce(ListenerOptions<'_>) -> io::Result<L>) -> io::Result<L> {
    let random = RandomState::new();
    let pipe = format!(r"\\.\pipe\http-mcp-{:016x}{:016x}", random.hash_one(0), random.hash_one(1));
    let options = ListenerOptions::new().name(pipe.as_str().to_fs_name::<GenericFilePath>()?);
    let listener = create(options.security_descriptor(only_this_user(";GA")?))?;
    // In place: a file that a client is reading cannot be replaced. One that finds it empty tries again.
    fs::write(home.socket(), &pipe)?;
    Ok(listener)
}

/// Anybody may have taken a dead daemon's name, so it must go before the next daemon's lock vouches for it.
pub fn erase_dead_pipes_name(home: &Home) -> io::Result<()> {
    let daemon_lock = File::open(home.daemon_lock())?;
    if daemon_lock.try_lock_shared().is_ok() {
        fs::write(home.socket(), "")?;
    }
    Ok(())
}

/// The pipe's ACL has already turned other users away.
pub fn check_peer<S>(_stream: &S) -> io::Result<()> {
    Ok(())
}

/// A child inherits every inheritable handle, and would hold the host's pipes open.
pub(crate) fn withhold_inherited_handles() {
    for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: this only clears a flag, and fails harmlessly on an invalid handle.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
}

pub(crate) fn leave_session(child: &mut Command) -> io::Result<()> {
    child.creation_flags(CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP);
    Ok(())
}

/// An ACL with one entry, for this process's user. `rights` is its SDDL flags and access mask.
fn only_this_user(rights: &str) -> io::Result<SecurityDescriptor> {
    let sddl = format!("D:P(A;{rights};;;{})", current_user()?);
    SecurityDescriptor::deserialize(&U16CString::from_str(sddl).map_err(io::Error::other)?)
}

fn current_user() -> io::Result<String> {
    // Aligned for `TOKEN_USER`, and larger than it plus the longest SID.
    let mut buffer = [0u64; 16];
    let (mut length, mut text) = (size_of_val(&buffer) as u32, null_mut());
    // SAFETY: the first call fills `buffer` with a `TOKEN_USER` whose SID points into `buffer`.
    // The second allocates a NUL-terminated string, which is copied before it is freed.
    unsafe {
        succeeded(GetTokenInformation(
            CURRENT_PROCESS_TOKEN,
            TokenUser,
            buffer.as_mut_ptr().cast(),
            length,
            &mut length,
        ))?;
        succeeded(ConvertSidToStringSidW((*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid, &mut text))?;
        let sid = U16CStr::from_ptr_str(text).to_string_lossy();
        LocalFree(text.cast());
        Ok(sid)
    }
}

fn succeeded(status: i32) -> io::Result<()> {
    if status == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
