//! Finding secrets in what a server sends back.

mod secret;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
pub use secret::Secret;
use serde_json::Value;

pub const MARK: &str = "[redacted]";

#[derive(Clone, Default)]
pub struct Redactor(Arc<[Arc<Secret>]>);

impl FromIterator<Arc<Secret>> for Redactor {
    fn from_iter<I: IntoIterator<Item = Arc<Secret>>>(secrets: I) -> Self {
        Self(secrets.into_iter().collect())
    }
}

impl Redactor {
    pub fn with(&self, more: Option<Arc<Secret>>) -> Self {
        self.0.iter().cloned().chain(more).collect()
    }

    pub fn without(&self, exempt: &[SecretString]) -> Self {
        if exempt.is_empty() {
            return self.clone();
        }
        self.0.iter().filter(|secret| !exempt.iter().any(|text| secret.is(text.expose_secret()))).cloned().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A quick look. It holds for `text` as JSON too, so it can rule out a whole result.
    pub fn may_match(&self, text: &[u8]) -> bool {
        self.0.iter().any(|secret| secret.may_be_in(text))
    }

    /// `text` with a mark in place of each secret, or `None` if it has none.
    pub fn redact_bytes(&self, text: &[u8]) -> Option<Vec<u8>> {
        self.replace(text, |_| MARK.into())
    }

    /// The same, but each mark is as long as what it hides.
    pub fn mask(&self, text: &[u8]) -> Option<Vec<u8>> {
        self.replace(text, |length| {
            let mut mask = if length < MARK.len() { Vec::new() } else { MARK.into() };
            mask.resize(length, b'*');
            mask
        })
    }

    /// Redacts in place, and says whether anything changed.
    pub fn redact_text(&self, text: &mut String) -> bool {
        let Some(clean) = self.redact_bytes(text.as_bytes()) else { return false };
        *text = String::from_utf8_lossy(&clean).into_owned();
        true
    }

    /// Redacts every string and key, and says whether anything changed.
    pub fn redact_json(&self, value: &mut Value) -> bool {
        let mut changed = false;
        match value {
            Value::String(text) => changed = self.redact_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| changed |= self.redact_json(item)),
            Value::Object(fields) => {
                for (mut key, mut field) in std::mem::take(fields) {
                    changed |= self.redact_text(&mut key) | self.redact_json(&mut field);
                    fields.insert(key, field);
                }
            }
            _ => {}
        }
        changed
    }

    /// Where the ending of `text` begins that more bytes could make into a secret.
    pub fn start_of_unfinished(&self, text: &[u8]) -> Option<usize> {
        self.0.iter().filter_map(|secret| secret.start_of_unfinished(text)).min()
    }

    fn replace(&self, text: &[u8], mark_for: impl Fn(usize) -> Vec<u8>) -> Option<Vec<u8>> {
        let spans = self.spans(text);
        if spans.is_empty() {
            return None;
        }
        let mut clean = Vec::with_capacity(text.len());
        let mut copied_to = 0;
        for span in spans {
            clean.extend_from_slice(&text[copied_to..span.start]);
            clean.extend(mark_for(span.len()));
            copied_to = span.end;
        }
        clean.extend_from_slice(&text[copied_to..]);
        Some(clean)
    }

    /// In order, with those that overlap joined.
    fn spans(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut spans: Vec<_> = self.0.iter().flat_map(|secret| secret.spans_in(text)).collect();
        spans.sort_unstable_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        spans
    }
}
