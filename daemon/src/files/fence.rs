//! Which files a call may read or write. Paths are judged after symlinks, and then opened through
//! a directory handle, so a link swapped in afterwards still cannot lead out.

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf, Prefix};

use cap_std::fs::Dir;
use http_mcp_proto::Home;

use crate::config::resolve_path;
use crate::error::{Because, Error, Kind, Result};

/// Where a caller's files may be.
pub enum Root {
    /// Only in the folder that this setting names, and nowhere if it is unset.
    Setting {
        name: &'static str,
        folder: Option<PathBuf>,
    },
    Anywhere {
        start: PathBuf,
    },
}

pub struct Fence {
    /// Where relative paths start.
    start: PathBuf,
    /// The setting that makes `start` the only folder allowed. A person has none.
    setting: Option<&'static str>,
    home: Home,
}

/// A path inside the fence, split where it stops existing.
pub struct Place {
    pub path: PathBuf,
    /// Its deepest folder that exists.
    pub folder: Dir,
    /// The rest, from there.
    pub rest: PathBuf,
}

impl Fence {
    pub fn new(root: &Root, home: &Home) -> Result<Self> {
        let (start, setting) = match root {
            Root::Anywhere { start } => (start, None),
            Root::Setting { name, folder: Some(folder) } => (folder, Some(*name)),
            Root::Setting { name, folder: None } => {
                return Err(Kind::File.because(format!("no folder is open to this: the user must set {name} to one")));
            }
        };
        Ok(Self { start: start.clone(), setting, home: home.clone() })
    }

    /// Judges a path, and opens as much of it as exists.
    pub fn locate(&self, written: &str) -> Result<Place> {
        let refuse = |cause: &str| Kind::File.because(format!("cannot use the path {written:?}: {cause}"));
        let asked = resolve_path(written, &self.start);
        if written.starts_with(r"\\")
            || written.starts_with("//")
            || written.contains('\0')
            || !asked.components().all(is_ordinary)
        {
            return Err(refuse("network shares and devices are not allowed; give a plain path"));
        }
        if self.setting.is_some() && Path::new(written).components().any(|part| part == Component::ParentDir) {
            return Err(refuse("it holds `..`; give a path inside the allowed folder"));
        }
        let path = resolve(&asked).map_err(|error| refuse(&error.to_string()))?;
        let is_in = |folder: &Path| resolve(folder).is_ok_and(|folder| path.starts_with(folder));
        if is_in(&self.home.config_folder) || is_in(&self.home.state_folder) {
            return Err(refuse("http-mcp's own config and state folders are never read or written; use another"));
        }
        if let Some(setting) = self.setting
            && !is_in(&self.start)
        {
            return Err(refuse(&format!("it leads out of {setting} ({}); give a path inside", self.start.display())));
        }
        let existing =
            path.ancestors().skip(1).find(|folder| folder.exists()).ok_or_else(|| refuse("it names no file"))?;
        let folder = self.open_folder(existing).map_err(|error| refuse(&error.to_string()))?;
        Ok(Place { folder, rest: path.trim_prefix(existing).to_owned(), path })
    }

    /// Opens a file to upload, and gives its length.
    pub fn open(&self, written: &str) -> Result<(File, u64)> {
        let Place { folder, rest, path } = self.locate(written)?;
        let open = || {
            // Opening a pipe would wait for its writer.
            let metadata = folder.metadata(&rest)?;
            if !metadata.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            Ok((folder.open(&rest)?.into_std(), metadata.len()))
        };
        open().map_err(|error| failed("read", &path, &error))
    }

    fn open_folder(&self, folder: &Path) -> io::Result<Dir> {
        let open = |path: &Path| Dir::open_ambient_dir(path, cap_std::ambient_authority());
        let root = resolve(&self.start)?;
        match folder.strip_prefix(&root) {
            Ok(inside) => open(&root)?.open_dir(Path::new(".").join(inside)),
            // A person's folder, or the parent of a root that is yet to be made.
            Err(_) => open(folder),
        }
    }
}

pub fn failed(verb: &str, path: &Path, error: &io::Error) -> Error {
    Kind::File.because(format!("cannot {verb} {}: {error}", path.display()))
}

/// Follows the symlinks of as much of `path` as exists.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let existing = path.ancestors().find(|it| fs::symlink_metadata(it).is_ok()).ok_or(io::ErrorKind::NotFound)?;
    let mut resolved = dunce::canonicalize(existing)?;
    resolved.extend(path.trim_prefix(existing));
    Ok(resolved)
}

/// On Windows, a name may stand for a device or a hidden stream wherever it is.
fn is_ordinary(component: Component<'_>) -> bool {
    match component {
        Component::Prefix(prefix) => matches!(prefix.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_)),
        Component::Normal(name) if cfg!(windows) => {
            let name = name.to_string_lossy().to_uppercase();
            let stem = name.split('.').next().unwrap_or_default().trim_end();
            let is_port = (stem.starts_with("COM") || stem.starts_with("LPT"))
                && stem.chars().count() == 4
                && stem.ends_with(char::is_numeric);
            !(is_port
                || ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem)
                || name.contains(':')
                || name.ends_with(['.', ' ']))
        }
        _ => true,
    }
}
