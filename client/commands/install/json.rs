//! Editing a host's JSON, comments and layout kept.

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};

use super::{Entry, NAME};

/// `section` is the key that holds the servers. `is_typed` hosts want `"type": "stdio"`.
pub fn register(text: &str, section: &str, is_typed: bool, entry: &Entry) -> Result<String> {
    // Comments and trailing commas, and none of the parser's other liberties, which no host takes.
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(text, &options)?;
    let child = |parent: &CstObject, name: &str| {
        parent.object_value_or_create(name).with_context(|| format!("`{name}` is not an object"))
    };
    let server = child(&child(&root.object_value_or_create().context("it does not hold an object")?, section)?, NAME)?;
    if is_typed {
        set(&server, "type", "stdio".into());
    }
    set(&server, "command", entry.command.as_str().into());
    // An entry from the Node server has that server's script here.
    if server.array_value("args").is_none_or(|arguments| !arguments.elements().is_empty()) {
        set(&server, "args", CstInputValue::Array(Vec::new()));
    }
    let env = child(&server, "env")?;
    for (name, value) in entry.env.iter().filter(|(name, _)| env.get(name).is_none()) {
        env.append(name, value.as_str().into());
    }
    Ok(root.to_string())
}

fn set(object: &CstObject, name: &str, value: CstInputValue) {
    match object.get(name) {
        Some(property) => property.set_value(value),
        None => drop(object.append(name, value)),
    }
}
