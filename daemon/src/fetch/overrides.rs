//! The methods that a request asks a server to use in place of its own.

use std::sync::LazyLock;

use http::header;
use regex::bytes::Regex;
use serde_json::value::RawValue;
use url::form_urlencoded;

use super::{Request, Segment};

const HEADERS: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

/// How a server finds fields in a body.
#[derive(Clone, Copy)]
pub enum Fields {
    Multipart,
    Json,
    Form,
}

impl Fields {
    pub fn of(request: &Request) -> Option<Self> {
        // Rack reads a body with no type as a form.
        let Some(content_type) = request.headers.get(header::CONTENT_TYPE) else { return Some(Self::Form) };
        let content_type = String::from_utf8_lossy(content_type.as_bytes()).to_ascii_lowercase();
        let kinds = [("multipart", Self::Multipart), ("json", Self::Json), ("urlencoded", Self::Form)];
        let named = kinds.into_iter().find(|(name, _)| content_type.contains(name)).map(|(_, kind)| kind);
        named.or(content_type.is_empty().then_some(Self::Form))
    }
}

/// In upper case: from a header, or from `_method` in the query or the body.
pub fn method_overrides(request: &Request) -> Vec<String> {
    let headers = HEADERS.iter().flat_map(|name| request.headers.get_all(*name));
    let mut named: Vec<_> = headers.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()).collect();
    named.extend(in_form(request.url.query().unwrap_or_default().as_bytes()));
    for segment in request.payload.segments() {
        match (segment, Fields::of(request)) {
            (Segment::Bytes(bytes), Some(Fields::Multipart)) => named.extend(in_multipart(bytes)),
            (Segment::Bytes(bytes), Some(Fields::Json)) => named.extend(in_json(bytes)),
            (Segment::Bytes(bytes), Some(Fields::Form)) => named.extend(in_form(bytes)),
            _ => {}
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
    // Parsing a large body costs more than sending it.
    [&b"_method"[..], br"\u"].iter().find(|sign| memchr::memmem::find(bytes, sign).is_some())?;
    let fields: std::collections::HashMap<String, &RawValue> = serde_json::from_slice(bytes).ok()?;
    serde_json::from_str(fields.get("_method")?.get()).ok()
}
