//! Writing a download: a file that appears only when it is whole.

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use cap_tempfile::TempFile;
use sha2::{Digest, Sha256};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::Download;
use super::files::{Place, failed};
use crate::error::{Error, Kind, Result};
use crate::ids;

/// Chunks between the network and the disk.
const BACKLOG: usize = 8;
/// For a larger write Linux takes long runs of free pages, which a virtual machine must often fetch back from its host.
pub const BYTES_PER_WRITE: usize = 64 << 10;

pub enum Step {
    StartOver,
    Write(Bytes),
    Publish,
}

/// The thread that writes the file. Dropped before it is finished, it leaves nothing behind.
pub struct Sink {
    steps: mpsc::Sender<Step>,
    writer: JoinHandle<Result<()>>,
}

impl Sink {
    pub fn start(place: Place, download: Download) -> Self {
        let (steps, queue) = mpsc::channel(BACKLOG);
        Self { steps, writer: tokio::task::spawn_blocking(move || write(&place, &download, queue)) }
    }

    pub async fn send(&mut self, step: Step) -> Result<()> {
        if self.steps.send(step).await.is_ok() { Ok(()) } else { self.outcome().await }
    }

    pub async fn finish(mut self) -> Result<()> {
        self.send(Step::Publish).await?;
        self.outcome().await
    }

    async fn outcome(&mut self) -> Result<()> {
        (&mut self.writer).await.map_err(|error| Kind::Internal.because(error))?
    }
}

fn write(place: &Place, download: &Download, mut steps: mpsc::Receiver<Step>) -> Result<()> {
    let unwritable = |error| failed("write", &place.path, &error);
    // On Linux it has no name yet, so not even a crash leaves it behind.
    let (mut file, mut hash) = (TempFile::new(&place.folder).map_err(unwritable)?, Sha256::new());
    loop {
        match steps.blocking_recv() {
            Some(Step::StartOver) => {
                hash.reset();
                file.as_file().set_len(0).and_then(|()| file.rewind()).map_err(unwritable)?;
            }
            Some(Step::Write(chunk)) => {
                if download.sha256.is_some() {
                    hash.update(&chunk);
                }
                chunk.chunks(BYTES_PER_WRITE).try_for_each(|piece| file.write_all(piece)).map_err(unwritable)?;
            }
            Some(Step::Publish) => break,
            None => return Ok(()),
        }
    }
    let found = hex::encode(hash.finalize());
    if let Some(expected) = download.sha256.as_ref().filter(|expected| **expected != found) {
        return Err(Kind::File.because(format!("the file's sha256 is {found}, not {expected}, so it was not saved")));
    }
    let draft = PathBuf::from(ids::random::<8>(".http-mcp-"));
    let published = file.replace(&draft).and_then(|()| publish(place, &draft, download.overwrite));
    let _ = place.folder.remove_file(&draft);
    published.map_err(|error| {
        if error.kind() == io::ErrorKind::AlreadyExists { exists(&place.path) } else { unwritable(error) }
    })
}

fn publish(Place { folder, rest, .. }: &Place, draft: &Path, overwrite: bool) -> io::Result<()> {
    if let Some(missing) = rest.parent().filter(|parent| !parent.as_os_str().is_empty()) {
        folder.create_dir_all(missing)?;
    }
    // Unlike a rename, a link cannot replace a file that has appeared meanwhile. Not every disk has links.
    match (!overwrite).then(|| folder.hard_link(draft, folder, rest)) {
        Some(Ok(())) => Ok(()),
        Some(Err(_)) if folder.exists(rest) => Err(io::ErrorKind::AlreadyExists.into()),
        _ => folder.rename(draft, folder, rest),
    }
}

pub fn exists(path: &Path) -> Error {
    Kind::File.because(format!("{} exists; choose another name, or set `overwrite: true`", path.display()))
}
