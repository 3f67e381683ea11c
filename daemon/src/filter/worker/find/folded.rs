//! A text with the differences taken out that nobody searches by: case, ligatures, kinds of quote, runs of space.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, TagEnd};
use regex::Regex;
use unicode_normalization::char::decompose_compatible;

use super::Markup;

#[derive(Default)]
pub struct Folded {
    text: String,
    /// Each place where the distance to the source changes: its offset here, and there.
    shifts: Vec<(u32, u32)>,
    /// A hyphen at a line's end may be part of the word or not; each reading takes it one way.
    drops_hyphens: bool,
}

impl Folded {
    pub fn as_written(source: &str) -> Self {
        let mut folded = Self { text: String::with_capacity(source.len()), ..Self::default() };
        folded.add(source, 0);
        folded
    }

    /// Without markup or JSON's escapes, and with broken words joined. `None` if that would change nothing.
    pub fn as_read(source: &str, markup: Markup) -> Option<Self> {
        let mut folded = Self { drops_hyphens: true, ..Self::default() };
        match markup {
            Markup::None if source.contains('\\') => folded.add_json(source),
            Markup::None if !source.contains("-\n") && !source.contains("-\r\n") => return None,
            Markup::None => folded.add(source, 0),
            Markup::Markdown => folded.add_markdown(source),
            Markup::Html => folded.add_html(source),
        }
        Some(folded)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where a folded phrase stands in the source.
    pub fn matches(&self, phrase: &str) -> Vec<Range<usize>> {
        self.matches_where(phrase, |_| true)
    }

    /// Only where it starts a word.
    pub fn word_matches(&self, word: &str) -> Vec<Range<usize>> {
        self.matches_where(word, |before| {
            !before.ends_with(|it: char| it.is_alphanumeric() && !is_written_without_spaces(it))
        })
    }

    fn matches_where(&self, phrase: &str, may_follow: fn(&str) -> bool) -> Vec<Range<usize>> {
        let found = memchr::memmem::find_iter(self.text.as_bytes(), phrase).map(|start| start..start + phrase.len());
        // An accent makes another letter.
        let whole =
            found.filter(|it| may_follow(&self.text[..it.start]) && !self.text[it.end..].starts_with(is_accent));
        whole.map(|found| self.in_source(found.start)..self.in_source(found.end - 1) + 1).collect()
    }

    fn in_source(&self, offset: usize) -> usize {
        let passed = self.shifts.partition_point(|(here, _)| *here as usize <= offset);
        let (here, there) = passed.checked_sub(1).map_or((0, 0), |last| self.shifts[last]);
        there as usize + (offset - here as usize)
    }

    fn add_markdown(&mut self, source: &str) {
        for (event, place) in
            Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).into_offset_iter()
        {
            match event {
                Event::Text(text) => self.add(&text, place.start),
                Event::Code(code) => self.add(&code, place.start + source[place].find(&*code).unwrap_or(0)),
                Event::SoftBreak => self.add("\n", place.start),
                Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link)
                | Event::Start(_) => {}
                _ => self.add(" ", place.end),
            }
        }
    }

    fn add_json(&mut self, source: &str) {
        static ESCAPES: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?:\\u[0-9a-fA-F]{4})+|\\["\\/nrt]"#).expect("a valid pattern"));
        let mut done = 0;
        for found in ESCAPES.find_iter(source) {
            if let Ok(meant) = serde_json::from_str::<String>(&format!("\"{}\"", found.as_str())) {
                self.add(&source[done..found.start()], done);
                let mut offset = found.start();
                for character in meant.chars() {
                    self.add(character.encode_utf8(&mut [0; 4]), offset);
                    offset += r"\u0000".len() * character.len_utf16();
                }
                done = found.end();
            }
        }
        self.add(&source[done..], done);
    }

    fn add_html(&mut self, source: &str) {
        const INLINE: [&str; 16] = [
            "a", "b", "i", "u", "s", "em", "strong", "span", "code", "mark", "small", "abbr", "sup", "sub", "wbr",
            "font",
        ];
        static TAG_OR_ENTITY: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"</?[a-zA-Z][^<>]*>|&#?[a-zA-Z0-9]+;").expect("a valid pattern"));
        let mut done = 0;
        for found in TAG_OR_ENTITY.find_iter(source) {
            self.add(&source[done..found.start()], done);
            let name = found.as_str().trim_start_matches(['<', '/']).split([' ', '\n', '\t', '/', '>']).next();
            if found.as_str().starts_with('&') {
                self.add(&html_escape::decode_html_entities(found.as_str()), found.start());
            } else if !INLINE.iter().any(|inline| name.is_some_and(|name| name.eq_ignore_ascii_case(inline))) {
                self.add(" ", found.start());
            }
            done = found.end();
        }
        self.add(&source[done..], done);
    }

    /// `piece` starts at `offset` in the source.
    fn add(&mut self, piece: &str, offset: usize) {
        let mut at = 0;
        while let Some(character) = piece[at..].chars().next() {
            let mut length = character.len_utf8();
            match character {
                '\r' | '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {}
                '\n' if self.text.strip_suffix('-').is_some_and(|word| word.ends_with(char::is_alphabetic)) => {
                    if self.drops_hyphens {
                        self.pop();
                    }
                }
                _ if character.is_whitespace() && self.text.ends_with(' ') => {}
                _ if character.is_whitespace() => self.push(' ', offset + at),
                _ if character.is_ascii() => length = self.add_plain_run(&piece[at..], offset + at),
                _ => self.add_foreign(character, offset + at),
            }
            at += length;
        }
    }

    /// Adds the ASCII that `rest` starts with, as far as only its case changes. Gives its length.
    fn add_plain_run(&mut self, rest: &str, offset: usize) -> usize {
        let goes_on = |pair: &[u8]| matches!(pair[1], b' '..=b'~') && pair != b"  ";
        let run = &rest[..1 + rest.as_bytes().windows(2).take_while(|pair| goes_on(pair)).count()];
        self.note_place(offset);
        let start = self.text.len();
        self.text.push_str(run);
        self.text[start..].make_ascii_lowercase();
        run.len()
    }

    fn add_foreign(&mut self, character: char, offset: usize) {
        let follows_gap = self.text.strip_suffix(' ').is_some_and(|before| before.ends_with(is_written_without_spaces));
        if follows_gap && is_written_without_spaces(character) {
            self.pop();
        }
        decompose_compatible(character, |part| match part {
            '‘' | '’' | 'ʼ' => self.push('\'', offset),
            '“' | '”' | '„' => self.push('"', offset),
            '\u{2010}'..='\u{2015}' | '−' => self.push('-', offset),
            // The dot of Turkish İ.
            '\u{307}' if self.text.ends_with('i') => {}
            'ς' => self.push('σ', offset),
            _ => part.to_lowercase().for_each(|lower| self.push(lower, offset)),
        });
    }

    fn push(&mut self, character: char, offset: usize) {
        self.note_place(offset);
        self.text.push(character);
    }

    /// What is added next stands at `offset` in the source.
    fn note_place(&mut self, offset: usize) {
        let (here, there) = self.shifts.last().copied().unwrap_or_default();
        if there as usize + (self.text.len() - here as usize) != offset {
            self.shifts.push((self.text.len() as u32, offset as u32));
        }
    }

    fn pop(&mut self) {
        self.text.pop();
        self.shifts.pop_if(|(here, _)| *here as usize >= self.text.len());
    }
}

/// Not the vowel signs of Indian scripts, which are letters of their own.
fn is_accent(character: char) -> bool {
    matches!(character, '\u{300}'..='\u{36f}' | '\u{3099}' | '\u{309a}')
}

/// Chinese, Japanese and Thai break a line anywhere.
pub fn is_written_without_spaces(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{e7f}' | '\u{2e80}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff00}'..='\u{ff9f}')
}
