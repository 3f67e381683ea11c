//! The http-mcp daemon: everything that holds state or touches the network.
//!
//! Each module imports only those listed after it, so a call flows down the list and its reply
//! back up.

/// Accepts connections on the local socket, and runs the daemon's life.
mod server;

/// The loopback listener: relay, `/mcp` and console.
mod web;

/// What the daemon holds, as the console and the command line show it.
mod admin;

/// The listener's keys.
mod keys;

/// `connect`: a host's session with a remote MCP server.
mod bridge;

/// The MCP handler, with progress and cancellation.
mod mcp;

/// The tools: their arguments, and the actions that those ask for.
mod tool;

/// Background calls.
mod jobs;

/// Whole jobs in one call.
mod errand;

/// Getting the document that describes an API.
mod api_documents;

/// One call: its caller's rules, its request, and where the response goes.
mod call;

/// The calls that are running, and the record of those that ran.
mod history;

/// Responses that are kept for `http_read`, and pages of them.
mod responses;

/// jq, selectors, markdown and forms, in worker processes.
mod filter;

/// The indexes of APIs that are in memory.
mod api_cache;

/// An API's own document, indexed.
mod api;

/// A body once it has arrived.
mod document;

/// The files that a call may read and write.
mod files;

/// Credentials from config.toml.
mod profile;

/// The OAuth2 flows.
mod oauth;

/// One request: redirects, cookies, retry, pools.
mod fetch;

/// Results, and the one way out for them, which is through redaction.
mod reply;

/// Sessions, tokens and the retry scheduler.
mod actors;

/// SQLite.
mod store;

/// Settings and config.toml.
mod config;

/// Which addresses may be dialled.
mod guard;

mod allocator;
mod budget;
mod clock;
mod error;
mod ids;
mod json;
mod mcp_era;
mod offload;
mod redact;
mod short_url;
mod warnings;

pub use config::{check_base_url, line_of, read_text};
pub use error::Error;
pub use filter::worker::run as run_worker;
pub use server::{Mode, check_config, check_database, run};
pub use tool::curl::{COPY_OF_STDIN, options as curl_options, options_given as curl_options_given};

#[cfg(any(test, fuzzing))]
pub mod fuzz;
