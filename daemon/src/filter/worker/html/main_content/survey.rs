//! What is known of each node, and how much text and prose is left below it.

use std::ops::Index;

use super::names::Names;
use crate::filter::worker::html::page::{Node, PerNode};

/// A block with this many characters outside links is wholly prose.
pub const SENTENCE: f32 = 80.0;

pub struct Survey<'p> {
    pub body: Node<'p>,
    facts: PerNode<Facts<'p>>,
}

#[derive(Clone, Copy)]
pub struct Facts<'p> {
    /// The nearest ancestor that is not inline, or itself.
    pub block: Node<'p>,
    pub names: Names,
    /// A block's own characters outside links.
    pub unlinked: f32,
    pub in_link: bool,
    pub in_heading: bool,
    pub in_section: bool,
    /// Inside code or a table of data.
    pub is_verbatim: bool,
    pub has_h1: bool,
    pub has_pre: bool,
    pub has_table: bool,
    has_th: bool,
    pub is_gone: bool,
    /// A picture, a player or a field, or a part of one: its text is not the page's.
    is_textless: bool,
    /// Characters below it that are not gone: all of them, those in links, and those that read as prose.
    pub size: f32,
    pub linked: f32,
    pub prose: f32,
}

impl<'p> Survey<'p> {
    pub fn of(body: Node<'p>, hidden: &PerNode<bool>) -> Self {
        let mut survey = Self { body, facts: body.per_node(Facts::unknown(body)) };
        survey.note_contents();
        survey.note_surroundings(hidden);
        survey.measure();
        survey
    }

    fn note_contents(&mut self) {
        for node in self.body.subtree().skip(1).rev() {
            self.facts[node].has_h1 |= node.tag() == "h1";
            let facts = self.facts[node];
            let parent = &mut self.facts[node.parent()];
            parent.has_h1 |= facts.has_h1;
            parent.has_pre |= facts.has_pre || node.tag() == "pre";
            parent.has_table |= facts.has_table || node.tag() == "table";
            parent.has_th |= facts.has_th || node.tag() == "th";
        }
    }

    fn note_surroundings(&mut self, hidden: &PerNode<bool>) {
        for node in self.body.subtree().skip(1) {
            let tag = node.tag();
            let parent = self.facts[node.parent()];
            let is_in_data_table =
                node.parent().tag() == "table" && !parent.has_table && (parent.has_th || !parent.has_h1);
            let facts = &mut self.facts[node];
            facts.block = if node.is_text() || is_inline(tag) { parent.block } else { node };
            facts.names = Names::of(node);
            facts.in_link = parent.in_link || (tag == "a" && node.has("href"));
            facts.in_heading = parent.in_heading || node.heading_level().is_some();
            facts.in_section = parent.in_section || matches!(tag, "main" | "article") || node.get("role") == "main";
            facts.is_verbatim = parent.is_verbatim || is_in_data_table || matches!(node.parent().tag(), "pre" | "code");
            facts.is_textless = parent.is_textless || is_textless(tag);
            facts.is_gone = hidden[node] || (matches!(tag, "select" | "textarea") && !facts.is_verbatim);
            if node.is_text() && !facts.in_link && !facts.is_textless {
                self.facts[parent.block].unlinked += node.size() as f32;
            }
        }
    }

    fn measure(&mut self) {
        for node in self.body.subtree() {
            let is_gone = self[node].is_gone || self[node.parent()].is_gone;
            let fullness = self.fullness(node);
            let facts = &mut self.facts[node];
            facts.is_gone = is_gone;
            facts.size = if node.is_text() && !is_gone && !facts.is_textless { node.size() as f32 } else { 0.0 };
            facts.linked = if facts.in_link && !facts.in_heading { facts.size } else { 0.0 };
            facts.prose = if facts.in_link { 0.0 } else { facts.size * fullness.max(0.1) };
        }
        for node in self.body.subtree().skip(1).rev() {
            let Facts { size, linked, prose, .. } = self.facts[node];
            let parent = &mut self.facts[node.parent()];
            parent.size += size;
            parent.linked += linked;
            parent.prose += prose;
        }
    }

    pub fn drop_all(&mut self, unwanted: Vec<Node<'p>>) {
        for node in &unwanted {
            self.facts[*node].is_gone = true;
        }
        if !unwanted.is_empty() {
            self.measure();
        }
    }

    /// How much a node's block reads as prose, from 0 to 1.
    pub fn fullness(&self, node: Node<'p>) -> f32 {
        (self[self[node].block].unlinked / SENTENCE).min(1.0)
    }

    /// The texts below `root` that are not gone.
    pub fn texts(&self, root: Node<'p>) -> impl Iterator<Item = Node<'p>> + Clone {
        root.subtree().filter(|node| node.is_text() && self[*node].size > 0.0)
    }

    /// Their length, with a space after each word.
    pub fn characters(&self, root: Node<'p>) -> usize {
        self.texts(root).map(|text| text.size() + text.own_text().split_ascii_whitespace().count()).sum()
    }

    /// The elements that a guess may remove: never `main`, and never code or part of a table of data.
    pub fn removable(&self, main: Node<'p>) -> impl Iterator<Item = Node<'p>> {
        self.body.subtree().skip(1).filter(move |node| {
            let facts = &self[*node];
            let is_code = facts.is_verbatim || facts.has_pre || matches!(node.tag(), "pre" | "code");
            facts.size > 0.0 && !node.is_text() && !is_code && !node.holds(main)
        })
    }
}

impl<'p> Index<Node<'_>> for Survey<'p> {
    type Output = Facts<'p>;

    fn index(&self, node: Node<'_>) -> &Facts<'p> {
        &self.facts[node]
    }
}

impl<'p> Facts<'p> {
    fn unknown(block: Node<'p>) -> Self {
        Self {
            block,
            names: Names::default(),
            unlinked: 0.0,
            in_link: false,
            in_heading: false,
            in_section: false,
            is_verbatim: false,
            has_h1: false,
            has_pre: false,
            has_table: false,
            has_th: false,
            is_gone: false,
            is_textless: false,
            size: 0.0,
            linked: 0.0,
            prose: 0.0,
        }
    }
}

pub fn first_with_most<'p>(nodes: impl Iterator<Item = Node<'p>>, score: impl Fn(Node<'p>) -> f32) -> Option<Node<'p>> {
    nodes.min_by(|one, other| score(*other).total_cmp(&score(*one)))
}

fn is_inline(tag: &str) -> bool {
    matches!(tag, "a" | "span" | "b" | "i" | "em" | "strong" | "u" | "s" | "small" | "big" | "sub" | "sup" | "code")
        || matches!(tag, "kbd" | "samp" | "var" | "abbr" | "cite" | "q" | "mark" | "time" | "font" | "label" | "bdi")
        || matches!(tag, "bdo" | "del" | "ins" | "tt")
}

fn is_textless(tag: &str) -> bool {
    matches!(tag, "svg" | "select" | "textarea" | "canvas" | "video" | "audio" | "object")
}
