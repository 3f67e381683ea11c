//! What a call returns.

use std::borrow::Cow;

use http_mcp_proto::escape;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shape::SavedView;
use crate::error::{Error, Kind};
use crate::redact::Redactor;
use crate::{json, offload};

pub const BODY: &str = "body";
const LONGEST_LINE: usize = 160 << 20;
/// No byte grows more than sevenfold.
const SURELY_FITS: usize = LONGEST_LINE / 7;

/// A JSON object whose names are ours, and so need neither a copy nor a slow hash.
pub type Fields = IndexMap<Cow<'static, str>, Value, foldhash::fast::RandomState>;

#[derive(Default, Serialize, Deserialize)]
pub struct Output {
    pub fields: Fields,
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
        Self { fields: fields.into_iter().map(|(name, value)| (name.into(), value)).collect(), ..Self::default() }
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<Value>) {
        self.fields.insert(name.into(), value.into());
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

    pub async fn take_text(&mut self) -> Text {
        let mut fields = std::mem::take(&mut self.fields);
        let Some(Value::String(body)) = fields.get_mut(BODY) else { return Text::of(&fields, String::new()) };
        let body = std::mem::take(body);
        let fitting = match body.len() {
            0..SURELY_FITS => Some(body),
            _ => offload::blocking(|| (escape::TWICE.length(body.as_bytes()) <= LONGEST_LINE).then_some(body)).await,
        };
        fitting.map(|body| Text::of(&fields, body)).unwrap_or_else(|| {
            self.failed = true;
            let problem = "the body would be over 160 MiB as JSON; set `max_chars`, or use action `download`";
            Text::of(&Kind::TooLarge.because(problem), String::new())
        })
    }
}

/// A result's fields as compact JSON, with the body kept apart until somebody has time to escape it.
pub struct Text {
    outline: String,
    pub body: String,
}

impl Text {
    fn of(fields: &impl Serialize, body: String) -> Self {
        Self { outline: json::text(fields), body }
    }

    /// The JSON before the body, and after it.
    pub fn around_body(&self) -> [&[u8]; 2] {
        escape::split_at_empty(&self.outline, BODY).unwrap_or([self.outline.as_bytes(), &[]])
    }

    pub async fn joined(self) -> String {
        offload::sized(self.body.len(), move || {
            let [before, after] = self.around_body();
            let mut text = Vec::with_capacity(self.outline.len() + self.body.len() * 3 / 2);
            text.extend(before);
            escape::ONCE.write(self.body.as_bytes(), &mut text).expect("a vector takes any write");
            text.extend(after);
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
