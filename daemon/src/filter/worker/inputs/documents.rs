//! YAML and TOML as JSON's values.

use serde_json::Value as Json;

use crate::config::line_of;
use crate::error::quote_start;
use crate::filter::worker::Filtered;
use crate::filter::worker::jq::{Number, Object, Value};

/// Each document of a stream, as YAML 1.2 reads it: `no` and `007` stay text.
pub fn read_yaml(text: &str) -> Filtered<Vec<Json>> {
    // The worker's own limits on time and memory stop a bomb, and the library's would refuse large honest files.
    let options = serde_saphyr::options! {
        budget: None,
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        with_snippet: false,
    };
    let documents = serde_saphyr::from_str_multiple_with_options(text, options);
    documents.map_err(|error| format!("the body is not YAML: {}", quote_start(&error.to_string())))
}

pub fn read_toml(text: &str) -> Filtered<Value> {
    // The library keeps a file's own line ends in a string of several lines.
    let text = &text.replace("\r\n", "\n");
    match text.parse::<toml::Table>() {
        Ok(table) => Ok(from_toml(table.into())),
        Err(error) => Err(format!("the body is not TOML: line {}: {}", line_of(text, error.span()), error.message())),
    }
}

fn from_toml(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(integer) => integer.into(),
        toml::Value::Float(float) => float.into(),
        toml::Value::Boolean(truth) => truth.into(),
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(from_toml).collect(),
        toml::Value::Table(table) => {
            table.into_iter().map(|(key, value)| (key.into(), from_toml(value))).collect::<Object>().into()
        }
    }
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(truth) => (*truth).into(),
            Json::Number(number) => Number::parse(&number.to_string()).into(),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => items.iter().map(Self::from).collect(),
            Json::Object(fields) => {
                fields.iter().map(|(key, value)| (key.into(), value.into())).collect::<Object>().into()
            }
        }
    }
}
