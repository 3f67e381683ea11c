//! What a call returns.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::Error;
use crate::redact::Redactor;
use crate::{json, offload};

#[derive(Default, Serialize, Deserialize)]
pub struct Output {
    pub fields: Map<String, Value>,
    pub image: Option<Image>,
    pub failed: bool,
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
        offload::sized(body.len(), move || json::with_long_string(&fields, "body", &body)).await
    }
}

impl From<Error> for Output {
    fn from(error: Error) -> Self {
        Self { failed: true, ..Self::of(json::value(&error)) }
    }
}
