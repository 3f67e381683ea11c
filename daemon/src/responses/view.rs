//! A view: a document's text after some filters, read in pages by character offset.

use std::ops::Range;
use std::sync::Arc;

use base64::prelude::*;

use crate::document::{Data, Document};
use crate::offload;

/// Bytes between signposts.
const STRIDE: usize = 16 << 10;

pub struct View {
    pub document: Arc<Document>,
    /// The size of its first page, which later ones keep.
    pub page_chars: Option<usize>,
    text: Text,
    /// A character offset and its byte offset, every so often: a page costs its own length, not its offset.
    signposts: Vec<(usize, usize)>,
    total_chars: usize,
}

enum Text {
    /// The document's own.
    Whole,
    Base64(String),
    Filtered(String),
}

impl View {
    pub async fn build(document: Arc<Document>, filtered: Option<String>, page_chars: Option<usize>) -> Arc<Self> {
        let size = filtered.as_ref().map_or(document.data.as_bytes().len(), String::len);
        offload::blocking_if_large(size, move || {
            let text = match (filtered, &document.data) {
                (Some(text), _) => Text::Filtered(text),
                (None, Data::Text(_)) => Text::Whole,
                (None, Data::Binary(bytes)) => Text::Base64(BASE64_STANDARD.encode(bytes)),
            };
            let mut view = Self { document, page_chars, text, signposts: Vec::new(), total_chars: 0 };
            let mut start = 0;
            while start < view.text().len() {
                let end = view.text().ceil_char_boundary(start + STRIDE);
                view.signposts.push((view.total_chars, start));
                view.total_chars += view.text()[start..end].chars().count();
                start = end;
            }
            Arc::new(view)
        })
        .await
    }

    pub fn text(&self) -> &str {
        match (&self.text, &self.document.data) {
            (Text::Base64(text) | Text::Filtered(text), _) | (Text::Whole, Data::Text(text)) => text,
            (Text::Whole, Data::Binary(_)) => "",
        }
    }

    pub fn filtered(&self) -> Option<&str> {
        if let Text::Filtered(text) = &self.text { Some(text) } else { None }
    }

    pub fn is_base64(&self) -> bool {
        matches!(self.text, Text::Base64(_))
    }

    /// The memory that it takes beside its document's.
    pub fn own_size(&self) -> usize {
        if matches!(self.text, Text::Whole) { 0 } else { self.text().len() }
    }

    pub fn total_chars(&self) -> usize {
        self.total_chars
    }

    pub fn slice(&self, chars: Range<usize>) -> &str {
        &self.text()[self.byte_offset(chars.start)..self.byte_offset(chars.end)]
    }

    fn byte_offset(&self, chars: usize) -> usize {
        let passed = self.signposts.partition_point(|(at, _)| *at <= chars);
        let (at, start) = passed.checked_sub(1).map_or((0, 0), |last| self.signposts[last]);
        self.text()[start..].char_indices().nth(chars - at).map_or(self.text().len(), |(offset, _)| start + offset)
    }
}
