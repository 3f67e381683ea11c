//! Ranks operations for a request in everyday words, with no model. An operation does well if it holds the request's
//! words, does what the request's verb asks, and has little in its path that the request did not mention.

mod english;
mod indexer;
mod request;
mod score;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::model::BLOCK_OVERHEAD;

/// The number of a stem.
type Term = u32;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Index {
    terms: BTreeMap<String, Term>,
    /// For each term, the sum of its weights in all entries, in hundredths.
    frequencies: Vec<u32>,
    /// The words behind what paths run together (`apikeys`), and behind the initials of long names.
    compounds: BTreeMap<String, Vec<String>>,
    entries: Vec<Entry>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Entry {
    /// In hundredths, sorted by term.
    weights: Vec<(Term, u8)>,
    /// The last segment of the path that is not a variable: what the operation is about.
    subject: Vec<Term>,
    parents: Vec<Segment>,
    /// The summary's first word, which is usually its verb.
    lead: Option<Term>,
    /// The rest of the summary.
    summary: Vec<Term>,
    action: Action,
    /// Deprecated, or a method that few people want.
    is_unusual: bool,
    deletes_many: bool,
}

#[derive(Debug, Serialize, Deserialize)]
struct Segment {
    terms: Vec<Term>,
    /// Whether a variable follows, so that it only says whose the subject is.
    is_scope: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Action {
    List,
    Get,
    Create,
    Update,
    /// A PUT that may as well create as replace.
    Put,
    Delete,
    Other,
}

impl Index {
    pub fn size(&self) -> usize {
        let of_entry = |entry: &Entry| {
            size_of::<Entry>() + size_of_val(entry.weights.as_slice()) + (4 + entry.parents.len()) * BLOCK_OVERHEAD
        };
        let words = self.terms.len() + 4 * self.compounds.len();
        self.entries.iter().map(of_entry).sum::<usize>() + words * 2 * BLOCK_OVERHEAD
    }
}

/// Whether a word of a path could be in any API's.
pub fn is_boilerplate(word: &str) -> bool {
    matches!(word, "api" | "apis" | "json" | "rest") || english::is_number_or_version(word)
}
