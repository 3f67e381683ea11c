//! Undoing a body's compression.

use std::io;
use std::pin::Pin;

use async_compression::tokio::bufread::{BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use http::{HeaderMap, HeaderName, header};
use tokio::io::{AsyncBufReadExt, AsyncRead};
use tokio_util::io::{ReaderStream, StreamReader};

const MOST_CODINGS: usize = 3;
const DECODED_CHUNK: usize = 64 << 10;

pub type Chunks = BoxStream<'static, io::Result<Bytes>>;

#[derive(Clone, Copy)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

pub fn is_coded(headers: &HeaderMap) -> bool {
    codings(headers, header::CONTENT_ENCODING).next().is_some()
}

pub fn decoded(chunks: Chunks, headers: &HeaderMap) -> Chunks {
    codings(headers, header::CONTENT_ENCODING).rev().take(MOST_CODINGS).fold(chunks, undo)
}

/// Undoes those that hyper leaves, which are all but a last `chunked`.
pub fn without_transfer_codings(chunks: Chunks, headers: &HeaderMap) -> Chunks {
    codings(headers, header::TRANSFER_ENCODING).rev().take(MOST_CODINGS).fold(chunks, undo)
}

/// The items of a header's list, in lower case.
pub fn names(headers: &HeaderMap, header: HeaderName) -> impl DoubleEndedIterator<Item = String> {
    let lists = headers.get_all(header).iter().filter_map(|value| value.to_str().ok());
    lists.flat_map(|list| list.split(',')).map(|name| name.trim().to_ascii_lowercase())
}

/// In the order that they were applied. Servers put all sorts in this header; the rest is ignored.
fn codings(headers: &HeaderMap, header: HeaderName) -> impl DoubleEndedIterator<Item = Coding> {
    let coding = |name: String| match name.as_str() {
        "gzip" | "x-gzip" => Some(Coding::Gzip),
        "deflate" => Some(Coding::Deflate),
        "br" => Some(Coding::Brotli),
        "zstd" => Some(Coding::Zstd),
        _ => None,
    };
    names(headers, header).filter_map(coding)
}

fn undo(chunks: Chunks, coding: Coding) -> Chunks {
    let decoder = async move {
        let mut input = StreamReader::new(chunks);
        let first_byte = input.fill_buf().await?.first().copied();
        let decoder: Pin<Box<dyn AsyncRead + Send>> = match (coding, first_byte) {
            (_, None) => Box::pin(input),
            // Some servers give zlib's wrapping, whose first nibble is 8, gzip's name.
            (Coding::Deflate | Coding::Gzip, Some(byte)) if byte & 0x0f == 8 => Box::pin(ZlibDecoder::new(input)),
            (Coding::Gzip, _) => {
                let mut gzip = GzipDecoder::new(input);
                gzip.multiple_members(true);
                Box::pin(gzip)
            }
            // "deflate" means zlib's wrapping, but some servers leave it off.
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
