//! The line between MCP's revisions with a handshake and sessions, and those in which each request stands alone.

pub const MODERN_VERSION: &str = "2026-07-28";
pub const NEWEST_CLASSIC_VERSION: &str = "2025-11-25";
pub const SESSION_ID: &str = "mcp-session-id";

/// Revisions are dates, so they sort as text.
pub fn is_modern(version: impl AsRef<[u8]>) -> bool {
    version.as_ref() >= MODERN_VERSION.as_bytes()
}
