//! The line breaks that base64 is wrapped with, however they are escaped, and the indentation after them.

use super::pattern::{Found, LONGEST_ANCHOR};

const RETURNS: [&str; 5] = ["\r", r"\r", "%0d", "&#13;", "&#xd;"];
const FEEDS: [&str; 5] = ["\n", r"\n", "%0a", "&#10;", "&#xa;"];
const INDENTS: [&str; 3] = [" ", "\t", r"\t"];
/// JSON inside JSON doubles them.
const MOST_BACKSLASHES: usize = 16;

pub fn may_start_with(byte: u8) -> bool {
    b"\r\n\\%&".contains(&byte)
}

/// One break only: an empty line ends an event, which must not be held back.
pub fn at_start_of(text: &[u8]) -> Found {
    let mut length = match one_of(&RETURNS, text) {
        Found::Whole(length) => length,
        Found::Unfinished => return Found::Unfinished,
        Found::No => 0,
    };
    match one_of(&FEEDS, &text[length..]) {
        Found::Whole(feed) => length += feed,
        other => return other,
    }
    loop {
        match one_of(&INDENTS, &text[length..]) {
            Found::Whole(indent) => length += indent,
            Found::Unfinished => return Found::Unfinished,
            Found::No => return Found::Whole(length),
        }
    }
}

fn one_of(spellings: &[&str], text: &[u8]) -> Found {
    let backslashes = text.iter().take(MOST_BACKSLASHES).take_while(|byte| **byte == b'\\').count();
    let doubled = backslashes.saturating_sub(1);
    let rest = &text[doubled..];
    let agrees =
        |spelling: &&&str| spelling.bytes().zip(rest).all(|(ours, theirs)| ours == theirs.to_ascii_lowercase());
    match spellings.iter().find(agrees) {
        Some(spelling) if spelling.len() <= rest.len() => Found::Whole(doubled + spelling.len()),
        Some(_) => Found::Unfinished,
        None => Found::No,
    }
}

/// The ends of lines, joined where a break parts two letters or digits. An anchor that breaks split is whole in it.
pub fn seams(text: &[u8]) -> Vec<u8> {
    let mut seams = Vec::new();
    let mut line_start = 0;
    for at in possible_starts(text) {
        if at > line_start
            && text[at - 1].is_ascii_alphanumeric()
            && let Found::Whole(length) = at_start_of(&text[at..])
            && text.get(at + length).is_some_and(u8::is_ascii_alphanumeric)
        {
            add_ends(&text[line_start..at], &mut seams);
            line_start = at + length;
        }
    }
    if line_start > 0 {
        add_ends(&text[line_start..], &mut seams);
    }
    seams
}

fn add_ends(line: &[u8], seams: &mut Vec<u8>) {
    let (head, rest) = line.split_at(line.len().min(LONGEST_ANCHOR));
    seams.extend_from_slice(head);
    seams.extend_from_slice(&rest[rest.len().saturating_sub(LONGEST_ANCHOR)..]);
}

/// In order. Vector instructions look for three bytes at most, so two searches are merged.
fn possible_starts(text: &[u8]) -> impl Iterator<Item = usize> {
    let mut plain = memchr::memchr3_iter(b'\r', b'\n', b'\\', text).peekable();
    let mut encoded = memchr::memchr2_iter(b'%', b'&', text).peekable();
    std::iter::from_fn(move || {
        let next_plain = plain.peek().copied().unwrap_or(text.len());
        encoded.next_if(|at| *at < next_plain).or_else(|| plain.next())
    })
}
