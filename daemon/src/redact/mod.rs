//! Finding secrets in what a server sends back.
//!
//! Only a whole secret ever changes what is shown. If the start of one did, a server that echoes a guess
//! would give it away a letter at a time. So whoever cuts a body reads past the cut, or cuts between words.

mod known;
mod line_break;
mod pattern;
mod secret;
mod stream_mask;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
pub use known::{KnownSecrets, Redactor};
use pattern::Pattern;
pub use secret::Secret;
use serde_json::Value;
pub use stream_mask::StreamMask;

pub const MARK: &str = "[redacted]";

/// Some secrets, ready to be looked for.
#[derive(Clone, Default)]
pub struct Secrets(Arc<[Arc<Group>]>);

/// Secrets that are looked for together. Preparing that takes time, so those that change often stand apart.
struct Group {
    secrets: Vec<Arc<Secret>>,
    /// They rule out nearly every text. `None` rules out nothing.
    anchors: Option<Vec<AhoCorasick>>,
}

impl FromIterator<Arc<Secret>> for Secrets {
    fn from_iter<I: IntoIterator<Item = Arc<Secret>>>(secrets: I) -> Self {
        let secrets: Vec<_> = secrets.into_iter().collect();
        if secrets.is_empty() {
            return Self::default();
        }
        let patterns = secrets.iter().flat_map(|secret| &secret.patterns);
        let anchors: BTreeSet<_> = patterns.map(|pattern| &pattern.anchor).collect();
        Self([Arc::new(Group { anchors: searchers_for(Vec::from_iter(anchors)), secrets })].into())
    }
}

/// Vector instructions find a few words, of the leftmost kind, so fast that many such passes beat one without them.
fn searchers_for(words: Vec<&String>) -> Option<Vec<AhoCorasick>> {
    const WORDS_A_PASS: usize = 32;
    const MOST_PASSES: usize = 40;
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostFirst).kind(Some(AhoCorasickKind::ContiguousNFA));
    let words_a_pass = if words.len() > WORDS_A_PASS * MOST_PASSES { words.len() } else { WORDS_A_PASS };
    words.chunks(words_a_pass).map(|words| builder.build(words).ok()).collect()
}

impl Secrets {
    pub fn with(&self, more: Option<Arc<Secret>>) -> Self {
        Self::joined([self, &more.into_iter().collect()])
    }

    fn joined<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0.iter()).cloned().collect())
    }

    fn all(&self) -> impl Iterator<Item = &Arc<Secret>> {
        self.0.iter().flat_map(|group| &group.secrets)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A quick look. It holds for `text` as JSON too, so it can rule out a whole result.
    pub fn may_match(&self, text: &[u8]) -> bool {
        !self.is_empty() && (self.has_anchor_in(text) || self.has_anchor_in(&line_break::seams(text)))
    }

    fn has_anchor_in(&self, text: &[u8]) -> bool {
        let any_matches = |searchers: &Vec<AhoCorasick>| searchers.iter().any(|searcher| searcher.is_match(text));
        self.0.iter().any(|group| group.anchors.as_ref().is_none_or(any_matches))
    }

    /// How far a secret can reach past a cut.
    pub fn margin(&self) -> usize {
        self.patterns().map(|pattern| pattern.longest).max().unwrap_or(0)
    }

    /// `text` with a mark in place of each secret, or `None` if it has none.
    pub fn redact_bytes(&self, text: &[u8]) -> Option<Vec<u8>> {
        let spans = self.spans(text);
        if spans.is_empty() {
            return None;
        }
        let mut clean = Vec::with_capacity(text.len());
        let mut copied_to = 0;
        for span in spans {
            clean.extend_from_slice(&text[copied_to..span.start]);
            clean.extend(MARK.bytes());
            copied_to = span.end;
        }
        clean.extend_from_slice(&text[copied_to..]);
        Some(clean)
    }

    /// Redacts in place, and says whether anything changed.
    pub fn redact_text(&self, text: &mut String) -> bool {
        let Some(clean) = self.redact_bytes(text.as_bytes()) else { return false };
        *text = String::from_utf8_lossy_owned(clean);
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

    /// Shortens `text` to `length`, or to the end of a secret that lies across that place.
    pub fn cut(&self, text: &mut Vec<u8>, length: usize) {
        let from = length.saturating_sub(self.margin());
        let across =
            self.spans(&text[from..]).into_iter().find(|it| from + it.start < length && length < from + it.end);
        text.truncate(across.map_or(length, |span| from + span.end));
    }

    /// Whether no secret can go on past this byte.
    fn ends_word(&self, byte: u8) -> bool {
        b" \t\r\n\"<>{}".contains(&byte) && !self.all().any(|secret| secret.text.as_bytes().contains(&byte))
    }

    /// Drops the word that `text` stops in, which may be the start of a secret whose rest never came.
    /// Lines of base64 count as one word.
    pub fn drop_last_word(&self, text: &mut Vec<u8>) {
        let from = text.len().saturating_sub(self.margin());
        let mut kept = &text[from..];
        loop {
            let word = kept.iter().rev().take_while(|byte| !self.ends_word(**byte)).count();
            kept = &kept[..kept.len() - word];
            let Some(end) = line_break::end_of_wrapped_line(kept) else { break };
            kept = &kept[..end];
        }
        let length = from + kept.len();
        self.cut(text, length);
    }

    fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.all().flat_map(|secret| &secret.patterns)
    }

    /// In order, with those that overlap joined.
    fn spans(&self, text: &[u8]) -> Vec<Range<usize>> {
        if !self.may_match(text) {
            return Vec::new();
        }
        let seams = line_break::seams(text);
        let anchored = self.patterns().filter(|pattern| pattern.has_anchor_in(text) || pattern.has_anchor_in(&seams));
        let mut spans: Vec<_> = anchored.flat_map(|pattern| pattern.spans_in(text)).collect();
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
