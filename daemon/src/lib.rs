//! The http-mcp daemon: everything that holds state or touches the network.
//!
//! Each module imports only those listed after it, so a call flows down the list and its reply
//! back up.

/// Accepts connections on the local socket, and runs the daemon's life.
mod server;

/// The loopback listener: keys, relay, `/mcp` and console.
mod web;

/// The MCP handler, with progress and cancellation.
mod mcp;

/// Arguments into a typed action, and its dispatch.
mod tool;

/// Background calls.
mod jobs;

/// One call: pages, events, downloads, filters.
mod call;

/// Credentials from config.toml.
mod profile;

/// The OAuth2 flows.
mod oauth;

/// One request: redirects, cookies, retry, pools.
mod fetch;

/// Sessions, tokens and the retry scheduler.
mod actors;

/// SQLite.
mod store;

/// Settings and config.toml.
mod config;

/// Which addresses may be dialled.
mod guard;

mod clock;
mod error;
mod ids;
mod json;
mod offload;
mod redact;

pub use call::shape::worker::run as run_worker;
pub use config::line_of;
pub use error::Error;
pub use server::{Mode, check_config, check_database, run};
pub use tool::curl::{options as curl_options, options_given as curl_options_given};

#[cfg(any(test, fuzzing))]
pub mod fuzz;
