//! As much of a JSON-RPC message as the relay needs.

use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
pub struct Envelope {
    pub id: Option<Value>,
    pub method: Option<String>,
}
