//! Works out, once, what each operation is about and what it does.

use std::collections::{BTreeMap, HashMap};

use super::english::{ENGLISH, Verb, is_plural, split, stem};
use super::{Action, Entry, Index, Segment, Term, is_boilerplate};
use crate::api::model::{Operation, Tables};
use crate::api::paths;

// What a word counts for in each place, in hundredths.
const IN_PATH: u8 = 100;
const IN_SUMMARY: u8 = 85;
const IN_ID: u8 = 70;
const IN_GROUP: u8 = 50;
const IN_DESCRIPTION: u8 = 35;
const IN_INPUTS: u8 = 30;

const MOST_INPUTS: usize = 60;
/// As the last segment, these say what is done, and the one before says to what.
const BARE_VERBS: [&str; 6] = ["create", "update", "delete", "list", "get", "new"];

impl Index {
    pub fn new(operations: &[Operation], tables: &Tables) -> Self {
        let mut indexer = Indexer::default();
        for operation in operations {
            let entry = indexer.entry(operation, tables);
            for (term, weight) in &entry.weights {
                indexer.index.frequencies[*term as usize] += u32::from(*weight);
            }
            indexer.index.entries.push(entry);
        }
        indexer.index
    }
}

#[derive(Default)]
struct Indexer {
    index: Index,
    /// Saves stemming a word twice.
    known_words: HashMap<String, Term>,
}

struct SegmentWords {
    words: Vec<String>,
    is_scope: bool,
}

impl Indexer {
    fn entry(&mut self, operation: &Operation, tables: &Tables) -> Entry {
        let summary = telling(&operation.summary);
        let id = telling(&operation.id);
        let id_verb = || id.iter().find(|word| ENGLISH.verbs_by_stem.contains_key(&stem(word)));
        let lead: Option<&String> = summary.first().or_else(id_verb);

        let mut segments = self.segments(operation);
        let mut path: Vec<String> = segments.iter().flat_map(|segment| segment.words.clone()).collect();
        if segments.first().is_some_and(is_about_caller) {
            path.push("me".to_owned());
        }
        let last_word = segments.last().and_then(|segment| segment.words.last());
        let is_collection = !names_one(operation) && last_word.is_some_and(|word| is_plural(word));
        let says_list = id.iter().any(|word| word == "list");
        let action = action(operation, lead.map_or("", String::as_str), is_collection, says_list);
        if segments.len() > 1 && segments.last().is_some_and(is_bare_verb) {
            segments.pop();
        }
        let subject = segments.pop().map(|segment| segment.words).unwrap_or_default();

        // From the least weight to the greatest, so that the greatest stays.
        let places = [
            (input_words(operation, tables), IN_INPUTS),
            (telling(&operation.description), IN_DESCRIPTION),
            (telling(&operation.group), IN_GROUP),
            (id.clone(), IN_ID),
            (summary.clone(), IN_SUMMARY),
            (path, IN_PATH),
        ];
        let mut weights = BTreeMap::<Term, u8>::new();
        for (words, weight) in places {
            weights.extend(self.terms(&words).into_iter().map(|term| (term, weight)));
        }
        let mut rest_of_summary = self.terms(summary.get(1..).unwrap_or_default());
        rest_of_summary.sort_unstable();
        rest_of_summary.dedup();
        let parents =
            segments.iter().map(|it| Segment { terms: self.terms(&it.words), is_scope: it.is_scope }).collect();
        let is_deprecated = operation.is_deprecated || operation.description.to_lowercase().contains("deprecated");
        Entry {
            weights: weights.into_iter().collect(),
            subject: self.terms(&subject),
            parents,
            lead: lead.map(|word| self.term(word)),
            summary: rest_of_summary,
            action,
            is_unusual: is_deprecated || matches!(operation.method.as_str(), "HEAD" | "OPTIONS" | "subscription"),
            deletes_many: operation.method == "DELETE" && is_collection,
        }
    }

    /// The segments of the path that say something.
    fn segments(&mut self, operation: &Operation) -> Vec<SegmentWords> {
        let own_words = [split(&operation.id), split(&operation.summary)].concat();
        let raw: Vec<&str> = paths::segments(&operation.path).collect();
        let mut segments = Vec::new();
        for (position, segment) in raw.iter().enumerate() {
            let mut words = Vec::new();
            for word in paths::literals(segment).flat_map(split).filter(|word| !is_boilerplate(word)) {
                match parts_of(&word, &own_words) {
                    Some(parts) => {
                        self.index.compounds.insert(stem(&word), parts.to_vec());
                        words.extend_from_slice(parts);
                    }
                    None => words.push(word),
                }
            }
            if words.len() >= 3 {
                let initials: String = words.iter().filter_map(|word| word.chars().next()).collect();
                self.index.compounds.entry(initials).or_insert_with(|| words.clone());
            }
            let words = ENGLISH.telling(words);
            let is_scope = raw.get(position + 1).is_some_and(|next| next.starts_with('{'));
            if !words.is_empty() {
                segments.push(SegmentWords { words, is_scope });
            }
        }
        segments
    }

    fn terms(&mut self, words: &[String]) -> Vec<Term> {
        words.iter().map(|word| self.term(word)).collect()
    }

    fn term(&mut self, word: &str) -> Term {
        if let Some(term) = self.known_words.get(word) {
            return *term;
        }
        let next = self.index.terms.len() as Term;
        let term = *self.index.terms.entry(stem(word)).or_insert(next);
        self.index.frequencies.resize(self.index.terms.len(), 0);
        self.known_words.insert(word.to_owned(), term);
        term
    }
}

fn telling(text: &str) -> Vec<String> {
    ENGLISH.telling(split(text))
}

fn input_words(operation: &Operation, tables: &Tables) -> Vec<String> {
    let inputs = operation.inputs();
    let fields = inputs.flat_map(|(_, schema)| tables.resolve(&[schema]).fields.into_iter().take(MOST_INPUTS));
    fields.flat_map(|field| telling(tables.text(field.name))).collect()
}

/// The words that a path has run together, if the operation's id or summary has them apart.
fn parts_of<'a>(word: &str, own_words: &'a [String]) -> Option<&'a [String]> {
    const MOST_PARTS: usize = 4;
    let starts = (0..own_words.len()).filter(|start| word.starts_with(own_words[*start].as_str()));
    let mut runs =
        starts.flat_map(|start| (2..=MOST_PARTS).filter_map(move |count| own_words.get(start..start + count)));
    runs.find(|run| stem(&run.concat()) == stem(word))
}

/// `/user` with no variable after it is whoever calls.
fn is_about_caller(first: &SegmentWords) -> bool {
    !first.is_scope && matches!(first.words.as_slice(), [word] if word == "user" || word == "account")
}

fn is_bare_verb(segment: &SegmentWords) -> bool {
    matches!(segment.words.as_slice(), [word] if BARE_VERBS.contains(&word.as_str()))
}

fn names_one(operation: &Operation) -> bool {
    operation.path.trim_end_matches('/').ends_with('}')
}

/// The method tells most. A POST can be anything, so its summary's verb and its path decide.
fn action(operation: &Operation, lead: &str, is_collection: bool, says_list: bool) -> Action {
    let lead = stem(lead);
    let verb = ENGLISH.verbs_by_stem.get(&lead).copied();
    let leads_with = |words: &[&str]| words.iter().any(|word| stem(word) == lead);
    match operation.method.as_str() {
        "GET" | "HEAD" | "OPTIONS" | "QUERY" | "query" | "subscription" => {
            if is_collection || says_list || lead == "list" { Action::List } else { Action::Get }
        }
        "DELETE" => Action::Delete,
        "PATCH" => Action::Update,
        _ if leads_with(&["list", "search"]) => Action::List,
        _ if leads_with(&["get", "retrieve"]) => Action::Get,
        "PUT" if verb == Some(Verb::Update) => Action::Update,
        "PUT" => Action::Put,
        _ if verb == Some(Verb::Create) => Action::Create,
        _ if leads_with(&["delete", "remove"]) => Action::Delete,
        _ if names_one(operation) || leads_with(&["update", "edit", "set", "modify"]) => Action::Update,
        _ if is_collection => Action::Create,
        _ => Action::Other,
    }
}
