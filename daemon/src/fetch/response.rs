//! What a server answered.

use std::net::IpAddr;

use http::header::{AsHeaderName, SET_COOKIE};
use http::{HeaderMap, HeaderName, StatusCode, Version};
use serde_json::{Map, Value};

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
    /// After a 101, the way to its connection. It is locked for the same reason as the body.
    pub(super) switched: Option<Box<parking_lot::Mutex<reqwest::Response>>>,
}

/// The headers that are `wanted`, with their names in lower case and repeats joined.
pub fn headers_as_json(headers: &HeaderMap, wanted: impl Fn(&HeaderName) -> bool) -> Map<String, Value> {
    let mut shown = Map::new();
    for name in headers.keys().filter(|name| wanted(name)) {
        // A cookie's date holds a comma.
        let separator = if name == SET_COOKIE { "\n" } else { ", " };
        let texts = headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
        shown.insert(name.as_str().into(), texts.reduce(|all, text| all + separator + &text).into());
    }
    shown
}

impl Response {
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    pub fn version_name(&self) -> String {
        if self.version == Version::HTTP_2 { "HTTP/2".into() } else { format!("{:?}", self.version) }
    }

    pub fn is_error(&self) -> bool {
        self.status.as_u16() >= 400
    }
}
