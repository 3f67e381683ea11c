//! Byte ranges. Slices of a file would give a secret away in pieces, so a range is asked for with a margin on
//! each side, searched, and then cut down to what the caller wanted.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode, header};

use super::decode;
use crate::error::{Because, Kind, Result};
use crate::redact::{KnownSecrets, StreamMask};

/// The part of a file that a 206 holds.
#[derive(Clone, Copy)]
pub struct ContentRange {
    pub first: u64,
    /// The byte after its last.
    pub end: u64,
    /// The whole file's length.
    pub whole: Option<u64>,
}

impl ContentRange {
    pub fn of(status: StatusCode, headers: &HeaderMap) -> Option<Self> {
        if status != StatusCode::PARTIAL_CONTENT {
            return None;
        }
        let stated = headers.get(header::CONTENT_RANGE)?.to_str().ok()?;
        let (first, rest) = stated.strip_prefix("bytes ")?.split_once('-')?;
        let (last, whole) = rest.split_once('/')?;
        let first = first.parse().ok()?;
        let end = last.parse::<u64>().ok()?.checked_add(1)?;
        (first < end).then(|| Self { first, end, whole: whole.parse().ok() })
    }

    fn is_whole(self) -> bool {
        self.first == 0 && self.whole == Some(self.end)
    }
}

/// A `Range` of one span.
#[derive(Clone, Copy)]
enum Wanted {
    Between { first: u64, last: Option<u64> },
    Last(u64),
}

impl Wanted {
    fn of(headers: &HeaderMap) -> Option<Self> {
        let written = headers.get(header::RANGE)?.to_str().ok()?.to_ascii_lowercase().replace(' ', "");
        match written.strip_prefix("bytes=")?.split_once('-')? {
            ("", count) => count.parse().ok().map(Self::Last),
            (first, "") => Some(Self::Between { first: first.parse().ok()?, last: None }),
            (first, last) => Some(Self::Between { first: first.parse().ok()?, last: Some(last.parse().ok()?) }),
        }
    }

    fn with_margin(self, margin: u64) -> String {
        match self {
            Self::Last(count) => format!("bytes=-{}", count.saturating_add(margin)),
            Self::Between { first, last } => {
                let last = last.map_or(String::new(), |last| last.saturating_add(margin).to_string());
                format!("bytes={}-{last}", first.saturating_sub(margin))
            }
        }
    }

    fn within(self, file_length: u64) -> Range<u64> {
        match self {
            Self::Last(count) => file_length.saturating_sub(count)..file_length,
            Self::Between { first, last } => first..last.unwrap_or(u64::MAX).saturating_add(1).min(file_length),
        }
    }
}

/// What was done to a request's `Range`, if it had one.
pub struct Widening {
    wanted: Option<Wanted>,
    margin: u64,
    known: Arc<KnownSecrets>,
}

impl Widening {
    /// `None` if there is no secret to look for.
    pub fn apply(headers: &mut HeaderMap, known: &Arc<KnownSecrets>) -> Option<Self> {
        let margin = Some(known.redactor().margin() as u64).filter(|margin| *margin > 0)?;
        let wanted = Wanted::of(headers);
        if let Some(wanted) = wanted {
            headers.insert(header::RANGE, ascii(wanted.with_margin(margin)));
        }
        Some(Self { wanted, margin, known: Arc::clone(known) })
    }

    /// Makes a 206's head that of the range which was wanted, and gives what does the same to its body.
    pub fn undo(self, status: &mut StatusCode, headers: &mut HeaderMap) -> Result<Option<Slice>> {
        let counts_items = |range: &HeaderValue| !range.as_bytes().to_ascii_lowercase().starts_with(b"bytes");
        if *status != StatusCode::PARTIAL_CONTENT || headers.get(header::CONTENT_RANGE).is_some_and(counts_items) {
            return Ok(None);
        }
        let unsafe_slice = || {
            Kind::Blocked.because(
                "this slice could hold part of a profile's secret; ask for one range, as `bytes=FIRST-LAST`, or for none",
            )
        };
        let sent = ContentRange::of(*status, headers).ok_or_else(unsafe_slice)?;
        let wanted = match self.wanted {
            None if sent.is_whole() => return Ok(None),
            Some(wanted) if !decode::is_coded(headers) => wanted.within(sent.whole.unwrap_or(sent.end)),
            _ => return Err(unsafe_slice()),
        };
        let searched_from = if sent.first == 0 { 0 } else { sent.first.saturating_add(self.margin) };
        let searched_to = if sent.whole == Some(sent.end) { sent.end } else { sent.end.saturating_sub(self.margin) };
        let kept = wanted.start..wanted.end.min(searched_to).max(wanted.start);
        let whole = sent.whole.map_or("*".into(), |length| length.to_string());
        if wanted.is_empty() {
            *status = StatusCode::RANGE_NOT_SATISFIABLE;
            headers.insert(header::CONTENT_RANGE, ascii(format!("bytes */{whole}")));
        } else if kept.is_empty() || kept.start < searched_from {
            return Err(unsafe_slice());
        } else {
            headers.insert(header::CONTENT_RANGE, ascii(format!("bytes {}-{}/{whole}", kept.start, kept.end - 1)));
        }
        headers.insert(header::CONTENT_LENGTH, (kept.end - kept.start).into());
        let mask = StreamMask::default();
        Ok(Some(Slice {
            position: sent.first,
            end_of_sent: sent.end,
            kept,
            mask,
            known: self.known,
            has_masked: false,
        }))
    }
}

/// Cuts a widened body down.
pub struct Slice {
    /// In the file, of the next byte to come out of the mask.
    position: u64,
    end_of_sent: u64,
    kept: Range<u64>,
    mask: StreamMask,
    known: Arc<KnownSecrets>,
    /// Whether a mask lies in the part that is kept.
    pub has_masked: bool,
}

impl Slice {
    /// Takes each chunk and then `None`, and gives the same of the part that is kept.
    pub fn pass(&mut self, chunk: Option<Bytes>) -> Option<Bytes> {
        let (bytes, masks) = match chunk {
            Some(chunk) => self.mask.pass(chunk, &self.known.redactor()),
            None => {
                let rest = self.mask.finish();
                // If the server stopped short, what was held back may well be the start of a secret.
                if rest.is_empty() || self.position + rest.len() as u64 != self.end_of_sent {
                    return None;
                }
                (rest, Vec::new())
            }
        };
        let place_of = |offset: u64| offset.saturating_sub(self.position).min(bytes.len() as u64) as usize;
        let kept = place_of(self.kept.start)..place_of(self.kept.end);
        self.has_masked |= masks.iter().any(|mask| mask.start.max(kept.start) < mask.end.min(kept.end));
        self.position = self.position.saturating_add(bytes.len() as u64);
        Some(bytes.slice(kept))
    }
}

fn ascii(text: String) -> HeaderValue {
    text.try_into().expect("it is ASCII")
}
