//! As little of JSON-RPC as the shim needs.

use std::borrow::Cow;

use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const INTERNAL_ERROR: i32 = -32603;
const LONGEST_ID: usize = 1024;

#[derive(Deserialize)]
pub struct Message<'a> {
    /// A null is kept, so that such a request is refused rather than taken for a notification.
    #[serde(default, deserialize_with = "present")]
    id: Option<Value>,
    #[serde(borrow)]
    pub method: Option<Cow<'a, str>>,
    #[serde(borrow)]
    pub params: Option<&'a RawValue>,
    result: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

fn present<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(value).map(Some)
}

impl<'a> Message<'a> {
    pub fn parse(line: &'a [u8]) -> serde_json::Result<Self> {
        let message: Self = serde_json::from_slice(line)?;
        match &message.id {
            _ if !line.starts_with(b"{") => Err(Error::custom("it must be an object")),
            None | Some(Value::Number(_)) => Ok(message),
            Some(Value::Null) if message.method.is_none() => Ok(message),
            Some(Value::String(id)) if id.len() <= LONGEST_ID => Ok(message),
            Some(_) => Err(Error::custom("its id must be a number or a short string")),
        }
    }

    /// As compact JSON, so that each id has one spelling.
    pub fn id(&self) -> Option<String> {
        self.id.as_ref().map(Value::to_string)
    }

    pub fn is(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    pub fn is_response(&self) -> bool {
        self.result.is_some() || self.error.is_some()
    }

    pub fn cancelled_id(&self) -> Option<String> {
        let params: Value =
            serde_json::from_str(self.params.filter(|_| self.is("notifications/cancelled"))?.get()).ok()?;
        params.get("requestId").map(Value::to_string)
    }
}

/// The id of a line that is too long to parse, if it stands before the params or at the very start.
pub fn id_near_start(line: &[u8]) -> Option<String> {
    let start = String::from_utf8_lossy(&line[..line.len().min(LONGEST_ID)]);
    let (_, rest) = start.split("\"params\"").next()?.split_once("\"id\"")?;
    let id =
        serde_json::Deserializer::from_str(rest.trim_start().strip_prefix(':')?).into_iter::<Value>().next()?.ok()?;
    Some(id.to_string())
}

pub fn error(id: Option<&str>, code: i32, message: &str) -> Vec<u8> {
    line(id, "error", &json!({ "code": code, "message": message }))
}

/// The answer to a request that a dead daemon took with it.
pub fn lost(id: &str, is_call: bool, is_handshaken: bool) -> Vec<u8> {
    if !is_call {
        return error(Some(id), INTERNAL_ERROR, "the daemon stopped before it answered; ask again");
    }
    let message = "the daemon stopped during this call, which may or may not have been sent, and will not be sent again. \
                   Check before you repeat a write. The next call starts a new daemon";
    let text = json!({ "error": "outcome_unknown", "message": message }).to_string();
    let mut result = json!({ "content": [{ "type": "text", "text": text }], "isError": true });
    // The revisions with no handshake need this on every result.
    if !is_handshaken {
        result["resultType"] = "complete".into();
    }
    line(Some(id), "result", &result)
}

fn line(id: Option<&str>, field: &str, value: &Value) -> Vec<u8> {
    format!("{{\"jsonrpc\":\"2.0\",\"id\":{},\"{field}\":{value}}}\n", id.unwrap_or("null")).into()
}
