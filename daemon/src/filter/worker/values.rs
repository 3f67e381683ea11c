//! JSON into jaq's values. jaq's own reader copies every string and leaves room to grow in every
//! container, which takes twenty times the text's size; this takes half that.

use std::rc::Rc;

use bytes::Bytes;
use hifijson::num::LexWrite as _;
use hifijson::str::LexAlloc;
use hifijson::token::Lex;
use hifijson::{Error, Expect, SliceLexer};
use jaq_json::{Num, Val};

/// Each JSON value in `text`, or where it stops being JSON.
pub fn parse(text: &Bytes) -> impl Iterator<Item = Result<Val, String>> + '_ {
    let mut reader = Reader { text, pending: Vec::new() };
    let mut lexer = SliceLexer::new(text);
    std::iter::from_fn(move || {
        let value = reader.value(lexer.ws_peek()?, &mut lexer);
        Some(value.map_err(|error| format!("{error} at byte {}", text.len() - lexer.as_slice().len())))
    })
}

struct Reader<'a> {
    text: &'a Bytes,
    /// The members of the containers that are open, so that each can be made at its final size.
    pending: Vec<Val>,
}

impl Reader<'_> {
    fn value(&mut self, next: u8, lexer: &mut SliceLexer<'_>) -> Result<Val, Error> {
        let start = self.pending.len();
        Ok(match next {
            b'"' => self.string(lexer)?,
            b'0'..=b'9' | b'-' => {
                let (digits, parts) = lexer.num_string().validated()?;
                Val::Num(
                    Some(digits)
                        .filter(|_| parts.is_int())
                        .and_then(|it| Num::from_str_radix(it, 10))
                        .unwrap_or_else(|| Num::Dec(Rc::new(digits.into()))),
                )
            }
            b'[' => {
                lexer.discarded().seq(b']', Lex::ws_peek, |next, lexer| {
                    self.value(next, lexer).map(|item| self.pending.push(item))
                })?;
                Val::Arr(Rc::new(self.pending.drain(start..).collect()))
            }
            b'{' => {
                lexer.discarded().seq(b'}', Lex::ws_peek, |next, lexer| {
                    let key = if next == b'"' { self.string(lexer)? } else { Err(Expect::String)? };
                    lexer.expect(Lex::ws_peek, b':').ok_or(Expect::Colon)?;
                    let value = self.value(lexer.ws_peek().ok_or(Expect::Value)?, lexer)?;
                    self.pending.extend([key, value]);
                    Ok::<_, Error>(())
                })?;
                let mut members = self.pending.drain(start..);
                let mut object = jaq_json::Map::with_capacity_and_hasher(members.len() / 2, Default::default());
                object.extend(std::iter::from_fn(|| members.next().zip(members.next())));
                Val::obj(object)
            }
            _ => lexer.null_or_bool().ok_or(Expect::Value)?.map_or(Val::Null, Val::Bool),
        })
    }

    /// One with no escape stays a slice of the text.
    fn string(&self, lexer: &mut SliceLexer<'_>) -> Result<Val, Error> {
        Ok(match lexer.discarded().str_string()? {
            std::borrow::Cow::Borrowed(text) => Val::utf8_str(self.text.slice_ref(text.as_bytes())),
            std::borrow::Cow::Owned(text) => Val::utf8_str(text),
        })
    }
}
