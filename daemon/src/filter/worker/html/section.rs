//! The part of a page that a URL's fragment names.

use percent_encoding::percent_decode_str;
use url::Url;

use super::page::{Node, Page};
use crate::error::quote_start;
use crate::filter::worker::Filtered;

const SUGGESTIONS: usize = 5;

/// `None` if the URL names no part.
pub fn named_by<'p>(url: &Url, page: &'p Page<'_>) -> Filtered<Option<Vec<Node<'p>>>> {
    let written = url.fragment().unwrap_or_default();
    // Routes and text fragments are for scripts and browsers.
    if written.is_empty() || written.eq_ignore_ascii_case("top") || written.starts_with(['/', '!']) {
        return Ok(None);
    }
    let Some(written) = written.split(":~:").next().filter(|name| !name.is_empty()) else { return Ok(None) };
    let name = percent_decode_str(written).decode_utf8_lossy();
    let anchors = || page.body().subtree().flat_map(|node| anchors_of(node).map(move |anchor| (anchor, node)));
    let exact = anchors().find(|(anchor, _)| *anchor == name || *anchor == written);
    // Sanitizers of users' markdown put this before each id, and a script maps it back.
    let target = exact.or_else(|| anchors().find(|(anchor, _)| anchor.strip_prefix("user-content-") == Some(&name)));
    match target {
        Some((_, target)) => Ok(introduced_by(target)),
        None => Err(no_such_anchor(&name, anchors().map(|(anchor, _)| anchor).collect())),
    }
}

fn anchors_of(node: Node<'_>) -> impl Iterator<Item = &str> {
    let name = if node.tag() == "a" { node.attribute("name") } else { None };
    node.attribute("id").into_iter().chain(name)
}

fn no_such_anchor(name: &str, mut anchors: Vec<&str>) -> String {
    let wanted = quote_start(name).to_lowercase();
    anchors.retain(|anchor| anchor.len() <= 200);
    anchors.sort_by_cached_key(|anchor| {
        let anchor = anchor.to_lowercase();
        (!anchor.contains(&wanted), (1000.0 * (1.0 - strsim::jaro_winkler(&anchor, &wanted))) as u32)
    });
    anchors.dedup();
    let nearest: Vec<_> = anchors.iter().take(SUGGESTIONS).map(|anchor| format!("#{anchor}")).collect();
    let nearest =
        if nearest.is_empty() { "it has none".into() } else { format!("the nearest are {}", nearest.join(", ")) };
    format!("the page has no anchor `#{}`; {nearest}. Use `select` or `find`", quote_start(name))
}

/// An element, with whatever it introduces. `None` for a marker with nothing after it.
fn introduced_by(target: Node<'_>) -> Option<Vec<Node<'_>>> {
    let is_marker = target.size() == 0 && target.find("img").is_none();
    let next = if is_marker { target.onwards().find(|node| node.size() > 0) } else { None };
    let mut nearby = std::iter::once(target).chain(target.ancestors().take(2)).chain(next);
    let beside = || target.parent().children().find(|node| is_marker && is_wrapper(target.parent(), *node));
    let start =
        nearby.find(|node| node.heading_level().is_some() || node.tag() == "dt").or_else(beside).unwrap_or(target);
    if start.tag() == "dt" {
        let terms = start.onwards().take_while(|node| node.tag() != "dd");
        let descriptions = start.onwards().skip_while(|node| node.tag() != "dd").take_while(|node| node.tag() != "dt");
        return Some(terms.chain(descriptions).collect());
    }
    if let Some(level) = start.heading_level() {
        return Some(under_heading(start, level));
    }
    // The signature of a documented item is the summary of its description.
    if start.parent().tag() == "summary" {
        return Some(vec![start.parent().parent()]);
    }
    if !is_marker {
        return Some(vec![start]);
    }
    let mut outwards = std::iter::once(start).chain(start.ancestors());
    Some(outwards.find(|node| node.onwards().any(|it| it.size() > 0))?.onwards().collect())
}

fn under_heading(heading: Node<'_>, level: usize) -> Vec<Node<'_>> {
    // Some sites wrap each heading in an element of its own.
    let wrappers = heading.ancestors().take_while(|wrapper| is_wrapper(*wrapper, heading));
    let start = wrappers.last().unwrap_or(heading);
    let ends_section = |node: &Node<'_>| {
        let opening = node.subtree().take_while(|it| !(it.is_text() && it.size() > 0));
        opening.filter_map(Node::heading_level).any(|next| next <= level)
    };
    std::iter::once(start).chain(start.onwards().skip(1).take_while(|node| !ends_section(node))).collect()
}

/// It is the section's header, or holds the heading and little else, such as a link to edit the section.
fn is_wrapper(wrapper: Node<'_>, heading: Node<'_>) -> bool {
    let is_trimming =
        |child: Node<'_>| child.holds(heading) || child.size() == 0 || matches!(child.tag(), "a" | "span" | "button");
    let holds_little_else = || wrapper.children().all(is_trimming) && wrapper.size() <= heading.size() + 40;
    let is_led_by_it = || wrapper.subtree().find(|node| node.heading_level().is_some()) == Some(heading);
    match wrapper.tag() {
        _ if heading.heading_level().is_none() => false,
        "header" | "hgroup" => is_led_by_it(),
        "div" => holds_little_else(),
        _ => false,
    }
}
