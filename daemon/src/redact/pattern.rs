//! One text to look for, in any spelling: as it is, percent-encoded, or escaped for JSON or HTML. Encoders
//! disagree about which characters to escape, so each character may take any spelling.

use std::ops::Range;

use super::line_break;

/// Four bytes, percent-encoded four times over.
const LONGEST_ESCAPE: usize = 36;
const LONGEST_ENTITY: usize = 12;
pub const LONGEST_ANCHOR: usize = 16;
/// What line breaks and indentation may add to base64: so many bytes a digit, and one deep indentation.
const WRAPPING_A_DIGIT: usize = 4;
const DEEPEST_INDENTATION: usize = 80;

pub struct Pattern {
    text: String,
    /// Then it may be in either alphabet, and broken into lines.
    is_base64: bool,
    /// A run that no encoder changes, though a line may break in it.
    pub anchor: String,
    /// The most bytes that a spelling takes.
    pub longest: usize,
}

pub enum Found<T = usize> {
    /// With this many bytes.
    Whole(T),
    /// The text ends in the middle of it.
    Unfinished,
    No,
}

/// The lengths of the spellings that some bytes start with.
#[derive(Default)]
struct Steps {
    lengths: Vec<usize>,
    /// The bytes end in the middle of one.
    ran_out: bool,
}

impl Pattern {
    pub fn plain(text: String) -> Self {
        Self { anchor: anchor_of(&text), longest: longest_spelling(&text), text, is_base64: false }
    }

    pub fn base64(text: String) -> Self {
        let longest = longest_spelling(&text) + WRAPPING_A_DIGIT * text.len() + DEEPEST_INDENTATION;
        Self { anchor: anchor_of(&text), longest, text, is_base64: true }
    }

    pub fn has_anchor_in(&self, text: &[u8]) -> bool {
        memchr::memmem::find(text, self.anchor.as_bytes()).is_some()
    }

    pub fn spans_in(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut spans: Vec<Range<usize>> = Vec::new();
        for start in self.starts(text) {
            if spans.last().is_none_or(|last| start >= last.end)
                && let Found::Whole(length) = self.at_start_of(&text[start..])
            {
                spans.push(start..start + length);
            }
        }
        spans
    }

    pub fn start_of_unfinished(&self, text: &[u8]) -> Option<usize> {
        let from = text.len().saturating_sub(self.longest);
        let mut starts = self.starts(&text[from..]).map(|start| from + start);
        starts.find(|start| matches!(self.at_start_of(&text[*start..]), Found::Unfinished))
    }

    fn at_start_of(&self, text: &[u8]) -> Found {
        let may_go_on = text.len() < self.longest;
        let text = &text[..text.len().min(self.longest)];
        // Every place that some choice of spellings reaches: `%` and `\` can start more than one.
        let mut reached = vec![0];
        let mut ran_out = false;
        for (index, character) in self.text.chars().enumerate() {
            if self.is_base64 && index > 0 {
                let after_breaks = advance(&reached, &mut ran_out, |at| line_breaks(&text[at..]));
                reached.extend(after_breaks);
            }
            reached = advance(&reached, &mut ran_out, |at| self.spellings(character, &text[at..]));
            if reached.is_empty() {
                return if ran_out && may_go_on { Found::Unfinished } else { Found::No };
            }
        }
        reached.last().map_or(Found::No, |length| Found::Whole(*length))
    }

    fn spellings(&self, character: char, rest: &[u8]) -> Steps {
        let mut steps = Steps::default();
        steps.try_spelling(character.encode_utf8(&mut [0; 4]).as_bytes(), rest, false);
        match (rest.first(), character) {
            _ if is_never_escaped(character) => {}
            (Some(b'-'), '+') | (Some(b'_'), '/') if self.is_base64 => steps.lengths.push(1),
            (Some(b'+'), ' ') => steps.lengths.push(1),
            (Some(b'%'), _) => steps.try_percent_escapes(character, rest),
            (Some(b'\\'), _) => steps.try_json_escapes(character, rest),
            (Some(b'&'), _) => steps.try_entity(character, rest),
            _ => {}
        }
        steps
    }

    /// Where it may begin: at its leading letters and digits or, if it has none, at any escape.
    fn starts<'a>(&'a self, text: &'a [u8]) -> Box<dyn Iterator<Item = usize> + 'a> {
        let bytes = self.text.as_bytes();
        let plain = &bytes[..bytes.iter().take_while(|byte| is_never_escaped(char::from(**byte))).count()];
        if plain.is_empty() {
            return Box::new(
                (0..text.len()).filter(move |at| text[*at] == bytes[0] || b"%\\&+-_".contains(&text[*at])),
            );
        }
        let may_break = |byte: &u8| self.is_base64 && line_break::may_start_with(*byte);
        let agrees = move |at: &usize| {
            let first_difference = plain.iter().zip(&text[*at..]).find(|(ours, theirs)| ours != theirs);
            first_difference.is_none_or(|(_, theirs)| may_break(theirs))
        };
        Box::new(memchr::memchr_iter(bytes[0], text).filter(agrees))
    }
}

fn advance(from: &[usize], ran_out: &mut bool, steps_at: impl Fn(usize) -> Steps) -> Vec<usize> {
    let mut reached = Vec::new();
    for &at in from {
        let steps = steps_at(at);
        *ran_out |= steps.ran_out;
        reached.extend(steps.lengths.into_iter().map(|length| at + length));
    }
    reached.sort_unstable();
    reached.dedup();
    reached
}

fn line_breaks(rest: &[u8]) -> Steps {
    match line_break::at_start_of(rest) {
        Found::Whole(length) => {
            // In a form `+` is a space, but it may as well be the next digit.
            let pluses = rest[..length].iter().rev().take_while(|byte| **byte == b'+').count();
            Steps { lengths: (length - pluses..=length).collect(), ran_out: false }
        }
        Found::Unfinished => Steps { lengths: Vec::new(), ran_out: true },
        Found::No => Steps::default(),
    }
}

impl Steps {
    fn try_spelling(&mut self, spelling: &[u8], rest: &[u8], in_any_case: bool) {
        let shared = spelling.len().min(rest.len());
        let (ours, theirs) = (&spelling[..shared], &rest[..shared]);
        match ours == theirs || (in_any_case && ours.eq_ignore_ascii_case(theirs)) {
            true if shared == spelling.len() => self.lengths.push(shared),
            true => self.ran_out = true,
            false => {}
        }
    }

    /// An echo of a URL or of JSON is often encoded again, so escapes may be nested.
    fn try_nested(&mut self, spelling: String, rest: &[u8], is_hex: bool, again: fn(&String) -> String) {
        const DEEPEST: usize = 4;
        for nested in std::iter::successors(Some(spelling), |it| Some(again(it))).take(DEEPEST) {
            self.try_spelling(nested.as_bytes(), rest, is_hex);
        }
    }

    fn try_percent_escapes(&mut self, character: char, rest: &[u8]) {
        let again = |it: &String| it.replace('%', "%25");
        self.try_nested(character.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect(), rest, true, again);
        if character == ' ' {
            self.try_nested("%2b".into(), rest, true, again);
        }
    }

    fn try_json_escapes(&mut self, character: char, rest: &[u8]) {
        let again = |it: &String| it.replace('\\', r"\\").replace('"', "\\\"");
        let by_number = character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
        self.try_nested(by_number, rest, true, again);
        let by_letter = if character == '/' { r"\/".into() } else { character.escape_default().to_string() };
        self.try_nested(by_letter, rest, false, again);
    }

    fn try_entity(&mut self, character: char, rest: &[u8]) {
        let name_length =
            rest[1..].iter().take(LONGEST_ENTITY).take_while(|it| it.is_ascii_alphanumeric() || **it == b'#').count();
        let Some(entity) = rest.get(..name_length + 2) else { return self.ran_out = true };
        if html_escape::decode_html_entities(&String::from_utf8_lossy(entity)).chars().eq([character]) {
            self.lengths.push(entity.len());
        }
    }
}

/// NUL stands between the letters of UTF-16.
fn is_never_escaped(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '\0'
}

fn anchor_of(text: &str) -> String {
    let longest_run = text.split(|it| !is_never_escaped(it)).max_by_key(|run| run.len()).unwrap_or_default();
    longest_run[longest_run.len().saturating_sub(LONGEST_ANCHOR)..].to_owned()
}

fn longest_spelling(text: &str) -> usize {
    text.chars().map(|it| if is_never_escaped(it) { 1 } else { LONGEST_ESCAPE }).sum()
}
