//! `jq` over a body: each of its JSON values, or each of its events.

use super::jq::{Program, Value, read_json};
use super::{Filtered, Notes, Source, check_size};
use crate::document::{EventScanner, Framing};
use crate::error::quote_start;

const MOST_GRAPHQL_ERRORS: usize = 10;
/// Freeing a document this large takes a good part of the time, and its worker will not be reused.
const NOT_WORTH_FREEING: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Strings {
    Quoted,
    /// For a later filter to read as HTML.
    Bare,
}

/// The outputs, one a line.
pub fn run(program: &Program, page: &[u8], source: &Source, strings: Strings, notes: &mut Notes) -> Filtered {
    let text = str::from_utf8(page).map_err(|_| "`jq` needs JSON, and the body is binary")?;
    let mut lines = Vec::new();
    for (index, input) in inputs(text, source).enumerate() {
        let input = input.map_err(|error| {
            let start = &text[..text.floor_char_boundary(80)];
            format!("`jq` needs JSON, but the body is not ({error}); it starts: {}", quote_start(start))
        })?;
        note_graphql_errors(&input, notes);
        if index == 0 && page.len() > NOT_WORTH_FREEING {
            std::mem::forget(input.clone());
        }
        for output in program.run(input) {
            match output? {
                Value::Text(text) if strings == Strings::Bare => lines.extend_from_slice(text.as_bytes()),
                value => value.write_json(&mut lines).map_err(|error| error.to_string())?,
            }
            lines.push(b'\n');
            check_size(lines.len())?;
        }
    }
    lines.pop();
    String::from_utf8(lines).map_err(|error| error.to_string())
}

fn inputs<'a>(text: &'a str, source: &Source) -> Box<dyn Iterator<Item = Filtered<Value>> + 'a> {
    if source.framing != Some(Framing::Sse) {
        // A stream that was stopped may end in the middle of a line.
        let whole_lines = text.rfind('\n').filter(|_| source.is_cut).map_or(text, |end| &text[..end]);
        return Box::new(read_json(whole_lines));
    }
    let mut scanner = EventScanner::new(Framing::Sse);
    let is_whole = !source.is_cut;
    let events = std::iter::from_fn(move || {
        scanner.next_event(text.as_bytes()).or_else(|| is_whole.then(|| scanner.last_event(text.as_bytes()))?)
    });
    // Model APIs end their streams with `[DONE]`, which is no event of interest.
    Box::new(events.filter(|data| data != b"[DONE]").map(|data| {
        let data = String::from_utf8_lossy(&data);
        let mut values = read_json(&data);
        match (values.next(), values.next()) {
            (Some(Ok(only)), None) => Ok(only),
            _ => Ok(Value::from(&*data)),
        }
    }))
}

/// A GraphQL server reports failure with status 200, beside the `data` that a program looks at.
fn note_graphql_errors(reply: &Value, notes: &mut Notes) {
    let Value::Object(fields) = reply else { return };
    let Some(Value::Array(errors)) = fields.get("errors") else { return };
    if fields.keys().all(|key| matches!(key.as_str(), "data" | "errors" | "extensions")) {
        let messages =
            errors.iter().filter_map(|error| Some(quote_start(error.get(&"message".into()).ok()?.text().ok()?)));
        notes.errors.extend(messages.take(MOST_GRAPHQL_ERRORS.saturating_sub(notes.errors.len())));
    }
}
