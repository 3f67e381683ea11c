//! Writing a download: a file that appears only when it is whole.

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use cap_tempfile::TempFile;
use sha2::{Digest, Sha256};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::Fence;
use super::fence::{Place, failed};
use crate::error::{Because, Error, Kind, Result, internal};
use crate::reply::RedactedChunk;
use crate::{ids, offload};

/// Chunks between the network and the disk.
const BACKLOG: usize = 8;
/// For a larger write Linux takes long runs of free pages, which a virtual machine must often fetch back from its host.
pub const BYTES_PER_WRITE: usize = 64 << 10;

#[derive(Clone)]
pub struct Destination {
    pub path: String,
    pub overwrite: bool,
    /// In lower-case hex.
    pub sha256: Option<String>,
}

enum Step {
    StartOver,
    Write(RedactedChunk),
    Publish,
}

/// The thread that writes the file. Dropped before it has published, it leaves nothing behind.
pub struct DownloadWriter {
    path: PathBuf,
    steps: mpsc::Sender<Step>,
    thread: JoinHandle<Result<()>>,
}

impl DownloadWriter {
    pub async fn start(fence: Fence, destination: Destination) -> Result<Self> {
        let written = destination.path.clone();
        let place = offload::blocking(move || fence.locate(&written)).await?;
        match place.folder.symlink_metadata(&place.rest) {
            Ok(existing) if !existing.is_file() => {
                return Err(Kind::File.because("`output_path` names a folder or device; name a file"));
            }
            Ok(_) if !destination.overwrite => return Err(exists(&place.path)),
            _ => {}
        }
        let path = place.path.clone();
        let (steps, queue) = mpsc::channel(BACKLOG);
        let thread = tokio::task::spawn_blocking(move || write(&place, &destination, queue));
        Ok(Self { path, steps, thread })
    }

    pub async fn start_over(&mut self) -> Result<()> {
        self.send(Step::StartOver).await
    }

    pub async fn write(&mut self, chunk: RedactedChunk) -> Result<()> {
        self.send(Step::Write(chunk)).await
    }

    /// Gives the file its name, and returns its path.
    pub async fn publish(mut self) -> Result<PathBuf> {
        self.send(Step::Publish).await?;
        self.outcome().await?;
        Ok(self.path)
    }

    async fn send(&mut self, step: Step) -> Result<()> {
        match self.steps.send(step).await {
            Ok(()) => Ok(()),
            Err(_thread_has_ended) => self.outcome().await,
        }
    }

    async fn outcome(&mut self) -> Result<()> {
        (&mut self.thread).await.map_err(internal)?
    }
}

fn write(place: &Place, destination: &Destination, mut steps: mpsc::Receiver<Step>) -> Result<()> {
    let unwritable = |error| failed("write", &place.path, &error);
    // On Linux it has no name yet, so not even a crash leaves it behind.
    let mut file = TempFile::new(&place.folder).map_err(unwritable)?;
    // A file that only its owner could read must not be replaced by one that anybody can.
    if let Ok(older) = place.folder.metadata(&place.rest) {
        let _ = file.as_file().set_permissions(older.permissions());
    }
    let mut hash = Sha256::new();
    loop {
        match steps.blocking_recv() {
            Some(Step::StartOver) => {
                hash.reset();
                file.as_file().set_len(0).map_err(unwritable)?;
                file.rewind().map_err(unwritable)?;
            }
            Some(Step::Write(chunk)) => {
                if destination.sha256.is_some() {
                    hash.update(chunk.bytes());
                }
                for piece in chunk.bytes().chunks(BYTES_PER_WRITE) {
                    file.write_all(piece).map_err(unwritable)?;
                }
            }
            Some(Step::Publish) => break,
            None => return Ok(()),
        }
    }
    let found = hex::encode(hash.finalize());
    if let Some(expected) = &destination.sha256
        && *expected != found
    {
        return Err(Kind::File.because(format!("the file's sha256 is {found}, not {expected}, so it was not saved")));
    }
    let draft = PathBuf::from(ids::random::<8>(".http-mcp-"));
    let published = file.replace(&draft).and_then(|()| rename(place, &draft, destination.overwrite));
    let _ = place.folder.remove_file(&draft);
    match published {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(exists(&place.path)),
        published => published.map_err(unwritable),
    }
}

fn rename(Place { folder, rest, .. }: &Place, draft: &Path, overwrite: bool) -> io::Result<()> {
    if let Some(missing) = rest.parent().filter(|parent| !parent.as_os_str().is_empty()) {
        folder.create_dir_all(missing)?;
    }
    if !overwrite {
        // Unlike a rename, a link cannot replace a file that has appeared meanwhile. Not every disk has links.
        if folder.hard_link(draft, folder, rest).is_ok() {
            return Ok(());
        }
        if folder.exists(rest) {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
    }
    folder.rename(draft, folder, rest)
}

fn exists(path: &Path) -> Error {
    Kind::File.because(format!("{} exists; choose another name, or set `overwrite: true`", path.display()))
}
