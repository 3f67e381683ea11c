//! JSON at the sizes that callers and servers can make it.

use serde::Serialize;
use serde::de::{DeserializeOwned, Error};

/// A parsed value takes some 80 bytes, however short its text.
const MOST_VALUES: usize = 1_000_000;

/// Parses a caller's JSON, unless its tree would be far larger than its text.
pub fn parse<T: DeserializeOwned>(text: &[u8]) -> serde_json::Result<T> {
    check_size(text).and_then(|()| serde_json::from_slice(text))
}

pub fn check_size(text: &[u8]) -> serde_json::Result<()> {
    let mut is_quoted = false;
    let mut is_escaped = false;
    let starts_value = |byte: &&u8| {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => is_quoted = !is_quoted,
            _ => return !is_quoted && matches!(byte, b',' | b'[' | b'{'),
        }
        false
    };
    if text.len() > MOST_VALUES && text.iter().filter(starts_value).nth(MOST_VALUES).is_some() {
        return Err(Error::custom(
            "it holds over a million values; send a large body as a string, or with `body_file`",
        ));
    }
    Ok(())
}

pub fn text(value: &impl Serialize) -> String {
    // Room for a usual result, less its body.
    let mut text = Vec::with_capacity(768);
    serde_json::to_writer(&mut text, value).expect("our types have string keys and cannot fail to serialise");
    String::from_utf8(text).expect("JSON is text")
}

/// An object's text without its closing brace, and ready for another field.
pub fn reopened(mut object: String) -> String {
    object.pop();
    if object != "{" {
        object.push(',');
    }
    object
}

/// The name that a plain enum's variant has in JSON.
pub fn name(variant: &impl Serialize) -> String {
    value(variant).as_str().unwrap_or_default().to_owned()
}

pub fn value(value: &impl Serialize) -> serde_json::Value {
    serde_json::to_value(value).expect("our types have string keys and cannot fail to serialise")
}
