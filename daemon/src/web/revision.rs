//! What a request's headers say of its MCP revision and session.

use http::HeaderMap;

use crate::mcp_era::{SESSION_ID, is_modern};

pub fn opens_session(headers: &HeaderMap) -> bool {
    has_sessions(headers) && !headers.contains_key(SESSION_ID)
}

pub fn is_in_session(headers: &HeaderMap) -> bool {
    has_sessions(headers) && headers.contains_key(SESSION_ID)
}

/// The earliest revisions sent no version.
fn has_sessions(headers: &HeaderMap) -> bool {
    headers.get("mcp-protocol-version").is_none_or(|version| !is_modern(version))
}
