//! JSON at the sizes that callers and servers can make it.

use serde::Serialize;
use serde::de::{DeserializeOwned, Error};

/// A parsed value takes some 80 bytes, however short its text.
const MOST_VALUES: usize = 1_000_000;

/// Parses a caller's JSON, unless its tree would be far larger than its text.
pub fn parse<T: DeserializeOwned>(text: &[u8]) -> serde_json::Result<T> {
    check_size(text).and_then(|()| serde_json::from_slice(text))
}

/// The bytes that are not in a string, with their places.
fn outside_strings(text: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let mut is_quoted = false;
    let mut is_escaped = false;
    text.iter().copied().enumerate().filter(move |(_, byte)| {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => is_quoted = !is_quoted,
            _ => return !is_quoted,
        }
        false
    })
}

/// Takes the line breaks out of each value, and leaves those between values.
pub fn one_value_a_line(text: &str) -> String {
    let text = text.trim();
    let mut lines = String::with_capacity(text.len());
    let mut depth = 0usize;
    let mut line_start = 0;
    for (at, byte) in outside_strings(text.as_bytes()) {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'\n' => {
                lines.push_str(text[line_start..at].trim_ascii());
                if depth == 0 && !lines.ends_with('\n') {
                    lines.push('\n');
                }
                line_start = at;
            }
            _ => {}
        }
    }
    lines + text[line_start..].trim_ascii()
}

pub fn check_size(text: &[u8]) -> serde_json::Result<()> {
    const STARTS: [u8; 3] = *b",[{";
    // Counting those in strings too is many times quicker.
    let at_most = || STARTS.map(|start| memchr::memchr_iter(start, text).count()).iter().sum::<usize>();
    let mut starts_of_values = outside_strings(text).filter(|(_, byte)| STARTS.contains(byte));
    if text.len() > MOST_VALUES && at_most() > MOST_VALUES && starts_of_values.nth(MOST_VALUES).is_some() {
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
pub fn without_closing_brace(mut object: String) -> String {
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
