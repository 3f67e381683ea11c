//! What a tool is.

use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use serde_json::{Map, Value};

use super::arguments::{RawArguments, Schema};
use crate::call::Call;
use crate::error::Result;
use crate::jobs::Jobs;
use crate::reply::Output;

pub struct Tool {
    pub name: &'static str,
    /// Every byte of it is paid for in every conversation.
    pub description: &'static str,
    pub is_read_only: bool,
    /// Whether it reaches the network.
    pub is_open_world: bool,
    pub(super) describe_arguments: fn() -> Schema,
    pub(super) run: fn(RawArguments, Context) -> BoxFuture<'static, Result<Output>>,
    pub(super) schema: OnceLock<Schema>,
}

/// What a tool works with.
pub struct Context {
    pub call: Call,
    pub jobs: Arc<Jobs>,
}

impl Tool {
    pub fn input_schema(&self) -> Map<String, Value> {
        self.schema().to_json()
    }

    /// Fails if any of them is not an argument of this tool.
    pub fn given(&self, mut arguments: Map<String, Value>) -> Result<RawArguments> {
        // Gemini CLI adds this to every tool's schema, for its own scheduler, and passes it on.
        arguments.shift_remove("wait_for_previous");
        RawArguments::new(arguments, "", self.schema())
    }

    pub(super) fn schema(&self) -> &Schema {
        self.schema.get_or_init(self.describe_arguments)
    }
}
