//! Which form each control belongs to. In `<table><form><tr>…` only the parser knows, and dom_query does not listen.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;

use dom_query::{Document, NodeId};
use html5ever::tendril::{StrTendril, TendrilSink};
use html5ever::tree_builder::{ElementFlags, NodeOrText, QuirksMode, TreeBuilderOpts, TreeSink};
use html5ever::{Attribute, ParseOpts, QualName};

/// Each control's form, as the parser saw it.
pub type FormOwners = HashMap<NodeId, NodeId>;

pub fn parse(html: &str) -> (Document, FormOwners) {
    let tree_builder = TreeBuilderOpts { scripting_enabled: false, ..Default::default() };
    html5ever::parse_document(Listener::default(), ParseOpts { tree_builder, ..Default::default() }).one(html)
}

#[derive(Default)]
struct Listener {
    document: Document,
    owners: RefCell<FormOwners>,
}

macro_rules! leave_to_document {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) $(-> $output:ty)?;)*) => {$(
        fn $name(&self, $($argument: $kind),*) $(-> $output)? {
            TreeSink::$name(&self.document, $($argument),*)
        }
    )*};
}

impl TreeSink for Listener {
    type Handle = NodeId;
    type Output = (Document, FormOwners);
    type ElemName<'a> = <Document as TreeSink>::ElemName<'a>;

    fn finish(self) -> Self::Output {
        (self.document, self.owners.into_inner())
    }

    fn associate_with_form(&self, control: &NodeId, form: &NodeId, _: (&NodeId, Option<&NodeId>)) {
        self.owners.borrow_mut().insert(*control, *form);
    }

    fn elem_name<'a>(&'a self, target: &'a NodeId) -> Self::ElemName<'a> {
        self.document.elem_name(target)
    }

    leave_to_document! {
        fn parse_error(message: Cow<'static, str>);
        fn get_document() -> NodeId;
        fn get_template_contents(target: &NodeId) -> NodeId;
        fn set_quirks_mode(mode: QuirksMode);
        fn same_node(one: &NodeId, other: &NodeId) -> bool;
        fn create_element(name: QualName, attributes: Vec<Attribute>, flags: ElementFlags) -> NodeId;
        fn create_comment(text: StrTendril) -> NodeId;
        fn create_pi(target: StrTendril, data: StrTendril) -> NodeId;
        fn append(parent: &NodeId, child: NodeOrText<NodeId>);
        fn append_before_sibling(sibling: &NodeId, child: NodeOrText<NodeId>);
        fn append_based_on_parent_node(element: &NodeId, previous: &NodeId, child: NodeOrText<NodeId>);
        fn append_doctype_to_document(name: StrTendril, public_id: StrTendril, system_id: StrTendril);
        fn add_attrs_if_missing(target: &NodeId, attributes: Vec<Attribute>);
        fn remove_from_parent(target: &NodeId);
        fn reparent_children(node: &NodeId, new_parent: &NodeId);
        fn is_mathml_annotation_xml_integration_point(handle: &NodeId) -> bool;
    }
}
