//! The line breaks that base64 is wrapped with, however they are escaped, and the spaces around them.

use self::Space::{Feed, Indent, Return};
use super::pattern::{Found, LONGEST_ANCHOR};

#[derive(Clone, Copy)]
enum Space {
    Return,
    Feed,
    Indent,
}

/// What may follow `\`, `%` and `&`.
const JSON: &[(&str, Space)] = &[("r", Return), ("u000d", Return), ("n", Feed), ("u000a", Feed), ("t", Indent)];
const PERCENT: &[(&str, Space)] =
    &[("0d", Return), ("5cr", Return), ("0a", Feed), ("5cn", Feed), ("09", Indent), ("20", Indent)];
const ENTITIES: &[(&str, Space)] =
    &[("#13;", Return), ("#xd;", Return), ("#x0d;", Return), ("#10;", Feed), ("#xa;", Feed), ("#x0a;", Feed)];
/// JSON inside JSON doubles its backslashes.
const MOST_REPEATS: usize = 16;
/// In bytes. It keeps a long run of spaces from being read again from each of them.
const MOST_SPACE_BEFORE: usize = 24;

pub fn may_start_with(byte: u8) -> bool {
    b"\r\n\\%&".contains(&byte) || is_blank(&byte)
}

/// One break only: an empty line ends an event, which must not be held back.
pub fn at_start_of(text: &[u8]) -> Found {
    let mut length = 0;
    let mut last = None;
    loop {
        match (last, space_at_start_of(&text[length..])) {
            (_, Found::Unfinished) => return Found::Unfinished,
            (None, Found::Whole((space @ (Return | Feed), bytes)))
            | (Some(Return), Found::Whole((space @ Feed, bytes)))
            | (Some(_), Found::Whole((space @ Indent, bytes))) => {
                last = Some(space);
                length += bytes;
            }
            (None, Found::Whole((Indent, bytes))) if length < MOST_SPACE_BEFORE => length += bytes,
            (None, _) => return Found::No,
            (Some(_), _) => return Found::Whole(length),
        }
    }
}

/// In a form, `+` is a space.
fn is_blank(byte: &u8) -> bool {
    b" \t+".contains(byte)
}

fn space_at_start_of(text: &[u8]) -> Found<(Space, usize)> {
    // `again` is what each further round of escaping puts after the first byte.
    let (again, endings) = match text.first() {
        None => return Found::Unfinished,
        Some(b'\r') => return Found::Whole((Return, 1)),
        Some(b'\n') => return Found::Whole((Feed, 1)),
        Some(byte) if is_blank(byte) => return Found::Whole((Indent, 1)),
        Some(b'\\') => (r"\", JSON),
        Some(b'%') => ("25", PERCENT),
        Some(b'&') => ("amp;", ENTITIES),
        Some(_) => return Found::No,
    };
    let rounds = std::iter::successors(Some(&text[1..]), |rest| rest.strip_prefix(again.as_bytes()));
    let rest = rounds.take(MOST_REPEATS).last().unwrap_or_default();
    let agrees = |ours: &str| ours.bytes().zip(rest).all(|(ours, theirs)| ours == theirs.to_ascii_lowercase());
    match endings.iter().find(|(ending, _)| agrees(ending)) {
        Some((ending, space)) if ending.len() <= rest.len() => {
            Found::Whole((*space, text.len() - rest.len() + ending.len()))
        }
        Some(_) => Found::Unfinished,
        None if again.as_bytes().starts_with(rest) => Found::Unfinished,
        None => Found::No,
    }
}

/// Where its last word ends, if that could be a line of base64 that goes on after `text`.
pub fn end_of_wrapped_line(text: &[u8]) -> Option<usize> {
    /// Shorter words are too often something else.
    const SHORTEST_LINE: usize = 32;
    let (line, space) = text.split_at(text.trim_ascii_end().len());
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_\\%&#;".contains(byte);
    let is_base64 = line.last_chunk::<SHORTEST_LINE>()?.iter().all(is_digit);
    (is_base64 && !space.is_empty() && memchr::memchr_iter(b'\n', space).count() < 2).then_some(line.len())
}

/// The ends of lines, joined where a break parts two letters or digits. An anchor that breaks split is whole in it.
pub fn seams(text: &[u8]) -> Vec<u8> {
    let mut seams = Vec::new();
    let mut line_start = 0;
    for at in possible_starts(text) {
        let line = text.get(line_start..at).unwrap_or_default();
        let line = &line[..line.len() - line.iter().rev().take_while(|byte| is_blank(byte)).count()];
        if line.last().is_some_and(u8::is_ascii_alphanumeric)
            && let Found::Whole(length) = at_start_of(&text[at..])
            && text.get(at + length).is_some_and(u8::is_ascii_alphanumeric)
        {
            add_ends(line, &mut seams);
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
