//! A URL as it is listed. Webhooks keep secrets in the user, the query and long path segments, so these are left out.

use url::{Position, Url};

pub const LONGEST_SEGMENT: usize = 20;
const LONGEST_METHOD: usize = 32;
const MOST_SEGMENTS: usize = 24;

/// The method that is listed beside it.
pub fn method(name: &str) -> String {
    name.chars().take(LONGEST_METHOD).collect()
}

pub fn of(url: &Url) -> String {
    let mut shown = [url.scheme(), "://", &url[Position::BeforeHost..Position::AfterPort]].concat();
    for segment in url.path_segments().into_iter().flatten().take(MOST_SEGMENTS) {
        shown.push('/');
        shown.push_str(if segment.len() > LONGEST_SEGMENT { "…" } else { segment });
    }
    shown
}
