//! What a request's headers say of its MCP revision and session.

use http::HeaderMap;

const SESSION_ID: &str = "mcp-session-id";
const FIRST_SESSIONLESS_REVISION: &[u8] = b"2026-07-28";

pub fn opens_session(headers: &HeaderMap) -> bool {
    has_sessions(headers) && !headers.contains_key(SESSION_ID)
}

pub fn is_in_session(headers: &HeaderMap) -> bool {
    has_sessions(headers) && headers.contains_key(SESSION_ID)
}

/// The earliest revisions sent no version.
fn has_sessions(headers: &HeaderMap) -> bool {
    headers.get("mcp-protocol-version").is_none_or(|version| version.as_bytes() < FIRST_SESSIONLESS_REVISION)
}
