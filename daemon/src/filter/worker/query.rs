//! `jq` over a body's values.

use url::Url;

use super::jq::{Program, Value};
use super::{Filtered, Notes, Source, check_size, inputs};
use crate::error::quote_start;
use crate::filter::{Filters, Format};

const MOST_GRAPHQL_ERRORS: usize = 10;
/// Freeing a document this large takes a good part of the time, and its worker will not be reused.
const NOT_WORTH_FREEING: usize = 8 << 20;

pub struct Query<'a> {
    program: Program,
    filters: &'a Filters,
    source: &'a Source,
}

impl<'a> Query<'a> {
    pub fn compile(code: &str, filters: &'a Filters, source: &'a Source) -> Filtered<Self> {
        Ok(Self { program: Program::compile(code)?, filters, source })
    }

    /// The outputs, one a line: for each value of these pages or, with `slurp`, for the array of them all.
    pub fn run(&self, pages: &[(&Url, &[u8])], notes: &mut Notes) -> Filtered {
        let mut lines = Vec::new();
        let mut slurped = Vec::new();
        for (url, page) in pages {
            let text = str::from_utf8(page).map_err(|_| "`jq` needs text, and the body is binary")?;
            for (index, input) in inputs::read(text, self.filters.parse, self.source, url, notes)?.enumerate() {
                let input = input?;
                note_graphql_errors(&input, notes);
                if index == 0 && page.len() > NOT_WORTH_FREEING {
                    std::mem::forget(input.clone());
                }
                if self.filters.slurp { slurped.push(input) } else { self.write_outputs(input, &mut lines)? }
            }
        }
        if self.filters.slurp {
            self.write_outputs(slurped.into(), &mut lines)?;
        }
        lines.pop();
        String::from_utf8(lines).map_err(|error| error.to_string())
    }

    fn write_outputs(&self, input: Value, lines: &mut Vec<u8>) -> Filtered<()> {
        let strings_are_bare = self.filters.read_html() || self.filters.format == Some(Format::Text);
        for output in self.program.run(input) {
            match output? {
                Value::Text(text) if strings_are_bare => lines.extend_from_slice(text.as_bytes()),
                value => value.write_json(lines).map_err(|error| error.to_string())?,
            }
            lines.push(b'\n');
            check_size(lines.len())?;
        }
        Ok(())
    }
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
