//! A response's body, as a stream: decoded on the way, and under its request's timeout.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, StreamExt, TryStreamExt};
use http::HeaderMap;

use tokio::time::Instant;

use super::body_end::BodyEnd;
use super::decode::{self, Chunks};
use super::pools::PoolLease;
use super::range::Slice;
use super::{Progress, Timeout, TimeoutKind, failure};
use crate::error::Result;

const JOINED_FRAMES: usize = 64;
const JOINED_BYTES: usize = 256 << 10;

pub struct Body {
    /// Locked only so that a response may be borrowed across an `await`.
    chunks: parking_lot::Mutex<Chunks>,
    /// Held until the body ends, so that `Pools` knows how many requests share the connection.
    pool: Option<PoolLease>,
    length: Option<u64>,
    timeout: Timeout,
    started: Instant,
    progress: Arc<Progress>,
    is_decoded: bool,
    has_begun: bool,
    /// Set if it ended with no proof that it was whole.
    may_be_short: Arc<AtomicBool>,
    pub(super) slice: Option<Box<Slice>>,
}

impl Body {
    pub(super) fn new(
        response: reqwest::Response,
        pool: PoolLease,
        headers: &HeaderMap,
        decode: bool,
        timeout: Timeout,
        started: Instant,
        progress: Arc<Progress>,
    ) -> Self {
        let is_decoded = decode && decode::is_coded(headers);
        let end = BodyEnd::of(response.version(), headers);
        let length = if is_decoded { None } else { end.length() };
        progress.begin_body("receiving", 0, length);
        let comes_in_frames = response.version() == http::Version::HTTP_2 || end.length().is_none();
        let may_be_short = Arc::default();
        // Compressed data shows for itself whether it is whole.
        let was_abrupt = if is_decoded { Arc::default() } else { Arc::clone(&may_be_short) };
        let mut chunks = end.apply(response.bytes_stream().map_err(io::Error::other).boxed(), was_abrupt);
        chunks = decode::without_transfer_codings(chunks, headers);
        if comes_in_frames {
            chunks = join_ready_frames(chunks);
        }
        if is_decoded {
            chunks = decode::decoded(chunks, headers);
        }
        let pool = Some(pool);
        Self {
            chunks: chunks.into(),
            pool,
            length,
            timeout,
            started,
            progress,
            is_decoded,
            has_begun: false,
            may_be_short,
            slice: None,
        }
    }

    pub fn is_decoded(&self) -> bool {
        self.is_decoded
    }

    /// For a body that has ended.
    pub fn may_be_short(&self) -> bool {
        self.may_be_short.load(Ordering::Relaxed)
    }

    /// Whether part of a secret lay in the range that it holds, and was masked.
    pub fn has_masked(&self) -> bool {
        self.slice.as_ref().is_some_and(|slice| slice.has_masked)
    }

    /// For time that we made it wait.
    pub fn extend_time_limit(&mut self, by: Duration) {
        self.started += by;
    }

    /// How many bytes it will yield, if that is known.
    pub fn length(&self) -> Option<u64> {
        self.length
    }

    /// The next bytes, or `None` at the end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        let Timeout { kind, limit, .. } = self.timeout;
        let next = self.chunks.get_mut().try_next();
        let in_time = match kind {
            // `timeout_at` alone would never stop a server that always has more ready.
            TimeoutKind::Whole if self.started.elapsed() >= limit => None,
            TimeoutKind::Whole => tokio::time::timeout_at(self.started + limit, next).await.ok(),
            TimeoutKind::Stall => tokio::time::timeout(limit, next).await.ok(),
            TimeoutKind::Head => Some(next.await),
        };
        let read = in_time.ok_or_else(|| self.timeout.error())?;
        let mut chunk = match read {
            Ok(chunk) => chunk,
            Err(error) if self.has_begun && failure::is_ragged_end_of_coding(&error) => {
                self.may_be_short.store(true, Ordering::Relaxed);
                self.close();
                None
            }
            Err(error) => return Err(failure::explain_broken_body(&error)),
        };
        if let Some(slice) = &mut self.slice {
            chunk = slice.pass(chunk);
        }
        self.has_begun = true;
        self.progress.advance(chunk.as_ref().map_or(0, Bytes::len));
        Ok(chunk)
    }

    /// Hangs up now, if the body has not ended.
    pub fn close(&mut self) {
        *self.chunks.get_mut() = stream::empty().boxed();
        self.pool = None;
    }

    /// Reads a short body away, so that its connection can be used again.
    pub(super) async fn discard(mut self) {
        const WORTH_READING: u64 = 16 << 10;
        const WORTH_WAITING: Duration = Duration::from_millis(50);
        if self.length.is_some_and(|length| length <= WORTH_READING) {
            let _ = tokio::time::timeout(WORTH_WAITING, async { while let Ok(Some(_)) = self.chunk().await {} }).await;
        }
    }
}

/// HTTP/2's frames and HTTP/1's chunks hold a few KiB, and each costs its reader a wake-up and a
/// write. So those that have already arrived are joined; none waits for the network.
fn join_ready_frames(frames: Chunks) -> Chunks {
    let gather = |mut frames: stream::Fuse<Chunks>| async {
        let mut joined = Vec::new();
        let mut bytes = 0;
        let mut next = Some(frames.next().await?);
        while let Some(Ok(frame)) = next.take_if(|next| next.is_ok()) {
            bytes += frame.len();
            joined.push(frame);
            // One turn lets the connection's task hand over what it has read.
            next = tokio::select! {
                biased;
                next = frames.next(), if bytes < JOINED_BYTES && joined.len() < JOINED_FRAMES => next,
                () = tokio::task::yield_now() => None,
            };
        }
        let chunk = if joined.len() > 1 { Some(joined.concat().into()) } else { joined.pop() };
        Some((stream::iter(chunk.map(Ok).into_iter().chain(next)), frames))
    };
    stream::unfold(frames.fuse(), gather).flatten().boxed()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn frames_at_hand_are_joined_and_come_before_the_error_that_follows_them() {
        let frames =
            |parts: &[&'static str]| stream::iter(Vec::from_iter(parts.iter().map(|part| Ok(Bytes::from(*part)))));
        let mut waiting = join_ready_frames(frames(&["a", "b"]).chain(stream::pending()).boxed());
        assert_eq!(waiting.try_next().await.unwrap().unwrap(), "ab");

        let mut broken =
            join_ready_frames(frames(&["a", "b"]).chain(stream::iter([Err(io::Error::other("reset"))])).boxed());
        assert_eq!(broken.try_next().await.unwrap().unwrap(), "ab");
        assert_eq!(broken.try_next().await.unwrap_err().to_string(), "reset");
    }
}
