//! The ways in which people's tables depart from CSV's rules for quotes.

use std::ops::Range;

/// Each field that opens with a quote, perhaps after spaces, up to its closing one.
fn quoted_fields(text: &str, separator: u8) -> impl Iterator<Item = Range<usize>> {
    let mut quotes = memchr::memchr_iter(b'"', text.as_bytes()).peekable();
    std::iter::from_fn(move || {
        let open = quotes.find(|at| is_edge(text[..*at].trim_end_matches(' ').bytes().next_back(), separator))?;
        loop {
            let close = quotes.next()?;
            if quotes.next_if_eq(&(close + 1)).is_none() {
                return Some(open..close + 1);
            }
        }
    })
}

fn is_edge(byte: Option<u8>, separator: u8) -> bool {
    byte.is_none_or(|byte| [separator, b'\r', b'\n'].contains(&byte))
}

/// Where the first field starts that goes on after its closing quote.
pub fn first_stray(text: &str, separator: u8) -> Option<usize> {
    let goes_on = |field: &Range<usize>| !is_edge(text[field.end..].trim_start_matches(' ').bytes().next(), separator);
    quoted_fields(text, separator).find(goes_on).map(|field| field.start)
}

/// Whether the first line has a space after each separator.
pub fn is_spaced(text: &str, separator: u8) -> bool {
    let line = text.trim_start().lines().next().unwrap_or_default();
    let mut later_fields = line.split(char::from(separator)).skip(1).peekable();
    later_fields.peek().is_some() && later_fields.all(|field| field.starts_with(' '))
}

/// The reader takes a quote for one only at the very start of a field.
pub fn without_spaces_before(text: &str, separator: u8) -> String {
    let mut tight = String::with_capacity(text.len());
    let mut done = 0;
    for field in quoted_fields(text, separator) {
        tight.extend([text[done..field.start].trim_end_matches(' '), &text[field.clone()]]);
        done = field.end;
    }
    tight + &text[done..]
}
