//! What `jq` gets from a body: each JSON value, event or message, or one table, document or text.

mod documents;
mod quotes;
mod table;
mod xml;

pub use documents::read_yaml;
use url::Url;

use super::jq::{Value, read_json};
use super::{Filtered, Notes, Source};
use crate::document::{EventScanner, Framing, Syntax};
use crate::error::quote_start;
use crate::filter::Parse;

type Inputs<'a> = Box<dyn Iterator<Item = Filtered<Value>> + 'a>;

pub fn read<'a>(
    text: &'a str,
    chosen: Option<Parse>,
    source: &Source,
    url: &Url,
    notes: &mut Notes,
) -> Filtered<Inputs<'a>> {
    let framing = Framing::of(&source.media_type);
    if framing == Some(Framing::Sse) && chosen != Some(Parse::Text) {
        return Ok(events(text, source.is_cut));
    }
    // A stream that was stopped may end in the middle of a line.
    let text = if source.is_cut { text.rfind('\n').map_or(text, |end| &text[..end]) } else { text };
    let parse = match chosen {
        Some(parse) => parse,
        None if framing == Some(Framing::Messages) => return Ok(Box::new(text.lines().map(json_or_text).map(Ok))),
        None if source.media_type.contains("json") => Parse::Json,
        None => match read_json(text).collect::<Result<Vec<_>, _>>() {
            // One column of numbers is no JSON text, though jq would read it.
            Ok(values)
                if values.len() != 1
                    && let Some(table @ (Parse::Csv | Parse::Tsv)) = stated(source, url) =>
            {
                table
            }
            Ok(values) => return Ok(Box::new(values.into_iter().map(Ok))),
            Err(error) => guess(text, &error, source, url, notes)?,
        },
    };
    let values = match parse {
        Parse::Json => return Ok(Box::new(read_json(text).map(|value| value.map_err(|error| not_json(text, &error))))),
        Parse::Yaml => read_yaml(text)?.iter().map(Value::from).collect(),
        Parse::Toml => vec![documents::read_toml(text)?],
        Parse::Csv | Parse::Tsv => vec![table::read(text, parse, notes)?],
        Parse::Xml => vec![xml::read(text)?],
        Parse::Text => vec![text.into()],
    };
    Ok(Box::new(values.into_iter().map(Ok)))
}

/// For a body that is not JSON, for the reason `error`.
fn guess(text: &str, error: &str, source: &Source, url: &Url, notes: &mut Notes) -> Filtered<Parse> {
    match stated(source, url) {
        // Most likely a login page or an error, where data was expected.
        _ if source.syntax == Syntax::Html => Err(not_json(text, error) + ". Read HTML by `select` or `format`"),
        Some(parse) => Ok(parse),
        None if source.syntax == Syntax::Xml => Ok(Parse::Xml),
        None => {
            if text.trim_start().starts_with(['{', '[']) {
                notes.warnings.add(format!("The body is not valid JSON ({error}), so `jq` got it as one string"));
            }
            Ok(Parse::Text)
        }
    }
}

/// By the content type, or else by the URL's extension.
fn stated(source: &Source, url: &Url) -> Option<Parse> {
    let subtype = source.media_type.rsplit(['/', '+']).next().unwrap_or_default().trim_start_matches("x-");
    named(subtype).or_else(|| named(&url.path().rsplit_once('.')?.1.to_ascii_lowercase()))
}

fn named(subtype_or_extension: &str) -> Option<Parse> {
    Some(match subtype_or_extension {
        "json" | "jsonl" | "ndjson" => Parse::Json,
        "csv" | "comma-separated-values" => Parse::Csv,
        "tsv" | "tab-separated-values" => Parse::Tsv,
        "yaml" | "yml" => Parse::Yaml,
        "toml" => Parse::Toml,
        "xml" | "rss" | "atom" => Parse::Xml,
        _ => return None,
    })
}

fn not_json(text: &str, error: &str) -> String {
    let start = quote_start(&text[..text.floor_char_boundary(80)]);
    format!("`jq` needs JSON or `parse`, but the body is not JSON ({error}); it starts: {start}")
}

fn events(text: &str, is_cut: bool) -> Inputs<'_> {
    let mut scanner = EventScanner::new(Framing::Sse);
    let events = std::iter::from_fn(move || match scanner.next_event(text.as_bytes()) {
        None if !is_cut => scanner.last_event(text.as_bytes()),
        event => event,
    });
    // Model APIs end their streams with `[DONE]`, which is no event of interest.
    Box::new(events.filter(|data| data != b"[DONE]").map(|data| Ok(json_or_text(&String::from_utf8_lossy(&data)))))
}

fn json_or_text(text: &str) -> Value {
    let mut values = read_json(text);
    match (values.next(), values.next()) {
        (Some(Ok(only)), None) => only,
        _ => text.into(),
    }
}
