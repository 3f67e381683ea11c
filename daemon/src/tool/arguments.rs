//! Arguments as models send them: anything may arrive as a JSON string, and `null` or `""` is absent.
//! No message here quotes a value, since it may be a secret.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde_json::{Map, Value};

use crate::error::{Error, Result, excerpt, invalid, suggest};
use crate::json;

/// Far beyond any real wait, and far short of overflowing a clock.
const LONGEST_MS: u64 = 30 * 24 * 3_600_000;

pub struct Arguments {
    /// Those that have not been taken yet. They are few, so a search beats a hash.
    values: Vec<(String, Value)>,
    /// Such as `retry.`, for an object inside the arguments.
    prefix: String,
}

impl Arguments {
    /// A misspelt `header` must not send a request without it, so any name outside `known` is an error.
    pub fn new<'a>(
        values: Map<String, Value>,
        prefix: &str,
        known: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<Self> {
        let values: Vec<_> = values.into_iter().filter(|(_, value)| !value.is_null() && value != "").collect();
        match values.iter().map(|(name, _)| name).find(|name| !known.clone().any(|known| known == *name)) {
            Some(name) => {
                Err(invalid(format!("there is no argument `{prefix}{}`{}", excerpt(name), suggest(name, known))))
            }
            None => Ok(Self { values, prefix: prefix.to_owned() }),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    /// Whether it is there with a value that asks for something: models fill unused ones with 0, false or `{}`.
    pub fn asks_for(&self, name: &str) -> bool {
        self.position(name).is_some_and(|at| match &self.values[at].1 {
            Value::Bool(is_set) => *is_set,
            Value::Object(fields) => !fields.is_empty(),
            Value::Array(items) => !items.is_empty(),
            other => other != 0,
        })
    }

    /// The value as it was sent.
    pub fn raw(&mut self, name: &str) -> Option<Value> {
        self.position(name).map(|at| self.values.swap_remove(at).1)
    }

    pub fn text(&mut self, name: &str) -> Result<Option<String>> {
        self.raw(name).map(|value| scalar(value).ok_or_else(|| self.wrong(name, "a string"))).transpose()
    }

    pub fn required(&mut self, name: &str) -> Result<String> {
        self.text(name)?.ok_or_else(|| self.missing(name))
    }

    /// One of `choices`, in any letter case.
    pub fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(given) = self.text(name)? else { return Ok(None) };
        let chosen =
            choices.iter().find(|(choice, _)| choice.eq_ignore_ascii_case(given.trim())).map(|(_, value)| *value);
        let hint = || suggest(&given, choices.iter().map(|(choice, _)| *choice));
        chosen.map(Some).ok_or_else(|| invalid(format!("there is no {name} `{}`{}", excerpt(&given), hint())))
    }

    pub fn flag(&mut self, name: &str) -> Result<Option<bool>> {
        self.typed(
            name,
            || "true or false".into(),
            |value| match value {
                Value::String(text) => text.trim().to_lowercase().parse().ok(),
                other => other.as_bool(),
            },
        )
    }

    pub fn number(&mut self, name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>> {
        self.typed(
            name,
            || format!("a whole number from {} to {}", range.start(), range.end()),
            |value| whole_number(&value, &range),
        )
    }

    /// A limit, where 0 means that none was chosen.
    pub fn limit(&mut self, name: &str, most: u64) -> Result<Option<u64>> {
        Ok(self.number(name, 0..=most)?.filter(|limit| *limit > 0))
    }

    pub fn milliseconds(&mut self, name: &str) -> Result<Option<Duration>> {
        Ok(self.number(name, 0..=LONGEST_MS)?.map(Duration::from_millis))
    }

    pub fn seconds(&mut self, name: &str) -> Result<Option<Duration>> {
        let seconds =
            |value: Value| Duration::try_from_secs_f64(value.as_f64().filter(|seconds| *seconds <= 86_400.0)?).ok();
        self.typed(name, || "a number of seconds from 0 to 86400".into(), seconds)
    }

    pub fn object(&mut self, name: &str) -> Result<Option<Map<String, Value>>> {
        self.typed(
            name,
            || "an object".into(),
            |value| if let Value::Object(fields) = value { Some(fields) } else { None },
        )
    }

    pub fn nested(&mut self, name: &str, known: &[&str]) -> Result<Option<Self>> {
        self.object(name)?.map(|fields| Self::new(fields, &format!("{name}."), known.iter().copied())).transpose()
    }

    /// A lone item counts as a list of one.
    pub fn list<T>(&mut self, name: &str, of: &str, item: impl Fn(Value) -> Option<T>) -> Result<Option<Vec<T>>> {
        self.typed(name, || format!("an array of {of}"), |value| items(value).into_iter().map(item).collect())
    }

    /// An object's entries as text. An array repeats its key, and `null` leaves it out.
    pub fn pairs(&mut self, name: &str) -> Result<Option<Vec<(String, String)>>> {
        let Some(fields) = self.object(name)? else { return Ok(None) };
        let mut pairs = Vec::with_capacity(fields.len());
        for (key, value) in fields {
            let items = items(value);
            self.check_repeats(name, &key, items.len())?;
            for item in items.into_iter().filter(|item| !item.is_null()) {
                let wrong = || {
                    self.wrong(
                        &format!("{name}.{}", excerpt(&key)),
                        "a string, number or boolean, or an array of those",
                    )
                };
                pairs.push((key.clone(), scalar(item).ok_or_else(wrong)?));
            }
        }
        Ok(Some(pairs))
    }

    /// Each item of an array gets a copy of its key, which could make a small call a huge request.
    pub fn check_repeats(&self, name: &str, key: &str, count: usize) -> Result<()> {
        const LONGEST_REPEATED_KEY: usize = 128;
        if count > 1 && key.len() > LONGEST_REPEATED_KEY {
            return Err(self.wrong(name, &format!("free of arrays under keys of over {LONGEST_REPEATED_KEY} bytes")));
        }
        Ok(())
    }

    pub fn wrong(&self, name: &str, expected: &str) -> Error {
        invalid(format!("`{}{name}` must be {expected}", self.prefix))
    }

    pub fn missing(&self, name: &str) -> Error {
        invalid(format!("this call needs `{}{name}`", self.prefix))
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.values.iter().position(|(given, _)| given == name)
    }

    fn typed<T>(
        &mut self,
        name: &str,
        expected: impl Fn() -> String,
        convert: impl FnOnce(Value) -> Option<T>,
    ) -> Result<Option<T>> {
        match self.raw(name).map(unwrap_json) {
            None | Some(Value::Null) => Ok(None),
            Some(value) => convert(value).map(Some).ok_or_else(|| self.wrong(name, &expected())),
        }
    }
}

fn unwrap_json(value: Value) -> Value {
    value.as_str().and_then(|text| json::parse(text.as_bytes()).ok()).unwrap_or(value)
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

pub fn whole_number(value: &Value, range: &RangeInclusive<u64>) -> Option<u64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    Some(number as u64).filter(|whole| *whole as f64 == number && range.contains(whole))
}
