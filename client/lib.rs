//! What `http-mcp` shares with `http-mcp-shim`. None of it may name the daemon's crate.

pub mod browser;
pub mod connection;
pub mod shim;
pub mod terminal;
