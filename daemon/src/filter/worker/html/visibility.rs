//! What a reader of the page never sees. What one click shows, such as a tab, counts as seen.

use std::collections::HashSet;

use super::page::{Node, Page, PerNode};

/// Under this many characters, a page has next to nothing.
pub const LITTLE_TEXT: usize = 500;

/// True for the top of each hidden subtree.
pub fn hidden(page: &Page<'_>) -> PerNode<bool> {
    let body = page.body();
    let opened: HashSet<_> = body.subtree().flat_map(|node| node.get("aria-controls").split_whitespace()).collect();
    let shows_fallbacks = size_with_scripts(body) < LITTLE_TEXT;
    let mut hidden = body.per_node(false);
    for node in page.root().subtree().filter(|node| !node.is_text()) {
        hidden[node] = match node.tag() {
            "noscript" => !shows_fallbacks,
            "head" | "style" | "datalist" | "noembed" | "noframes" | "rp" => true,
            _ => is_marked_hidden(node) && !opened.contains(node.get("id")) && !is_shown_later(node, body),
        };
    }
    hidden
}

/// The characters that a browser which runs scripts would start with.
pub fn size_with_scripts(body: Node<'_>) -> usize {
    let fallbacks = body.subtree().filter(|node| node.tag() == "noscript");
    body.size().saturating_sub(fallbacks.map(Node::size).sum())
}

fn is_marked_hidden(node: Node<'_>) -> bool {
    node.attribute("hidden").is_some_and(|how| how != "until-found")
        || node.is_styled("display", "none")
        || node.is_styled("visibility", "hidden")
}

fn is_shown_later(node: Node<'_>, body: Node<'_>) -> bool {
    // Some pages hide everything until a script has run.
    let is_whole_page = node.size() > LITTLE_TEXT.max(body.size() / 2) || node.children().any(|it| it.tag() == "main");
    is_whole_page || is_streamed(node) || is_panel(node)
}

/// React sends late content in a hidden `<div id="S:0">`, and a script moves it into place.
pub fn is_streamed(node: Node<'_>) -> bool {
    node.get("id").starts_with("S:")
}

pub fn is_panel(node: Node<'_>) -> bool {
    const NAMES: [&str; 7] = ["tab", "tabs", "tabpanel", "accordion", "collapse", "panel", "faq"];
    let is_named = |node: Node<'_>| name_words(node).any(|word| NAMES.iter().any(|it| it.eq_ignore_ascii_case(word)));
    let is_marked = |node: Node<'_>| node.get("role") == "tabpanel" || node.tag() == "details";
    // A message inside a panel may be hidden for reasons of its own.
    let is_container = !matches!(node.tag(), "p" | "span");
    is_marked(node) || is_named(node) || (is_container && is_named(node.parent()))
}

/// The words of its classes and id: `siteNav main-menu2` gives site, Nav, main and menu.
pub fn name_words(node: Node<'_>) -> impl Iterator<Item = &str> {
    // The id of a heading or a term is made from its text, and says nothing of its purpose.
    let id = if node.heading_level().is_some() || node.tag() == "dt" { "" } else { node.get("id") };
    let runs = [node.get("class"), id].into_iter().flat_map(|names| names.split(|it: char| !it.is_ascii_alphabetic()));
    runs.flat_map(|run| run.as_bytes().chunk_by(|a, b| a.is_ascii_uppercase() || b.is_ascii_lowercase()))
        .filter_map(|word| str::from_utf8(word).ok())
}
