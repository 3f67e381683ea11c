//! The list of tools. To add one, give it a file here and name it in the list.

pub mod http;
pub mod http_api;
pub mod http_get;
pub mod http_read;

use super::Tool;

pub static TOOLS: &[&Tool] = &[&http::TOOL, &http_get::TOOL, &http_read::TOOL, &http_api::TOOL];
