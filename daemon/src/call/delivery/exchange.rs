//! A request that is under way, and what a result says of how it went.

use std::time::Instant;

use http::{Method, header};
use http_mcp_proto::results::Head;
use serde::Serialize;
use serde_json::Map;
use serde_with::skip_serializing_none;

use crate::call::Call;
use crate::clock::{self, Millis};
use crate::error::Error;
use crate::fetch::{self, Fetch, Response};

pub struct Exchange<'a> {
    pub(super) call: &'a Call,
    pub(super) fetch: Fetch,
    /// As it was before any redirect.
    first_method: Method,
    started: Instant,
}

/// The fields that end every request's result.
#[skip_serializing_none]
#[derive(Serialize)]
pub(super) struct Effort {
    duration_ms: Millis,
    attempts: u32,
    retried_on: Option<Vec<u16>>,
    retry_after_ms: Option<Millis>,
    warning: Option<String>,
}

impl<'a> Exchange<'a> {
    pub fn new(call: &'a Call, fetch: Fetch) -> Self {
        Self { call, first_method: fetch.request().method.clone(), fetch, started: Instant::now() }
    }

    /// `wanted` picks the headers; `None` takes them all.
    pub(super) fn head(&self, response: &Response, wanted: Option<&[String]>) -> Head {
        let request = self.fetch.request();
        let mut headers = Map::with_capacity(response.headers.keys_len());
        for name in response.headers.keys() {
            if wanted.is_some_and(|wanted| !wanted.iter().any(|it| *name == it.trim())) {
                continue;
            }
            // A cookie's date holds a comma.
            let separator = if name == header::SET_COOKIE { "\n" } else { ", " };
            let values = response.headers.get_all(name).iter();
            let texts = values.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
            headers.insert(name.as_str().into(), texts.reduce(|all, text| all + separator + &text).into());
        }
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

    /// `warnings` are the delivery's own.
    pub(super) fn effort(&self, mut warnings: Vec<String>) -> Effort {
        let request = self.fetch.request();
        let trail = self.fetch.trail();
        if request.skip_verification && !self.call.sender().settings().allow_insecure_tls {
            warnings.push(fetch::STILL_VERIFIED.into());
        }
        Effort {
            duration_ms: clock::millis(self.started.elapsed()),
            attempts: trail.retries + 1,
            retried_on: request.retry.is_some().then(|| trail.retried_on.clone()),
            retry_after_ms: self.retry_after_ms(),
            warning: (!warnings.is_empty()).then(|| warnings.join(". ")),
        }
    }

    /// Adds to an error what its caller must know before trying again.
    pub fn add_circumstances(&self, mut error: Error) -> Error {
        error.details.retry_after_ms = self.retry_after_ms();
        let first = &self.first_method;
        if first.is_idempotent() || *first == self.fetch.request().method {
            return error;
        }
        // An error on a later hop must not read as if the write had failed.
        error.details.redirects = Some(self.fetch.trail().redirects.clone());
        error.and(format!("The {first} itself was answered, with a redirect: do not repeat it"))
    }

    fn retry_after_ms(&self) -> Option<Millis> {
        self.fetch.request().retry.as_ref()?;
        self.fetch.trail().retry_after.map(clock::millis)
    }
}
