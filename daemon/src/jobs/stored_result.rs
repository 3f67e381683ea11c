//! A job's result as JSON, which is part of the database's format.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::error::{Kind, Result, internal};
use crate::reply::{Attachment, Image, Output, Reply, Verdict};
use crate::responses::{Responses, SavedView};
use crate::{json, offload};

#[derive(Serialize, Deserialize)]
struct Stored<F> {
    /// The result as its caller gets it.
    fields: F,
    image: Option<Image>,
    failed: bool,
    #[serde(default)]
    is_brief: bool,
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
    #[serde(default, skip_serializing)]
    redacted: bool,
    #[serde(skip_serializing)]
    body: Option<String>,
}

pub struct StoredResult {
    pub output: Output,
    /// The whole response, with its id.
    pub response: Option<(String, SavedView)>,
}

pub async fn encode(mut reply: Reply, responses: &Responses) -> String {
    let view = match reply.response_id() {
        Some(id) => responses.save(id).await,
        None => None,
    };
    let image = reply.take_image();
    let failed = reply.is_error();
    let is_brief = reply.is_brief();
    let fields = reply.into_json().await;
    offload::blocking(move || {
        let fields = RawValue::from_string(fields).expect("a reply is JSON");
        json::text(&Stored { fields, image, failed, is_brief, view })
    })
    .await
}

pub async fn decode(text: String) -> Result<StoredResult> {
    let parsed = offload::blocking_if_large(text.len(), move || serde_json::from_str::<Stored<Fields>>(&text)).await;
    let Stored { fields, image, failed, is_brief, view } = parsed.map_err(internal)?;
    let verdict = match fields.error {
        Some(kind) => Verdict::Error(kind),
        None if failed => Verdict::ErrorStatus,
        None => Verdict::Success,
    };
    let mut output = Output::new(&fields).with_verdict(verdict).marked_redacted(fields.redacted);
    if let Some(body) = fields.body {
        output = output.with_attachment(Attachment { body, image, was_redacted: fields.redacted, is_brief });
    }
    Ok(StoredResult { output, response: fields.response_id.zip(view) })
}
