//! Whether a body is text, and in which character set.

use std::sync::LazyLock;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use regex::bytes::Regex;

use super::media_type;

/// How far into a page its own declaration is looked for.
const DECLARED_WITHIN: usize = 4096;
const BYTES_FOR_A_GUESS: usize = 64 << 10;

pub struct Text {
    pub text: String,
    pub encoding: &'static Encoding,
    /// Set if the text may not be what its author wrote.
    pub warning: Option<String>,
}

/// `None` for a body that is not text.
pub fn decode(bytes: &[u8], content_type: Option<&str>, is_cut: bool) -> Option<Text> {
    let media_type = media_type(content_type);
    if is_never_text(&media_type) {
        return None;
    }
    let declared = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
    let declared = declared.or_else(|| in_header(content_type?)).or_else(|| in_markup(&media_type, bytes));
    let encoding = declared.unwrap_or(UTF_8);
    let (text, is_lossy) = read_as(encoding, bytes, is_cut);
    if !is_text(&media_type) {
        return (!is_lossy && !text.contains('\0')).then_some(Text { text, encoding, warning: None });
    }
    if !is_lossy {
        return Some(Text { text, encoding, warning: None });
    }
    // JSON is UTF-8 by definition.
    let encoding = declared.unwrap_or_else(|| if media_type.contains("json") { UTF_8 } else { guess(bytes) });
    let name = encoding.name();
    if encoding == declared.unwrap_or(UTF_8) {
        let warning = format!("Some bytes are not valid {name}, and show as U+FFFD; `download` gives them as they are");
        return Some(Text { text, encoding, warning: Some(warning) });
    }
    let warning = format!("The server named no character set, and {name} is a guess; `download` gives the bytes");
    Some(Text { text: read_as(encoding, bytes, is_cut).0, encoding, warning: Some(warning) })
}

/// Also says whether any bytes were invalid.
fn read_as(encoding: &'static Encoding, bytes: &[u8], is_cut: bool) -> (String, bool) {
    let (text, _, had_errors) = encoding.decode(bytes);
    let mut text = text.into_owned();
    // A cut in the middle of a character decodes to one replacement mark.
    if is_cut && text.ends_with(char::REPLACEMENT_CHARACTER) {
        text.pop();
    }
    let is_lossy = had_errors && text.contains(char::REPLACEMENT_CHARACTER);
    (text, is_lossy)
}

fn in_header(content_type: &str) -> Option<&'static Encoding> {
    let mut parameters = content_type.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Encoding::for_label_no_replacement(label.trim_matches([' ', '"', '\'']).as_bytes())
}

fn in_markup(media_type: &str, bytes: &[u8]) -> Option<&'static Encoding> {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?isx-u)
            <!--.*?-->
            | (?: <meta\s (?:[^>"']|"[^"]*"|'[^']*')*? charset
                | <meta\s [^>]*? content\s*=\s*["']?\s* (?:\w+/[\w+-]+[\s;,]*)? charset
                | ^\s*<\?xml[^>]+encoding
              ) \s*=\s*["']?\s*([\w:.-]+)"#;
        Regex::new(pattern).expect("a valid pattern")
    });
    if !media_type.contains("html") && !media_type.ends_with("xml") {
        return None;
    }
    let label = DECLARATION.captures_iter(&bytes[..bytes.len().min(DECLARED_WITHIN)]).find_map(|found| found.get(1))?;
    // A page whose tag could be read is not UTF-16, whatever it says.
    Encoding::for_label_no_replacement(label.as_bytes()).map(Encoding::output_encoding)
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    // The letters before the first foreign one are part of its word.
    let start = Encoding::ascii_valid_up_to(bytes).saturating_sub(32);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[start..bytes.len().min(start + BYTES_FOR_A_GUESS)], false);
    detector.guess(None, Utf8Detection::Allow)
}

fn is_never_text(media_type: &str) -> bool {
    let is_medium = ["image/", "audio/", "video/", "font/"].iter().any(|kind| media_type.starts_with(kind));
    // Servers take a TypeScript file's `.ts` for a video's, and playlists are named as audio.
    let is_misnamed = media_type.ends_with("mp2t") || media_type.ends_with("mpegurl");
    media_type == "application/pdf" || (is_medium && !is_misnamed && !is_text(media_type))
}

/// Whether the type alone says so.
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
