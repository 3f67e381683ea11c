//! JSON text into values. serde_json would lose a number's digits, and refuses half a surrogate pair.

use ecow::EcoString;
use hifijson::escape::Lex as _;
use hifijson::num::LexWrite as _;
use hifijson::str::LexWrite as _;
use hifijson::token::Lex;
use hifijson::{Error, Expect, Read as _, SliceLexer};

use super::object::KeyLists;
use super::{Number, Value};

/// Each JSON value in `text`, or where it stops being JSON.
pub fn read_json(text: &str) -> impl Iterator<Item = Result<Value, String>> + '_ {
    let mut reader = Reader { text, values: Vec::new(), keys: Vec::new(), key_lists: KeyLists::default() };
    let mut lexer = SliceLexer::new(text.as_bytes());
    std::iter::from_fn(move || {
        let value = reader.value(lexer.ws_peek()?, &mut lexer);
        Some(value.map_err(|error| format!("{error} at byte {}", reader.position(&lexer))))
    })
}

struct Reader<'a> {
    text: &'a str,
    /// The members of the containers that are open, so that each can be made at its final size.
    values: Vec<Value>,
    keys: Vec<EcoString>,
    key_lists: KeyLists,
}

impl Reader<'_> {
    fn value(&mut self, next: u8, lexer: &mut SliceLexer<'_>) -> Result<Value, Error> {
        match next {
            b'"' => Ok(Value::Text(self.string(lexer)?)),
            b'[' => {
                let start = self.values.len();
                lexer.discarded().seq(b']', Lex::ws_peek, |next, lexer| {
                    self.value(next, lexer).map(|item| self.values.push(item))
                })?;
                Ok(self.values.drain(start..).collect())
            }
            b'{' => {
                let first_key = self.keys.len();
                let first_value = self.values.len();
                lexer.discarded().seq(b'}', Lex::ws_peek, |next, lexer| self.entry(next, lexer))?;
                let object = self.key_lists.object(&self.keys[first_key..], self.values.drain(first_value..).collect());
                self.keys.truncate(first_key);
                Ok(object.into())
            }
            _ => scalar(next, lexer),
        }
    }

    fn entry(&mut self, next: u8, lexer: &mut SliceLexer<'_>) -> Result<(), Error> {
        let key = if next == b'"' { self.string(lexer)? } else { Err(Expect::String)? };
        lexer.expect(Lex::ws_peek, b':').ok_or(Expect::Colon)?;
        let value = self.value(lexer.ws_peek().ok_or(Expect::Value)?, lexer)?;
        self.keys.push(key);
        self.values.push(value);
        Ok(())
    }

    fn string(&self, lexer: &mut SliceLexer<'_>) -> Result<EcoString, hifijson::str::Error> {
        let add_plain = |bytes: &mut &[u8], string: &mut EcoString| {
            let place = self.text.as_bytes().subslice_range(bytes);
            let plain = place.and_then(|place| self.text.get(place)).unwrap_or_default();
            if string.is_empty() {
                *string = plain.into()
            } else {
                string.push_str(plain)
            }
            Ok(())
        };
        lexer.discarded().str_fold(EcoString::new(), add_plain, |lexer, string| {
            string.push(escape(lexer)?);
            Ok(())
        })
    }

    fn position(&self, lexer: &SliceLexer<'_>) -> usize {
        self.text.len() - lexer.as_slice().len()
    }
}

fn escape(lexer: &mut SliceLexer<'_>) -> Result<char, hifijson::str::Error> {
    let kind = lexer.take_next().ok_or(hifijson::str::Error::Eof)?;
    let digits = lexer.as_slice();
    match lexer.escape(kind).map_err(hifijson::str::Error::from) {
        // Half of a pair, as is left when JavaScript cuts a string.
        Err(error) if error.is_unicode_error() => {
            *lexer = SliceLexer::new(digits.get(4..).unwrap_or_default());
            Ok(char::REPLACEMENT_CHARACTER)
        }
        other => other,
    }
}

fn scalar(next: u8, lexer: &mut SliceLexer<'_>) -> Result<Value, Error> {
    // Python writes these, and jq reads them.
    const NOT_FINITE: [(&str, f64); 5] = [
        ("NaN", f64::NAN),
        ("-NaN", f64::NAN),
        ("nan", f64::NAN),
        ("Infinity", f64::INFINITY),
        ("-Infinity", f64::NEG_INFINITY),
    ];
    let value = match next {
        b'N' | b'n' | b'I' | b'-'
            if let Some((_, float)) = NOT_FINITE.iter().find(|(word, _)| lexer.strip_prefix(word.as_bytes())) =>
        {
            Value::from(*float)
        }
        b'0'..=b'9' | b'-' => Number::parse(lexer.num_string().validated()?.0).ok_or(Expect::Value)?.into(),
        _ => lexer.null_or_bool().ok_or(Expect::Value)?.into(),
    };
    // `2024-01-02` is not three numbers.
    match lexer.peek_next() {
        Some(byte) if byte.is_ascii_alphanumeric() || b"+-.".contains(&byte) => Err(Expect::ValueOrEnd.into()),
        _ => Ok(value),
    }
}
