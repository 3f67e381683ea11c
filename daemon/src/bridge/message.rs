//! JSON-RPC messages, parsed no deeper than they must be, so that what passes through stays as it was.

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use crate::error::{Because, Kind, Result};
use crate::mcp_era;

/// Starts the keys of `_meta` that a modern message carries.
pub const MCP: &str = "io.modelcontextprotocol/";

pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INTERNAL_ERROR: i64 = -32603;
pub const HEADER_MISMATCH: i64 = -32020;
pub const UNSUPPORTED_VERSION: i64 = -32022;

pub type Raw = Box<RawValue>;

#[skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Message {
    #[serde(skip_deserializing)]
    jsonrpc: Version,
    pub id: Option<Value>,
    pub method: Option<String>,
    pub params: Option<Object>,
    #[serde(default, deserialize_with = "even_if_null")]
    pub result: Option<Raw>,
    pub error: Option<Value>,
}

fn even_if_null<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Raw>, D::Error> {
    Raw::deserialize(value).map(Some)
}

#[derive(Clone, Copy, Default, Serialize)]
enum Version {
    #[default]
    #[serde(rename = "2.0")]
    Two,
}

/// An object whose values are left unparsed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Object(IndexMap<String, Raw>);

impl Object {
    pub fn of(raw: &RawValue) -> Self {
        serde_json::from_str(raw.get()).unwrap_or_default()
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.0.get(key)?.get()).ok()
    }

    pub fn set(&mut self, key: &str, value: &impl Serialize) {
        self.0.insert(key.to_owned(), raw(value));
    }

    pub fn remove(&mut self, key: &str) {
        self.0.shift_remove(key);
    }

    pub fn edit_meta(&mut self, edit: impl FnOnce(&mut serde_json::Map<String, Value>)) {
        let mut meta = self.get("_meta").unwrap_or_default();
        edit(&mut meta);
        if meta.is_empty() { self.remove("_meta") } else { self.set("_meta", &meta) }
    }
}

pub fn raw(value: &impl Serialize) -> Raw {
    to_raw_value(value).expect("our types have string keys and cannot fail to serialise")
}

impl Message {
    pub fn parse(text: &[u8]) -> Result<Self> {
        serde_json::from_slice(text)
            .map_err(|error| Kind::Protocol.because(format!("this is no JSON-RPC message: {error}")))
    }

    pub fn notice(method: &str, params: &Value) -> Self {
        Self { method: Some(method.into()), params: Some(Object::of(&raw(params))), ..Self::default() }
    }

    /// With an id of our own, which no host's can equal.
    pub fn request(method: &str, params: &Value) -> Self {
        Self::notice(method, params).with_own_id()
    }

    pub fn with_own_id(self) -> Self {
        Self { id: Some(crate::ids::random::<8>("http-mcp-").into()), ..self }
    }

    pub fn success(result: &impl Serialize) -> Self {
        Self { result: Some(raw(result)), ..Self::default() }
    }

    pub fn failure(code: i64, message: &str) -> Self {
        Self { error: Some(json!({ "code": code, "message": message })), ..Self::default() }
    }

    pub fn method(&self) -> &str {
        self.method.as_deref().unwrap_or_default()
    }

    pub fn is(&self, method: &str) -> bool {
        self.method() == method
    }

    pub fn only_reads(&self) -> bool {
        let method = self.method();
        method.ends_with("/list") || matches!(method, "ping" | "resources/read" | "prompts/get" | "completion/complete")
    }

    /// Null if it is missing.
    pub fn param(&self, name: &str) -> Value {
        self.params.as_ref().and_then(|params| params.get(name)).unwrap_or_default()
    }

    /// One of MCP's own keys in `_meta`.
    pub fn meta(&self, name: &str) -> Value {
        self.param("_meta").get_mut(format!("{MCP}{name}")).map(Value::take).unwrap_or_default()
    }

    pub fn is_modern(&self) -> bool {
        self.meta("protocolVersion").as_str().is_some_and(mcp_era::is_modern)
    }

    pub fn params_mut(&mut self) -> &mut Object {
        self.params.get_or_insert_default()
    }

    pub fn result_object(&self) -> Option<Object> {
        self.result.as_deref().map(Object::of)
    }

    /// A result that names no type is complete, but a modern host may refuse it.
    pub fn with_result_type(self) -> Self {
        let lacks_type = |result: &Object| !result.0.contains_key("resultType");
        let Some(mut result) = self.result_object().filter(lacks_type) else { return self };
        result.set("resultType", &"complete");
        Self::success(&result)
    }

    pub fn error_code(&self) -> Option<i64> {
        self.error.as_ref()?["code"].as_i64()
    }

    /// Outside a string a line break is only space, and inside one it is escaped.
    pub fn to_line(&self) -> Vec<u8> {
        let mut line = Vec::with_capacity(256 + self.result.as_ref().map_or(0, |result| result.get().len()));
        serde_json::to_writer(&mut line, self).expect("our types have string keys and cannot fail to serialise");
        let breaks: Vec<_> = memchr::memchr2_iter(b'\n', b'\r', &line).collect();
        breaks.into_iter().for_each(|at| line[at] = b' ');
        line.push(b'\n');
        line
    }
}
