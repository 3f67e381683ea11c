//! A request that is under way, and what a result says of how it went.

use std::time::Instant;

use http::{HeaderName, Method, header};
use http_mcp_proto::results::Head;
use serde::Serialize;

use serde_with::skip_serializing_none;

use crate::call::Call;
use crate::clock::{self, Millis};
use crate::error::Error;
use crate::fetch::{self, Fetch, Response, TracedHop};
use crate::warnings::Warnings;

pub struct Exchange<'a> {
    pub(super) call: &'a Call,
    pub(super) fetch: Fetch,
    pub(super) warnings: Warnings,
    /// As it was before any redirect.
    pub(super) first_method: Method,
    started: Instant,
}

/// The fields that end every request's result.
#[skip_serializing_none]
#[derive(Default, Serialize)]
pub struct AttemptSummary {
    duration_ms: Option<Millis>,
    attempts: Option<u32>,
    retried_on: Option<Vec<u16>>,
    retry_after_ms: Option<Millis>,
    #[serde(skip_serializing_if = "Warnings::is_empty", serialize_with = "Warnings::as_one_text")]
    pub warning: Warnings,
    pub hint: Option<String>,
    pub trace: Option<Vec<TracedHop>>,
}

impl AttemptSummary {
    /// For many requests together.
    pub fn since(started: Instant) -> Self {
        Self { duration_ms: Some(clock::millis(started.elapsed())), ..Self::default() }
    }

    /// Leaves only what is out of the ordinary.
    pub fn abbreviate(&mut self) {
        self.duration_ms = None;
        self.attempts.take_if(|attempts| *attempts == 1);
        self.retried_on.take_if(|statuses| statuses.is_empty());
    }
}

impl<'a> Exchange<'a> {
    pub fn new(call: &'a Call, fetch: Fetch) -> Self {
        let mut warnings = Warnings::default();
        if fetch.request().skip_verification && !call.sender().settings().allow_insecure_tls {
            warnings.add(fetch::STILL_VERIFIED);
        }
        Self { call, warnings, first_method: fetch.request().method.clone(), fetch, started: Instant::now() }
    }

    /// `wanted` picks the headers; `None` takes them all.
    pub(super) fn head(&self, response: &Response, wanted: Option<&[String]>) -> Head {
        let request = self.fetch.request();
        let is_wanted = |name: &HeaderName| wanted.is_none_or(|wanted| wanted.iter().any(|it| name == it.trim()));
        let headers = fetch::headers_as_json(&response.headers, is_wanted);
        Head {
            url: request.url.as_str().into(),
            method: (request.method != self.first_method).then(|| request.method.to_string()),
            status: response.status.as_u16(),
            status_text: response.reason.clone(),
            version: None,
            headers,
            content_type: response.header(header::CONTENT_TYPE).map(str::to_owned),
            content_length: response.body.length(),
        }
    }

    pub(super) fn summary(&self) -> AttemptSummary {
        let request = self.fetch.request();
        let history = self.fetch.history();

        AttemptSummary {
            attempts: Some(history.retries + 1),
            retried_on: request.retry.is_some().then(|| history.retried_on.clone()),
            retry_after_ms: self.retry_after_ms(),
            warning: self.warnings.clone(),
            trace: request.is_traced.then(|| history.trace.clone()),
            ..AttemptSummary::since(self.started)
        }
    }

    /// Adds to an error what its caller must know before trying again.
    pub fn add_retry_advice(&self, mut error: Error) -> Error {
        error.details.retry_after_ms = self.retry_after_ms();
        error.details.trace = self.summary().trace.as_ref().map(crate::json::value);
        let first = &self.first_method;
        if first.is_idempotent() || *first == self.fetch.request().method {
            return error;
        }
        // An error on a later hop must not read as if the write had failed.
        error.details.redirects = Some(self.fetch.history().redirects.clone());
        error.add_sentence(format!("The {first} itself was answered, with a redirect: do not repeat it"))
    }

    fn retry_after_ms(&self) -> Option<Millis> {
        self.fetch.request().retry.as_ref()?;
        self.fetch.history().retry_after.map(clock::millis)
    }
}
