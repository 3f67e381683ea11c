//! A document as a list in document order, so that every question about it is a sweep and never a deep recursion.

use std::cell::Ref;
use std::collections::HashMap;
use std::ops::{Index, IndexMut};

use dom_query::{Document, Element, NodeData, NodeId, NodeRef};
use html5ever::tendril::StrTendril;

/// Deeper elements become siblings, as in Chromium.
const DEEPEST: usize = 512;

pub struct Page<'d> {
    rows: Vec<Row<'d>>,
}

struct Row<'d> {
    id: NodeId,
    element: Option<Ref<'d, Element>>,
    text: StrTendril,
    parent: usize,
    /// The row after its last descendant.
    end: usize,
    /// Characters of text below it, white space and scripts aside.
    size: usize,
}

/// An element or a text. The first is `<html>`, which is its own parent.
#[derive(Clone, Copy)]
pub struct Node<'p> {
    rows: &'p [Row<'p>],
    pub at: usize,
}

/// A value for each node.
#[derive(Clone)]
pub struct PerNode<T>(Vec<T>);

impl<'d> Page<'d> {
    pub fn of(document: &'d Document) -> Self {
        let mut rows: Vec<Row<'d>> = Vec::with_capacity(document.tree.len());
        let mut pending = vec![(document.html_root(), 0, 0)];
        while let Some((node, parent, depth)) = pending.pop() {
            let element = node.element_ref();
            let text = if element.is_none() { text_of(&node) } else { Some(StrTendril::new()) };
            let Some(text) = text else { continue };
            let at = rows.len();
            if let Some(element) = &element {
                let shadow_root = if element.has_attr("shadowrootmode") { element.template_contents } else { None };
                let children = shadow_root.map_or(node, |contents| NodeRef::new(contents, node.tree)).children_it(true);
                let (parent, depth) = if depth < DEEPEST { (at, depth + 1) } else { (parent, depth) };
                pending.extend(children.map(|child| (child, parent, depth)));
            }
            let is_script = rows.get(parent).and_then(|row| row.element.as_ref()).is_some_and(|it| holds_no_text(it));
            let size = if is_script { 0 } else { text.chars().filter(|it| !it.is_whitespace()).count() };
            rows.push(Row { id: node.id, element, text, parent, end: at + 1, size });
        }
        for at in (1..rows.len()).rev() {
            let Row { parent, end, size, .. } = rows[at];
            rows[parent].end = rows[parent].end.max(end);
            rows[parent].size += size;
        }
        Self { rows }
    }

    pub fn root(&self) -> Node<'_> {
        Node { rows: &self.rows, at: 0 }
    }

    pub fn body(&self) -> Node<'_> {
        self.root().children().find(|child| matches!(child.tag(), "body" | "frameset")).unwrap_or(self.root())
    }

    pub fn nodes_for(&self, handles: &[NodeRef<'_>]) -> Vec<Node<'_>> {
        let by_id: HashMap<_, _> = self.root().subtree().map(|node| (node.id(), node)).collect();
        handles.iter().filter_map(|handle| by_id.get(&handle.id).copied()).collect()
    }
}

fn text_of(node: &NodeRef<'_>) -> Option<StrTendril> {
    node.query(|node| if let NodeData::Text { contents } = &node.data { Some(contents.clone()) } else { None })?
}

fn holds_no_text(element: &Element) -> bool {
    matches!(&*element.name.local, "script" | "style" | "title" | "iframe" | "noembed" | "noframes")
}

impl<'p> Node<'p> {
    fn row(self) -> &'p Row<'p> {
        &self.rows[self.at]
    }

    fn to(self, at: usize) -> Self {
        Self { at, ..self }
    }

    pub fn id(self) -> NodeId {
        self.row().id
    }

    /// Empty for a text.
    pub fn tag(self) -> &'p str {
        self.row().element.as_ref().map_or("", |element| &element.name.local)
    }

    pub fn is_text(self) -> bool {
        self.row().element.is_none()
    }

    /// Empty for an element.
    pub fn own_text(self) -> &'p str {
        &self.row().text
    }

    /// All text below it, as it stands.
    pub fn text(self) -> String {
        self.subtree().map(Self::own_text).collect()
    }

    /// All text below it, with single spaces.
    pub fn words(self) -> String {
        self.text().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn size(self) -> usize {
        self.row().size
    }

    pub fn attribute(self, name: &str) -> Option<&'p str> {
        let attributes = &self.row().element.as_ref()?.attrs;
        attributes.iter().find(|attribute| &*attribute.name.local == name).map(|attribute| &*attribute.value)
    }

    pub fn has(self, attribute: &str) -> bool {
        self.attribute(attribute).is_some()
    }

    /// An attribute's value; empty if it is absent.
    pub fn get(self, attribute: &str) -> &'p str {
        self.attribute(attribute).unwrap_or_default()
    }

    /// The digits that an attribute starts with, as HTML reads a number.
    pub fn integer(self, attribute: &str) -> Option<i64> {
        let value = self.attribute(attribute)?.trim_start();
        let is_past = |(at, it): &(usize, char)| !(it.is_ascii_digit() || *at == 0 && "+-".contains(*it));
        let end = value.char_indices().find(is_past).map_or(value.len(), |(at, _)| at);
        value[..end].parse::<i32>().ok().map(i64::from)
    }

    pub fn classes(self) -> impl Iterator<Item = &'p str> {
        self.get("class").split_ascii_whitespace()
    }

    pub fn has_class(self, class: &str) -> bool {
        self.classes().any(|it| it == class)
    }

    /// Whether its `style` gives the property a value that starts so.
    pub fn is_styled(self, property: &str, value: &str) -> bool {
        let mut declarations = self.get("style").split(';').filter_map(|declaration| declaration.split_once(':'));
        declarations.any(|(name, given)| {
            name.trim().eq_ignore_ascii_case(property)
                && given.trim_start().get(..value.len()).is_some_and(|start| start.eq_ignore_ascii_case(value))
        })
    }

    pub fn heading_level(self) -> Option<usize> {
        match self.tag().as_bytes() {
            [b'h', digit @ b'1'..=b'6'] => Some(usize::from(digit - b'0')),
            _ => None,
        }
    }

    pub fn parent(self) -> Self {
        self.to(self.row().parent)
    }

    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| (node.at > 0).then(|| node.parent())).skip(1)
    }

    pub fn end(self) -> usize {
        self.row().end
    }

    /// Whether `other` is this node or below it.
    pub fn holds(self, other: Self) -> bool {
        (self.at..self.end()).contains(&other.at)
    }

    /// Itself, then all that is below it.
    pub fn subtree(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
        (self.at..self.end()).map(move |at| self.to(at))
    }

    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        self.siblings_from(self.at + 1, self.end())
    }

    /// Itself, then its later siblings.
    pub fn onwards(self) -> impl Iterator<Item = Self> + Clone {
        self.siblings_from(self.at, self.parent().end())
    }

    fn siblings_from(self, first: usize, end: usize) -> impl Iterator<Item = Self> + Clone {
        let within = move |at| (at < end).then(|| self.to(at));
        std::iter::successors(within(first), move |node| within(node.end()))
    }

    /// The node after all that is below it, in document order.
    pub fn next_in_document(self) -> Option<Self> {
        (self.end() < self.rows.len()).then(|| self.to(self.end()))
    }

    pub fn find(self, tag: &str) -> Option<Self> {
        self.subtree().find(|node| node.tag() == tag)
    }

    pub fn per_node<T: Clone>(self, value: T) -> PerNode<T> {
        PerNode(vec![value; self.rows.len()])
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.at == other.at
    }
}

impl<T> Index<Node<'_>> for PerNode<T> {
    type Output = T;

    fn index(&self, node: Node<'_>) -> &T {
        &self.0[node.at]
    }
}

impl<T> IndexMut<Node<'_>> for PerNode<T> {
    fn index_mut(&mut self, node: Node<'_>) -> &mut T {
        &mut self.0[node.at]
    }
}
