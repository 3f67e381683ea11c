//! Makes a document's prose short, plain and one line long.

use std::sync::LazyLock;

use regex::Regex;

/// At most `longest` bytes, the ellipsis included, on one line.
pub fn clip(text: &str, longest: usize) -> String {
    let breaks_line = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    if text.len() <= longest {
        return text.replace(breaks_line, " ");
    }
    let end = text.floor_char_boundary(longest.saturating_sub('…'.len_utf8()));
    format!("{}…", text[..end].replace(breaks_line, " ").trim_end())
}

/// The start of a description, without its HTML or markdown.
pub fn plain(description: &str) -> String {
    const LONGEST_READ: usize = 1000;
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\[([^\[\]]*)\]\([^)]*\)|</?[A-Za-z][^>]*>|\*\*|`").expect("the pattern is valid")
    });
    let start = &description[..description.floor_char_boundary(LONGEST_READ)];
    let spaced = start.replace("</p>", " ");
    let bare = MARKUP.replace_all(&spaced, "$1");
    bare.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn first_sentence(text: &str) -> &str {
    let is_end = |at: &usize| !text[..*at].ends_with("e.g") && !text[..*at].ends_with("i.e");
    let end = text.match_indices(". ").map(|(at, _)| at).find(is_end);
    text[..end.unwrap_or(text.len())].trim_end_matches('.')
}

/// The name that `wrong` is likeliest to be a slip for, if any is close.
pub fn nearest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_COMPARED: usize = 100;
    const LEAST_LIKENESS: f64 = 0.85;
    let comparable = |name: &str| clip(name, LONGEST_COMPARED).to_lowercase();
    let wrong = comparable(wrong);
    let scored = names.into_iter().map(|name| (strsim::jaro_winkler(&wrong, &comparable(name)), name));
    let (likeness, name) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (likeness >= LEAST_LIKENESS).then_some(name)
}
