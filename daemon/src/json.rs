//! Writing JSON whose bulk is one long string. A body is escaped twice on its way to a host, once
//! into the result and once into the MCP line, and that is most of a large call's time.

use serde::Serialize;

pub fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("our types have string keys and cannot fail to serialise")
}

pub fn value(value: &impl Serialize) -> serde_json::Value {
    serde_json::to_value(value).expect("our types have string keys and cannot fail to serialise")
}

/// Serialises `value`, with `long` in place of the empty string at the last field named `field`.
pub fn with_long_string(value: &impl Serialize, field: &str, long: &str) -> String {
    let outline = text(value);
    // Quotes inside strings are escaped, so only a real field can match.
    let gap = outline.rfind(&format!("\"{field}\":\"\"")).expect("the field is there, and empty") + field.len() + 3;
    let mut json = json_escape_simd::escape(long);
    json.insert_str(0, &outline[..gap]);
    json.push_str(&outline[gap + 2..]);
    json
}
