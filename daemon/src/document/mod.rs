//! A response's body once it has arrived: decoded, and with no secret left in it.

mod events;

use std::ops::Range;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
pub use events::{EventScanner, Framing};
use http_mcp_proto::results::AbortReason;
use regex::bytes::Regex;
use url::Url;

use crate::redact::{MARK, Redactor};

/// A shorter start of a secret tells nothing, and would match by chance.
const TELLING_BYTES: usize = 4;

pub struct RawBody {
    pub url: Url,
    pub content_type: Option<String>,
    pub bytes: Vec<u8>,
    pub aborted: Option<AbortReason>,
}

pub struct Document {
    /// In lower case, without parameters; empty if the server named none.
    pub media_type: String,
    pub data: Data,
    /// Each page's URL, and its bytes in `data`.
    pub pages: Vec<(Url, Range<usize>)>,
    pub aborted: Option<AbortReason>,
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

    /// Whether a result would show it in this many characters.
    pub fn fits_in(&self, chars: usize) -> bool {
        match self {
            Self::Text(text) => text.len() <= chars || text.chars().nth(chars).is_none(),
            Self::Binary(bytes) => bytes.len().div_ceil(3) * 4 <= chars,
        }
    }
}

impl Document {
    pub fn decode(body: RawBody, redactor: &Redactor) -> Self {
        let RawBody { url, content_type, mut bytes, aborted } = body;
        let media_type = media_type(content_type.as_deref());
        let is_cut = aborted.is_some();
        // As bytes first, since a caller may have chosen a character set that scrambles a secret.
        let mut redacted = redact(&mut bytes, is_cut, redactor);
        let data = match encoding(&media_type, content_type.as_deref(), &bytes, is_cut) {
            None => Data::Binary(bytes),
            Some(encoding) => {
                let mut text = encoding.decode(&bytes).0.into_owned();
                // A cut in the middle of a character decodes to one replacement mark.
                if is_cut && text.ends_with(char::REPLACEMENT_CHARACTER) {
                    text.pop();
                }
                redacted |= redactor.redact_text(&mut text);
                Data::Text(text)
            }
        };
        Self { media_type, pages: vec![(url, 0..data.as_bytes().len())], data, aborted, redacted }
    }

    pub fn size(&self) -> usize {
        self.data.as_bytes().len()
    }

    /// JSON has line breaks only between its tokens, so it loses nothing by this.
    pub fn put_on_one_line(&mut self) {
        if let (true, Data::Text(text)) = (self.is_json() && self.framing().is_none(), &mut self.data) {
            *text = text.lines().map(|line| line.trim_matches([' ', '\t', '\r'])).collect();
            self.pages[0].1.end = text.len();
        }
    }

    /// Adds a listing's next page, on a line of its own.
    pub fn append(&mut self, page: Self) {
        let start = self.size() + 1;
        let more = page.data.as_bytes();
        match &mut self.data {
            Data::Text(text) => text.extend(["\n", &String::from_utf8_lossy(more)]),
            Data::Binary(bytes) => bytes.extend(b"\n".iter().chain(more)),
        }
        let end = self.size();
        self.pages.extend(page.pages.into_iter().map(|(url, _)| (url, start..end)));
        self.redacted |= page.redacted;
    }

    pub fn is_json(&self) -> bool {
        self.media_type.ends_with("json")
    }

    pub fn framing(&self) -> Option<Framing> {
        Framing::of(&self.media_type)
    }
}

/// Says whether anything changed. In a body that was cut, the start of a secret at the very end counts too.
fn redact(bytes: &mut Vec<u8>, is_cut: bool, redactor: &Redactor) -> bool {
    let mut changed = redactor.redact_bytes(bytes).map(|clean| *bytes = clean).is_some();
    if is_cut
        && let Some(start) = redactor.start_of_unfinished(bytes)
        && bytes.len() - start >= TELLING_BYTES
    {
        bytes.splice(start.., MARK.bytes());
        changed = true;
    }
    changed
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

pub fn is_text(media_type: &str) -> bool {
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
