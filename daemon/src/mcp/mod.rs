//! MCP ends here: one rmcp handler serves shims and `/mcp` alike.

mod asking;
mod handler;
mod inbox;
pub mod message;
mod outbox;
mod progress;
mod socket;

pub use handler::Handler;
pub use inbox::Frames;
pub use outbox::SendHalf;
pub use socket::serve_shim;
