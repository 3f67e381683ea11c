//! The elements within a line: emphasis, links, pictures and controls.

use super::writer::{Gap, Mark, Room};
use super::{Converter, code, escape};
use crate::filter::worker::html::page::Node;

impl Converter<'_> {
    pub(super) fn inline(&mut self, node: Node<'_>) {
        let children = |this: &mut Self| this.children(node);
        match node.tag() {
            "a" => self.link(node),
            "img" => self.image(node),
            "svg" => self.drawing(node),
            "iframe" | "frame" | "embed" | "object" | "video" | "audio" => self.embedded(node),
            "input" => self.input(node),
            _ if node.size() == 0 || node.get("role") == "img" => self.children_or_label(node),
            "b" | "strong" if self.out.room() != Room::Heading => self.marked(Mark::Strong, children),
            "i" | "em" | "var" | "dfn" | "cite" => self.marked(Mark::Emphasis, children),
            "del" | "s" | "strike" => self.marked(Mark::Struck, children),
            "code" | "kbd" | "samp" | "tt" => self.marked(Mark::Code(code::longest_ticks(&node.text()) + 1), children),
            "sup" => self.script(node, "^"),
            "sub" => self.script(node, "_"),
            "q" => self.between("“", node, "”"),
            "rt" => self.between("(", node, ")"),
            "option" => self.option(node),
            // A style sheet nearly always sets these apart.
            tag if matches!(tag, "button" | "label" | "select" | "textarea") || tag.contains('-') => {
                self.apart(children);
            }
            _ => self.children(node),
        }
    }

    fn apart(&mut self, inside: impl FnOnce(&mut Self)) {
        self.out.gap(Gap::Space);
        inside(self);
        self.out.gap(Gap::Space);
    }

    fn between(&mut self, open: &str, node: Node<'_>, close: &str) {
        self.out.text(open);
        self.children(node);
        self.out.text(close);
    }

    /// `2^31`, `H_2O`, `x^(n + 1)`.
    fn script(&mut self, node: Node<'_>, sign: &str) {
        let text = node.words();
        let is_ordinal = self.out.ends_with_digit() && ["st", "nd", "rd", "th"].contains(&text.as_str());
        if is_ordinal || !text.contains(char::is_alphanumeric) {
            return self.children(node);
        }
        self.out.verbatim(sign);
        let is_one_token = text.trim_start_matches(['-', '−', '+']).chars().all(char::is_alphanumeric);
        let is_bracketed = text.starts_with(['[', '(']) && text.ends_with([']', ')']);
        let runs_on =
            node.next_in_document().is_some_and(|next| next.own_text().starts_with(|it: char| it.is_ascii_digit()));
        if (is_one_token && !runs_on) || is_bracketed { self.children(node) } else { self.between("(", node, ")") }
    }

    /// An icon has only its label to say what it means.
    pub(super) fn children_or_label(&mut self, node: Node<'_>) {
        let before = self.out.written();
        if node.get("role") != "img" || !node.has("aria-label") || node.find("img").is_some() {
            self.children(node);
        }
        if self.out.written() > before || node.get("aria-hidden") == "true" {
            return;
        }
        let is_control = matches!(node.tag(), "button" | "nav" | "form") || !matches!(node.get("role"), "" | "img");
        let label = match node.tag() {
            "time" => node.get("datetime"),
            "progress" | "meter" => node.get("value"),
            _ if node.tag() == "a" || self.out.room() == Room::Cell => first_of(node, &["aria-label", "title"]),
            _ if is_control => "",
            _ => node.get("aria-label"),
        };
        self.label(label);
    }

    fn label(&mut self, label: &str) {
        if !label.is_empty() {
            self.apart(|this| this.out.text(label));
        }
    }

    fn destination(&self, reference: &str) -> Option<String> {
        let url = self.base.join(reference).ok()?;
        (!matches!(url.scheme(), "javascript" | "data" | "about" | "blob")).then(|| escape::destination(&url))
    }

    fn link(&mut self, node: Node<'_>) {
        let Some(reference) = node.attribute("href") else { return self.children(node) };
        let is_local = reference.starts_with('#');
        if is_local && self.out.room() != Room::Cell && is_permalink(node, self.out.room()) {
            return;
        }
        // A link from a heading to itself leads nowhere new.
        let leads_nowhere = reference == "#" || (is_local && node.parent().get("id") == &reference[1..]);
        match self.destination(reference) {
            Some(url) if !leads_nowhere => self.marked(Mark::Link(url), |this| this.children_or_label(node)),
            _ => self.children(node),
        }
    }

    fn image(&mut self, node: Node<'_>) {
        if ["width", "height"].iter().all(|side| node.integer(side).is_some_and(|pixels| pixels <= 1)) {
            return;
        }
        let label = first_of(node, &["alt", "aria-label", "title"]);
        if node.get("class").contains("emoji") && !label.is_empty() {
            return self.out.text(label);
        }
        // Where a script loads the picture late, `src` is a placeholder.
        let sources = ["data-src", "data-lazy-src", "data-original", "src"].map(|attribute| node.get(attribute));
        let first_of_set =
            ["srcset", "data-srcset"].map(|set| node.get(set).split_whitespace().next().unwrap_or_default());
        self.picture(label, sources.into_iter().chain(first_of_set.map(|url| url.trim_end_matches(','))));
    }

    fn picture<'s>(&mut self, label: &str, sources: impl Iterator<Item = &'s str>) {
        if self.out.is_plain() {
            return self.label(label.trim());
        }
        match sources.filter(|source| !source.trim().is_empty()).find_map(|source| self.destination(source)) {
            Some(url) => self.out.verbatim(&format!("![{}]({url})", escape::label(label))),
            None if !label.trim().is_empty() => self.out.verbatim(&format!("![{}]()", escape::label(label))),
            None => {}
        }
    }

    /// A frame or a player is given as a picture is. What is inside it is for browsers that lack it.
    fn embedded(&mut self, node: Node<'_>) {
        let own = ["data-src", "src", "data"].map(|attribute| node.get(attribute));
        let sources = node.children().filter(|child| child.tag() == "source").map(|source| source.get("src"));
        self.picture(first_of(node, &["title", "aria-label"]), own.into_iter().chain(sources));
    }

    fn drawing(&mut self, node: Node<'_>) {
        if node.get("aria-hidden") == "true" {
            return;
        }
        let title = node.find("title").map(Node::text);
        let label = node.attribute("aria-label").or(title.as_deref()).unwrap_or_default();
        // Elsewhere a title is mostly the name of a decoration.
        if self.out.room() == Room::Cell || (node.has("aria-label") && node.get("role") == "img") {
            self.label(label);
        }
        for text in node.subtree().filter(|part| matches!(part.tag(), "text" | "foreignObject")) {
            self.label(&text.words());
        }
    }

    fn input(&mut self, node: Node<'_>) {
        match node.get("type").to_ascii_lowercase().as_str() {
            "checkbox" | "radio" if node.has("checked") => self.apart(|this| this.out.verbatim("[x]")),
            "checkbox" | "radio" if is_beside_text(node) || self.out.room() == Room::Cell => {
                self.apart(|this| this.out.verbatim("[ ]"));
            }
            "checkbox" | "radio" | "hidden" | "password" | "file" | "image" => {}
            _ => self.label(node.get("value")),
        }
    }

    fn option(&mut self, node: Node<'_>) {
        if node.has("selected") {
            self.marked(Mark::Strong, |this| this.children(node));
        } else {
            self.children(node);
        }
        if node.onwards().skip(1).any(|next| next.size() > 0) {
            self.label("/");
        }
    }
}

fn first_of<'p>(node: Node<'p>, attributes: &[&str]) -> &'p str {
    attributes.iter().map(|attribute| node.get(attribute)).find(|value| !value.trim().is_empty()).unwrap_or_default()
}

/// A box with no words beside it is a switch for some style sheet.
fn is_beside_text(input: Node<'_>) -> bool {
    input.onwards().take(3).any(|next| next.size() > 0)
}

fn is_permalink(link: Node<'_>, room: Room) -> bool {
    match link.size() {
        0 => link.find("img").is_none(),
        1 | 2 => {
            link.words().chars().all(|it| "¶#§🔗".contains(it) || (room == Room::Heading && !it.is_alphanumeric()))
        }
        _ => false,
    }
}
