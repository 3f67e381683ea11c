//! Files that the commands write.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use http_mcp_proto::{Home, os};
use tempfile::NamedTempFile;

/// Replaces a file in one step. It keeps its permissions, and a symlink to it stays a symlink.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let write = || {
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut draft = NamedTempFile::new_in(folder)?;
        draft.write_all(content)?;
        if let Ok(old) = fs::metadata(&path) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.as_file().sync_all()?;
        draft.persist(&path).map(drop).map_err(|error| error.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// `edited`, with CRLF if that is what `original` has throughout.
pub fn with_line_ends_of(original: &str, edited: String) -> String {
    let uses_crlf = original.contains("\r\n") && !original.replace("\r\n", "").contains('\n');
    if uses_crlf { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited }
}

/// Other users can read a command's arguments. A browser is therefore given a private page that
/// leads on to `url`, rather than the URL with its key.
pub fn open_in_browser(url: &str) -> Result<()> {
    let page = Home::locate()?.state_folder.join("open.html");
    let escaped = url.replace('&', "&amp;").replace('"', "&quot;").replace('<', "&lt;");
    let mut file = os::private_file().write(true).create(true).truncate(true).open(&page)?;
    write!(
        file,
        "<!doctype html><meta charset=utf-8><meta http-equiv=refresh content=\"0;url={escaped}\"><a href=\"{escaped}\">Continue</a>"
    )?;
    Ok(open::that_detached(page)?)
}
