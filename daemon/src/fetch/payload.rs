//! A request's body. It can be sent again, for a 307 or a retry, and files never sit in memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use hyper::body::{Frame, SizeHint};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::time::Instant;

use super::Progress;
use crate::error::{Because, Kind};
use crate::offload;

const CHUNK: u64 = 1 << 20;
const BYTES_PER_TURN: usize = 128 << 10;
/// Refusals come during a body's start, so its turns are short: TLS splits a full one into several writes.
const EARLY_BYTES: usize = 4 << 20;
const BYTES_PER_EARLY_TURN: usize = 32 << 10;
/// Most refusals are decided by the stated length, so a body this large lets its head go first.
const LARGE: u64 = 2 << 20;
const TIME_TO_REFUSE: std::time::Duration = std::time::Duration::from_millis(5);

#[derive(Clone, Default)]
pub struct Payload(Vec<Segment>);

#[derive(Clone)]
pub enum Segment {
    Bytes(Bytes),
    File { file: Arc<Mutex<File>>, length: u64 },
}

/// A file failed us in mid-upload.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the file being uploaded: {0}")]
pub struct UnreadableUpload(io::Error);

impl Segment {
    fn length(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::File { length, .. } => *length,
        }
    }

    async fn chunk(self, offset: u64) -> Result<Bytes, UnreadableUpload> {
        let size = CHUNK.min(self.length() - offset) as usize;
        match self {
            Self::Bytes(bytes) => Ok(bytes.slice(offset as usize..offset as usize + size)),
            Self::File { file, .. } => {
                offload::blocking(move || read_at(&mut file.lock(), offset, size)).await.map_err(UnreadableUpload)
            }
        }
    }
}

fn read_at(file: &mut File, offset: u64, size: usize) -> io::Result<Bytes> {
    let mut chunk = Vec::with_capacity(size);
    file.seek(SeekFrom::Start(offset))?;
    if file.take(size as u64).read_to_end(&mut chunk)? < size {
        return Err(io::Error::other("it shrank while it was being sent"));
    }
    Ok(chunk.into())
}

impl Payload {
    pub fn new(segments: Vec<Segment>) -> Self {
        Self(segments)
    }

    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    pub fn length(&self) -> u64 {
        self.0.iter().map(Segment::length).sum()
    }

    pub fn has_file(&self) -> bool {
        self.0.iter().any(|segment| matches!(segment, Segment::File { .. }))
    }

    /// In hex.
    pub async fn sha256(&self) -> crate::error::Result<String> {
        let mut hash = Sha256::new();
        let mut chunks = self.chunks();
        while let Some(chunk) = chunks.try_next().await.map_err(|error| Kind::File.because(error))? {
            hash = offload::blocking_if_large(chunk.len(), move || hash.chain_update(chunk)).await;
        }
        Ok(hex::encode(hash.finalize()))
    }

    pub async fn start(&self, length: usize) -> crate::error::Result<Vec<u8>> {
        let mut start = Vec::new();
        let mut chunks = self.chunks();
        while start.len() < length
            && let Some(chunk) = chunks.try_next().await.map_err(|error| Kind::File.because(error))?
        {
            start.extend(&chunk[..chunk.len().min(length - start.len())]);
        }
        Ok(start)
    }

    fn chunks(&self) -> Chunks {
        let chunks = self.0.clone().into_iter().flat_map(|segment| {
            (0..segment.length()).step_by(CHUNK as usize).map(move |offset| segment.clone().chunk(offset))
        });
        // One chunk is read while the one before it is sent.
        stream::iter(chunks).buffered(2).boxed()
    }

    pub(super) fn open(&self, activity: Activity, progress: Arc<Progress>) -> UploadBody {
        let mut chunks = self.chunks();
        if self.length() > BYTES_PER_EARLY_TURN as u64 {
            chunks = in_turns(chunks);
        }
        if self.length() > LARGE {
            chunks = stream::once(tokio::time::sleep(TIME_TO_REFUSE).map(|()| chunks)).flatten().boxed();
        }
        UploadBody { chunks: Mutex::new(chunks), left: self.length(), activity, progress }
    }
}

type Chunks = BoxStream<'static, Result<Bytes, UnreadableUpload>>;

/// A server may answer early, as with 413, and hang up. hyper gives up at a write that fails, even with that answer
/// waiting, and sees it first only if the runtime has looked at the socket since the last write.
fn in_turns(chunks: Chunks) -> Chunks {
    let mut sent = 0;
    let split = move |chunk: Bytes| {
        let turn = if sent < EARLY_BYTES { BYTES_PER_EARLY_TURN } else { BYTES_PER_TURN };
        sent += chunk.len();
        let starts = (0..chunk.len()).step_by(turn);
        stream::iter(starts.map(move |start| Ok(chunk.slice(start..chunk.len().min(start + turn)))))
    };
    // In a task of its own, since hyper would poll a plain yield again at once.
    let after_a_turn = |piece| tokio::spawn(tokio::task::yield_now()).map(|_| piece);
    chunks.map_ok(split).try_flatten().then(after_a_turn).boxed()
}

/// When a connection last took anything of a request. `None` proves that nothing was sent.
#[derive(Clone, Default)]
pub(super) struct Activity(Arc<Mutex<Option<Instant>>>);

impl Activity {
    pub fn last(&self) -> Option<Instant> {
        *self.0.lock()
    }

    fn note(&self) {
        *self.0.lock() = Some(Instant::now());
    }
}

/// A payload as reqwest reads it.
pub(super) struct UploadBody {
    /// Locked only because reqwest wants a body that can be shared.
    chunks: Mutex<Chunks>,
    left: u64,
    activity: Activity,
    progress: Arc<Progress>,
}

impl hyper::body::Body for UploadBody {
    type Data = Bytes;
    type Error = UnreadableUpload;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let chunk = ready!(self.chunks.get_mut().poll_next_unpin(cx));
        self.activity.note();
        if let Some(Ok(bytes)) = &chunk {
            self.left -= bytes.len() as u64;
            self.progress.advance(bytes.len());
        }
        Poll::Ready(chunk.map(|chunk| chunk.map(Frame::data)))
    }

    /// hyper asks this just before it writes the request's head, even of an empty body.
    fn is_end_stream(&self) -> bool {
        self.activity.note();
        self.left == 0
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.left)
    }
}
