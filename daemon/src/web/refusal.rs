//! Our errors as HTTP responses.

use axum::Extension;
use axum::response::{IntoResponse, Response};
use http::{HeaderName, StatusCode, header};

use crate::error::{Error, Kind};

#[derive(Clone)]
pub struct Refusal {
    pub status: StatusCode,
    pub error: Error,
}

impl Refusal {
    pub fn new(status: StatusCode, error: Error) -> Self {
        Self { status, error }
    }

    /// The refusal that a route answered with, if it did.
    pub fn take_from(response: &mut Response) -> Option<Self> {
        response.extensions_mut().remove()
    }

    /// The header that tells a client what to do about it.
    pub fn advice(&self) -> Option<[(HeaderName, &'static str); 1]> {
        match self.status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::TOO_MANY_REQUESTS => Some([(header::RETRY_AFTER, "1")]),
            _ => None,
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.kind {
            Kind::InvalidArgument => StatusCode::BAD_REQUEST,
            Kind::Blocked | Kind::Declined | Kind::ApprovalRequired => StatusCode::FORBIDDEN,
            Kind::NotFound => StatusCode::NOT_FOUND,
            Kind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Kind::Busy => StatusCode::TOO_MANY_REQUESTS,
            Kind::Timeout => StatusCode::GATEWAY_TIMEOUT,
            Kind::OutcomeUnknown if error.details.cause == Some(Kind::Timeout) => StatusCode::GATEWAY_TIMEOUT,
            Kind::Config | Kind::File | Kind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_GATEWAY,
        };
        Self { status, error }
    }
}

/// Its text has yet to be redacted, so it only rides along to where that is done.
impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Extension(self)).into_response()
    }
}
