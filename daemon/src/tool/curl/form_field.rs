//! What follows the name in curl's `--form`.

pub struct FormField {
    pub value: String,
    pub filename: Option<String>,
    pub content_type: Option<String>,
}

impl FormField {
    pub fn parse(text: &str) -> Self {
        let (value, mut rest) = split_word(text);
        let mut field = Self { value, filename: None, content_type: None };
        while let Some((name, after_name)) = rest.split_once('=') {
            let (value, after_value) = split_word(after_name);
            match name.trim() {
                "filename" => field.filename = Some(value),
                "type" => field.content_type = Some(value),
                _ => {}
            }
            rest = after_value;
        }
        field
    }
}

/// A word, which may be in quotes, and what follows its semicolon.
fn split_word(text: &str) -> (String, &str) {
    if let Some(quoted) = text.strip_prefix('"') {
        let mut word = String::new();
        let mut characters = quoted.chars();
        while let Some(c) = characters.next() {
            match c {
                '"' => return (word, characters.as_str().split_once(';').map_or("", |(_, rest)| rest)),
                '\\' if characters.as_str().starts_with(['"', '\\']) => word.extend(characters.next()),
                _ => word.push(c),
            }
        }
    }
    let starts_attribute =
        |at: &usize| ["type=", "filename=", " type=", " filename="].iter().any(|name| text[at + 1..].starts_with(name));
    match text.match_indices(';').map(|(at, _)| at).find(starts_attribute) {
        Some(end) => (text[..end].to_owned(), &text[end + 1..]),
        None => (text.to_owned(), ""),
    }
}
