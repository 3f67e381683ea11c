//! A profile's `tools` list. It is judged from the parsed body, and whatever another parser might
//! read differently is refused.

use std::collections::HashSet;
use std::fmt;

use http::header;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::error::{Because, Kind, Result, quote_start};
use crate::fetch::{Request, Segment};
use crate::json;

pub fn check(request: &Request, allowed: &[String], profile: &str) -> Result<()> {
    let refuse = |cause: &str| {
        Kind::Blocked.because(format!("profile `{profile}` allows only the tools [{}]: {cause}", allowed.join(", ")))
    };
    let body = match request.payload.segments() {
        _ if request.sends_messages => return Err(refuse("a WebSocket's messages are not checked against them")),
        _ if request.payload.length() == 0 => return Ok(()),
        [Segment::Bytes(body)] if is_plain_utf8(request) => body,
        _ => return Err(refuse("the body must be uncompressed JSON in UTF-8")),
    };
    let parsed = json::parse::<UniqueKeys>(body).and_then(|_| serde_json::from_slice::<Value>(body));
    let message = parsed.map_err(|error| refuse(&format!("the body is not plain JSON ({error})")))?;
    if !message.is_object() {
        return Err(refuse("send one JSON-RPC message, not a batch"));
    }
    let field = |object, name| {
        only_spelling(object, name).ok_or_else(|| refuse(&format!("`{name}` must be written once, in lower case")))
    };
    match field(&message, "method")? {
        Value::Null => return Ok(()),
        Value::String(method) if !fold(method).contains("tools/call") => return Ok(()),
        _ => {}
    }
    match field(field(&message, "params")?, "name")?.as_str() {
        Some(name) if allowed.iter().any(|tool| tool == name) => Ok(()),
        name => Err(refuse(&format!(
            "the user can add `{}` to its `tools` in config.toml",
            quote_start(name.unwrap_or("?"))
        ))),
    }
}

fn is_plain_utf8(request: &Request) -> bool {
    let is_utf8 = |value: &http::HeaderValue| {
        let media = value.to_str().ok().and_then(|text| text.parse::<mime::Mime>().ok());
        media.is_some_and(|media| {
            media.subtype() == mime::JSON
                && media.params().all(|(name, value)| name != mime::CHARSET || value == mime::UTF_8)
        })
    };
    !request.headers.contains_key(header::CONTENT_ENCODING)
        && request.headers.get_all(header::CONTENT_TYPE).iter().all(is_utf8)
}

/// Go's parser matches keys whatever their case, even `ſ` for `s`; others stop at a NUL.
fn fold(text: &str) -> String {
    text.split('\0').next().unwrap_or_default().to_uppercase().to_lowercase()
}

/// The field, or null; `None` if another key could pass for it.
fn only_spelling<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let mut keys = object.as_object().into_iter().flat_map(|fields| fields.keys());
    keys.all(|key| key == name || fold(key) != name).then(|| &object[name])
}

/// Any JSON in which no object repeats a key.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident($($type:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $type)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::new();
        while let Some((key, Self)) = fields.next_entry::<String, Self>()? {
            if !seen.insert(key) {
                return Err(de::Error::custom("a key is repeated"));
            }
        }
        Ok(self)
    }
}
