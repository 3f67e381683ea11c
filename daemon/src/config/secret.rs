//! Where a profile's secret comes from. `profile` does the reading.

use std::fmt;
use std::path::PathBuf;

use secrecy::SecretString;
use serde::de::{Deserialize, Deserializer, Error};

#[derive(Clone)]
pub enum SecretSource {
    Text(SecretString),
    File(PathBuf),
    /// A program and its arguments; never empty.
    Command(Vec<String>),
}

impl SecretSource {
    /// What tells it from another, short of any secret.
    pub fn identity(&self, is_secret: bool) -> String {
        match self {
            _ if is_secret => String::new(),
            Self::Text(text) => secrecy::ExposeSecret::expose_secret(text).to_owned(),
            Self::File(path) => path.display().to_string(),
            Self::Command(words) => words.join(" "),
        }
    }
}

impl fmt::Debug for SecretSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

impl<'de> Deserialize<'de> for SecretSource {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(serde::Deserialize)]
        #[serde(untagged, deny_unknown_fields)]
        enum Written {
            Text(String),
            Number(i64),
            File { file: PathBuf },
            Command { command: Vec<String> },
        }
        match Written::deserialize(deserializer) {
            Ok(Written::Text(text)) => Ok(Self::Text(text.into())),
            Ok(Written::Number(number)) => Ok(Self::Text(number.to_string().into())),
            Ok(Written::File { file }) => Ok(Self::File(file)),
            Ok(Written::Command { command }) if !command.is_empty() => Ok(Self::Command(command)),
            _ => Err(D::Error::custom(r#"write "text", { file = "PATH" } or { command = ["PROGRAM", "ARGUMENT"] }"#)),
        }
    }
}
