//! Editing config.toml, with the rest of it, comments included, kept as it was written.

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use http_mcp_daemon::{line_of, read_text};
use toml_edit::{DocumentMut, Item, RawString, Table, TableLike};

use super::files;

pub fn read(config: &Path) -> Result<DocumentMut> {
    let text = read_text(config).or_else(ignore_missing).with_context(|| config.display().to_string())?;
    // The error's own text quotes the line, which may hold a secret.
    let broken = |error: toml_edit::TomlError| format!("line {}: {}", line_of(&text, error.span()), error.message());
    text.parse().map_err(|error| anyhow::anyhow!("{}: {}", config.display(), broken(error)))
}

pub fn ignore_missing<T: Default>(error: io::Error) -> io::Result<T> {
    if error.kind() == io::ErrorKind::NotFound { Ok(T::default()) } else { Err(error) }
}

/// It goes after the file's last comment, which may be a line of the table before.
pub fn add_profile(config: &Path, name: &str, mut profile: Table) -> Result<()> {
    let mut document = read(config)?;
    let last_comments = text_of(document.trailing()).to_owned();
    if !last_comments.is_empty() && document.get("profile").is_none_or(Item::is_table) {
        profile.decor_mut().set_prefix(last_comments + "\n");
        document.set_trailing("");
    }
    profile.set_position(Some(isize::MAX));
    profiles_in(&mut document)?.insert(name, Item::Table(profile));
    save(config, &document)
}

pub fn change_profile(config: &Path, name: &str, change: impl FnOnce(&mut Item)) -> Result<()> {
    let mut document = read(config)?;
    if let Some(profile) = profiles_in(&mut document)?.get_mut(name) {
        change(profile);
    }
    save(config, &document)
}

/// Comments above it stay, if a blank line parts them from it.
pub fn remove_profile(config: &Path, name: &str) -> Result<()> {
    let mut document = read(config)?;
    if let Some(Item::Table(removed)) = profiles_in(&mut document)?.remove(name) {
        let mut above = comments_above(&removed).replace("\r\n", "\n");
        above.truncate(above.rfind("\n\n").map_or(0, |blank_line| blank_line + 1));
        match first_table_after(removed.position(), &mut document) {
            Some(next) => {
                above += comments_above(next);
                next.decor_mut().set_prefix(above);
            }
            None => {
                above += text_of(document.trailing());
                document.set_trailing(above);
            }
        }
    }
    save(config, &document)
}

fn first_table_after(position: Option<isize>, table: &mut Table) -> Option<&mut Table> {
    if table.position() > position && !table.is_implicit() && !table.is_dotted() {
        return Some(table);
    }
    let children = table.iter_mut().filter_map(|(_, item)| item.as_table_mut());
    children.filter_map(|child| first_table_after(position, child)).min_by_key(|it| it.position())
}

fn comments_above(table: &Table) -> &str {
    table.decor().prefix().map_or("", text_of)
}

fn text_of(raw: &RawString) -> &str {
    raw.as_str().unwrap_or_default()
}

fn profiles_in(document: &mut DocumentMut) -> Result<&mut dyn TableLike> {
    let mut implied = Table::new();
    implied.set_implicit(true);
    let profiles = document.entry("profile").or_insert(Item::Table(implied));
    profiles.as_table_like_mut().context("`profile` in config.toml must be a table")
}

fn save(config: &Path, document: &DocumentMut) -> Result<()> {
    let text = files::with_line_ends_of(&read_text(config).unwrap_or_default(), document.to_string());
    files::replace(config, text.as_bytes())
}
