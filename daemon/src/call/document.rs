//! A response's body once it has arrived: decoded, and with no secret left in it.

use std::ops::Range;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use url::Url;

use super::events::Framing;
use crate::redact::Redactor;

/// Why a body was not read to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Abort {
    MaxBody,
    Timeout,
    MaxEvents,
}

pub struct Received {
    pub url: Url,
    pub content_type: Option<String>,
    pub bytes: Vec<u8>,
    pub aborted: Option<Abort>,
}

pub struct Document {
    /// In lower case, without parameters; empty if the server named none.
    pub media_type: String,
    pub data: Data,
    /// Each page's URL, and its bytes in `data`.
    pub pages: Vec<(Url, Range<usize>)>,
    pub aborted: Option<Abort>,
    pub redacted: bool,
}

pub enum Data {
    Text(String),
    Binary(Vec<u8>),
}

impl Data {
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Binary(bytes) => bytes,
        }
    }
}

impl Document {
    pub fn decode(received: Received, redactor: &Redactor) -> Self {
        let Received { url, content_type, bytes, aborted } = received;
        let (media_type, cut) = (media_type(content_type.as_deref()), aborted.is_some());
        let (data, redacted) = match encoding(&media_type, content_type.as_deref(), &bytes, cut) {
            Some(encoding) => {
                let mut text = encoding.decode(&bytes).0.into_owned();
                // A cut in the middle of a character decodes to one replacement mark.
                if cut && text.ends_with(char::REPLACEMENT_CHARACTER) {
                    text.pop();
                }
                let redacted = redactor.text(&mut text, cut);
                (Data::Text(text), redacted)
            }
            None => {
                redactor.bytes(&bytes, cut).map_or((Data::Binary(bytes), false), |clean| (Data::Binary(clean), true))
            }
        };
        Self { media_type, pages: vec![(url, 0..data.as_bytes().len())], data, aborted, redacted }
    }

    pub fn is_json(&self) -> bool {
        self.media_type.ends_with("json")
    }

    pub fn framing(&self) -> Option<Framing> {
        Framing::of(&self.media_type)
    }
}

pub fn media_type(content_type: Option<&str>) -> String {
    content_type.and_then(|it| it.split([';', ',']).next()).unwrap_or_default().trim().to_ascii_lowercase()
}

/// `None` for a body that is not text. A BOM overrides the answer when it is decoded.
fn encoding(media_type: &str, content_type: Option<&str>, bytes: &[u8], cut: bool) -> Option<&'static Encoding> {
    static META: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?i-u)<meta[^>]+charset\s*=\s*["']?\s*([\w:.-]+)"#).expect("a valid pattern"));
    if media_type.is_empty() {
        return str::from_utf8(bytes).err().is_none_or(|error| cut && error.error_len().is_none()).then_some(UTF_8);
    }
    let in_header = || {
        let mut parameters = content_type?.split(';').filter_map(|parameter| parameter.split_once('='));
        let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
        Encoding::for_label_no_replacement(label.trim_matches([' ', '"', '\'']).as_bytes())
    };
    let in_page = || {
        let label = media_type.contains("html").then(|| META.captures(&bytes[..bytes.len().min(4096)]))??.get(1)?;
        // A page whose tag could be read is not UTF-16, whatever it says.
        Encoding::for_label_no_replacement(label.as_bytes()).map(Encoding::output_encoding)
    };
    is_text(media_type).then(|| in_header().or_else(in_page).unwrap_or(UTF_8))
}

fn is_text(media_type: &str) -> bool {
    const SUBTYPES: [&str; 13] = [
        "json",
        "xml",
        "javascript",
        "ecmascript",
        "yaml",
        "ndjson",
        "jsonl",
        "jsonlines",
        "json-seq",
        "graphql",
        "www-form-urlencoded",
        "toml",
        "sql",
    ];
    let (main, subtype) = media_type.split_once('/').unwrap_or_default();
    let subtype = subtype.rsplit('+').next().unwrap_or_default().trim_start_matches("x-");
    main == "text" || SUBTYPES.contains(&subtype) || subtype.starts_with("amz-json")
}
