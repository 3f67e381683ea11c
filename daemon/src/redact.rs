//! Finding secrets in what a server sends back: as they were sent, percent-encoded or JSON-escaped.
//! Encoders disagree about which characters to escape, so each character may take any spelling.

use std::sync::Arc;

use memchr::memmem::Finder;
use serde_json::Value;

pub const MARK: &str = "[redacted]";
/// A shorter secret would match innocent text.
const SHORTEST: usize = 8;

#[derive(Clone, Default)]
pub struct Redactor(Vec<Arc<Secret>>);

pub struct Secret {
    text: String,
    /// Its longest run of letters and digits, which no encoder changes: a quick way to rule a text out.
    anchor: Finder<'static>,
}

enum Found {
    /// With this many bytes.
    Whole(usize),
    /// The text ends in the middle of it, after this many of its characters.
    Cut(usize),
    No,
}

impl Secret {
    pub fn new(text: &str) -> Option<Arc<Self>> {
        let anchor = text.split(|c: char| !c.is_ascii_alphanumeric()).max_by_key(|run| run.len())?;
        let secret = Self { text: text.to_owned(), anchor: Finder::new(anchor).into_owned() };
        (text.chars().count() >= SHORTEST).then(|| Arc::new(secret))
    }

    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }

    fn at_start_of(&self, text: &[u8]) -> Found {
        // Every place that some choice of spellings reaches: `%` and `\` can start more than one.
        let (mut reached, mut cut) = (vec![0], None);
        for (matched, character) in self.text.chars().enumerate() {
            let mut next = Vec::new();
            for &at in &reached {
                let rest = &text[at..];
                for (spelling, is_hex) in spellings(character, rest.first().copied()) {
                    let shared = spelling.len().min(rest.len());
                    let (ours, theirs) = (&spelling.as_bytes()[..shared], &rest[..shared]);
                    match ours == theirs || (is_hex && ours.eq_ignore_ascii_case(theirs)) {
                        true if shared == spelling.len() => next.push(at + shared),
                        true => cut = Some(matched),
                        false => {}
                    }
                }
            }
            next.sort_unstable();
            next.dedup();
            if next.is_empty() {
                return cut.map_or(Found::No, Found::Cut);
            }
            reached = next;
        }
        reached.last().map_or(Found::No, |length| Found::Whole(*length))
    }

    /// Where it may begin: at its leading letters and digits or, if it has none, at any escape.
    fn starts<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
        let bytes = self.text.as_bytes();
        let plain = &bytes[..bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count()];
        let [a, b, c] = match bytes[0] {
            first if !plain.is_empty() => [first; 3],
            b' ' => *b" %+",
            first => [first, b'%', b'\\'],
        };
        memchr::memchr3_iter(a, b, c, text).filter(move |at| plain.iter().zip(&text[*at..]).all(|(a, b)| a == b))
    }
}

/// The ways to write a character that could start with `first`, each with whether its case is free.
/// An echo of a URL or of JSON is often encoded again, so escapes may be nested.
fn spellings(character: char, first: Option<u8>) -> Vec<(String, bool)> {
    const DEEPEST: usize = 4;
    let mut all = vec![(character.to_string(), false)];
    let mut nest = |spelling: String, is_hex, again: fn(&String) -> String| {
        all.extend(std::iter::successors(Some(spelling), |it| Some(again(it))).take(DEEPEST).map(|it| (it, is_hex)));
    };
    let (percent_again, json_again) =
        (|it: &String| it.replace('%', "%25"), |it: &String| it.replace('\\', r"\\").replace('"', "\\\""));
    match first {
        _ if character.is_ascii_alphanumeric() => {}
        Some(b'+') if character == ' ' => all.push(("+".into(), false)),
        Some(b'%') => {
            nest(character.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect(), true, percent_again);
            if character == ' ' {
                nest("%2b".into(), true, percent_again);
            }
        }
        Some(b'\\') => {
            nest(
                character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
                true,
                json_again,
            );
            nest(
                if character == '/' { r"\/".into() } else { character.escape_default().to_string() },
                false,
                json_again,
            );
        }
        _ => {}
    }
    all
}

impl FromIterator<Arc<Secret>> for Redactor {
    fn from_iter<I: IntoIterator<Item = Arc<Secret>>>(secrets: I) -> Self {
        Self(secrets.into_iter().collect())
    }
}

impl Redactor {
    pub fn add(&mut self, other: Self) {
        for secret in other.0 {
            if !self.0.iter().any(|known| Arc::ptr_eq(known, &secret)) {
                self.0.push(secret);
            }
        }
    }

    /// `text` without its secrets, or `None` if it has none. If the text was `cut` short, the
    /// start of a secret at its very end counts too.
    pub fn bytes(&self, text: &[u8], cut: bool) -> Option<Vec<u8>> {
        /// Fewer characters than this tell nothing, and would match by chance.
        const TELLING: usize = 4;
        let mut spans = Vec::new();
        for secret in self
            .0
            .iter()
            .filter(|secret| cut || (text.len() >= secret.text.len() && secret.anchor.find(text).is_some()))
        {
            let mut searched_to = 0;
            for start in secret.starts(text) {
                searched_to = match (start >= searched_to).then(|| secret.at_start_of(&text[start..])) {
                    Some(Found::Whole(length)) => start + length,
                    Some(Found::Cut(matched)) if cut && matched >= TELLING => text.len(),
                    _ => continue,
                };
                spans.push((start, searched_to));
            }
        }
        spans.sort_unstable();
        spans.first()?;
        let (mut clean, mut copied) = (Vec::with_capacity(text.len()), 0);
        for (start, end) in spans {
            if start >= copied {
                clean.extend(text[copied..start].iter().chain(MARK.as_bytes()));
            }
            copied = copied.max(end);
        }
        clean.extend(&text[copied..]);
        Some(clean)
    }

    /// Redacts in place, and says whether anything changed.
    pub fn text(&self, text: &mut String, cut: bool) -> bool {
        self.bytes(text.as_bytes(), cut).map(|clean| *text = String::from_utf8_lossy(&clean).into_owned()).is_some()
    }

    pub fn json(&self, value: &mut Value) -> bool {
        match value {
            _ if self.0.is_empty() => false,
            Value::String(text) => self.text(text, false),
            Value::Array(items) => items.iter_mut().fold(false, |changed, item| self.json(item) | changed),
            Value::Object(fields) => fields.values_mut().fold(false, |changed, field| self.json(field) | changed),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;

    use super::{Redactor, Secret};
    use crate::fuzz::seeded;

    fn redacted(secret: &str, mut text: String, cut: bool) -> String {
        Redactor::from_iter(Secret::new(secret)).text(&mut text, cut);
        text
    }

    #[test]
    fn a_cut_hides_the_start_of_a_secret_and_a_whole_text_keeps_it() {
        assert_eq!(redacted("tok/en-12345", "a tok%2".into(), true), "a tok%2");
        assert_eq!(redacted("tok/en-12345", "a tok%2Fen-1".into(), true), "a [redacted]");
        assert_eq!(redacted("tok/en-12345", "a tok/en-1".into(), false), "a tok/en-1");
    }

    proptest! {
        #![proptest_config(seeded(1000))]

        #[test]
        fn every_spelling_is_found(secret in r#"[a-c0-9%\\/+ "'=é𝄞]{8,20}"#) {
            let json = serde_json::to_string(&secret).unwrap();
            let json = &json[1..json.len() - 1];
            let ascii_json: String = json.encode_utf16().map(|unit| if unit < 128 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04X}") }).collect();
            let spellings = [
                secret.clone(),
                utf8_percent_encode(&secret, NON_ALPHANUMERIC).to_string(),
                url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
                json.replace('/', r"\/"),
                ascii_json,
                utf8_percent_encode(&url::form_urlencoded::byte_serialize(secret.as_bytes()).collect::<String>(), NON_ALPHANUMERIC).to_string(),
            ];
            for spelling in spellings {
                prop_assert_eq!(redacted(&secret, format!("<{spelling}>"), false), "<[redacted]>");
            }
        }
    }
}
