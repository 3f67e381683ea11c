//! The kinds of value that an argument can have. Models may send any of them as a JSON string.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde_json::{Map, Value, json};
use url::Url;

use super::{Group, RawArguments, wrong};
use crate::error::{Result, invalid, quote_start, suggest};
use crate::json;

/// Far beyond any real wait, and far short of overflowing a clock.
const LONGEST_MS: u64 = 30 * 24 * 3_600_000;
const LONGEST_SECONDS: f64 = 86_400.0;
const LONGEST_REPEATED_KEY: usize = 128;

pub trait ArgumentType: Sized {
    fn schema() -> Value;

    /// `None` for a value that stands for no value. `name` is for the error.
    fn parse(value: Value, name: &str) -> Result<Option<Self>>;
}

impl ArgumentType for String {
    fn schema() -> Value {
        json!({ "type": "string" })
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        scalar(value).map(Some).ok_or_else(|| wrong(name, "a string"))
    }
}

impl ArgumentType for Url {
    fn schema() -> Value {
        String::schema()
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        let url = value.as_str().and_then(|text| text.parse().ok());
        url.map(Some).ok_or_else(|| wrong(name, "a whole URL, starting with https://"))
    }
}

impl ArgumentType for bool {
    fn schema() -> Value {
        json!({ "type": "boolean" })
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        let Some(value) = unquoted(value) else { return Ok(None) };
        let flag = value.as_bool().or_else(|| value.as_str()?.trim().to_lowercase().parse().ok());
        flag.map(Some).ok_or_else(|| wrong(name, "true or false"))
    }
}

/// A whole number from 0 to `MOST`.
#[derive(Clone, Copy)]
pub struct Number<const MOST: u64>(pub u64);

impl<const MOST: u64> Number<MOST> {
    pub fn count(self) -> usize {
        self.0 as usize
    }
}

impl<const MOST: u64> ArgumentType for Number<MOST> {
    fn schema() -> Value {
        json!({ "type": "integer" })
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        Ok(whole_number(value, name, 0..=MOST)?.map(Self))
    }
}

/// A limit of up to `MOST`. Models send 0 when they mean to set none.
#[derive(Clone, Copy)]
pub struct Limit<const MOST: u64 = { u64::MAX }>(pub u64);

impl<const MOST: u64> ArgumentType for Limit<MOST> {
    fn schema() -> Value {
        Number::<MOST>::schema()
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        Ok(whole_number(value, name, 0..=MOST)?.filter(|limit| *limit > 0).map(Self))
    }
}

pub struct StatusCode(pub u16);

impl ArgumentType for StatusCode {
    fn schema() -> Value {
        Number::<599>::schema()
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        Ok(whole_number(value, name, 100..=599)?.map(|status| Self(status as u16)))
    }
}

pub struct Milliseconds(Duration);

impl ArgumentType for Milliseconds {
    fn schema() -> Value {
        Number::<LONGEST_MS>::schema()
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        Ok(whole_number(value, name, 0..=LONGEST_MS)?.map(Duration::from_millis).map(Self))
    }
}

impl From<Milliseconds> for Duration {
    fn from(Milliseconds(duration): Milliseconds) -> Self {
        duration
    }
}

/// It may have a fraction.
pub struct Seconds(Duration);

impl ArgumentType for Seconds {
    fn schema() -> Value {
        Milliseconds::schema()
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        match unquoted(value).map(|value| value.as_f64()) {
            None => Ok(None),
            Some(Some(seconds @ 0.0..=LONGEST_SECONDS)) => Ok(Some(Self(Duration::from_secs_f64(seconds)))),
            Some(_) => Err(wrong(name, format!("a number of seconds from 0 to {LONGEST_SECONDS}"))),
        }
    }
}

impl From<Seconds> for Duration {
    fn from(Seconds(duration): Seconds) -> Self {
        duration
    }
}

/// A lone item counts as a list of one.
impl<K: ArgumentType> ArgumentType for Vec<K> {
    fn schema() -> Value {
        json!({ "type": "array", "items": K::schema() })
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        let Some(value) = unquoted(value) else { return Ok(None) };
        let name = format!("{name}[]");
        items(value).into_iter().filter_map(|item| K::parse(item, &name).transpose()).collect::<Result<_>>().map(Some)
    }
}

/// An object's entries as text. An array repeats its key, and `null` leaves it out.
#[derive(Default)]
pub struct Pairs(pub Vec<(String, String)>);

impl ArgumentType for Pairs {
    fn schema() -> Value {
        json!({ "type": "object" })
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        let Some(fields) = object(value, name)? else { return Ok(None) };
        let mut pairs = Vec::with_capacity(fields.len());
        for (key, value) in fields {
            let items = items(value);
            check_repeats(name, &key, items.len())?;
            for item in items.into_iter().filter(|item| !item.is_null()) {
                let Some(text) = scalar(item) else {
                    let expected = "a string, number or boolean, or an array of those";
                    return Err(wrong(&format!("{name}.{}", quote_start(&key)), expected));
                };
                pairs.push((key.clone(), text));
            }
        }
        Ok(Some(Self(pairs)))
    }
}

/// An object whose fields are arguments in their turn.
pub struct Nested<G>(pub G);

impl<G: Group> ArgumentType for Nested<G> {
    fn schema() -> Value {
        G::schema().to_json().into()
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        let Some(fields) = object(value, name)? else { return Ok(None) };
        let mut given = RawArguments::new(fields, &format!("{name}."), &G::schema())?;
        G::take(&mut given).map(Self).map(Some)
    }
}

/// A value that may be mere filler: models put 0, false, `{}` or `[]` in arguments that they do not use.
pub struct MaybeFiller<K> {
    pub value: K,
    pub is_filler: bool,
}

impl<K> MaybeFiller<K> {
    pub fn unless_filler(self) -> Option<K> {
        (!self.is_filler).then_some(self.value)
    }
}

impl<K: ArgumentType> ArgumentType for MaybeFiller<K> {
    fn schema() -> Value {
        K::schema()
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        let is_filler = match &value {
            Value::Bool(is_set) => !is_set,
            Value::Object(fields) => fields.is_empty(),
            Value::Array(items) => items.is_empty(),
            other => other == 0,
        };
        match K::parse(value, name) {
            Err(_) if is_filler => Ok(None),
            parsed => Ok(parsed?.map(|value| Self { value, is_filler })),
        }
    }
}

/// One of a few words, in any letter case.
pub trait Choice: Copy + 'static {
    const CHOICES: &[(&str, Self)];
}

impl<C: Choice> ArgumentType for C {
    fn schema() -> Value {
        json!({ "type": "string", "enum": C::CHOICES.iter().map(|(word, _)| *word).collect::<Vec<_>>() })
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        choose(value, name, C::CHOICES.iter().copied()).map(Some)
    }
}

pub fn choose<T>(value: Value, name: &str, choices: impl Iterator<Item = (&'static str, T)> + Clone) -> Result<T> {
    let given = scalar(value).ok_or_else(|| wrong(name, "a string"))?;
    match choices.clone().find(|(word, _)| word.eq_ignore_ascii_case(given.trim())) {
        Some((_, chosen)) => Ok(chosen),
        None => {
            let hint = suggest(&given, choices.map(|(word, _)| word));
            Err(invalid(format!("there is no {name} `{}`{hint}", quote_start(&given))))
        }
    }
}

/// The value that a string of JSON stands for, or any other as it is. `None` for null.
pub fn unquoted(value: Value) -> Option<Value> {
    let inside = value.as_str().and_then(|text| json::parse(text.as_bytes()).ok());
    Some(inside.unwrap_or(value)).filter(|value| !value.is_null())
}

pub fn object(value: Value, name: &str) -> Result<Option<Map<String, Value>>> {
    match unquoted(value) {
        None => Ok(None),
        Some(Value::Object(fields)) => Ok(Some(fields)),
        Some(_) => Err(wrong(name, "an object")),
    }
}

fn whole_number(value: Value, name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>> {
    let Some(value) = unquoted(value) else { return Ok(None) };
    match value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()) {
        Some(number) if number as u64 as f64 == number && range.contains(&(number as u64)) => Ok(Some(number as u64)),
        _ => Err(wrong(name, format!("a whole number from {} to {}", range.start(), range.end()))),
    }
}

pub fn items(value: Value) -> Vec<Value> {
    if let Value::Array(items) = value { items } else { vec![value] }
}

pub fn scalar(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Each item of an array gets a copy of its key, which could make a small call a huge request.
pub fn check_repeats(name: &str, key: &str, count: usize) -> Result<()> {
    if count > 1 && key.len() > LONGEST_REPEATED_KEY {
        return Err(wrong(name, format!("free of arrays under keys of over {LONGEST_REPEATED_KEY} bytes")));
    }
    Ok(())
}
