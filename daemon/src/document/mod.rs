//! A response's body once it has arrived: decoded, and with no secret left in it.

mod events;
mod syntax;
mod text;

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};

pub use events::{EventScanner, Framing, is_event_stream};
use http_mcp_proto::results::AbortReason;
pub use syntax::Syntax;
pub use text::is_text;
use url::Url;

use crate::redact::Secrets;
use crate::warnings::Warnings;

pub const MAY_BE_SHORT: &str =
    "The body did not end properly, so it may be cut short: check its end, or fetch it again";

#[derive(Clone)]
pub struct RawBody {
    pub url: Url,
    pub status: u16,
    pub content_type: Option<String>,
    pub bytes: Vec<u8>,
    pub aborted: Option<AbortReason>,
    pub may_be_short: bool,
    /// Whether a secret has been masked in it already.
    pub was_masked: bool,
    pub can_be_fetched_again: bool,
}

impl RawBody {
    /// For text that was put together from several answers.
    pub fn made_by_us(url: Url, status: u16, content_type: &str, bytes: Vec<u8>) -> Self {
        let content_type = Some(content_type.to_owned());
        Self {
            url,
            status,
            content_type,
            bytes,
            aborted: None,
            may_be_short: false,
            was_masked: false,
            can_be_fetched_again: false,
        }
    }
}

pub struct Document {
    /// In lower case, without parameters; empty if the server named none.
    pub media_type: String,
    pub data: Data,
    /// Each page's URL, and its bytes in `data`.
    pub pages: Vec<(Url, Range<usize>)>,
    pub aborted: Option<AbortReason>,
    pub redacted: bool,
    /// `None` for many responses that differ in it.
    pub status: Option<u16>,
    /// What its text came in.
    pub encoding: &'static Encoding,
    /// Whether its call's result was brief, as every later view of it then is.
    pub is_brief: bool,
    pub warnings: Warnings,
    /// False for the answer to a write.
    pub can_be_fetched_again: bool,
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

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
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
    pub fn decode(body: RawBody, redactor: &Secrets) -> Self {
        let RawBody { url, status, content_type, mut bytes, aborted, may_be_short, was_masked, can_be_fetched_again } =
            body;
        let media_type = media_type(content_type.as_deref());
        let is_cut = aborted.is_some();
        // As bytes first, since a caller may have chosen a character set that scrambles a secret.
        let mut redacted = was_masked;
        if let Some(clean) = redactor.redact_bytes(&bytes) {
            bytes = clean;
            redacted = true;
        }
        let mut warnings = Warnings::default();
        if may_be_short {
            warnings.add(MAY_BE_SHORT);
        }
        let mut encoding = UTF_8;
        let data = match text::decode(&bytes, content_type.as_deref(), is_cut) {
            None => Data::Binary(bytes),
            Some(text::Text { mut text, encoding: found, warning }) => {
                encoding = found;
                warnings.add_all(warning);
                redacted |= text.as_bytes() != bytes && redactor.redact_text(&mut text);
                Data::Text(text)
            }
        };
        let pages = vec![(url, 0..data.as_bytes().len())];
        Self {
            media_type,
            pages,
            data,
            aborted,
            redacted,
            status: Some(status),
            encoding,
            is_brief: false,
            warnings,
            can_be_fetched_again,
        }
    }

    pub fn is_error(&self) -> bool {
        self.status.is_some_and(|status| status >= 400)
    }

    pub fn size(&self) -> usize {
        self.data.as_bytes().len()
    }

    pub fn put_on_one_line(&mut self) {
        if self.is_json()
            && self.framing().is_none()
            && let Data::Text(text) = &mut self.data
        {
            *text = crate::json::one_value_a_line(text);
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
        let last = page.pages.len().saturating_sub(1);
        let place =
            |index, range: Range<usize>| start + range.start..if index == last { end } else { start + range.end };
        self.pages.extend(page.pages.into_iter().enumerate().map(|(index, (url, range))| (url, place(index, range))));
        self.redacted |= page.redacted;
        self.warnings.add_all(page.warnings);
    }

    pub fn syntax(&self) -> Syntax {
        self.data.text().map_or(Syntax::Other, |text| Syntax::of(&self.media_type, text))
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
