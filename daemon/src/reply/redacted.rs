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

/// A result's text, of which the body is yet to be escaped.
pub struct Parts {
    pub before: String,
    pub body: String,
    pub after: &'static str,
}

pub struct Reply {
    /// A JSON object.
    fields: String,
    body: Option<String>,
    is_brief: bool,
    image: Option<Image>,
    verdict: Verdict,
    response_id: Option<String>,
    approval_id: Option<String>,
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
        let Self {
            mut fields,
            mut body,
            image,
            verdict,
            is_brief,
            mut was_redacted,
            response_id,
            approval_id,
            callers_own,
        } = self;
        let redactor = &redactor.without(&callers_own);
        was_redacted |= redact_fields(&mut fields, redactor);
        was_redacted |= body.as_mut().is_some_and(|body| redactor.redact_text(body));

        if was_redacted {
            fields = json::without_closing_brace(fields) + r#""redacted":true}"#;
        }
        Reply { fields, body, is_brief, image, verdict, response_id, approval_id, _memory: HeldMemory::default() }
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
        self._memory = allowance.keep_for_reply(self.fields.len() + self.body.as_ref().map_or(0, String::len) + image);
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

    /// The approval that the call lacked, if that is why it ended.
    pub fn approval_id(&self) -> Option<&str> {
        self.approval_id.as_deref()
    }

    pub fn take_body(&mut self) -> Option<String> {
        self.body.take()
    }

    pub fn take_image(&mut self) -> Option<Image> {
        self.image.take()
    }

    pub fn is_brief(&self) -> bool {
        self.is_brief
    }

    /// The body goes last, so that a host that cuts a result short loses no other field.
    pub fn take_parts(&mut self) -> Parts {
        let fields = std::mem::take(&mut self.fields);
        match self.body.take() {
            Some(body) if !self.is_brief => {
                Parts { before: json::without_closing_brace(fields) + r#""body":""#, body, after: r#""}"# }
            }
            Some(body) => Parts { before: [fields, body].join("\n"), body: String::new(), after: "" },
            None => Parts { before: fields, body: String::new(), after: "" },
        }
    }

    /// As its caller reads it.
    pub async fn into_text(mut self) -> String {
        let Parts { before, body, after } = self.take_parts();
        if after.is_empty() {
            return before;
        }
        offload::blocking_if_large(body.len(), move || {
            let mut json = before.into_bytes();
            json.reserve(body.len() * 3 / 2 + after.len());
            escape::ONCE.write(body.as_bytes(), &mut json).expect("a vector takes any write");
            json.extend(after.as_bytes());
            String::from_utf8(json).expect("escaping touches only ASCII")
        })
        .await
    }

    /// An error as JSON-RPC's "internal error", with its other fields as `data`.
    pub fn into_rpc_error(self) -> Value {
        let mut data: serde_json::Map<_, _> = serde_json::from_str(&self.fields).expect("we wrote it");
        serde_json::json!({ "code": -32603, "message": data.shift_remove("message"), "data": data })
    }

    /// One JSON object, even if it is brief.
    pub async fn into_json(self) -> String {
        Self { is_brief: false, ..self }.into_text().await
    }
}
