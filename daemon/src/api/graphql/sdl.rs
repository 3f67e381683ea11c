//! A schema in GraphQL's definition language. It is not validated, as published schemas often would not pass.

use apollo_parser::cst::CstNode;
use apollo_parser::{Parser, SyntaxKind, SyntaxNode};

use super::{Declarations, Member, Type};
use crate::error::quote_start;

const DEEPEST: usize = 64;

pub(super) fn read(sdl: &str) -> Result<Declarations, String> {
    let tree = Parser::new(sdl).recursion_limit(DEEPEST).parse();
    if let Some(error) = tree.errors().next() {
        let line = 1 + sdl.bytes().take(error.index()).filter(|byte| *byte == b'\n').count();
        return Err(format!("the GraphQL schema has an error on line {line}: {}", quote_start(error.message())));
    }
    let document = tree.document();
    let mut declarations = Declarations::default();
    for definition in document.syntax().children() {
        match definition.kind() {
            SyntaxKind::SCHEMA_DEFINITION | SyntaxKind::SCHEMA_EXTENSION => {
                for root in children(&definition, SyntaxKind::ROOT_OPERATION_TYPE_DEFINITION) {
                    let kind = text_of(&root, SyntaxKind::OPERATION_TYPE);
                    declarations.roots.insert(kind, text_of(&root, SyntaxKind::NAMED_TYPE));
                }
            }
            SyntaxKind::DIRECTIVE_DEFINITION | SyntaxKind::OPERATION_DEFINITION | SyntaxKind::FRAGMENT_DEFINITION => {}
            // A type's definition and its extensions add up.
            _ => extend(declarations.types.entry(text_of(&definition, SyntaxKind::NAME)).or_default(), &definition),
        }
    }
    Ok(declarations)
}

fn extend(declared: &mut Type, definition: &SyntaxNode) {
    for item in definition.children().flat_map(|list| list.children()) {
        let is_in_union = item.parent().is_some_and(|list| list.kind() == SyntaxKind::UNION_MEMBER_TYPES);
        match item.kind() {
            SyntaxKind::FIELD_DEFINITION | SyntaxKind::INPUT_VALUE_DEFINITION => declared.fields.push(member(&item)),
            SyntaxKind::ENUM_VALUE_DEFINITION => declared.values.push(text_of(&item, SyntaxKind::ENUM_VALUE)),
            SyntaxKind::NAMED_TYPE if is_in_union => declared.options.push(bare_text(&item)),
            _ => {}
        }
    }
}

fn member(node: &SyntaxNode) -> Member {
    let types = [SyntaxKind::NAMED_TYPE, SyntaxKind::LIST_TYPE, SyntaxKind::NON_NULL_TYPE];
    let mut directives = children(node, SyntaxKind::DIRECTIVES).flat_map(|list| list.children());
    let arguments = children(node, SyntaxKind::ARGUMENTS_DEFINITION).flat_map(|list| list.children());
    let default = children(node, SyntaxKind::DEFAULT_VALUE).next().map(|value| value.text().to_string());
    Member {
        name: text_of(node, SyntaxKind::NAME),
        description: text_of(node, SyntaxKind::DESCRIPTION).trim_matches('"').to_owned(),
        spelling: types.into_iter().map(|kind| text_of(node, kind)).collect(),
        default: default.unwrap_or_default().trim_matches(|c: char| c == '=' || c == ',' || c.is_whitespace()).into(),
        is_input: node.kind() == SyntaxKind::INPUT_VALUE_DEFINITION,
        is_deprecated: directives.any(|directive| text_of(&directive, SyntaxKind::NAME) == "deprecated"),
        arguments: arguments.map(|argument| member(&argument)).collect(),
    }
}

fn children(node: &SyntaxNode, kind: SyntaxKind) -> impl Iterator<Item = SyntaxNode> {
    node.children().filter(move |child| child.kind() == kind)
}

/// The text of the first child of a kind, or an empty one.
fn text_of(node: &SyntaxNode, kind: SyntaxKind) -> String {
    children(node, kind).next().map(|child| bare_text(&child)).unwrap_or_default()
}

/// Without spaces, commas or comments.
fn bare_text(node: &SyntaxNode) -> String {
    let mut text = String::new();
    for token in node.descendants_with_tokens().filter_map(|element| element.into_token()) {
        if !matches!(token.kind(), SyntaxKind::WHITESPACE | SyntaxKind::COMMA | SyntaxKind::COMMENT) {
            text.push_str(token.text());
        }
    }
    text
}
