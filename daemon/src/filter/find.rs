//! `find`: the passages around each match.

use std::fmt::Write;
use std::ops::Range;

use regex::RegexBuilder;

use crate::error::{Because, Kind, Result};

/// What explains a name usually follows it.
const BYTES_BEFORE: usize = 120;
const BYTES_AFTER: usize = 360;
const LONGEST_NEEDLE: usize = 2000;

/// Each passage after its character offset in `text`, and the number of matches. Case is ignored,
/// and any run of white space matches any other.
pub fn passages(text: &str, needle: &str) -> Result<(String, usize)> {
    let unusable = || Kind::Filter.because(format!("`find` takes 1 to {LONGEST_NEEDLE} bytes of text"));
    if needle.trim().is_empty() || needle.len() > LONGEST_NEEDLE {
        return Err(unusable());
    }
    let pattern = needle.split_whitespace().map(regex::escape).collect::<Vec<_>>().join(r"\s+");
    let pattern = RegexBuilder::new(&pattern).case_insensitive(true).build().map_err(|_| unusable())?;

    let (mut ranges, mut matches): (Vec<Range<usize>>, _) = (Vec::new(), 0);
    for found in pattern.find_iter(text) {
        matches += 1;
        let start = text.floor_char_boundary(found.start().saturating_sub(BYTES_BEFORE));
        let end = text.ceil_char_boundary(found.end() + BYTES_AFTER);
        match ranges.last_mut() {
            Some(last) if start <= last.end => last.end = end,
            _ => ranges.push(start..end),
        }
    }
    let (mut shown, mut counted_to, mut offset) = (String::new(), 0, 0);
    for range in ranges {
        offset += text[counted_to..range.start].chars().count();
        counted_to = range.start;
        let gap = if shown.is_empty() { "" } else { "\n\n" };
        let _ = write!(shown, "{gap}[offset {offset}] {}", &text[range]);
    }
    Ok((shown, matches))
}
