//! Which kind of markup a text is.

use serde::{Deserialize, Serialize};

const BYTES_TO_TELL: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Syntax {
    Html,
    Xml,
    Markdown,
    Other,
}

impl Syntax {
    pub fn of(media_type: &str, text: &str) -> Self {
        let start = text[..text.floor_char_boundary(BYTES_TO_TELL)].trim_start().to_ascii_lowercase();
        // Feeds are often served under any type at all.
        let starts_as_xml = ["<?xml", "<rss", "<feed"].iter().any(|opening| start.starts_with(opening));
        match media_type {
            "text/markdown" | "text/x-markdown" => Self::Markdown,
            _ if starts_as_xml && !start.contains("<html") && !start.contains("<!doctype html") => Self::Xml,
            _ if media_type.contains("html") => Self::Html,
            _ if media_type.ends_with("xml") => Self::Xml,
            "" if start.starts_with('<') => Self::Html,
            _ => Self::Other,
        }
    }
}
