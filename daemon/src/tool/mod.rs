//! The tools: their arguments, and the actions that those ask for.

pub mod actions;
mod arguments;
pub mod curl;
mod definition;
mod errand_arguments;
mod request_arguments;
mod request_parts;
mod toolbox;
mod tools;
mod transfer;
mod view_arguments;

pub use definition::Tool;
pub use toolbox::Toolbox;
pub use tools::TOOLS;
pub use tools::http::TOOL as HTTP;
pub use transfer::Transfer;
