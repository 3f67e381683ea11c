//! The path that a host or a service manager should run, for as long as its entry stands.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use http_mcp::shim::slim;
use http_mcp_proto::Home;

use super::files;

/// How npx, pnpm, bunx and yarn name the folders that they run a package from, less any number.
const RUNNERS_FOLDERS: [&str; 4] = ["_npx", "dlx", "bunx", ".bunx"];

pub struct LastingBinary {
    pub path: PathBuf,
    /// Our own file, if a package runner will delete it.
    to_copy: Option<PathBuf>,
}

impl LastingBinary {
    pub fn locate() -> Result<Self> {
        let own = env::current_exe()?;
        if !is_in_runners_cache(&fs::canonicalize(&own)?) {
            return Ok(Self { path: link_on_path(&own).unwrap_or(own), to_copy: None });
        }
        let path = Home::locate()?.state_folder.join("bin").join(own.file_name().unwrap_or_default());
        Ok(Self { path, to_copy: Some(own) })
    }

    /// Makes sure that `path` is there.
    pub fn keep(&self) -> Result<()> {
        let Some(own) = &self.to_copy else { return Ok(()) };
        http_mcp_proto::os::make_private_folder(&Home::locate()?.state_folder)?;
        if slim::beside(own).exists() {
            copy(&slim::beside(own), &slim::beside(&self.path))?;
        }
        copy(own, &self.path)?;
        eprintln!("This ran from a package runner's cache, so it was copied to {}.", self.path.display());
        Ok(())
    }
}

fn is_in_runners_cache(binary: &Path) -> bool {
    let is_runners = |folder: &Path| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        name.split('-').next().is_some_and(|start| RUNNERS_FOLDERS.contains(&start))
    };
    let in_package = binary.ancestors().any(|folder| folder.ends_with("node_modules"));
    // uv tags every environment as a cache, even a lasting one, so only a tag above it counts.
    let mut above_environment = binary.ancestors().skip_while(|folder| !folder.join("pyvenv.cfg").exists()).skip(1);
    (in_package && binary.ancestors().any(is_runners))
        || above_environment.any(|folder| folder.join("CACHEDIR.TAG").exists())
}

/// It is preferred to where it leads, since package managers keep the link and replace its target.
fn link_on_path(own: &Path) -> Option<PathBuf> {
    let name = own.file_name()?;
    let is_own =
        |candidate: &PathBuf| candidate.is_absolute() && fs::canonicalize(candidate).ok() == fs::canonicalize(own).ok();
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(is_own)
}

/// In one step, and only if it differs: Windows lets nobody replace a program that is running.
fn copy(from: &Path, to: &Path) -> Result<()> {
    let content = fs::read(from).with_context(|| format!("cannot read {}", from.display()))?;
    if fs::read(to).is_ok_and(|old| old == content) {
        return Ok(());
    }
    files::replace(to, &content)?;
    Ok(fs::set_permissions(to, fs::metadata(from)?.permissions())?)
}
