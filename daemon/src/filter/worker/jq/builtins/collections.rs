//! Builtins over arrays and objects.

use std::cmp::Ordering;

use jaq_core::ValT;

use super::Builtin;
use crate::filter::worker::jq::value::{Error, Result, Value};

pub fn all() -> Vec<Builtin> {
    vec![
        builtin!("length", |input| length(&input)),
        builtin!("keys_unsorted", |input| keys(input)),
        builtin!("keys", |input| match &input {
            Value::Object(object) => Ok(object.sorted_keys().into_iter().cloned().map(Value::Text).collect()),
            _ => keys(input),
        }),
        builtin!("has", |input, key| has(&input, &key)),
        builtin!("contains", |input, part| check_contains(&input, &part)),
        builtin!("indices", |input, part| indices(&input, part)),
        builtin!("reverse", |input| match input.items() {
            Err(_) if length(&input)? == Value::from(0usize) => Ok(Vec::new()),
            items => Ok(items?.iter().rev().cloned().collect()),
        }),
        builtin!("flatten", |input, depth| flatten(input, depth.float()?)),
        builtin!("to_entries", |input| {
            let entry = |(key, value)| Value::object([("key", key), ("value", value)]);
            input.key_values().map(|pair| pair.map(entry)).collect::<Result>()
        }),
        builtin!("from_entries", |input| {
            Value::from_map(input.values().map(|entry| key_and_value(&entry?)).collect::<Result<Vec<_>>>()?)
        }),
        builtin!("bsearch", |input, wanted| Ok(match input.items()?.binary_search_by(|it| it.compare(&wanted)) {
            Ok(at) => at as i64,
            Err(before) => -1 - before as i64,
        })),
        builtin!("_sort_by", |input, keys| Ok(items_of(&sorted(&input, &keys)?))),
        builtin!("_group_by", |input, keys| {
            Ok(sorted(&input, &keys)?.chunk_by(|left, right| left.0 == right.0).map(items_of).collect::<Value>())
        }),
        builtin!("_min_by", |input, keys| Ok(keyed(&input, &keys)?.min_by(by_key).map(|(_, item)| item.clone()))),
        builtin!("_max_by", |input, keys| Ok(keyed(&input, &keys)?.max_by(by_key).map(|(_, item)| item.clone()))),
        builtin!("_setpath", |input, path, value| {
            let mut whole = input;
            whole.replace_at(path.items()?, value)?;
            Ok(whole)
        }),
        builtin!("delpaths", |input, paths| {
            let mut whole = input;
            whole.delete_paths(paths.items()?.iter().map(Value::items).collect::<Result<_>>()?)?;
            Ok(whole)
        }),
    ]
}

fn length(input: &Value) -> Result {
    Ok(match input {
        Value::Null => 0usize.into(),
        Value::Bool(_) => return Err(input.is_not("something with a length")),
        Value::Number(number) => number.magnitude().into(),
        Value::Text(text) => text.chars().count().into(),
        Value::Array(items) => items.len().into(),
        Value::Object(object) => object.len().into(),
    })
}

fn keys(input: Value) -> Result {
    input.key_values().map(|pair| Ok(pair?.0)).collect()
}

fn has(input: &Value, key: &Value) -> Result<bool> {
    match (input, key) {
        (Value::Null, _) => Ok(false),
        (Value::Object(object), _) => Ok(object.contains_key(key.text()?)),
        (Value::Array(items), _) => Ok((0.0..items.len() as f64).contains(&key.float()?.trunc())),
        _ => Err(input.is_not("an array or an object, to look for a key")),
    }
}

fn check_contains(whole: &Value, part: &Value) -> Result<bool> {
    if whole.type_name() != part.type_name() || whole.as_bool() != part.as_bool() {
        return Err(Error::str(format!("cannot look for {} in {}", part.quoted(), whole.quoted())));
    }
    Ok(contains(whole, part))
}

fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Text(whole), Value::Text(part)) => whole.contains(part.as_str()),
        (Value::Array(whole), Value::Array(parts)) => {
            parts.iter().all(|part| whole.iter().any(|it| contains(it, part)))
        }
        (Value::Object(whole), Value::Object(parts)) => {
            parts.iter().all(|(key, part)| whole.get(key).is_some_and(|it| contains(it, part)))
        }
        _ => whole == part,
    }
}

fn indices(input: &Value, part: Value) -> Result {
    match (input, &part) {
        (Value::Text(text), Value::Text(part)) => {
            let starts_here = |byte: usize| !part.is_empty() && text[byte..].starts_with(part.as_str());
            let places = text.char_indices().enumerate().filter(|(_, (byte, _))| starts_here(*byte));
            Ok(places.map(|(at, _)| at.into()).collect())
        }
        (Value::Array(_), Value::Array(_)) => input.get(&part),
        (Value::Array(_), _) => input.get(&vec![part].into()),
        _ => input.get(&part),
    }
}

fn flatten(input: Value, depth: f64) -> Result<Vec<Value>> {
    fn add_to(flat: &mut Vec<Value>, item: &Value, depth: f64) {
        match item {
            Value::Array(items) if depth != 0.0 => items.iter().for_each(|item| add_to(flat, item, depth - 1.0)),
            _ => flat.push(item.clone()),
        }
    }
    if depth < 0.0 {
        return Err(Error::str("flatten's depth cannot be negative"));
    }
    let mut flat = Vec::new();
    for item in input.values() {
        add_to(&mut flat, &item?, depth);
    }
    Ok(flat)
}

fn key_and_value(entry: &Value) -> Result<(Value, Value)> {
    let mut key = Value::Null;
    for name in ["key", "Key", "name", "Name"] {
        if !key.as_bool() {
            key = entry.get(&name.into())?;
        }
    }
    let value_name = if has(entry, &"value".into())? { "value" } else { "Value" };
    Ok((key, entry.get(&value_name.into())?))
}

/// An item after its key.
type Keyed<'a> = (&'a Value, &'a Value);

fn keyed<'a>(items: &'a Value, keys: &'a Value) -> Result<impl Iterator<Item = Keyed<'a>>> {
    let items = items.items()?;
    Ok(keys.items()?.iter().zip(items))
}

fn sorted<'a>(items: &'a Value, keys: &'a Value) -> Result<Vec<Keyed<'a>>> {
    let mut pairs: Vec<_> = keyed(items, keys)?.collect();
    pairs.sort_by(by_key);
    Ok(pairs)
}

fn by_key(left: &Keyed<'_>, right: &Keyed<'_>) -> Ordering {
    left.0.compare(right.0)
}

fn items_of(pairs: &[Keyed<'_>]) -> Value {
    pairs.iter().map(|(_, item)| (*item).clone()).collect()
}
