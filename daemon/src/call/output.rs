//! What a call returns.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::shape::SavedView;
use crate::error::{Error, Kind};
use crate::redact::Redactor;
use crate::{json, offload};

const LONGEST_LINE: usize = 160 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Output {
    pub fields: Map<String, Value>,
    pub image: Option<Image>,
    pub failed: bool,
    /// Only in a job's stored result.
    pub view: Option<Box<SavedView>>,
}

#[derive(Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

impl Output {
    /// `value` is a JSON object.
    pub fn of(value: Value) -> Self {
        let Value::Object(fields) = value else { unreachable!("every result is an object") };
        Self { fields, ..Self::default() }
    }

    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.fields.insert(name.to_owned(), value.into());
    }

    /// The error's kind, if it is one.
    pub fn error(&self) -> Option<&str> {
        self.fields.get("error").and_then(Value::as_str)
    }

    pub fn response_id(&self) -> Option<&str> {
        self.fields.get("response_id").and_then(Value::as_str)
    }

    /// The body is left alone: it was redacted before it was filtered or cut.
    pub fn redact(&mut self, redactor: &Redactor) {
        let others = self.fields.iter_mut().filter(|(name, _)| *name != "body");
        if others.fold(false, |changed, (_, value)| redactor.json(value) | changed) {
            self.set("redacted", true);
        }
    }

    /// The fields, as compact JSON.
    pub async fn take_text(&mut self) -> String {
        let mut fields = std::mem::take(&mut self.fields);
        let Some(Value::String(body)) = fields.get_mut("body") else { return json::text(&fields) };
        let body = std::mem::take(body);
        let write = move |body: String| fits_a_line(&body).then(|| json::with_long_string(&fields, "body", &body));
        offload::sized(body.len(), move || write(body)).await.unwrap_or_else(|| {
            self.failed = true;
            json::text(
                &Kind::TooLarge
                    .because("the body would be over 160 MiB as JSON; set `max_chars`, or use action `download`"),
            )
        })
    }
}

/// Escaped twice, a quote takes four bytes and a control character up to seven.
fn fits_a_line(body: &str) -> bool {
    let width = |byte| match byte {
        b'\n' | b'\r' | b'\t' => 3,
        b'"' | b'\\' => 4,
        0..0x20 => 7,
        _ => 1,
    };
    body.len() <= LONGEST_LINE / 7 || body.bytes().map(width).sum::<usize>() <= LONGEST_LINE
}

impl From<Error> for Output {
    fn from(error: Error) -> Self {
        Self { failed: true, ..Self::of(json::value(&error)) }
    }
}
