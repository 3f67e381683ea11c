//! How a call is shown to people.

use serde::Serialize;
use url::{Position, Url};

const LONGEST_METHOD: usize = 32;
const LONGEST_SEGMENT: usize = 20;
const MOST_SEGMENTS: usize = 24;

#[derive(Clone, Default, Serialize)]
pub struct Label {
    /// Or the tool or action, for a call that is not a plain request.
    pub method: String,
    /// Empty for a call that sends nothing.
    pub url: String,
}

impl Label {
    pub fn of_request(method: &str, url: &Url) -> Self {
        Self { method: method.chars().take(LONGEST_METHOD).collect(), url: shortened(url) }
    }

    pub fn of_tool(name: &str) -> Self {
        Self { method: name.to_owned(), url: String::new() }
    }
}

/// Webhooks keep secrets in the user, the query and long path segments, so these are left out.
fn shortened(url: &Url) -> String {
    let mut shown = [url.scheme(), "://", &url[Position::BeforeHost..Position::AfterPort]].concat();
    for segment in url.path_segments().into_iter().flatten().take(MOST_SEGMENTS) {
        shown.push('/');
        shown.push_str(if segment.len() > LONGEST_SEGMENT { "…" } else { segment });
    }
    shown
}
