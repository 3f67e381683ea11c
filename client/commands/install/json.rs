//! Editing a host's JSON, comments and layout kept.

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};

use super::{Edited, Entry};

/// `section` is the key that holds the servers. `is_typed` hosts want `"type": "stdio"`.
pub fn register(text: &str, section: &str, is_typed: bool, entry: &Entry) -> Result<Edited> {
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
    let server =
        child(&child(&root.object_value_or_create().context("it does not hold an object")?, section)?, &entry.name)?;
    let former_entry = server.properties().iter().map(ToString::to_string).collect();
    // An entry by which the host reached this server itself.
    for key in ["url", "httpUrl", "headers"] {
        if let Some(property) = server.get(key) {
            property.remove();
        }
    }
    if is_typed || server.get("type").is_some() {
        set(&server, "type", "stdio".into());
    }
    set(&server, "command", entry.command.as_str().into());
    // An entry from the Node server has that server's script here.
    let written = server.array_value("args").and_then(|it| serde_json::from_str::<Vec<String>>(&it.to_string()).ok());
    let had_our_arguments = written.as_ref() == Some(&entry.arguments);
    if !had_our_arguments {
        set(&server, "args", CstInputValue::Array(entry.arguments.iter().map(|it| it.as_str().into()).collect()));
    }
    let env = child(&server, "env")?;
    for (name, value) in entry.env.iter().filter(|(name, _)| env.get(name).is_none()) {
        env.append(name, value.as_str().into());
    }
    Ok(Edited { text: root.to_string(), former_entry, had_our_arguments })
}

fn set(object: &CstObject, name: &str, value: CstInputValue) {
    match object.get(name) {
        Some(property) => property.set_value(value),
        None => drop(object.append(name, value)),
    }
}
