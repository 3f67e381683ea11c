//! The one error that callers see: a kind for programs, and a message that names the cause and the mend.

use std::fmt::Display;

use http_mcp_proto::results::AbortReason;
pub use http_mcp_proto::results::ErrorKind as Kind;
use serde::Serialize;
use serde_with::skip_serializing_none;
use url::Url;

use crate::clock::Millis;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    #[serde(rename = "error")]
    pub kind: Kind,
    pub message: String,
    #[serde(flatten)]
    pub details: Box<Details>,
}

/// The fields that may stand beside `error` and `message`.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize)]
pub struct Details {
    pub status: Option<u16>,
    /// What kept the answer to a write from arriving.
    pub cause: Option<Kind>,
    pub attempts: Option<u32>,
    pub retry_after_ms: Option<Millis>,
    pub redirects: Option<Vec<Url>>,
    pub response_id: Option<String>,
    pub approval_id: Option<String>,
    pub aborted_reason: Option<AbortReason>,
    /// The messages of a GraphQL reply that a filter failed on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    pub trace: Option<serde_json::Value>,
    pub oauth_error: Option<OAuthRefusal>,
    #[serde(flatten)]
    pub device_prompt: Option<DevicePrompt>,
}

#[derive(Clone, Debug, Serialize)]
pub struct OAuthRefusal {
    pub status: u16,
    /// The provider's own code, such as `invalid_grant`.
    pub error: Option<String>,
    pub error_description: Option<String>,
}

/// What a person needs to approve a device login.
#[derive(Clone, Debug, Serialize)]
pub struct DevicePrompt {
    pub user_code: String,
    pub verification_uri: String,
    pub verification_uri_complete: Option<String>,
}

/// Makes an error of a kind.
pub trait Because {
    fn because(self, message: impl Display) -> Error;
}

impl Because for Kind {
    fn because(self, message: impl Display) -> Error {
        Error { kind: self, message: message.to_string(), details: Box::default() }
    }
}

impl Error {
    pub fn with(mut self, add: impl FnOnce(&mut Details)) -> Self {
        add(&mut self.details);
        self
    }

    pub fn with_status(self, status: u16) -> Self {
        self.with(|details| details.status = Some(status))
    }

    /// Adds a sentence to the message.
    pub fn add_sentence(mut self, more: impl Display) -> Self {
        self.message = format!("{}. {more}", self.message.trim_end_matches('.'));
        self
    }

    /// Whether it is a fault of the network, which a later attempt may not meet.
    pub fn is_transient(&self) -> bool {
        matches!(self.kind, Kind::Dns | Kind::Connect | Kind::Timeout | Kind::Protocol)
    }

    /// An OAuth provider's own code for its refusal.
    pub fn oauth_code(&self) -> Option<&str> {
        self.details.oauth_error.as_ref()?.error.as_deref()
    }
}

pub fn invalid(message: impl Display) -> Error {
    Kind::InvalidArgument.because(message)
}

pub fn internal(message: impl Display) -> Error {
    Kind::Internal.because(message)
}

/// For a call whose code panicked.
pub fn bug() -> Error {
    internal("http-mcp hit a bug, which is in its log; other calls are unharmed")
}

/// The start of somebody else's text, on one line, for a message. It is cut between words, since redaction
/// would not find the half of a secret.
pub fn quote_start(text: &str) -> String {
    const LONGEST: usize = 200;
    let mut characters = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = characters.by_ref().take(LONGEST).collect();
    if characters.next().is_none() {
        return start;
    }
    let is_in_word = |character: char| character.is_ascii_graphic() && !"\"<>{}".contains(character);
    format!("{}…", start.trim_end_matches(is_in_word))
}

/// "; did you mean …?" with the name nearest to `wrong`, or the whole list if none is near.
pub fn suggest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let wrong = quote_start(wrong).to_lowercase();
    let names: Vec<_> = names.into_iter().collect();
    let likeness = |name: &str| strsim::jaro_winkler(&wrong, &name.to_lowercase());
    match names.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) > 0.7 => format!("; did you mean `{nearest}`?"),
        Some(_) => format!("; use one of: {}", names.join(", ")),
        None => String::new(),
    }
}
