//! Builtins over strings.

use jaq_core::ValT;

use super::Builtin;
use crate::filter::worker::jq::value::{Result, Value};

pub fn all() -> Vec<Builtin> {
    vec![
        builtin!("utf8bytelength", |input| Ok(input.text()?.len())),
        builtin!("ascii_downcase", |input| Ok(input.text()?.to_ascii_lowercase())),
        builtin!("ascii_upcase", |input| Ok(input.text()?.to_ascii_uppercase())),
        builtin!("startswith", |input, start| Ok(input.text()?.starts_with(start.text()?))),
        builtin!("endswith", |input, end| Ok(input.text()?.ends_with(end.text()?))),
        builtin!("ltrimstr", |input, start| {
            Ok(input.text()?.strip_prefix(start.text()?).map_or_else(|| input.clone(), Value::from))
        }),
        builtin!("rtrimstr", |input, end| {
            Ok(input.text()?.strip_suffix(end.text()?).map_or_else(|| input.clone(), Value::from))
        }),
        builtin!("trim", |input| Ok(input.text()?.trim())),
        builtin!("ltrim", |input| Ok(input.text()?.trim_start())),
        builtin!("rtrim", |input| Ok(input.text()?.trim_end())),
        builtin!("explode", |input| Ok(input.text()?.chars().map(|it| Value::from(it as usize)).collect::<Value>())),
        builtin!("implode", |input| input.items()?.iter().map(character).collect::<Result<String>>()),
        builtin!("split", |input, separator| {
            input.text()?;
            input / separator
        }),
        builtin!("join", |input, separator| join(input, &separator)),
    ]
}

fn character(code: &Value) -> Result<char> {
    if code.is_nan() {
        return Err(code.is_not("a code point"));
    }
    Ok(u32::try_from(code.float()? as i64).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER))
}

fn join(items: Value, separator: &Value) -> Result<String> {
    let mut joined = String::new();
    for (index, item) in items.values().enumerate() {
        if index > 0 && *separator != Value::Null {
            joined.push_str(separator.text()?);
        }
        match item? {
            Value::Null => {}
            container @ (Value::Array(_) | Value::Object(_)) => return Err(container.is_not("a piece to join")),
            scalar => joined.push_str(&scalar.to_text()),
        }
    }
    Ok(joined)
}
