//! `format: "markdown"`: a page's main content, or the section that its URL points at.

use dom_query::{Document, NodeRef};
use dom_smoothie::Readability;
use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, Options};
use percent_encoding::percent_decode_str;
use url::Url;

use super::Filtered;

const HEADINGS: &str = "h1,h2,h3,h4,h5,h6";

pub fn convert(page: &Document, selected: Option<Vec<NodeRef<'_>>>, url: &Url, base: &Url) -> Filtered {
    let chosen = selected.or_else(|| section(page, url.fragment()?));
    tidy(page, base);
    let html = match chosen {
        Some(nodes) => nodes.iter().map(standing_alone).collect(),
        None => main_content(page),
    };
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        ..Options::default()
    };
    HtmlToMarkdown::builder().options(options).build().convert(html.as_str()).map_err(|error| error.to_string())
}

/// Drops what a reader never sees, and makes links absolute.
fn tidy(page: &Document, base: &Url) {
    page.select("script,style,template,svg,img[src^='data:']").remove();
    for (selector, attribute) in [("a[href]", "href"), ("img[src]", "src")] {
        for node in page.select(selector).nodes() {
            if attribute == "href" && matches!(node.text().trim(), "¶" | "#" | "§" | "🔗") {
                node.remove_from_parent();
            } else if let Some(absolute) = node.attr(attribute).and_then(|link| base.join(&link).ok()) {
                node.set_attr(attribute, absolute.as_str());
                node.remove_attr("title");
            }
        }
    }
}

/// What the page itself calls its main content; else an article's text; else all of it.
fn main_content(page: &Document) -> String {
    if let [main] = page.select("main,[role=main]").nodes()
        && !main.text().trim().is_empty()
    {
        return main.html().to_string();
    }
    let reader = Readability::with_document(page.clone(), None, None).ok().filter(Readability::is_probably_readable);
    if let Some(article) = reader.and_then(|mut reader| reader.parse().ok()) {
        let heading = Document::fragment("<h1></h1>");
        heading.select("h1").set_text(&article.title);
        return format!(
            "{}{}",
            if article.title.is_empty() { "".into() } else { heading.select("h1").html() },
            article.content
        );
    }
    page.select("nav").remove();
    page.select("body").html().to_string()
}

/// The nodes that a fragment names: an element, with whatever it introduces.
fn section<'a>(page: &'a Document, fragment: &str) -> Option<Vec<NodeRef<'a>>> {
    let name = percent_decode_str(fragment).decode_utf8_lossy();
    let is_named = |node: &&NodeRef<'_>| {
        ["id", "name"].iter().any(|attribute| node.attr(attribute).is_some_and(|it| *it == *name))
    };
    let target = *page.select("[id],a[name]").nodes().iter().find(is_named)?;

    let is_marker = target.text().trim().is_empty();
    let nearby = target.ancestors_it(Some(2)).chain(target.next_element_sibling().filter(|_| is_marker));
    let mut start =
        std::iter::once(target).chain(nearby).find(|node| node.is(HEADINGS) || node.is("dt")).unwrap_or(target);
    if start.is("dt") {
        let terms = following(start).take_while(|node| !node.is("dd"));
        let descriptions = following(start).skip_while(|node| !node.is("dd")).take_while(|node| !node.is("dt"));
        return Some(terms.chain(descriptions).collect());
    }
    let Some(level) = heading_level(&start) else {
        return Some(if is_marker { following(start).collect() } else { vec![start] })
            .filter(|nodes| nodes.len() > 1 || !is_marker);
    };
    // Some sites wrap each heading in an element of its own.
    while let Some(wrapper) = start.parent().filter(|parent| !parent.is("body") && is_wrapper(parent, &start)) {
        start = wrapper;
    }
    let ends_section = |node: &NodeRef<'_>| {
        std::iter::once(*node)
            .chain(node.first_element_child())
            .filter_map(|it| heading_level(&it))
            .any(|next| next <= level)
    };
    Some(std::iter::once(start).chain(following(start).skip(1).take_while(|node| !ends_section(node))).collect())
}

fn is_wrapper(parent: &NodeRef<'_>, heading: &NodeRef<'_>) -> bool {
    parent.is("div,header,hgroup")
        && parent
            .children_it(false)
            .all(|child| child.id == heading.id || child.is("a,span") || child.text().trim().is_empty())
}

/// The node and its later siblings.
fn following(node: NodeRef<'_>) -> impl Iterator<Item = NodeRef<'_>> {
    std::iter::successors(Some(node), NodeRef::next_sibling)
}

fn heading_level(node: &NodeRef<'_>) -> Option<u8> {
    node.node_name()?.strip_prefix('h')?.parse().ok()
}

/// A node's HTML, such that it parses the same without its parent.
fn standing_alone(node: &NodeRef<'_>) -> String {
    let html = node.try_html().unwrap_or_default();
    match node.node_name().as_deref() {
        Some("tr" | "td" | "th" | "tbody" | "thead") => format!("<table>{html}</table>"),
        Some("a" | "span" | "img" | "code") => format!("{html}\n"),
        _ => html.to_string(),
    }
}
