//! One secret, and its spellings: as it was sent, percent-encoded or JSON-escaped. Encoders disagree
//! about which characters to escape, so each character may take any spelling.

use std::ops::Range;
use std::sync::Arc;

use memchr::memmem::Finder;

/// A shorter secret would match innocent text.
const SHORTEST: usize = 8;
/// Four bytes, percent-encoded four times over.
const LONGEST_ESCAPE: usize = 36;

pub struct Secret {
    text: String,
    /// Its longest run of letters and digits, which no encoder changes: a quick way to rule a text out.
    anchor: Finder<'static>,
}

enum Found {
    /// With this many bytes.
    Whole(usize),
    /// The text ends in the middle of it.
    Unfinished,
    No,
}

impl Secret {
    pub fn new(text: &str) -> Option<Arc<Self>> {
        let anchor = text.split(|c: char| !c.is_ascii_alphanumeric()).max_by_key(|run| run.len())?;
        let secret = Self { text: text.to_owned(), anchor: Finder::new(anchor).into_owned() };
        Self::counts(text).then(|| Arc::new(secret))
    }

    /// Whether `text` is long enough to be looked for.
    pub fn counts(text: &str) -> bool {
        text.chars().nth(SHORTEST - 1).is_some()
    }

    pub(super) fn may_be_in(&self, text: &[u8]) -> bool {
        text.len() >= self.text.len() && self.anchor.find(text).is_some()
    }

    pub(super) fn spans_in(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut spans: Vec<Range<usize>> = Vec::new();
        if !self.may_be_in(text) {
            return spans;
        }
        for start in self.starts(text) {
            if spans.last().is_none_or(|last| start >= last.end)
                && let Found::Whole(length) = self.at_start_of(&text[start..])
            {
                spans.push(start..start + length);
            }
        }
        spans
    }

    pub(super) fn start_of_unfinished(&self, text: &[u8]) -> Option<usize> {
        let longest: usize =
            self.text.chars().map(|c| if c.is_ascii_alphanumeric() { 1 } else { LONGEST_ESCAPE }).sum();
        let from = text.len().saturating_sub(longest);
        let mut starts = self.starts(&text[from..]).map(|start| from + start);
        starts.find(|start| matches!(self.at_start_of(&text[*start..]), Found::Unfinished))
    }

    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }

    fn at_start_of(&self, text: &[u8]) -> Found {
        // Every place that some choice of spellings reaches: `%` and `\` can start more than one.
        let mut reached = vec![0];
        let mut ran_out = false;
        for character in self.text.chars() {
            let mut next = Vec::new();
            for &at in &reached {
                let rest = &text[at..];
                for (spelling, is_hex) in spellings(character, rest.first().copied()) {
                    let shared = spelling.len().min(rest.len());
                    let (ours, theirs) = (&spelling.as_bytes()[..shared], &rest[..shared]);
                    match ours == theirs || (is_hex && ours.eq_ignore_ascii_case(theirs)) {
                        true if shared == spelling.len() => next.push(at + shared),
                        true => ran_out = true,
                        false => {}
                    }
                }
            }
            next.sort_unstable();
            next.dedup();
            if next.is_empty() {
                return if ran_out { Found::Unfinished } else { Found::No };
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
