//! One secret, and the encodings that it is looked for in.

use std::sync::Arc;

use base64::prelude::*;

use super::pattern::Pattern;

/// A shorter secret would match innocent text.
const SHORTEST: usize = 8;

pub struct Secret {
    pub(super) text: String,
    pub(super) patterns: Vec<Pattern>,
}

impl Secret {
    pub fn new(text: &str) -> Option<Arc<Self>> {
        if !Self::counts(text) {
            return None;
        }
        let mut patterns = vec![Pattern::plain(text.to_owned())];
        patterns.extend((0..3).map(|offset| Pattern::base64(inside_base64(text, offset))));
        let hex = hex::encode(text);
        patterns.extend([hex.to_uppercase(), hex].map(Pattern::plain));
        if text.is_ascii() {
            // UTF-16, in either byte order.
            patterns.push(Pattern::plain(text.chars().map(String::from).collect::<Vec<_>>().join("\0")));
        }
        Some(Arc::new(Self { text: text.to_owned(), patterns }))
    }

    /// Whether `text` is long enough to be looked for.
    pub fn counts(text: &str) -> bool {
        text.chars().nth(SHORTEST - 1).is_some()
    }

    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }
}

/// The base64 digits that `text` alone decides, when it stands `offset` bytes into a group of three.
fn inside_base64(text: &str, offset: usize) -> String {
    let encoded = BASE64_STANDARD_NO_PAD.encode(" ".repeat(offset) + text);
    encoded[(offset * 8).div_ceil(6)..(offset + text.len()) * 8 / 6].to_owned()
}
