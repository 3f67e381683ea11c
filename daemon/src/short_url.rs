//! A URL as it is listed. Webhooks keep secrets in the user, the query and long path segments, so these are left out.

use url::{Position, Url};

pub const LONGEST_SEGMENT: usize = 20;
const MOST_SEGMENTS: usize = 24;

pub fn of(url: &Url) -> String {
    let mut shown = [url.scheme(), "://", &url[Position::BeforeHost..Position::AfterPort]].concat();
    for segment in url.path_segments().into_iter().flatten().take(MOST_SEGMENTS) {
        shown.push('/');
        shown.push_str(if segment.len() > LONGEST_SEGMENT { "…" } else { segment });
    }
    shown
}
