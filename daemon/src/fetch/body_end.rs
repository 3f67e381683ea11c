//! Where a response's body ends, in the cases that hyper leaves to us.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use http::{HeaderMap, Version, header};

use super::decode::{self, Chunks};
use super::failure;

#[derive(Clone, Copy)]
pub enum BodyEnd {
    /// hyper finds the end itself.
    Delimited {
        length: Option<u64>,
    },
    UntilClose,

    /// `chunked` is named, but not last, so hyper would leave the chunks' sizes in the body.
    MisplacedChunks,
}

impl BodyEnd {
    pub fn of(version: Version, headers: &HeaderMap) -> Self {
        let length = headers.get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
        let codings: Vec<_> = decode::names(headers, header::TRANSFER_ENCODING).collect();
        if version == Version::HTTP_2 || headers.contains_key(header::CONTENT_LENGTH) {
            return Self::Delimited { length };
        }
        match codings.iter().rposition(|name| name == "chunked") {
            Some(place) if place + 1 == codings.len() => Self::Delimited { length: None },
            Some(_) => Self::MisplacedChunks,
            None => Self::UntilClose,
        }
    }

    pub fn length(self) -> Option<u64> {
        match self {
            Self::Delimited { length } => length,

            Self::UntilClose | Self::MisplacedChunks => None,
        }
    }

    /// `was_abrupt` is set if the body ends with no proof that it is whole.
    pub fn apply(self, chunks: Chunks, was_abrupt: Arc<AtomicBool>) -> Chunks {
        match self {
            Self::Delimited { .. } => chunks,
            Self::UntilClose => until_close(chunks, was_abrupt),

            Self::MisplacedChunks => {
                let problem = "the server's Transfer-Encoding does not end in `chunked`, so its body cannot be read";
                stream::iter([Err(io::Error::new(io::ErrorKind::Unsupported, problem))]).boxed()
            }
        }
    }
}

/// Many servers close TLS without announcing it.
fn until_close(chunks: Chunks, was_abrupt: Arc<AtomicBool>) -> Chunks {
    let goes_on = move |chunk: &io::Result<Bytes>| {
        let is_abrupt = chunk.as_ref().is_err_and(failure::is_unannounced_close);
        was_abrupt.store(is_abrupt, Ordering::Relaxed);
        std::future::ready(!is_abrupt)
    };
    chunks.take_while(goes_on).boxed()
}
