//! Redacting a response that is passed on as it arrives.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue};

use crate::error::{Because, Error, Kind, Result};
use crate::redact::{self, Redactor, StreamMask};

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

pub struct StreamRedactor {
    /// Text is masked byte for byte, so its stated length still holds. Any other body that holds a
    /// secret is refused, since a mask would corrupt it.
    may_mask: bool,
    mask: StreamMask,
    has_masked: bool,
}

impl StreamRedactor {
    pub fn masking() -> Self {
        Self { may_mask: true, mask: StreamMask::default(), has_masked: false }
    }

    pub fn refusing() -> Self {
        Self { may_mask: false, ..Self::masking() }
    }

    pub fn has_masked(&self) -> bool {
        self.has_masked
    }

    /// As much as can be passed on, now that `chunk` has arrived. It may be empty.
    pub fn pass(&mut self, chunk: Bytes, redactor: &Redactor) -> Result<RedactedChunk> {
        let (bytes, masks) = self.mask.pass(chunk, redactor);
        self.note_masking(!masks.is_empty())?;
        Ok(RedactedChunk(bytes))
    }

    /// Also for a mask that was put in before the body came here.
    pub fn note_masking(&mut self, has_masked: bool) -> Result<()> {
        self.has_masked |= has_masked;
        if self.has_masked && !self.may_mask { Err(holds_secret()) } else { Ok(()) }
    }

    /// What was held back, once the body has ended whole.
    pub fn finish(&mut self) -> RedactedChunk {
        RedactedChunk(self.mask.finish())
    }
}

fn holds_secret() -> Error {
    Kind::Blocked.because(
        "the body holds a profile's secret, so it is not passed on as it is; an agent's plain `get` shows it redacted",
    )
}
