//! How a call is shown to people.

use serde::Serialize;
use url::Url;

use crate::short_url;

#[derive(Clone, Default, Serialize)]
pub struct Label {
    /// Or the tool or action, for a call that is not a plain request.
    pub method: String,
    /// Empty for a call that sends nothing.
    pub url: String,
}

impl Label {
    pub fn of_request(method: &str, url: &Url) -> Self {
        Self { method: short_url::method(method), url: short_url::of(url) }
    }

    /// For a request that its profile refused, or that has no such profile.
    pub fn of_unsent(method: &str) -> Self {
        Self { method: short_url::method(method), url: "(not sent)".into() }
    }

    pub fn of_tool(name: &str) -> Self {
        Self { method: name.to_owned(), url: String::new() }
    }
}
