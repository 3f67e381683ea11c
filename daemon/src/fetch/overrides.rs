//! The methods that a request asks a server to use in place of its own.

use std::sync::LazyLock;

use http::header;
use regex::bytes::Regex;
use serde_json::value::RawValue;
use url::form_urlencoded;

use super::{Request, Segment};

const HEADERS: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

/// How a server finds fields in a body.
#[derive(Clone, Copy, PartialEq)]
pub enum Fields {
    Multipart,
    Json,
    Form,
}

impl Fields {
    /// Each way that its type names, since servers differ over one that names several.
    pub fn of(request: &Request) -> Vec<Self> {
        let types = request.headers_read_as(&["content-type"]).flat_map(|value| value.as_bytes());
        let types = String::from_utf8_lossy(&types.copied().collect::<Vec<_>>()).to_ascii_lowercase();
        // Rack reads a body with no type as a form.
        if types.trim().is_empty() {
            return vec![Self::Form];
        }
        let kinds = [("multipart", Self::Multipart), ("json", Self::Json), ("urlencoded", Self::Form)];
        kinds.into_iter().filter(|(name, _)| types.contains(name)).map(|(_, kind)| kind).collect()
    }
}

/// In upper case: from a header, or from `_method` in the query or the body.
pub fn method_overrides(request: &Request) -> Vec<String> {
    let headers = request.headers_read_as(&HEADERS);
    let mut named: Vec<_> = headers.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()).collect();
    named.extend(in_form(request.url.query().unwrap_or_default().as_bytes()));
    let is_compressed = request.method == http::Method::POST && request.headers.contains_key(header::CONTENT_ENCODING);
    for segment in request.payload.segments() {
        let Segment::Bytes(bytes) = segment else { continue };
        for fields in Fields::of(request) {
            match fields {
                Fields::Multipart => named.extend(in_multipart(bytes)),
                Fields::Json => named.extend(in_json(bytes)),
                // Express inflates a form, which could then name any method.
                Fields::Form if is_compressed => named.push("PUT, PATCH, DELETE".into()),
                Fields::Form => named.extend(in_form(bytes)),
            }
        }
    }
    let methods = named.iter().flat_map(|names| names.split(',')).map(|name| name.trim().to_uppercase());
    methods.filter(|name| !name.is_empty()).collect()
}

/// PHP reads a dot or a space in a name as an underscore.
fn is_override(name: &str) -> bool {
    let name = name.split(['[', '\0']).next().unwrap_or_default().trim_start().replace(['.', ' '], "_");
    name.eq_ignore_ascii_case("_method") || HEADERS.iter().any(|header| name.eq_ignore_ascii_case(header))
}

fn in_form(form: &[u8]) -> impl Iterator<Item = String> {
    let pairs = form.split(|byte| *byte == b';').flat_map(form_urlencoded::parse);
    pairs.filter(|(name, _)| is_override(name)).map(|(_, value)| value.into_owned())
}

fn in_multipart(bytes: &[u8]) -> impl Iterator<Item = String> {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i-u)\bname\s*=\s*"?\s*[_.]method\b[^\n]*\n(?:[^\r\n][^\n]*\n)*\r?\n([^\r\n]*)"#)
            .expect("a valid pattern")
    });
    PART.captures_iter(bytes).map(|part| String::from_utf8_lossy(&part[1]).into_owned())
}

/// Laravel takes a JSON body's fields for a form's.
fn in_json(bytes: &[u8]) -> Option<String> {
    // Parsing a large body costs more than sending it. An escape may stand for any letter of the name.
    static SIGN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"_method|\\u00[5-7]").expect("a valid pattern"));
    SIGN.find(bytes)?;
    let fields: std::collections::HashMap<String, &RawValue> = serde_json::from_slice(bytes).ok()?;
    serde_json::from_str(fields.get("_method")?.get()).ok()
}
