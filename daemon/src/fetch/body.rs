//! A response's body, as a stream: decoded on the way, and under its request's timeout.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use async_compression::tokio::bufread::{BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use http::{HeaderMap, header};

use tokio::io::{AsyncBufReadExt, AsyncRead};
use tokio::time::Instant;
use tokio_util::io::{ReaderStream, StreamReader};

use super::pools::PoolLease;
use super::{Progress, Timeout, TimeoutKind, failure};
use crate::error::Result;

const MOST_CODINGS: usize = 3;
const JOINED_FRAMES: usize = 64;
const JOINED_BYTES: usize = 256 << 10;
const DECODED_CHUNK: usize = 64 << 10;

type Chunks = BoxStream<'static, io::Result<Bytes>>;

pub struct Body {
    /// Locked only so that a response may be borrowed across an `await`.
    chunks: parking_lot::Mutex<Chunks>,
    /// Held until the body ends, so that `Pools` knows how many requests share the connection.
    pool: Option<PoolLease>,
    length: Option<u64>,
    timeout: Timeout,
    started: Instant,
    progress: Arc<Progress>,
}

#[derive(Clone, Copy)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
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
        let codings = if decode { codings(headers) } else { Vec::new() };
        let stated = headers.get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
        let length = if codings.is_empty() { stated } else { None };
        progress.begin_body("receiving", 0, length);

        let comes_in_frames = response.version() == http::Version::HTTP_2 || stated.is_none();
        let mut chunks = response.bytes_stream().map_err(io::Error::other).boxed();
        if comes_in_frames {
            chunks = join_ready_frames(chunks);
        }
        for coding in codings.into_iter().rev().take(MOST_CODINGS) {
            chunks = decoded(chunks, coding);
        }
        Self { chunks: chunks.into(), pool: Some(pool), length, timeout, started, progress }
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
        let chunk = read.map_err(|error| failure::explain_broken_body(&error))?;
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

/// In the order that they were applied. Servers put all sorts in this header; the rest is ignored.
fn codings(headers: &HeaderMap) -> Vec<Coding> {
    let lists = headers.get_all(header::CONTENT_ENCODING).iter().filter_map(|value| value.to_str().ok());
    let coding = |name: &str| match name.trim().to_ascii_lowercase().as_str() {
        "gzip" | "x-gzip" => Some(Coding::Gzip),
        "deflate" => Some(Coding::Deflate),
        "br" => Some(Coding::Brotli),
        "zstd" => Some(Coding::Zstd),
        _ => None,
    };
    lists.flat_map(|list| list.split(',')).filter_map(coding).collect()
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

fn decoded(chunks: Chunks, coding: Coding) -> Chunks {
    let decoder = async move {
        let mut input = StreamReader::new(chunks);
        let first_byte = input.fill_buf().await?.first().copied();
        let decoder: Pin<Box<dyn AsyncRead + Send>> = match (coding, first_byte) {
            (_, None) => Box::pin(input),
            (Coding::Gzip, _) => {
                let mut gzip = GzipDecoder::new(input);
                gzip.multiple_members(true);
                Box::pin(gzip)
            }
            // "deflate" means zlib's wrapping, whose first nibble is 8; some servers leave it off.
            (Coding::Deflate, Some(byte)) if byte & 0x0f == 8 => Box::pin(ZlibDecoder::new(input)),
            (Coding::Deflate, _) => Box::pin(DeflateDecoder::new(input)),
            (Coding::Brotli, _) => Box::pin(BrotliDecoder::new(input)),
            (Coding::Zstd, _) => {
                let mut zstd = ZstdDecoder::new(input);
                zstd.multiple_members(true);
                Box::pin(zstd)
            }
        };
        io::Result::Ok(ReaderStream::with_capacity(decoder, DECODED_CHUNK))
    };
    // A few bytes can decode to a great deal, or to a great deal of nothing, without ever waiting on the network.
    stream::once(decoder).try_flatten().then(|chunk| tokio::task::yield_now().map(|()| chunk)).boxed()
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
