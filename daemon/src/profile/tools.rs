//! Which MCP tool a request calls, for a profile's `tools` and the user's rules. It is judged from the parsed body, and whatever another parser might
//! read differently is refused.

use std::collections::HashSet;
use std::fmt;
use std::sync::LazyLock;

use http::header;
use regex::bytes::Regex;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::error::{Because, Kind, Result, quote_start};
use crate::fetch::{Request, Segment};
use crate::json;

pub struct ToolCall {
    pub name: String,
    pub arguments: Value,
    /// Whether those two are all that the body says.
    pub is_whole_body: bool,
}

pub fn check(request: &Request, allowed: &[String], profile: &str) -> Result<()> {
    let refuse = |cause: String| {
        Kind::Blocked.because(format!("profile `{profile}` allows only the tools [{}]: {cause}", allowed.join(", ")))
    };
    match read(request).map_err(refuse)? {
        Some(ToolCall { name, .. }) if !allowed.contains(&name) => {
            Err(refuse(format!("the user can add `{}` to its `tools` in config.toml", quote_start(&name))))
        }
        _ => Ok(()),
    }
}

/// Unless the request `is_for_mcp_server`, a body that cannot be read is refused only if it may be a tool's call.
pub fn called_tool(request: &Request, is_for_mcp_server: bool) -> Result<Option<ToolCall>> {
    if !is_for_mcp_server && !may_call_tool(request) {
        return Ok(None);
    }
    read(request).map_err(|cause| Kind::Blocked.because(format!("the user has rules for MCP tools, so {cause}")))
}

fn may_call_tool(request: &Request) -> bool {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)tool(?:s|\xC5\xBF|\\u017f)\\?/call|\\u00(?:2f|[4-7][0-9a-f])").expect("a valid pattern")
    });
    // JSON that is compressed, or in UTF-16, or still in its file cannot be searched.
    let claims_json = request
        .headers
        .get_all(header::CONTENT_TYPE)
        .iter()
        .any(|it| it.as_bytes().to_ascii_lowercase().windows(4).any(|it| it == b"json"));
    let in_body = |segment: &Segment| match segment {
        Segment::Bytes(bytes) => {
            CALL.is_match(bytes)
                || (claims_json && (bytes.contains(&0) || request.headers.contains_key(header::CONTENT_ENCODING)))
        }
        Segment::File { .. } => claims_json && request.method == http::Method::POST,
    };
    request.payload.segments().iter().any(in_body) || request.messages.iter().any(|it| CALL.is_match(it.as_bytes()))
}

/// Fails, with the reason, for what another parser might read differently.
fn read(request: &Request) -> Result<Option<ToolCall>, String> {
    let body = match request.payload.segments() {
        _ if !request.messages.is_empty() => return Err("a WebSocket's messages are not checked against them".into()),
        _ if request.payload.length() == 0 => return Ok(None),
        [Segment::Bytes(body)] if is_plain_utf8(request) => body,
        _ => return Err("the body must be uncompressed JSON in UTF-8".into()),
    };
    let parsed = json::parse::<UniqueKeys>(body).and_then(|_| serde_json::from_slice::<Value>(body));
    let message = parsed.map_err(|error| format!("the body is not plain JSON ({error})"))?;
    if !message.is_object() {
        return Err("send one JSON-RPC message, not a batch".into());
    }
    let field = |object, name| {
        only_spelling(object, name).ok_or_else(|| format!("`{name}` must be written once, in lower case"))
    };
    match field(&message, "method")? {
        Value::Null => return Ok(None),
        Value::String(method) if !fold(method).contains("tools/call") => return Ok(None),
        _ => {}
    }
    let params = field(&message, "params")?;
    let name = field(params, "name")?.as_str().ok_or("the tool's `name` must be a text")?;
    let has_only = |object: &Value, keys: &[&str]| {
        object.as_object().is_some_and(|it| it.keys().all(|key| keys.contains(&key.as_str())))
    };
    let is_whole_body =
        has_only(&message, &["jsonrpc", "id", "method", "params"]) && has_only(params, &["name", "arguments", "_meta"]);
    Ok(Some(ToolCall { is_whole_body, name: name.to_owned(), arguments: field(params, "arguments")?.clone() }))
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
