//! Redacting a response that is passed on as it arrives.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue};

use crate::error::{Because, Kind, Result};
use crate::redact::{self, Redactor};

/// Part of a body, with no secret left in it.
pub struct RedactedChunk(Bytes);

impl RedactedChunk {
    pub fn bytes(&self) -> &Bytes {
        &self.0
    }
}

pub struct RedactedHeaders(HeaderMap);

impl RedactedHeaders {
    pub fn new(mut headers: HeaderMap, redactor: &Redactor) -> Self {
        let named_after_secrets = headers.keys().filter(|name| redactor.redact_bytes(name.as_ref()).is_some());
        for name in named_after_secrets.cloned().collect::<Vec<_>>() {
            headers.remove(name);
        }
        for value in headers.values_mut() {
            if let Some(clean) = redactor.redact_bytes(value.as_bytes()) {
                *value = HeaderValue::from_bytes(&clean).unwrap_or(HeaderValue::from_static(redact::MARK));
            }
        }
        Self(headers)
    }

    pub fn into_map(self) -> HeaderMap {
        self.0
    }
}

/// Finds secrets however a body is cut into chunks. It holds back only an ending that could be the
/// start of one, so an event is never delayed.
pub struct StreamRedactor {
    /// Text is masked byte for byte, so its stated length still holds. Any other body that holds a
    /// secret is refused, since a mask would corrupt it.
    may_mask: bool,
    held: Vec<u8>,
    has_masked: bool,
}

impl StreamRedactor {
    pub fn masking() -> Self {
        Self { may_mask: true, held: Vec::new(), has_masked: false }
    }

    pub fn refusing() -> Self {
        Self { may_mask: false, ..Self::masking() }
    }

    pub fn has_masked(&self) -> bool {
        self.has_masked
    }

    /// As much as can be passed on, now that `chunk` has arrived. It may be empty.
    pub fn pass(&mut self, chunk: Bytes, redactor: &Redactor) -> Result<RedactedChunk> {
        let mut bytes = if self.held.is_empty() { chunk } else { [&self.held, &chunk[..]].concat().into() };
        if let Some(masked) = redactor.mask(&bytes) {
            if !self.may_mask {
                return Err(Kind::Blocked.because(
                    "the body holds a profile's secret, so it is not passed on as it is; a plain `get` by an agent shows it redacted",
                ));
            }
            self.has_masked = true;
            bytes = masked.into();
        }
        self.held = bytes.split_off(redactor.start_of_unfinished(&bytes).unwrap_or(bytes.len())).into();
        Ok(RedactedChunk(bytes))
    }

    /// What was held back, once the body has ended whole.
    pub fn finish(&mut self) -> RedactedChunk {
        RedactedChunk(std::mem::take(&mut self.held).into())
    }
}
