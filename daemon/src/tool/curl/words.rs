//! Splitting a pasted command into words, as bash or cmd would. Nothing is expanded or run.
//! (The shlex crate lacks `$'…'`, which browsers' "Copy as cURL" writes.)

use std::iter::Peekable;
use std::str::CharIndices;

use crate::error::{Error, Result, invalid};

const MOST_WORDS: usize = 4000;

/// Bytes, because `$'\xff'` is no text.
pub type Word = Vec<u8>;

#[derive(Default)]
pub struct Pipeline {
    /// Each as its words.
    pub commands: Vec<Vec<Word>>,
    /// The input of the first.
    pub here_document: Option<Vec<u8>>,
}

/// A `<<WORD` whose text starts on the next line.
struct OpenDocument {
    at: usize,
    end: Word,
    is_quoted: bool,
    strips_tabs: bool,
}

pub fn split(text: &str) -> Result<Pipeline> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let text = text.trim_prefix("$ ");
    // Chrome's "Copy as cURL (cmd)" ends each line with a caret, and its newer versions put one before each quote.
    let is_continued = text.contains('\n') && text.lines().next().is_some_and(|line| line.trim_end().ends_with(" ^"));
    if is_continued || text.split_whitespace().take(4).any(|word| word.starts_with("^\"")) {
        return Ok(Pipeline { commands: vec![split_for_cmd(text)?], here_document: None });
    }
    Bash { text, rest: text.char_indices().peekable() }.pipeline()
}

struct Bash<'a> {
    text: &'a str,
    rest: Peekable<CharIndices<'a>>,
}

impl Bash<'_> {
    fn pipeline(mut self) -> Result<Pipeline> {
        let mut open_document = None;
        let mut here_document = None;
        let mut commands = Vec::new();
        let mut words = Vec::new();
        let mut word = None::<Word>;
        while let Some((at, c)) = self.rest.next() {
            check_length(words.len().max(commands.len() * MOST_WORDS / 4))?;
            match c {
                '\n' if let Some(open) = open_document.take() => {
                    words.extend(word.take());
                    here_document = Some(self.here_document(&open)?);
                }
                '<' if commands.is_empty() && here_document.is_none() && self.take('<') => {
                    words.extend(word.take());
                    open_document = Some(self.open_document(at));
                }
                _ if c.is_whitespace() => words.extend(word.take()),
                '#' if word.is_none() => while self.rest.next_if(|(_, c)| *c != '\n').is_some() {},
                '|' => {
                    words.extend(word.take());
                    commands.push(std::mem::take(&mut words));
                }
                '\\' if self.ends_line() => {}
                '\\' => push(word.get_or_insert_default(), self.next(at, "a backslash")?),
                '\'' => self.single_quoted(at, word.get_or_insert_default())?,
                '"' => self.double_quoted(at, word.get_or_insert_default())?,
                '$' if self.take('\'') => self.escaped(at, word.get_or_insert_default())?,
                ';' if self.rest.peek().is_none() => {}
                ';' | '<' | '>' => {
                    return Err(
                        self.wrong(at, &format!("`{c}` needs a shell; give one curl command, and quote its values"))
                    );
                }
                '&' if word.is_none() => return Err(self.wrong(at, "`&` needs a shell; give one curl command")),
                _ => self.literal(at, c, word.get_or_insert_default())?,
            }
        }
        words.extend(word);
        commands.push(words);
        match open_document {
            Some(open) => Err(self.wrong(open.at, "the here-document has no text")),
            None => Ok(Pipeline { commands, here_document }),
        }
    }

    fn open_document(&mut self, at: usize) -> OpenDocument {
        let mut open = OpenDocument { at, end: Word::new(), is_quoted: false, strips_tabs: self.take('-') };
        while self.take(' ') {}
        while let Some((_, c)) = self.rest.next_if(|(_, c)| !c.is_whitespace() && *c != '|') {
            if "'\"\\".contains(c) { open.is_quoted = true } else { push(&mut open.end, c) }
        }
        open
    }

    fn here_document(&mut self, open: &OpenDocument) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        while self.rest.peek().is_some() {
            let mut line = Word::new();
            while open.strips_tabs && self.take('\t') {}
            while let Some((at, c)) = self.rest.next().filter(|(_, c)| *c != '\n') {
                match c {
                    _ if open.is_quoted => push(&mut line, c),
                    '\\' if self.take('\n') => {}
                    '\\' => push(&mut line, self.rest.next_if(|(_, c)| "$`\\".contains(*c)).map_or('\\', |(_, c)| c)),
                    _ => self.literal(at, c, &mut line)?,
                }
            }
            if line.trim_ascii() == open.end {
                return Ok(text);
            }
            text.extend(line.trim_suffix(b"\r").iter().chain(b"\n"));
        }
        Err(self.wrong(open.at, "the here-document is never closed"))
    }

    /// Sending `$TOKEN` as it stands would look like a request that was made as written.
    fn literal(&mut self, at: usize, c: char, word: &mut Word) -> Result<()> {
        let starts_name = |(_, next): &(usize, char)| next.is_ascii_alphabetic() || "_{(".contains(*next);
        if c == '`' || (c == '$' && self.rest.peek().is_some_and(starts_name)) {
            return Err(
                self.wrong(at, "no shell expands this; write the value itself, in single quotes, or use a `profile`")
            );
        }
        push(word, c);
        Ok(())
    }

    fn single_quoted(&mut self, start: usize, word: &mut Word) -> Result<()> {
        while !self.take('\'') {
            push(word, self.next(start, "a quote")?);
        }
        Ok(())
    }

    fn double_quoted(&mut self, start: usize, word: &mut Word) -> Result<()> {
        while !self.take('"') {
            let at = self.rest.peek().map_or(start, |(at, _)| *at);
            match self.next(start, "a quote")? {
                '\\' if self.take('\n') => {}
                '\\' => push(word, self.rest.next_if(|(_, c)| "$`\"\\".contains(*c)).map_or('\\', |(_, c)| c)),
                c => self.literal(at, c, word)?,
            }
        }
        Ok(())
    }

    /// The inside of `$'…'`.
    fn escaped(&mut self, start: usize, word: &mut Word) -> Result<()> {
        while !self.take('\'') {
            match self.next(start, "a quote")? {
                '\\' if let Some(octal) = self.number(8, 3) => word.push(octal as u8),
                '\\' => match self.next(start, "a quote")? {
                    'x' if let Some(byte) = self.number(16, 2) => word.push(byte as u8),
                    c @ ('u' | 'U') if let Some(code) = self.number(16, if c == 'u' { 4 } else { 8 }) => {
                        push(word, char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
                    }
                    c if let Some(index) = "abefnrtv\\'\"?".find(c) => {
                        word.push(b"\x07\x08\x1b\x0c\n\r\t\x0b\\'\"?"[index])
                    }
                    c => "\\".chars().chain([c]).for_each(|c| push(word, c)),
                },
                c => push(word, c),
            }
        }
        Ok(())
    }

    fn number(&mut self, radix: u32, most_digits: usize) -> Option<u32> {
        let digit = |_| self.rest.next_if(|(_, c)| c.is_digit(radix))?.1.to_digit(radix);
        (0..most_digits).map_while(digit).reduce(|number, digit| number * radix + digit)
    }

    /// Passes a line's end, and any spaces that a web page left before it.
    fn ends_line(&mut self) -> bool {
        let mut ahead = self.rest.clone();
        while ahead.next_if(|(_, c)| " \t\r".contains(*c)).is_some() {}
        let ends = ahead.next().is_none_or(|(_, c)| c == '\n');
        if ends {
            self.rest = ahead;
        }
        ends
    }

    fn take(&mut self, wanted: char) -> bool {
        self.rest.next_if(|(_, c)| *c == wanted).is_some()
    }

    fn next(&mut self, start: usize, what: &str) -> Result<char> {
        self.rest.next().map(|(_, c)| c).ok_or_else(|| self.wrong(start, &format!("{what} is never closed")))
    }

    fn wrong(&self, at: usize, problem: &str) -> Error {
        invalid(format!("`curl` is wrong at character {}: {problem}", self.text[..at].chars().count() + 1))
    }
}

/// cmd takes its carets out; then the C runtime reads quotes and backslashes.
fn split_for_cmd(text: &str) -> Result<Vec<Word>> {
    let mut characters = text.chars().filter(|c| *c != '\r');
    let unescaped = std::iter::from_fn(|| match characters.next()? {
        '^' => characters.next().and_then(|c| if c == '\n' { characters.next() } else { Some(c) }),
        c => Some(c),
    });
    let mut words = Vec::new();
    let mut word = None::<Word>;
    let mut is_quoted = false;
    let mut backslashes = 0;
    for c in unescaped {
        check_length(words.len())?;
        match c {
            '"' => {
                let word = word.get_or_insert_default();
                word.truncate(word.len() - backslashes + backslashes / 2);
                if backslashes % 2 == 1 { word.push(b'"') } else { is_quoted = !is_quoted }
            }
            _ if c.is_whitespace() && !is_quoted => words.extend(word.take()),
            _ => push(word.get_or_insert_default(), c),
        }
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
    }
    words.extend(word);
    Ok(words)
}

fn check_length(words: usize) -> Result<()> {
    if words > MOST_WORDS {
        Err(invalid(format!("`curl` takes at most {MOST_WORDS} words and 4 pipes; quote its data")))
    } else {
        Ok(())
    }
}

fn push(word: &mut Word, c: char) {
    word.extend(c.encode_utf8(&mut [0; 4]).as_bytes());
}
