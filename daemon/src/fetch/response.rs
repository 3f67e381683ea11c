//! What a server answered.

use std::net::IpAddr;

use http::header::AsHeaderName;
use http::{HeaderMap, StatusCode, Version};

use super::Body;

pub struct Response {
    pub status: StatusCode,
    pub reason: String,
    pub version: Version,
    pub headers: HeaderMap,
    /// Who answered, unless a proxy stood between.
    pub peer: Option<IpAddr>,
    /// False for a HEAD, a 204 or a 304, whatever length the headers state.
    pub has_body: bool,
    pub body: Body,
}

impl Response {
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    pub fn is_error(&self) -> bool {
        self.status.as_u16() >= 400
    }
}
