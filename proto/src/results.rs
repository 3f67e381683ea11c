//! The parts of the daemon's results that the command line reads. They travel as JSON, so either
//! side may be newer than the other.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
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
    ApprovalRequired,
    Declined,
    /// Also stands for a newer daemon's kinds.
    #[serde(other)]
    Internal,
}

/// As much of an error as a client needs.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    #[serde(rename = "error")]
    pub kind: ErrorKind,
    pub message: String,
    /// The server's, if it answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<String>,
    /// What had come before it failed.
    #[serde(skip_serializing)]
    pub body: Option<String>,
    #[serde(skip_serializing)]
    pub body_encoding: Option<BodyEncoding>,
}

impl Failure {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), status: None, approval_id: None, body: None, body_encoding: None }
    }
}

/// Why a body was not read to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AbortReason {
    MaxBody,
    Timeout,
    MaxEvents,
}

/// A response, but for its body.
#[derive(Debug, Serialize, Deserialize)]
pub struct Head {
    pub url: String,
    /// Only if it changed on the way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    pub status: u16,
    pub status_text: String,
    /// Such as `HTTP/2`. Only a person is told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Names in lower case, with their values as text.
    pub headers: Map<String, Value>,
    pub content_type: Option<String>,
    pub content_length: Option<u64>,
}

/// How far a call has come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProgressReport {
    pub message: String,
    /// Of the body that is now moving.
    pub bytes: u64,
    pub total: Option<u64>,
}

/// A person's request.
#[derive(Debug, Serialize, Deserialize)]
pub struct TransferOrder {
    /// Those of the `http` tool.
    pub arguments: Map<String, Value>,
    /// curl's options by their long names, with their values, in the order that they were written.
    pub options: Vec<(String, String)>,
}

/// What a transfer reports on its way: one or the other.
#[derive(Debug, Serialize, Deserialize)]
pub struct TransferEvent {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub head: Option<Head>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<ProgressReport>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BodyEncoding {
    Text,
    Base64,
}

/// How a person's request ended. A filtered body comes here, whole, rather than as a stream.
#[derive(Debug, Deserialize)]
pub struct Transferred {
    #[serde(flatten)]
    pub head: Option<Head>,
    pub body: Option<String>,
    pub body_encoding: Option<BodyEncoding>,
    pub aborted_reason: Option<AbortReason>,
    pub warning: Option<String>,
    pub done: Option<bool>,
    /// How many items failed.
    #[serde(default)]
    pub failed: usize,
    #[serde(default)]
    pub trace: Vec<Value>,
    #[serde(default)]
    pub redacted: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SavedFile {
    pub path: String,
    pub bytes: u64,
    pub status: u16,
    pub content_type: Option<String>,
    pub url: String,
    /// Always false: a file is saved whole or not at all.
    pub truncated: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    pub pid: u32,
    pub version: String,
    pub socket: String,
    pub clients: usize,
    pub calls: usize,
    pub tasks: usize,
    /// The listener's origin, if it is on.
    pub web: Option<String>,
    pub started_at: i64,
    /// Whether it is letting its last calls finish.
    #[serde(default)]
    pub is_draining: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Stopping {
    pub pid: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Rows<T> {
    pub rows: T,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Cancelled {
    /// False if it had already ended.
    pub cancelled: bool,
}

/// Where a person logs in.
#[derive(Debug, Serialize, Deserialize)]
pub struct LoginPrompt {
    pub url: String,
    pub user_code: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApiKind {
    Openapi,
    Graphql,
    Mcp,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Probed {
    pub kind: Option<ApiKind>,
    /// Where its document was found.
    pub openapi: Option<String>,
    pub title: Option<String>,
    pub tried: Tried,
}

/// A request that was sent with the profile's credential.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Tried {
    pub url: String,
    pub status: u16,
    /// Of the same request without the credential, if the first one succeeded.
    pub status_without: Option<u16>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Decided {
    /// False if no such approval was waiting.
    pub decided: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LoggedOut {
    /// False if there was no login.
    pub forgotten: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct NewKey {
    pub key: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Opened {
    pub origin: String,
    pub key: String,
}

/// The result of a command that has nothing to report.
#[derive(Debug, Serialize, Deserialize)]
pub struct Done {}
