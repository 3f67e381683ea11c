//! Keeps a page's text from reading as markup, with as few backslashes as will do: a model copies what it reads.

use url::Url;

#[derive(Clone, Copy, Default)]
pub struct Place {
    /// Where the line's text starts in the output, if a block could start there.
    pub line_start: Option<usize>,
    pub in_link: bool,
    pub in_cell: bool,
    /// The word ends its text, so anything may follow it.
    pub may_go_on: bool,
}

/// Hints for line breaking, which would only spoil a search.
pub fn is_invisible(character: char) -> bool {
    matches!(character, '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}')
}

pub fn push_word(out: &mut String, word: &str, place: Place) {
    if word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b',') {
        return out.push_str(word);
    }
    let is_url = word.contains("://");
    for (at, character) in word.char_indices().filter(|(_, character)| !is_invisible(*character)) {
        if character.is_ascii_punctuation() {
            let rest = &word[at + 1..];
            let line = place.line_start.map(|start| &out[start..]);
            let starts_block = line.is_some_and(|line| starts_block(line, character, rest));
            if starts_block
                || (is_inline_markup(out, character, rest, place) && !(is_url && "_*~&".contains(character)))
            {
                out.push('\\');
            }
        }
        out.push(character);
    }
}

/// `line` is what stands before the character on its line, and `rest` what is left of its word.
fn starts_block(line: &str, character: char, rest: &str) -> bool {
    match character {
        '#' => line.is_empty() && rest.bytes().all(|byte| byte == b'#'),
        '-' | '=' | '_' | '*' => line.is_empty() && rest.chars().all(|it| it == character),
        '+' => line.is_empty() && rest.is_empty(),
        '>' | '|' => line.is_empty(),
        '.' | ')' => rest.is_empty() && (1..10).contains(&line.len()) && line.bytes().all(|byte| byte.is_ascii_digit()),
        ':' => line.starts_with('[') && line.ends_with(']'),
        _ => false,
    }
}

fn is_inline_markup(before: &str, character: char, rest: &str, place: Place) -> bool {
    let next_is = |test: fn(char) -> bool| rest.chars().next().map_or(place.may_go_on, test);
    let stands_alone = before.ends_with(' ') && rest.is_empty() && !place.may_go_on;
    match character {
        '`' => true,
        '*' => !stands_alone,
        '_' => {
            let is_in_word = before.trim_end_matches('_').ends_with(char::is_alphanumeric)
                && rest.trim_start_matches('_').starts_with(char::is_alphanumeric);
            !is_in_word && !stands_alone
        }
        '\\' => rest.is_empty() || next_is(|next| next.is_ascii_punctuation()),
        '<' => next_is(|next| next.is_ascii_alphabetic() || "/!?".contains(next)),
        '&' => {
            rest.split_once(';').is_some_and(|(name, _)| name.chars().all(|it| it.is_ascii_alphanumeric() || it == '#'))
        }
        '~' => before.ends_with('~') || rest.starts_with('~'),
        '[' | ']' => place.in_link,
        '(' => before.ends_with(']'),
        '|' => place.in_cell,
        _ => false,
    }
}

/// The text of an image.
pub fn label(text: &str) -> String {
    let mut out = String::new();
    for word in text.split_whitespace() {
        if !out.is_empty() {
            out.push(' ');
        }
        push_word(&mut out, word, Place { in_link: true, ..Place::default() });
    }
    out
}

/// A URL that can stand in parentheses and be copied from there. What would break it is percent-encoded.
pub fn destination(url: &Url) -> String {
    let depth = |depth: usize, it| if it == '(' { Some(depth + 1) } else { depth.checked_sub(usize::from(it == ')')) };
    let is_balanced = url.as_str().chars().try_fold(0, depth) == Some(0);
    let mut out = String::with_capacity(url.as_str().len());
    for character in url.as_str().chars() {
        match character {
            '(' | ')' if is_balanced => out.push(character),
            '(' | ')' | ' ' | '|' | '\\' | '`' | '<' | '>' => out.push_str(&format!("%{:02X}", character as u8)),
            _ => out.push(character),
        }
    }
    out
}
