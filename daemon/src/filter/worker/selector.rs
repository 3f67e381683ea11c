//! `select`: the elements that a CSS selector matches.

use dom_query::{Document, Matcher, NodeRef};

use super::{Filtered, Notes};
use crate::error::quote_start;

pub fn select<'d>(document: &'d Document, selector: &str, notes: &mut Notes) -> Filtered<Vec<NodeRef<'d>>> {
    let nodes = document.select_matcher(&compile(selector)?).nodes().to_vec();
    if nodes.is_empty() {
        notes.warnings.add("`select` matched nothing: try a wider selector, or `find`");
    }
    Ok(nodes)
}

pub fn compile(selector: &str) -> Filtered<Matcher> {
    Matcher::new(selector).map_err(|_| bad_selector(selector))
}

/// The parser gives no position, so the longest start that does parse marks the place.
fn bad_selector(selector: &str) -> String {
    let ends = selector.char_indices().map(|(end, _)| end).take(1000);
    let longest = ends.filter(|end| Matcher::new(&selector[..*end]).is_ok()).last();
    let (good, rest) = selector.split_at(longest.unwrap_or(0));
    let place = good.chars().count() + 1;
    format!("`select` is not a CSS selector from character {place} on: `{good}⟨here⟩{}`", quote_start(rest))
}
