//! Which headers pass through the relay.

use http::{HeaderMap, HeaderValue, header};
use url::{Position, Url};

use crate::fetch::ProfileRules;

/// A name that ends in a hyphen stands for all that start with it. No cookie or key is among them.
#[rustfmt::skip]
const TO_UPSTREAM: &[&str] = &[
    "mcp-", "last-event-id", "accept", "accept-language", "content-type", "content-encoding", "content-language",
    "if-", "range", "cache-control", "idempotency-key", "prefer", "traceparent", "tracestate",
    "anthropic-version", "anthropic-beta", "openai-beta",
];
#[rustfmt::skip]
const TO_PAGE: &[&str] = &[
    "mcp-", "last-event-id", "content-type", "content-length", "content-encoding", "content-language", "content-range",
    "content-disposition", "accept-ranges", "allow", "cache-control", "etag", "last-modified", "link", "location",
    "retry-after", "ratelimit", "ratelimit-", "x-ratelimit-", "request-id", "x-request-id",
];

pub fn for_upstream(from_page: &HeaderMap) -> HeaderMap {
    pick(from_page, TO_UPSTREAM)
}

/// `url` is the one that answered.
pub fn for_page(from_upstream: &HeaderMap, url: &Url, rules: &ProfileRules) -> HeaderMap {
    let mut headers = pick(from_upstream, TO_PAGE);
    if let Some(location) = headers.get(header::LOCATION).and_then(|location| relocate(location, url, rules)) {
        headers.insert(header::LOCATION, location);
    }
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    // A relayed page must never run as if it were ours.
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox"));
    headers
}

fn pick(headers: &HeaderMap, listed: &[&str]) -> HeaderMap {
    let is_listed =
        |name: &str| listed.iter().any(|it| if it.ends_with('-') { name.starts_with(it) } else { name == *it });
    let picked = headers.iter().filter(|(name, _)| is_listed(name.as_str()));
    picked.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// A redirect within the profile leads back through the relay; any other is made absolute, so that
/// the browser does not bring its key to some other path of ours.
fn relocate(location: &HeaderValue, from: &Url, rules: &ProfileRules) -> Option<HeaderValue> {
    let target = from.join(str::from_utf8(location.as_bytes()).ok()?).ok()?;
    let relocated = match target[Position::BeforePath..].strip_prefix(rules.base_url.path().trim_end_matches('/')) {
        Some(rest) if rules.covers(&target) => format!("/relay/{}{rest}", rules.profile),
        _ => target.to_string(),
    };
    relocated.try_into().ok()
}
