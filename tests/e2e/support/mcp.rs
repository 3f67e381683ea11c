//! MCP's messages, for tests that play a host or a server.

use serde_json::{Value, json};

use super::{Agent, Reply, Request, merged};

/// The parameters of a request from a host of MCP 2026-07-28 with these capabilities.
pub fn modern(capabilities: Value, more: Value) -> Value {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": capabilities,
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "0" },
    });
    merged(&json!({ "_meta": meta }), more)
}

impl Request {
    /// Null if its body is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// Its JSON-RPC method, or else its own.
    pub fn rpc(&self) -> String {
        self.json()["method"].as_str().unwrap_or(&self.method).to_owned()
    }

    pub fn answered_with(&self, result: Value) -> Reply {
        Reply::json(200, json!({ "jsonrpc": "2.0", "id": self.json()["id"], "result": result }))
    }
}

impl Agent {
    /// As a host that can ask its person.
    pub fn initialized_to_ask(mut self) -> Self {
        let client = json!({ "name": "test", "version": "0" });
        let hello =
            json!({ "protocolVersion": "2025-11-25", "capabilities": { "elicitation": {} }, "clientInfo": client });
        assert!(self.request("initialize", hello)["result"].is_object());
        self.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        self
    }

    /// The next message with this method.
    #[track_caller]
    pub fn hear(&mut self, method: &str) -> Value {
        self.wait_for(|message| message["method"] == method)
    }

    /// Answers the next question, and gives its text.
    #[track_caller]
    pub fn answer_question(&mut self, action: &str) -> String {
        let question = self.hear("elicitation/create");
        self.send(json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": action, "content": {} } }));
        question["params"]["message"].as_str().unwrap().to_owned()
    }
}
