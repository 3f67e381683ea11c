//! The arguments of one call, as they were sent.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::Schema;
use crate::error::{Error, Result, invalid, quote_start, suggest};

pub struct RawArguments {
    /// Those that have not been taken yet. They are few, so a search beats a hash.
    values: Vec<(String, Value)>,
    /// Such as `retry.`, for an object inside the arguments.
    prefix: String,
}

impl RawArguments {
    /// `null` and `""` count as absent. A misspelt `header` must not send a request without it, so
    /// any name outside the schema is an error.
    pub fn new(values: Map<String, Value>, prefix: &str, schema: &Schema) -> Result<Self> {
        let values: Vec<_> = values.into_iter().filter(|(_, value)| !value.is_null() && value != "").collect();
        if let Some((unknown, _)) = values.iter().find(|(name, _)| !schema.has(name)) {
            let hint = suggest(unknown, schema.names());
            return Err(invalid(format!("there is no argument `{prefix}{}`{hint}", quote_start(unknown))));
        }
        Ok(Self { values, prefix: prefix.to_owned() })
    }

    pub fn has(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    pub fn remove(&mut self, name: &str) -> Option<Value> {
        let (_, value) = self.values.swap_remove(self.position(name)?);
        Some(value)
    }

    pub fn to_map(&self) -> Map<String, Value> {
        self.values.iter().cloned().collect()
    }

    pub(super) fn full_name(&self, name: &'static str) -> Cow<'static, str> {
        if self.prefix.is_empty() { name.into() } else { format!("{}{name}", self.prefix).into() }
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.values.iter().position(|(given, _)| given == name)
    }
}

pub fn wrong(name: &str, expected: impl std::fmt::Display) -> Error {
    invalid(format!("`{name}` must be {expected}"))
}

pub fn missing(name: &str) -> Error {
    invalid(format!("this call needs `{name}`"))
}
