//! The entities that an XML document declares for itself, as RDF and some SVG do.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use html_escape::decode_html_entities;
use quick_xml::escape::resolve_xml_entity;
use regex::{Captures, Regex};

use super::Filtered;
use crate::config::MAX_BODY;

/// An entity that holds markup or names a file does not match, and so stays as it is written.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)<!--.*?-->|<!ENTITY\s+([^\s%]+)\s+(?:"([^"<]*)"|'([^'<]*)')"#).expect("a valid pattern")
});
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"&([^\s&;]+);").expect("a valid pattern"));

#[derive(Default)]
pub struct Entities {
    declared: HashMap<String, String>,
    bytes_added: u64,
}

impl Entities {
    pub fn declare(&mut self, doctype: &str) -> Filtered<()> {
        for found in DECLARATION.captures_iter(doctype) {
            if let (Some(name), Some(value)) = (found.get(1), found.get(2).or(found.get(3)))
                && resolve_xml_entity(name.as_str()).is_none()
            {
                let value = self.expand(value.as_str())?.into_owned();
                self.declared.entry(name.as_str().to_owned()).or_insert(value);
            }
        }
        Ok(())
    }

    /// HTML's entities count too, since feeds use them undeclared.
    pub fn decode<'a>(&mut self, text: Cow<'a, str>) -> Filtered<Cow<'a, str>> {
        if !text.contains('&') {
            return Ok(text);
        }
        Ok(decode_html_entities(&self.expand(&text)?).into_owned().into())
    }

    fn expand<'a>(&mut self, text: &'a str) -> Filtered<Cow<'a, str>> {
        if self.declared.is_empty() {
            return Ok(text.into());
        }
        let expanded = REFERENCE.replace_all(text, |found: &Captures<'_>| {
            let Some(value) = self.declared.get(&found[1]) else { return found[0].to_owned() };
            self.bytes_added += value.len() as u64;
            if self.bytes_added > MAX_BODY { String::new() } else { value.clone() }
        });
        if self.bytes_added > MAX_BODY {
            return Err("the XML's entities expand to over 64 MiB; read it with no filter".into());
        }
        Ok(expanded)
    }
}
