//! What a request in everyday words asks for: what is to be done, and the terms that may stand for each word.

use super::english::{ENGLISH, Verb, is_plural, split, stem, with_number};
use super::{Index, Term};

const LONGEST_READ: usize = 1000;
const MOST_WORDS: usize = 40;
const SYNONYM: f32 = 0.65;

/// Words that come before the one that tells what is wanted.
const PREAMBLE: [&str; 11] = ["i", "we", "want", "to", "need", "please", "how", "do", "can", "you", "a"];
/// A request that starts with one of these only wants to read.
const QUESTIONS: [&str; 15] =
    ["what", "which", "who", "whose", "when", "where", "is", "are", "has", "have", "does", "did", "much", "all", "me"];
/// An unknown word before one of these is taken for a verb.
const DETERMINERS: [&str; 5] = ["a", "an", "the", "me", "this"];

pub struct Request {
    /// None if it is just the name of a thing.
    pub verb: Option<Verb>,
    pub wants_many: bool,
    pub words: Vec<Word>,
}

pub struct Word {
    /// The word's own term, if the API uses it.
    pub term: Option<Term>,
    /// Each term that may stand for it, and how well.
    pub meanings: Vec<(Term, f32)>,
    pub is_verb: bool,
}

impl Index {
    pub(super) fn request(&self, text: &str) -> Request {
        let words = self.rewritten(text);
        let start = words.iter().position(|word| !PREAMBLE.contains(&word.as_str())).unwrap_or(words.len());
        let first = words.get(start).map_or("", String::as_str);
        let second = words.get(start + 1).map_or("", String::as_str);
        let is_question = QUESTIONS.contains(&first);
        let verb = if is_question { Some(Verb::Read) } else { verb_of(first, second) };
        let has = |wanted: &str| words.iter().any(|word| word == wanted);
        let asks_who = first == "who" && !has("me");
        let wants_many = asks_who || first == "list" || has("all") || has("every");

        let mut request = Request { verb, wants_many, words: Vec::new() };
        let mut seen = Vec::new();
        // The first run of nouns is what is wanted; later ones say where or how.
        let mut has_met_noun = false;
        let mut is_past_subject = false;
        for (at, word) in words.iter().enumerate() {
            if ENGLISH.is_filler(word) {
                is_past_subject |= has_met_noun && word != "s";
                continue;
            }
            // "In all folders" asks for no folder in the path.
            let is_unscoped = is_past_subject && matches!(words[at - 1].as_str(), "all" | "every");
            let stem = stem(word);
            if is_unscoped || seen.contains(&stem) {
                continue;
            }
            let is_verb = at == start && verb.is_some() && !is_question;
            if !is_verb && !is_past_subject && word != "me" {
                has_met_noun = true;
                request.wants_many |= is_plural(word);
            }
            let meanings = self.meanings(&stem, &words, at);
            request.words.push(Word { term: self.term(&stem), meanings, is_verb });
            seen.push(stem);
        }
        if asks_who {
            let meanings = ["member", "user"].iter().filter_map(|it| Some((self.term(it)?, SYNONYM))).collect();
            request.words.push(Word { term: self.term("member"), meanings, is_verb: false });
        }
        request
    }

    /// The words, with phrases, compounds and short forms put plainly.
    fn rewritten(&self, text: &str) -> Vec<String> {
        let mut typed = split(&text[..text.floor_char_boundary(LONGEST_READ)]);
        typed.truncate(MOST_WORDS);
        let mut words = Vec::new();
        for word in ENGLISH.phrases.apply(typed) {
            let stem = stem(&word);
            let singular = word.trim_suffix('s');
            let parts = self.compounds.get(&stem).or_else(|| self.compounds.get(singular));
            let is_known = ENGLISH.is_filler(&word) || self.term(&stem).is_some();
            match parts {
                Some(parts) if !is_known => words.extend(with_number(parts.clone(), is_plural(&word))),
                _ => words.push(word),
            }
        }
        ENGLISH.short_forms.apply(words)
    }

    fn meanings(&self, own_stem: &str, words: &[String], at: usize) -> Vec<(Term, f32)> {
        let synonyms = ENGLISH.synonyms.get(own_stem).into_iter().flatten();
        let mut stems: Vec<(String, f32)> = synonyms.map(|synonym| (synonym.clone(), SYNONYM)).collect();
        stems.push((own_stem.to_owned(), 1.0));
        // The API may write as one word what the request has as two.
        for pair in words[at.saturating_sub(1)..].windows(2).take(if at == 0 { 1 } else { 2 }) {
            if !ENGLISH.is_filler(&pair[0]) {
                stems.push((stem(&pair.concat()), 1.0));
            }
        }
        stems.into_iter().filter_map(|(stem, closeness)| Some((self.term(&stem)?, closeness))).collect()
    }

    fn term(&self, stem: &str) -> Option<Term> {
        self.terms.get(stem).copied()
    }
}

fn verb_of(first: &str, second: &str) -> Option<Verb> {
    // In "log of a job" it is a noun.
    let known = if second != "of" { ENGLISH.verbs.get(first).copied() } else { None };
    let seems_one = DETERMINERS.contains(&second) && !ENGLISH.is_filler(first) && !is_plural(first);
    known.or(seems_one.then_some(Verb::Act))
}
