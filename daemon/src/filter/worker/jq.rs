//! `jq`, by jaq.

use bytes::Bytes;
use jaq_core::data::JustLut;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Filter, Vars};
use jaq_json::write::Pp;
use jaq_json::{Num, Val};

use super::{Filtered, Source, check_size, values};
use crate::document::{EventScanner, Framing};
use crate::error::excerpt;

pub struct Program(Filter<JustLut<Val>>);

#[derive(Clone, Copy, PartialEq)]
pub enum Strings {
    Quoted,
    /// For a later filter to read as HTML.
    Bare,
}

impl Program {
    pub fn compile(code: &str) -> Filtered<Self> {
        let prelude =
            load::parse(include_str!("prelude.jq"), |parser| parser.defs()).ok_or("the jq prelude is broken")?;
        let definitions = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(prelude);
        let functions =
            jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs()).filter(|(name, ..)| *name != "env");
        let arena = Arena::default();
        let modules =
            Loader::new(definitions).load(&arena, File { code, path: () }).map_err(|errors| match errors.first() {
                Some((_, load::Error::Lex(all))) if let Some((expected, found)) = all.first() => {
                    at(code, found, &format!("expected {}", expected.as_str()))
                }
                Some((_, load::Error::Parse(all))) if let Some((expected, found)) = all.first() => {
                    at(code, found, &format!("expected {}", expected.as_str()))
                }
                _ => "`jq` cannot import modules".into(),
            })?;
        Compiler::default().with_funs(functions).compile(modules).map(Self).map_err(|errors| {
            match errors.first().and_then(|(_, all)| all.first()) {
                Some((name, what)) => at(code, name, &format!("there is no {} `{name}`", what.as_str())),
                None => "`jq` does not compile".into(),
            }
        })
    }

    /// The outputs for each JSON value or event in `page`, one a line.
    pub fn run(&self, page: &Bytes, source: &Source, strings: Strings) -> Filtered {
        let mut lines = Vec::new();
        // A stream that was stopped may end in the middle of a line.
        let whole_lines =
            page.slice(..memchr::memrchr(b'\n', page).filter(|_| source.is_cut).map_or(page.len(), |end| end + 1));
        for input in inputs(&whole_lines, source.framing) {
            let input = input.map_err(|error| {
                format!(
                    "`jq` needs JSON, but the body is not ({error}); it starts: {}",
                    excerpt(&String::from_utf8_lossy(&page[..page.len().min(80)]))
                )
            })?;
            // Freeing a large document would take a good part of the time, and its worker will not be reused.
            if page.len() > 8 << 20 && source.framing.is_none() && lines.is_empty() {
                std::mem::forget(input.clone());
            }
            for output in self.0.id.run((Ctx::<JustLut<Val>>::new(&self.0.lut, Vars::new([])), input)) {
                let value = output.map_err(|exception| match exception.get_err() {
                    Ok(error) => format!("`jq` failed: {}", both_ends(&error.to_string())),
                    Err(_) => "`jq` called halt; use `empty`, `first` or `limit` to stop early".into(),
                })?;
                match &value {
                    _ if !is_json(&value) => {
                        return Err(
                            "`jq` gave NaN, an infinity or a key that is no string, which JSON cannot hold".into()
                        );
                    }
                    Val::TStr(text) if strings == Strings::Bare => lines.extend_from_slice(text),
                    _ => jaq_json::write::write(&mut lines, &Pp::default(), 0, &value)
                        .map_err(|error| error.to_string())?,
                }
                lines.push(b'\n');
                check_size(lines.len())?;
            }
        }
        lines.pop();
        Ok(String::from_utf8(lines).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }
}

/// jaq has more values than JSON does.
fn is_json(value: &Val) -> bool {
    match value {
        Val::Num(Num::Float(number)) => number.is_finite(),
        Val::BStr(_) => false,
        Val::Arr(items) => items.iter().all(is_json),
        Val::Obj(fields) => fields.iter().all(|(key, field)| matches!(key, Val::TStr(_)) && is_json(field)),
        _ => true,
    }
}

fn inputs<'a>(page: &'a Bytes, framing: Option<Framing>) -> Box<dyn Iterator<Item = Filtered<Val>> + 'a> {
    if framing != Some(Framing::Sse) {
        return Box::new(values::parse(page));
    }
    let mut scanner = EventScanner::new(Framing::Sse);
    // Model APIs end their streams with `[DONE]`, which is no event of interest.
    let events = std::iter::from_fn(move || scanner.next_event(page)).filter(|data| data != b"[DONE]").map(Bytes::from);
    Box::new(events.map(|data| {
        let mut values = values::parse(&data);
        let only = values.next().and_then(Result::ok).filter(|_| values.next().is_none());
        Ok(only.unwrap_or_else(|| Val::utf8_str(data.clone())))
    }))
}

/// A message that points at `part`, which is a slice of `code`.
fn at(code: &str, part: &str, problem: &str) -> String {
    let offset = part.as_ptr().addr().checked_sub(code.as_ptr().addr()).filter(|offset| code.is_char_boundary(*offset));
    let (before, after) = code.split_at(offset.unwrap_or(code.len()));
    let lead = &before[before.ceil_char_boundary(before.len().saturating_sub(40))..];
    format!("`jq` is wrong at character {}: {problem}, at `{lead}⟨here⟩{}`", before.chars().count() + 1, excerpt(after))
}

/// jaq quotes the whole offending value in the middle of its message.
fn both_ends(message: &str) -> String {
    const KEPT: usize = 120;
    if message.len() <= 3 * KEPT {
        return message.to_owned();
    }
    format!(
        "{} … {}",
        &message[..message.floor_char_boundary(KEPT)],
        &message[message.ceil_char_boundary(message.len() - KEPT)..]
    )
}
