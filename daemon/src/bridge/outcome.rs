//! How a server met a request, and what that means.

use http::StatusCode;
use serde_json::Value;

use super::message::{INTERNAL_ERROR, Message, Object};
use super::transport::Response;
use crate::error::{Because, Error, Kind, Result, quote_start};

const LOST_SESSION: [&str; 6] =
    ["session id", "session-id", "session not found", "invalid session", "unknown session", "server not initialized"];

pub enum Outcome {
    Answered(Message),
    /// By a status of 300 or more, with the JSON-RPC error that came with it.
    Refused {
        status: StatusCode,
        text: String,
        error: Option<Value>,
        /// Whether that error names the request, which the server has then read.
        is_answer: bool,
    },
}

impl Outcome {
    pub fn result(&self) -> Option<Object> {
        if let Self::Answered(answer) = self { answer.result_object() } else { None }
    }

    pub fn error(&self) -> Option<&Value> {
        match self {
            Self::Answered(Message { error, .. }) | Self::Refused { error, .. } => error.as_ref(),
        }
    }

    pub fn may_mean_another_era(&self) -> bool {
        match self {
            Self::Refused { status, .. } => matches!(status.as_u16(), 400 | 404 | 405 | 406 | 415),
            Self::Answered(answer) => answer.error_code().is_none_or(|code| code != INTERNAL_ERROR),
        }
    }

    /// The specification says 404, and many servers say 400.
    pub fn means_lost_session(&self) -> bool {
        let Self::Refused { status, text, is_answer, .. } = self else { return false };
        let says_so = LOST_SESSION.iter().any(|words| text.to_lowercase().contains(words));
        (matches!(status.as_u16(), 400 | 404) && says_so) || (*status == StatusCode::NOT_FOUND && !is_answer)
    }

    pub fn into_error(self) -> Error {
        let said = self.error().and_then(|error| error["message"].as_str()).map(quote_start);
        let Self::Refused { status, text, .. } = self else {
            return Kind::Protocol.because(format!("the server opened no MCP session: {}", said.unwrap_or_default()));
        };
        let mend = match status.as_u16() {
            401 | 403 => "Check the credentials of its profile or --header, and the account's rights",
            429 | 500.. => "Try again later",
            _ => "Check that the URL is the server's MCP endpoint",
        };
        let problem = format!("the server answered {status}: {}", said.unwrap_or(text));
        Kind::Protocol.because(problem.trim_end_matches([':', ' '])).add_sentence(mend).with_status(status.as_u16())
    }

    pub fn into_answer(self) -> Result<Message> {
        match self {
            Self::Answered(answer) => Ok(answer),
            Self::Refused { error: Some(error), status, .. } if !matches!(status.as_u16(), 401 | 403) => {
                let mut answer = Message::default();
                answer.error = Some(error);
                Ok(answer)
            }
            refused => Err(refused.into_error()),
        }
    }
}

pub async fn refusal_in(response: &mut Response, request: &Message) -> Outcome {
    let body = tokio::time::timeout(std::time::Duration::from_secs(2), response.next_data()).await;
    let body = body.ok().and_then(Result::ok).flatten().unwrap_or_default();
    let Message { id, error, .. } = Message::parse(&body).unwrap_or_default();
    let text = quote_start(&String::from_utf8_lossy(&body));
    let is_answer = id.is_some() && id == request.id;
    Outcome::Refused { status: response.status, text, error: error.filter(|it| it["code"].is_i64()), is_answer }
}

pub fn cut_off(cause: impl std::fmt::Display) -> Error {
    Kind::OutcomeUnknown
        .because(format!("no answer came: {cause}"))
        .add_sentence("The request may have been carried out, so check before you repeat it")
}
