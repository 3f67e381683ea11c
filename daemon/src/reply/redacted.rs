//! A whole result with no secret left in it.

use http_mcp_proto::escape;
use serde_json::Value;

use super::{Image, Output, Verdict};
use crate::budget::{Allowance, HeldMemory};
use crate::error::{Because, Kind};
use crate::redact::Redactor;
use crate::{json, offload};

const LONGEST_LINE: usize = 160 << 20;
/// No byte grows more than sevenfold when it is escaped twice.
const SURELY_FITS: usize = LONGEST_LINE / 7;

/// A JSON object in three parts, of which the middle one, the body, is yet to be escaped.
pub struct Reply {
    before_body: String,
    body: String,
    after_body: &'static str,
    image: Option<Image>,
    verdict: Verdict,
    response_id: Option<String>,
    _memory: HeldMemory,
}

impl Output {
    pub async fn redact(self, redactor: Redactor) -> Reply {
        let body_size = self.body.as_ref().map_or(0, String::len);
        let has_nothing_to_scan_for = redactor.is_empty() && body_size < SURELY_FITS;
        let bytes_to_scan = if has_nothing_to_scan_for { 0 } else { body_size + self.fields.len() };
        offload::blocking_if_large(bytes_to_scan, move || self.within_limit().into_reply(&redactor)).await
    }

    fn within_limit(self) -> Self {
        let body = self.body.as_deref().unwrap_or_default();
        if body.len() < SURELY_FITS || escape::TWICE.length(body.as_bytes()) <= LONGEST_LINE {
            return self;
        }
        Kind::TooLarge
            .because("the body would be over 160 MiB as JSON; set `max_chars`, or use action `download`")
            .into()
    }

    fn into_reply(self, redactor: &Redactor) -> Reply {
        let Self { mut fields, mut body, image, verdict, mut was_redacted, response_id, callers_own } = self;
        let redactor = &redactor.without(&callers_own);
        was_redacted |= redact_fields(&mut fields, redactor);
        was_redacted |= body.as_mut().is_some_and(|body| redactor.redact_text(body));

        if was_redacted {
            fields = json::without_closing_brace(fields) + r#""redacted":true}"#;
        }
        // The body goes last, so that a host that cuts a result short loses no other field.
        let (before_body, after_body) = match body {
            Some(_) => (json::without_closing_brace(fields) + r#""body":""#, r#""}"#),
            None => (fields, ""),
        };
        Reply {
            before_body,
            body: body.unwrap_or_default(),
            after_body,
            image,
            verdict,
            response_id,
            _memory: HeldMemory::default(),
        }
    }
}

/// Says whether anything changed. Only strings are touched, so the JSON stays whole.
fn redact_fields(fields: &mut String, redactor: &Redactor) -> bool {
    if !redactor.may_match(fields.as_bytes()) {
        return false;
    }
    let mut parsed: Value = serde_json::from_str(fields).expect("we wrote it");
    let changed = redactor.redact_json(&mut parsed);
    *fields = json::text(&parsed);
    changed
}

impl Reply {
    /// Counts its bytes against the budget for as long as it waits to be written.
    pub fn charge_to(&mut self, allowance: &Allowance) {
        let image = self.image.as_ref().map_or(0, |image| image.base64.len());
        self._memory = allowance.keep_for_reply(self.before_body.len() + self.body.len() + image);
    }

    pub fn is_error(&self) -> bool {
        self.verdict != Verdict::Success
    }

    pub fn error_kind(&self) -> Option<Kind> {
        if let Verdict::Error(kind) = self.verdict { Some(kind) } else { None }
    }

    pub fn response_id(&self) -> Option<&str> {
        self.response_id.as_deref()
    }

    pub fn take_image(&mut self) -> Option<Image> {
        self.image.take()
    }

    pub fn body(&self) -> &[u8] {
        self.body.as_bytes()
    }

    /// The JSON before the body, and after it.
    pub fn around_body(&self) -> [&[u8]; 2] {
        [self.before_body.as_bytes(), self.after_body.as_bytes()]
    }

    pub async fn into_json(self) -> String {
        offload::blocking_if_large(self.body.len(), move || {
            let mut json = self.before_body.into_bytes();
            json.reserve(self.body.len() * 3 / 2 + self.after_body.len());
            escape::ONCE.write(self.body.as_bytes(), &mut json).expect("a vector takes any write");
            json.extend(self.after_body.as_bytes());
            String::from_utf8(json).expect("escaping touches only ASCII")
        })
        .await
    }
}
