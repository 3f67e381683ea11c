//! A job's result as text, which is part of the database's format: a line of JSON and then, unescaped, the kept
//! response's data. In format 1 that data is inside the JSON.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{Kind, Result, internal};
use crate::reply::{Attachment, Image, Output, Reply, Verdict};
use crate::responses::{Responses, SavedView};
use crate::{json, offload};

#[derive(Serialize, Deserialize)]
pub struct StoredResult {
    /// The result as its caller gets it.
    fields: Fields,
    image: Option<Image>,
    failed: bool,
    #[serde(default)]
    is_brief: bool,
    /// The body is the view's data, and is not stored twice.
    #[serde(default)]
    shows_all_data: bool,
    view: Option<SavedView>,
}

/// The fields that are not simply passed on when a result is read back.
#[derive(Serialize, Deserialize)]
struct Fields {
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Kind>,
    #[serde(flatten)]
    others: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_id: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    redacted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<String>,
}

impl StoredResult {
    pub async fn of(mut reply: Reply, responses: &Responses) -> Self {
        let view = match reply.response_id() {
            Some(id) => responses.save(id).await,
            None => None,
        };
        let mut body = reply.take_body();
        let shows_all_data = body.take_if(|body| view.as_ref().is_some_and(|view| view.data == *body)).is_some();
        let image = reply.take_image();
        let failed = reply.is_error();
        let is_brief = reply.is_brief();
        let fields = serde_json::from_str(&reply.into_json().await).expect("a reply is a JSON object");
        Self { fields: Fields { body, ..fields }, image, failed, is_brief, shows_all_data, view }
    }

    pub fn encode(&self) -> String {
        let data = self.view.as_ref().map_or("", |view| &view.data);
        [&json::text(self), data].join("\n")
    }

    pub async fn decode(text: String) -> Result<Self> {
        offload::blocking_if_large(text.len(), move || {
            let (line, data) = text.split_once('\n').unwrap_or((&text, ""));
            let mut stored: Self = serde_json::from_str(line).map_err(internal)?;
            if let Some(view) = &mut stored.view {
                view.data.push_str(data);
            }
            Ok(stored)
        })
        .await
    }

    /// Also gives the whole response, with its id.
    pub fn into_output(self) -> (Output, Option<(String, SavedView)>) {
        let Self { mut fields, image, failed, is_brief, shows_all_data, view } = self;
        let verdict = match fields.error {
            Some(kind) => Verdict::Error(kind),
            None if failed => Verdict::ErrorStatus,
            None => Verdict::Success,
        };
        let body = if shows_all_data { view.as_ref().map(|view| view.data.clone()) } else { fields.body.take() };
        let was_redacted = std::mem::take(&mut fields.redacted);
        let mut output = Output::new(&fields).with_verdict(verdict).marked_redacted(was_redacted);
        if let Some(body) = body {
            output = output.with_attachment(Attachment { body, image, was_redacted, is_brief });
        }
        (output, fields.response_id.zip(view))
    }
}
