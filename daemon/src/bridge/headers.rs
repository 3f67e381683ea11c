//! The headers in which a modern request repeats parts of its body.

use base64::prelude::*;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use super::message::Message;
use super::tool_list::Tools;

const MARK: &str = "x-mcp-header";

/// A tool's argument that is also sent as a header.
#[derive(Clone)]
pub struct Mirrored {
    /// A JSON pointer into the arguments.
    pointer: String,
    header: HeaderName,
}

pub fn for_request(request: &Message, tools: &Tools) -> HeaderMap {
    let name = match request.method() {
        "tools/call" | "prompts/get" => request.param("name"),
        "resources/read" => request.param("uri"),
        method if method.starts_with("tasks/") => request.param("taskId"),
        _ => Value::Null,
    };
    let mirrored =
        name.as_str().filter(|_| request.is("tools/call")).map(|tool| tools.mirrored(tool)).unwrap_or_default();
    let arguments = if mirrored.is_empty() { Value::Null } else { request.param("arguments") };
    let own = [
        ("mcp-protocol-version", request.meta("protocolVersion")),
        ("mcp-method", request.method().into()),
        ("mcp-name", name),
    ];
    let own = own.into_iter().map(|(header, value)| (HeaderName::from_static(header), value));
    let of_arguments = mirrored.into_iter().filter_map(|it| Some((it.header, arguments.pointer(&it.pointer)?.clone())));
    own.chain(of_arguments).filter_map(|(header, value)| Some((header, encoded(&value)?))).collect()
}

fn encoded(value: &Value) -> Option<HeaderValue> {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => return None,
    };
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && text.trim() == text;
    let looks_encoded = text.starts_with("=?base64?") && text.ends_with("?=");
    let spelt = if is_plain && !looks_encoded { text } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)) };
    spelt.try_into().ok()
}

/// `None` if the schema marks anything wrongly, which makes its tool unusable.
pub fn mirrored_in(schema: &Value) -> Option<Vec<Mirrored>> {
    let mut found = Vec::new();
    collect(schema, Some(String::new()), &mut found)?;
    let is_unique = |it: &Mirrored| found.iter().filter(|other| other.header == it.header).count() == 1;
    (found.len() <= 100 && found.iter().all(is_unique)).then(|| found.clone())
}

/// `pointer` is `None` once the way has led through anything but `properties`.
fn collect(schema: &Value, pointer: Option<String>, found: &mut Vec<Mirrored>) -> Option<()> {
    if let Some(members) = schema.as_array() {
        return members.iter().try_for_each(|member| collect(member, None, found));
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match keyword.as_str() {
            MARK => {
                let name = value.as_str().filter(|name| !name.is_empty())?;
                matches!(schema["type"].as_str()?, "string" | "integer" | "boolean").then_some(())?;
                let pointer = pointer.clone().filter(|pointer| !pointer.is_empty())?;
                found.push(Mirrored { pointer, header: format!("mcp-param-{name}").parse().ok()? });
            }
            "properties" => {
                for (name, property) in value.as_object().into_iter().flatten() {
                    let step = name.replace('~', "~0").replace('/', "~1");
                    collect(property, pointer.as_ref().map(|pointer| format!("{pointer}/{step}")), found)?;
                }
            }
            "default" | "const" | "enum" | "examples" => {}
            _ => collect(value, None, found)?,
        }
    }
    Some(())
}
