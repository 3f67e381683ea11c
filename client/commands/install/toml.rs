//! Editing Codex's TOML, comments and layout kept.

use anyhow::{Context, Result, anyhow};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use super::{Edited, Entry};

pub fn register(text: &str, entry: &Entry) -> Result<Edited> {
    // The error's own text quotes the line, which may hold a secret.
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        anyhow!("line {}: {}", http_mcp_daemon::line_of(text, error.span()), error.message())
    })?;
    let server = child(child(document.as_table_mut(), "mcp_servers")?, &entry.name)?;
    let former_entry = server.iter().map(|(key, value)| format!("{key}={value}\n")).collect();
    // An entry by which the host reached this server itself.
    for key in ["url", "bearer_token_env_var", "http_headers", "env_http_headers"] {
        server.remove(key);
    }
    if server.get("command").and_then(Item::as_str) != Some(&entry.command) {
        server.insert("command", value(&entry.command));
    }
    let written = server.get("args").and_then(Item::as_array).into_iter().flatten().map(|it| it.as_str());
    let had_our_arguments = written.eq(entry.arguments.iter().map(|it| Some(it.as_str())));
    if !had_our_arguments {
        server.insert("args", value(Array::from_iter(&entry.arguments)));
    }
    let forwarded = server.entry("env_vars").or_insert(value(Array::new())).as_array_mut();
    let forwarded = forwarded.context("`env_vars` is not an array")?;
    for name in &entry.forwarded {
        if !forwarded.iter().any(|listed| listed.as_str() == Some(name)) {
            forwarded.push(*name);
        }
    }
    let env = child(server, "env")?;
    for (name, text) in &entry.env {
        if !env.contains_key(name) {
            env.insert(name, value(text));
        }
    }
    Ok(Edited { text: document.to_string(), former_entry, had_our_arguments })
}

fn child<'a>(parent: &'a mut dyn TableLike, name: &str) -> Result<&'a mut dyn TableLike> {
    if !parent.contains_key(name) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(name, Item::Table(table));
    }
    parent.get_mut(name).and_then(Item::as_table_like_mut).with_context(|| format!("`{name}` is not a table"))
}
