//! What a call returns.

use http_mcp_proto::escape;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::shape::SavedView;
use crate::error::{Error, Kind};
use crate::redact::Redactor;
use crate::{json, offload};

pub const BODY: &str = "body";
const LONGEST_LINE: usize = 160 << 20;
/// No byte grows more than sevenfold.
const SURELY_FITS: usize = LONGEST_LINE / 7;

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
        let others = self.fields.iter_mut().filter(|(name, _)| *name != BODY);
        if others.fold(false, |changed, (_, value)| redactor.json(value) | changed) {
            self.set("redacted", true);
        }
    }

    /// The fields as compact JSON, and apart from them the body, which is empty there.
    pub async fn take_parts(&mut self) -> (String, Option<String>) {
        let mut fields = std::mem::take(&mut self.fields);
        let Some(Value::String(body)) = fields.get_mut(BODY) else { return (json::text(&fields), None) };
        let body = std::mem::take(body);
        let fitting = match body.len() {
            0..SURELY_FITS => Some(body),
            _ => offload::blocking(|| (escape::TWICE.length(body.as_bytes()) <= LONGEST_LINE).then_some(body)).await,
        };
        match fitting {
            Some(body) => (json::text(&fields), Some(body)),
            None => {
                self.failed = true;
                let problem = "the body would be over 160 MiB as JSON; set `max_chars`, or use action `download`";
                (json::text(&Kind::TooLarge.because(problem)), None)
            }
        }
    }

    /// The fields, as compact JSON.
    pub async fn take_text(&mut self) -> String {
        let (outline, body) = self.take_parts().await;
        let Some(body) = body else { return outline };
        offload::sized(body.len(), move || {
            let (before, after) = escape::ONCE.split_at_empty(&outline, BODY).expect("the body was left empty");
            let mut text = Vec::with_capacity(outline.len() + body.len() * 3 / 2);
            text.extend(before.as_bytes());
            escape::ONCE.write(body.as_bytes(), &mut text).expect("a vector takes any write");
            text.extend(after.as_bytes());
            String::from_utf8(text).expect("escaping touches only ASCII")
        })
        .await
    }
}

impl From<Error> for Output {
    fn from(error: Error) -> Self {
        Self { failed: true, ..Self::of(json::value(&error)) }
    }
}
