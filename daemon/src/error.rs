//! The one error that callers see: a kind for programs, and a message that names the cause and the mend.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    InvalidArgument,
    Blocked,
    Dns,
    Connect,
    Tls,
    Timeout,
    Protocol,
    TooManyRedirects,
    TooLarge,
    UnknownSession,
    NotFound,
    File,
    Oauth,
    LoginRequired,
    Filter,
    Config,
    Busy,
    Cancelled,
    OutcomeUnknown,
    Internal,
}

impl Kind {
    /// Whether it is a fault of the network, which a later attempt may not meet.
    pub fn is_passing(self) -> bool {
        matches!(self, Self::Dns | Self::Connect | Self::Timeout | Self::Protocol)
    }

    pub fn because(self, message: impl Display) -> Error {
        Error { kind: self, message: message.to_string(), details: Box::default() }
    }
}

#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    #[serde(rename = "error")]
    pub kind: Kind,
    pub message: String,
    #[serde(flatten)]
    pub details: Box<Map<String, Value>>,
}

impl Error {
    /// Adds a field beside `error` and `message`.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.details.insert(name.to_owned(), value.into());
        self
    }

    /// Adds a sentence to the message.
    pub fn and(mut self, more: impl Display) -> Self {
        self.message = format!("{}. {more}", self.message.trim_end_matches('.'));
        self
    }
}

pub fn invalid(message: impl Display) -> Error {
    Kind::InvalidArgument.because(message)
}

pub fn internal(message: impl Display) -> Error {
    Kind::Internal.because(message)
}

/// The start of somebody else's text, on one line, for a message.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 200;
    let mut characters = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = characters.by_ref().take(LONGEST).collect();
    if characters.next().is_some() { start + "…" } else { start }
}

/// "; did you mean …?" with the name nearest to `wrong`, or the whole list if none is near.
pub fn suggest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let wrong = excerpt(wrong).to_lowercase();
    let names: Vec<_> = names.into_iter().collect();
    let likeness = |name: &str| strsim::jaro_winkler(&wrong, &name.to_lowercase());
    match names.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) > 0.7 => format!("; did you mean `{nearest}`?"),
        Some(_) => format!("; use one of: {}", names.join(", ")),
        None => String::new(),
    }
}
