//! Respells the parts of jq's regular expressions that fancy-regex would read another way.

/// In jq these cover all of Unicode.
const POSIX_CLASSES: [(&str, &str); 10] = [
    ("alpha", r"\p{Alphabetic}"),
    ("alnum", r"\p{Alphabetic}\p{Nd}"),
    ("digit", r"\p{Nd}"),
    ("lower", r"\p{Lowercase}"),
    ("upper", r"\p{Uppercase}"),
    ("space", r"\s"),
    ("blank", r"\p{Zs}\t"),
    ("word", r"\w"),
    ("punct", r"\p{P}\p{S}"),
    ("print", r"\P{C}"),
];

/// `$` also matches before a last line break. That costs speed, so it is spelled out only for a text that has one.
pub fn translate(pattern: &str, text_ends_line: bool) -> String {
    let mut out = String::with_capacity(pattern.len());
    let mut rest = pattern;
    while let Some(next) = take_char(&mut rest) {
        match next {
            '\\' => translate_escape(&mut rest, &mut out),
            '[' => translate_class(&mut rest, &mut out),
            '$' if text_ends_line => out.push_str(r"(?:$|(?=\n\z))"),
            _ => out.push(next),
        }
    }
    out
}

fn take_char(rest: &mut &str) -> Option<char> {
    let mut chars = rest.chars();
    let first = chars.next();
    *rest = chars.as_str();
    first
}

fn translate_escape(rest: &mut &str, out: &mut String) {
    match take_char(rest) {
        Some(literal @ ('<' | '>' | 'h' | 'H')) => out.push(literal),
        escaped => out.extend(['\\'].into_iter().chain(escaped)),
    }
}

/// jq's classes do not nest or intersect, and a `-` beside a class such as `\w` is itself.
fn translate_class(rest: &mut &str, out: &mut String) {
    let is_class = |text: &str| [r"\w", r"\d", r"\s", r"\W", r"\D", r"\S"].contains(&text);
    out.push('[');
    if rest.starts_with('^') {
        out.extend(take_char(rest));
    }
    let start = out.len();
    while let Some(next) = take_char(rest) {
        let last_two = out.get(out.len().saturating_sub(2)..).unwrap_or_default();
        let is_beside_class = is_class(last_two) || rest.get(..2).is_some_and(is_class);
        match next {
            ']' if out.len() > start => return out.push(']'),
            '\\' => translate_escape(rest, out),
            '[' if let Some((name, after)) = rest.strip_prefix(':').and_then(|rest| rest.split_once(":]")) => {
                out.push_str(&posix_class(name));
                *rest = after;
            }
            '[' | ']' | '&' | '~' => out.extend(['\\', next]),
            '-' if is_beside_class || out.ends_with('-') => out.push_str(r"\-"),
            ' ' | '#' => out.push_str(&format!(r"\x{:x}", next as u8)),
            _ => out.push(next),
        }
    }
}

fn posix_class(name: &str) -> String {
    let (negation, positive) = name.strip_prefix('^').map_or(("", name), |positive| ("^", positive));
    match POSIX_CLASSES.iter().find(|(known, _)| *known == positive) {
        Some((_, members)) => format!("[{negation}{members}]"),
        None => format!("[:{name}:]"),
    }
}
