//! `trace`: what each sending looked like on the wire.

use std::time::Duration;

use http::{HeaderMap, HeaderValue, header};
use serde::Serialize;
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;
use url::Position;

use super::{Credentials, Response, headers_as_json};
use crate::redact::MARK;

pub const MOST_TRACED: usize = 100;

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
pub struct TracedHop {
    method: String,
    url: String,
    /// This and the next two are missing where no answer came.
    status: Option<u16>,
    address: Option<String>,
    version: Option<String>,
    headers: Map<String, Value>,
    /// Missing where an open connection was used again.
    connect_ms: Option<f64>,
    first_byte_ms: Option<f64>,
}

impl TracedHop {
    pub(super) fn of(
        sent: &reqwest::Request,
        length: u64,
        credentials: Option<&Credentials>,
        has_proxy_login: bool,
    ) -> Self {
        let mut url = sent.url().clone();
        let mut headers = HeaderMap::new();
        // These three are added below us.
        headers.extend(
            url[Position::BeforeHost..Position::AfterPort].parse().ok().map(|host: HeaderValue| (header::HOST, host)),
        );
        headers.insert(header::ACCEPT, HeaderValue::from_static("*/*"));
        if length > 0 {
            headers.append(header::CONTENT_LENGTH, HeaderValue::from(length));
        }
        headers.extend(sent.headers().clone());
        if let Some(credentials) = credentials {
            credentials.hide_in(&mut url, &mut headers);
        }
        if has_proxy_login {
            headers.insert(header::PROXY_AUTHORIZATION, HeaderValue::from_static(MARK));
        }
        url.set_fragment(None);
        Self {
            method: sent.method().to_string(),
            url: url.into(),
            status: None,
            address: None,
            version: None,
            headers: headers_as_json(&headers, |_| true),
            connect_ms: None,
            first_byte_ms: None,
        }
    }

    pub(super) fn note_dial(&mut self, took: Option<Duration>) {
        self.connect_ms = took.map(milliseconds);
    }

    pub(super) fn note_answer(&mut self, response: &Response, took: Duration) {
        self.status = Some(response.status.as_u16());
        self.address = response.peer.map(|address| address.to_string());
        self.version = Some(response.version_name());
        self.first_byte_ms = Some(milliseconds(took));
    }
}

fn milliseconds(duration: Duration) -> f64 {
    (duration.as_secs_f64() * 10_000.0).round() / 10.0
}
