//! Results, and the one way out for them.
//!
//! Work ends in an [`Output`], whose contents only this module can read. A transport takes a
//! [`Reply`], a [`RedactedChunk`] or [`RedactedHeaders`], which only this module can make, and which
//! it makes only by redacting. So it does not compile to hand a caller anything else.

mod redacted;
mod stream;

pub use redacted::Reply;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
pub use stream::{RedactedChunk, RedactedHeaders, StreamRedactor};

use crate::error::{Error, Kind};
use crate::json;

/// A result that has not yet been redacted.
pub struct Output {
    /// A JSON object, without the body.
    fields: String,
    /// Kept apart, so that it is escaped only once, on its way out.
    body: Option<String>,
    image: Option<Image>,
    verdict: Verdict,
    is_brief: bool,
    /// Whether a secret has already been taken out of the body.
    was_redacted: bool,
    response_id: Option<String>,
    approval_id: Option<String>,
    /// Tokens that a provider issued to the caller itself, even if it gave a profile the same.
    callers_own: Vec<SecretString>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Success,
    /// The call worked, and the server answered with a status of 400 or more.
    ErrorStatus,
    Error(Kind),
}

#[derive(Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

/// What a result shows of a response's body.
#[derive(Default)]
pub struct Attachment {
    pub body: String,
    pub image: Option<Image>,
    pub was_redacted: bool,
    /// Whether the body follows the other fields as it is, rather than stand among them.
    pub is_brief: bool,
}

impl Output {
    /// `fields` is a struct, or anything else that serialises as an object.
    pub fn new(fields: &impl Serialize) -> Self {
        Self {
            fields: json::text(fields),
            body: None,
            image: None,
            verdict: Verdict::Success,
            is_brief: false,
            was_redacted: false,
            response_id: None,
            approval_id: None,
            callers_own: Vec::new(),
        }
    }

    pub fn with_attachment(self, Attachment { body, image, was_redacted, is_brief }: Attachment) -> Self {
        Self { body: Some(body), image, was_redacted, is_brief, ..self }
    }

    pub fn with_verdict(self, verdict: Verdict) -> Self {
        Self { verdict, ..self }
    }

    /// Names the kept response that the fields speak of, which a job stores beside its result.
    pub fn with_response_id(self, response_id: Option<String>) -> Self {
        Self { response_id, ..self }
    }

    pub fn with_approval_id(self, approval_id: Option<String>) -> Self {
        Self { approval_id, ..self }
    }

    pub fn with_callers_own_tokens(self, callers_own: Vec<SecretString>) -> Self {
        Self { callers_own, ..self }
    }

    /// Says that a secret was taken out of a body that went by another way.
    pub fn marked_redacted(self, was_redacted: bool) -> Self {
        Self { was_redacted, ..self }
    }
}

impl From<Error> for Output {
    fn from(error: Error) -> Self {
        let output = Self::new(&error).with_verdict(Verdict::Error(error.kind));
        Self { response_id: error.details.response_id, approval_id: error.details.approval_id, ..output }
    }
}
