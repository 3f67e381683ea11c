//! Weighs one operation against a request. The weights were fitted to half of `tests/interop/api_tasks.tsv`.

use std::collections::BTreeMap;

use super::english::Verb;
use super::request::{Request, Word};
use super::{Action, Entry, Index, Term};

const NOUN_FOUND: f32 = 3.6;
const VERB_FOUND: f32 = 2.2;
const VERB_IS_SUBJECT: f32 = 1.5;
const SUBJECT_MENTIONED: f32 = 1.2;
const SUMMARY_MENTIONED: f32 = 2.2;
const ACTION_FITS: f32 = 5.0;
const SUBJECT_WORD_UNMENTIONED: f32 = -1.4;
const SCOPE_UNMENTIONED: f32 = -1.2;
const PREFIX_UNMENTIONED: f32 = -1.6;
const UNUSUAL: f32 = -2.0;
const DELETES_MANY_UNASKED: f32 = -1.2;
const DELETES_MANY_AS_ASKED: f32 = 0.6;

pub struct Scorer<'a> {
    index: &'a Index,
    request: Request,
    /// How nearly the request mentions each term.
    mentioned: BTreeMap<Term, f32>,
}

impl Index {
    pub fn scorer(&self, text: &str) -> Scorer<'_> {
        let request = self.request(text);
        let mut mentioned = BTreeMap::<Term, f32>::new();
        for (term, closeness) in request.words.iter().flat_map(|word| &word.meanings) {
            let best = mentioned.entry(*term).or_default();
            *best = best.max(*closeness);
        }
        Scorer { index: self, request, mentioned }
    }

    /// From near 0 for a term that every operation has, to 1 for one that none has.
    fn rarity(&self, term: Option<Term>) -> f32 {
        let hundredths = term.and_then(|term| self.frequencies.get(term as usize)).copied().unwrap_or(0);
        let count = self.entries.len() as f32;
        (count / (1.0 + hundredths as f32 / 100.0)).ln_1p() / count.ln_1p()
    }
}

impl Scorer<'_> {
    /// None if the operation has none of the request's words.
    pub fn score(&self, number: usize) -> Option<f32> {
        let entry = self.index.entries.get(number)?;
        let weigh = |word: &Word| self.found(word, entry) * if word.is_verb { VERB_FOUND } else { NOUN_FOUND };
        let found: f32 = self.request.words.iter().map(weigh).sum();
        (found > 0.0).then(|| found + self.plainness(entry) + self.deed(entry))
    }

    /// How strongly the entry holds a word. A rare synonym counts for no more than the word itself would.
    fn found(&self, word: &Word, entry: &Entry) -> f32 {
        let strength = |&(term, closeness): &(Term, f32)| {
            let position = entry.weights.binary_search_by_key(&term, |weight| weight.0).ok()?;
            let rarity = self.index.rarity(Some(term)).min(self.index.rarity(word.term));
            Some(closeness * (0.5 + rarity) * f32::from(entry.weights[position].1) / 100.0)
        };
        word.meanings.iter().filter_map(strength).fold(0.0, f32::max)
    }

    /// Whatever the operation is about that the request did not mention counts against it.
    fn plainness(&self, entry: &Entry) -> f32 {
        let subject = self.share_mentioned(&entry.subject);
        let mut score = SUBJECT_MENTIONED * subject + SUMMARY_MENTIONED * self.share_mentioned(&entry.summary);
        score += SUBJECT_WORD_UNMENTIONED * (1.0 - subject) * entry.subject.len() as f32;
        for parent in &entry.parents {
            let weight = if parent.is_scope { SCOPE_UNMENTIONED } else { PREFIX_UNMENTIONED };
            score += weight * (1.0 - self.share_mentioned(&parent.terms));
        }
        if entry.is_unusual {
            score += UNUSUAL;
        }
        score
    }

    /// Whether the operation does what is asked.
    fn deed(&self, entry: &Entry) -> f32 {
        let request = &self.request;
        let verb = request.words.iter().find(|word| word.is_verb);
        let has_same_verb = entry.lead.is_some() && verb.is_some_and(|verb| verb.term == entry.lead);
        let is_that_act = has_same_verb && request.verb == Some(Verb::Act);
        let mut score = ACTION_FITS * if is_that_act { 1.0 } else { fit(request, entry.action) };
        let meanings = verb.into_iter().flat_map(|verb| &verb.meanings);
        let in_subject = meanings.filter(|meaning| entry.subject.contains(&meaning.0));
        score += VERB_IS_SUBJECT * in_subject.map(|meaning| meaning.1).fold(0.0, f32::max);
        if entry.deletes_many {
            score += if request.wants_many { DELETES_MANY_AS_ASKED } else { DELETES_MANY_UNASKED };
        }
        score
    }

    fn share_mentioned(&self, terms: &[Term]) -> f32 {
        let total: f32 = terms.iter().filter_map(|term| self.mentioned.get(term)).sum();
        total / terms.len().max(1) as f32
    }
}

fn fit(request: &Request, action: Action) -> f32 {
    // In the order of `Action`: list, get, create, update, put, delete, other.
    let fits: [f32; 7] = match (request.verb, request.wants_many) {
        (Some(Verb::Read), true) => [1.0, 0.6, 0.0, 0.0, 0.0, 0.0, 0.1],
        (Some(Verb::Read), false) => [0.75, 1.0, 0.0, 0.0, 0.0, 0.0, 0.1],
        (Some(Verb::Search), _) => [1.0, 0.7, 0.0, 0.0, 0.0, 0.0, 0.2],
        (Some(Verb::Create), _) => [0.0, 0.0, 1.0, 0.4, 0.85, 0.0, 0.7],
        (Some(Verb::Update), _) => [0.0, 0.0, 0.35, 1.0, 0.8, 0.15, 0.7],
        (Some(Verb::Delete), _) => [0.0, 0.0, 0.1, 0.25, 0.2, 1.0, 0.6],
        (Some(Verb::Act), _) => [0.1, 0.1, 0.85, 0.7, 1.0, 0.2, 1.0],
        (None, true) => [1.0, 0.65, 0.2, 0.1, 0.1, 0.0, 0.2],
        (None, false) => [0.85, 1.0, 0.55, 0.4, 0.5, 0.2, 0.55],
    };
    fits[action as usize]
}
