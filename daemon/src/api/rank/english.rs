//! Words, their stems, and the tables of `english.txt`.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

pub static ENGLISH: LazyLock<English> = LazyLock::new(|| English::parse(include_str!("english.txt")));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Read,
    Search,
    Create,
    Update,
    Delete,
    /// Anything else that is done to a thing, such as merging it.
    Act,
}

#[derive(Default)]
pub struct English {
    fillers: HashSet<&'static str>,
    pub short_forms: Rewrites,
    pub phrases: Rewrites,
    pub verbs: HashMap<&'static str, Verb>,
    pub verbs_by_stem: HashMap<String, Verb>,
    /// From a stem to others.
    pub synonyms: HashMap<String, Vec<String>>,
}

/// By first word.
#[derive(Default)]
pub struct Rewrites(HashMap<&'static str, Vec<Rewrite>>);

struct Rewrite {
    words: Vec<&'static str>,
    /// What must follow, though not at once: the `off` of "turn it off".
    particle: Vec<&'static str>,
    meaning: Vec<&'static str>,
}

impl English {
    fn parse(tables: &'static str) -> Self {
        let mut english = Self::default();
        let mut section = "";
        for line in tables.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (left, right) = line.split_once(" = ").unwrap_or((line, line));
            match section {
                _ if line.starts_with('[') => section = line,
                "[fillers]" => english.fillers.extend(line.split(' ')),
                "[short forms]" => english.short_forms.add(left, right),
                "[phrases]" => english.phrases.add(left, right),
                "[verbs]" => english.add_verbs(left, right),
                _ => english.add_synonyms(left, right),
            }
        }
        english
    }

    fn add_verbs(&mut self, kind: &str, words: &'static str) {
        let verb = match kind {
            "read" => Verb::Read,
            "search" => Verb::Search,
            "create" => Verb::Create,
            "update" => Verb::Update,
            "delete" => Verb::Delete,
            _ => Verb::Act,
        };
        for word in words.split(' ') {
            self.verbs.insert(word, verb);
            self.verbs_by_stem.insert(stem(word), verb);
        }
    }

    fn add_synonyms(&mut self, words: &str, meanings: &str) {
        for word in words.split(' ') {
            self.synonyms.entry(stem(word)).or_default().extend(meanings.split(' ').map(stem));
        }
    }

    /// Whether a word says nothing of what is wanted.
    pub fn is_filler(&self, word: &str) -> bool {
        self.fillers.contains(word) || is_number_or_version(word)
    }

    /// The words that say something, with short forms written out.
    pub fn telling(&self, words: Vec<String>) -> Vec<String> {
        let mut words = self.short_forms.apply(words);
        words.retain(|word| !self.is_filler(word));
        words
    }
}

impl Rewrites {
    fn add(&mut self, forms: &'static str, meaning: &'static str) {
        let words = |text: &'static str| text.split_whitespace().collect::<Vec<&'static str>>();
        for form in forms.split(", ") {
            let (start, particle) = form.split_once(" .. ").unwrap_or((form, ""));
            let first = start.split(' ').next().unwrap_or_default();
            let rewrite = Rewrite { words: words(start), particle: words(particle), meaning: words(meaning) };
            self.0.entry(first).or_default().push(rewrite);
        }
    }

    pub fn apply(&self, mut words: Vec<String>) -> Vec<String> {
        let mut rewritten = Vec::new();
        let mut at = 0;
        while at < words.len() {
            let mut rewrites = self.0.get(words[at].as_str()).into_iter().flatten();
            if let Some(rewrite) = rewrites.find(|rewrite| rewrite.claim(&mut words[at..])) {
                rewritten.extend(rewrite.meaning.iter().map(|word| (*word).to_owned()));
                at += rewrite.words.len();
                continue;
            }
            match self.of_plural(&words[at]) {
                Some(meaning) => rewritten.extend(meaning),
                None => rewritten.push(std::mem::take(&mut words[at])),
            }
            at += 1;
        }
        rewritten
    }

    /// `repos` follows `repo`.
    fn of_plural(&self, word: &str) -> Option<Vec<String>> {
        let rewrites = self.0.get(word.strip_suffix('s').filter(|singular| singular.len() > 1)?)?;
        let rewrite = rewrites.iter().find(|rewrite| rewrite.words.len() == 1 && rewrite.particle.is_empty())?;
        Some(with_number(rewrite.meaning.iter().map(|word| (*word).to_owned()).collect(), true))
    }
}

impl Rewrite {
    /// Whether the words start with this phrase. If so, its particle is turned into a filler.
    fn claim(&self, words: &mut [String]) -> bool {
        const MOST_BETWEEN: usize = 4;
        if !starts_with(words, &self.words) {
            return false;
        }
        let end = self.words.len();
        let mut places = end..=words.len().min(end + MOST_BETWEEN);
        let Some(place) = places.find(|place| starts_with(&words[*place..], &self.particle)) else { return false };
        words[place..place + self.particle.len()].fill("from".to_owned());
        true
    }
}

fn starts_with(words: &[String], start: &[&str]) -> bool {
    words.len() >= start.len() && words.iter().zip(start).all(|(word, wanted)| word.as_str() == *wanted)
}

/// Makes the last word singular or plural, well enough for the stemmer.
pub fn with_number(mut words: Vec<String>, wants_plural: bool) -> Vec<String> {
    if let Some(last) = words.last_mut() {
        if is_plural(last) {
            last.pop();
        }
        if wants_plural && !last.ends_with('s') {
            last.push('s');
        }
    }
    words
}

pub fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

pub fn is_plural(word: &str) -> bool {
    word.ends_with('s') && !["ss", "us", "is"].iter().any(|ending| word.ends_with(*ending))
}

pub fn is_number_or_version(word: &str) -> bool {
    word.trim_prefix('v').starts_with(|c: char| c.is_ascii_digit())
}

/// In lower case, parted at punctuation and at camelCase's humps: `listAPIKeys` has three, and `PRs` one.
pub fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let letters: Vec<char> = run.chars().collect();
        let is_lower = |at: usize| letters.get(at).is_some_and(|c| c.is_lowercase());
        let mut word = String::new();
        for (at, letter) in letters.iter().enumerate() {
            if at > 0 && letter.is_uppercase() {
                let is_before_plural = letters.get(at + 1) == Some(&'s') && !is_lower(at + 2);
                if !letters[at - 1].is_uppercase() || (is_lower(at + 1) && !is_before_plural) {
                    words.push(std::mem::take(&mut word));
                }
            }
            word.extend(letter.to_lowercase());
        }
        words.push(word);
    }
    words
}
