//! `find`: the passages around each match.

mod folded;

use std::fmt::Write;
use std::ops::Range;

use folded::Folded;
pub use folded::is_written_without_spaces;
use serde::{Deserialize, Serialize};

use super::{Filtered, Notes};

/// What explains a name usually follows it.
const BYTES_BEFORE: usize = 120;
const BYTES_AFTER: usize = 360;
const LONGEST_PHRASE: usize = 2000;
/// Words count as together within this many bytes.
const NEAR: usize = 300;
const MOST_NEAR_MISSES: usize = 5;

/// What may stand between the words of a phrase.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Markup {
    None,
    Markdown,
    Html,
}

/// Each passage after its character offset in `text`.
pub fn passages(text: &str, phrase: &str, markup: Markup, notes: &mut Notes) -> Filtered {
    let wanted = Folded::as_written(phrase);
    let wanted = wanted.text().trim();
    if wanted.is_empty() || phrase.len() > LONGEST_PHRASE {
        return Err(format!("`find` takes 1 to {LONGEST_PHRASE} bytes of text"));
    }
    // A phrase may be in a link's address or an attribute, as well as in the text that a reader sees.
    let as_written = Folded::as_written(text);
    let as_read = Folded::as_read(text, markup);
    let mut matches: Vec<_> = [&as_written].into_iter().chain(&as_read).flat_map(|it| it.matches(wanted)).collect();
    matches.sort_by_key(|found| found.start);
    matches.dedup_by_key(|found| found.start);
    notes.matches = Some(matches.len());
    if matches.is_empty() {
        matches = near_misses(as_read.as_ref().unwrap_or(&as_written), wanted);
        if !matches.is_empty() {
            notes.warnings.add("No match for the whole phrase; these passages hold most of its words");
        }
    }
    Ok(write(text, &matches))
}

/// The stretches that hold the most of the phrase's words, if that is at least half of them.
fn near_misses(text: &Folded, phrase: &str) -> Vec<Range<usize>> {
    let mut words: Vec<_> = phrase.split(' ').map(|word| word.trim_matches(|it: char| !it.is_alphanumeric())).collect();
    words.retain(|word| !word.is_empty());
    words.sort_unstable();
    words.dedup();
    let occurrences =
        |(word, spelling): (usize, &&str)| text.word_matches(spelling).into_iter().map(move |at| (at, word));
    let mut found: Vec<_> = words.iter().enumerate().flat_map(occurrences).collect();
    found.sort_by_key(|(place, _)| place.start);

    let mut best: Vec<Range<usize>> = Vec::new();
    let mut most = words.len().div_ceil(2);
    let mut counts = vec![0; words.len()];
    let mut first = 0;
    for (place, word) in &found {
        counts[*word] += 1;
        while found[first].0.start + NEAR < place.start {
            counts[found[first].1] -= 1;
            first += 1;
        }
        let held = counts.iter().filter(|count| **count > 0).count();
        if held > most {
            best.clear();
            most = held;
        }
        let is_new = best.last().is_none_or(|last| last.end + NEAR < place.start);
        if held == most && is_new && best.len() < MOST_NEAR_MISSES {
            best.push(found[first].0.start..place.end);
        }
    }
    best
}

fn write(text: &str, matches: &[Range<usize>]) -> String {
    let mut passages: Vec<Range<usize>> = Vec::new();
    for found in matches {
        let start = text.floor_char_boundary(found.start.saturating_sub(BYTES_BEFORE));
        let end = text.ceil_char_boundary(found.end + BYTES_AFTER);
        match passages.last_mut() {
            Some(last) if start <= last.end => last.end = last.end.max(end),
            _ => passages.push(start..end),
        }
    }
    let mut shown = String::new();
    let mut counted_to = 0;
    let mut offset = 0;
    for passage in passages {
        offset += text[counted_to..passage.start].chars().count();
        counted_to = passage.start;
        let gap = if shown.is_empty() { "" } else { "\n\n" };
        let _ = write!(shown, "{gap}[offset {offset}] {}", &text[passage]);
    }
    shown
}
