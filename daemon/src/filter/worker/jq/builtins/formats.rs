//! `@csv`, `@uri` and their like.

use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::*;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::Builtin;
use crate::filter::worker::jq::value::{Result, Value};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const HTML: &[(char, &str)] = &[('<', "&lt;"), ('>', "&gt;"), ('&', "&amp;"), ('\'', "&apos;"), ('"', "&quot;")];
const TSV: &[(char, &str)] = &[('\\', r"\\"), ('\t', r"\t"), ('\r', r"\r"), ('\n', r"\n")];

pub fn all() -> Vec<Builtin> {
    vec![
        builtin!("@html", |input| Ok(escaped(&input.to_text(), HTML))),
        builtin!("@uri", |input| Ok(utf8_percent_encode(&input.to_text(), RESERVED).to_string())),
        builtin!("@urid", |input| from_uri(&input.to_text()).ok_or_else(|| input.is_not("percent-encoded text"))),
        builtin!("@base64", |input| Ok(BASE64_STANDARD.encode(input.to_text().as_bytes()))),
        builtin!("@base64d", |input| from_base64(&input.to_text()).ok_or_else(|| input.is_not("base64"))),
        builtin!("@csv", |input| row(input.items()?, ",", "", |it| format!("\"{}\"", escaped(it, &[('"', "\"\"")])))),
        builtin!("@tsv", |input| row(input.items()?, "\t", "", |text| escaped(text, TSV))),
        builtin!("@sh", |input| {
            let words = input.items().unwrap_or(std::slice::from_ref(&input));
            row(words, " ", "null", |text| format!("'{}'", escaped(text, &[('\'', r"'\''")])))
        }),
    ]
}

fn escaped(text: &str, spellings: &[(char, &str)]) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        match spellings.iter().find(|(special, _)| *special == character) {
            Some((_, spelling)) => out.push_str(spelling),
            None if character == '\0' => out.push_str(r"\0"),
            None => out.push(character),
        }
    }
    out
}

fn row(cells: &[Value], separator: &str, null: &str, quote: impl Fn(&str) -> String) -> Result<String> {
    let write = |cell: &Value| match cell {
        Value::Text(text) => Ok(quote(text)),
        Value::Array(_) | Value::Object(_) => Err(cell.is_not("one field of a row")),
        _ if *cell == Value::Null || cell.is_nan() => Ok(null.to_owned()),
        _ => Ok(cell.to_string()),
    };
    Ok(cells.iter().map(write).collect::<Result<Vec<_>>>()?.join(separator))
}

fn from_uri(text: &str) -> Option<String> {
    let starts_with_hex = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if !text.split('%').skip(1).all(starts_with_hex) {
        return None;
    }
    percent_decode_str(text).decode_utf8().ok().map(Into::into)
}

fn from_base64(text: &str) -> Option<String> {
    const LENIENT: GeneralPurposeConfig = GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true);
    let before_padding = text.split('=').next()?;
    let bytes = GeneralPurpose::new(&STANDARD, LENIENT).decode(before_padding).ok()?;
    Some(String::from_utf8_lossy_owned(bytes))
}
