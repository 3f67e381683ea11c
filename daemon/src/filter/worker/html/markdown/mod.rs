//! HTML to markdown, element by element.

mod code;
mod escape;
mod inline;
mod lists;
mod math;
mod table;
mod writer;

use url::Url;
use writer::{Gap, Mark, Room, Writer};

use super::page::{Node, PerNode};

/// `omitted` nodes are left out, unless they are roots. Plain text keeps only the markup without which it would mislead.
pub fn convert(roots: &[Node<'_>], omitted: &PerNode<bool>, base: &Url, is_plain: bool) -> String {
    let mut converter = Converter { omitted, base, out: Writer::new(Room::Page, is_plain) };
    for run in roots.chunk_by(|one, next| table::is_row(*one) && table::is_row(*next)) {
        match run {
            [row, ..] if table::is_row(*row) => converter.selected_rows(run),
            [part] if matches!(part.tag(), "thead" | "tbody" | "tfoot") => converter.table(*part),
            _ => run.iter().for_each(|root| converter.root(*root, roots)),
        }
    }
    converter.out.finish()
}

struct Converter<'c> {
    omitted: &'c PerNode<bool>,
    base: &'c Url,
    out: Writer,
}

impl<'c> Converter<'c> {
    fn root(&mut self, root: Node<'_>, all: &[Node<'_>]) {
        // A section's roots are a run of siblings. Anything else was picked, and stands on a line of its own.
        let is_section = all.iter().take(3).any(|node| node.is_text());
        match root.tag() {
            _ if is_section => self.shown(root),
            "title" | "script" | "style" => self.out.text(&root.text()),
            "meta" => self.out.text(root.get("content")),
            _ => self.node(root),
        }
        if !is_section {
            self.out.gap(Gap::Line);
        }
    }

    fn shown_children<'p>(&self, parent: Node<'p>) -> impl Iterator<Item = Node<'p>> + Clone + use<'p, 'c> {
        let omitted = self.omitted;
        parent.children().filter(move |child| !omitted[*child])
    }

    fn shown(&mut self, node: Node<'_>) {
        if !self.omitted[node] {
            self.node(node);
        }
    }

    fn children(&mut self, parent: Node<'_>) {
        parent.children().for_each(|child| self.shown(child));
    }

    fn node(&mut self, node: Node<'_>) {
        if node.is_text() {
            return self.out.text(node.own_text());
        }
        if let Some(formula) = math::formula(node) {
            return self.out.verbatim(&formula);
        }
        if math::is_second_rendering(node) || code::is_gutter(node) {
            return;
        }
        if node.has("style") {
            return self.styled(node);
        }
        self.element(node);
    }

    /// Two styles change what a text means.
    fn styled(&mut self, node: Node<'_>) {
        let kept_lines = self.out.keeps_lines;
        self.out.keeps_lines |= node.is_styled("white-space", "pre");
        if ["text-decoration", "text-decoration-line"].iter().any(|property| node.is_styled(property, "line-through")) {
            self.marked(Mark::Struck, |this| this.element(node));
        } else {
            self.element(node);
        }
        self.out.keeps_lines = kept_lines;
    }

    fn element(&mut self, node: Node<'_>) {
        match node.tag() {
            "script" | "title" | "meta" | "link" => {}
            "template" if !node.has("shadowrootmode") => {}
            _ if let Some(level) = node.heading_level() => self.heading(node, level),
            _ if node.get("role") == "heading" => self.heading(node, node.integer("aria-level").unwrap_or(2) as usize),
            _ if code::is_block(node) => self.code_block(node),
            _ if table::is_table(node) => self.table(node),
            "ul" | "ol" | "menu" | "dir" => self.list(node),
            "li" => self.item(node, "- "),
            "blockquote" => self.quotation(node),
            "br" => self.out.line_break(),
            "hr" => self.out.rule(),
            "p" | "div" | "section" | "article" | "main" | "header" | "footer" | "aside" | "nav" | "address"
            | "figure" | "figcaption" | "details" | "summary" | "dl" | "dt" | "dd" | "form" | "fieldset" | "legend"
            | "center" | "hgroup" | "search" | "dialog" | "caption" | "tr" | "td" | "th" | "body" | "marquee" => {
                self.block(node)
            }
            "span" | "label" if node.is_styled("display", "block") => self.block(node),
            _ => self.inline(node),
        }
    }

    fn block(&mut self, node: Node<'_>) {
        self.out.gap(Gap::Paragraph);
        self.children_or_label(node);
        self.out.gap(Gap::Paragraph);
    }

    fn heading(&mut self, node: Node<'_>, level: usize) {
        // An unclosed heading may hold the rest of the page.
        if node.size() > 1000 || node.subtree().any(|it| matches!(it.tag(), "pre" | "table")) {
            return self.block(node);
        }
        let outer = self.out.start_heading(level.clamp(1, 6));
        self.children(node);
        self.out.end_heading(outer);
    }

    fn quotation(&mut self, node: Node<'_>) {
        self.out.gap(Gap::Paragraph);
        let indent = if self.out.is_plain() { "  " } else { "> " };
        self.out.indent(indent, indent);
        self.children(node);
        self.out.outdent();
        self.out.gap(Gap::Paragraph);
    }

    fn marked(&mut self, mark: Mark, inside: impl FnOnce(&mut Self)) {
        let is_new = self.out.start_mark(mark);
        inside(self);
        if is_new {
            self.out.end_mark();
        }
    }
}
