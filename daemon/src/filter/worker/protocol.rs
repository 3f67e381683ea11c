//! What the daemon and a worker say to each other: a line of JSON, then as many bytes as it announces.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Filling, Markup};
use crate::document::{Document, Syntax};
use crate::filter::Filters;
use crate::warnings::Warnings;

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub task: Task,
    pub input_bytes: usize,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    Filter(Filters, Source),
    Find(String, Markup),
    /// With the page's URL.
    FillForm(Filling, Url),
    IndexOpenapi,
    IndexGraphql,
    OutlineJson,
    OutlineMarkdown,
}

#[derive(Serialize, Deserialize)]
pub struct Source {
    pub media_type: String,
    pub is_cut: bool,
    pub syntax: Syntax,
    pub pages: Vec<(Url, Range<usize>)>,
}

impl Source {
    pub fn of(document: &Document) -> Self {
        Self {
            media_type: document.media_type.clone(),
            is_cut: document.aborted.is_some(),
            syntax: document.syntax(),
            pages: document.pages.clone(),
        }
    }

    /// With this, filters are only compiled.
    pub fn of_no_pages() -> Self {
        Self { media_type: String::new(), is_cut: false, syntax: Syntax::Other, pages: Vec::new() }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    /// The text is an error's message.
    pub has_failed: bool,
    /// The worker has grown too large to be worth keeping.
    pub is_worn_out: bool,
    pub notes: Notes,
    pub text_bytes: usize,
}

/// What a reader must know beside a filter's text.
#[derive(Default, Serialize, Deserialize)]
pub struct Notes {
    pub warnings: Warnings,
    pub left_out_chars: usize,
    /// A GraphQL reply's.
    pub errors: Vec<String>,
    pub matches: Option<usize>,
}

impl Notes {
    pub fn add(&mut self, later: Self) {
        self.warnings.add_all(later.warnings);
        self.left_out_chars += later.left_out_chars;
        self.errors.extend(later.errors);
        self.matches = later.matches;
    }
}
