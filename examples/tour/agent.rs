//! All that an MCP host does: start `http-mcp`, and exchange lines of JSON with it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

pub struct Agent {
    name: &'static str,
    shim: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
}

impl Agent {
    pub fn start(name: &'static str, mut http_mcp: Command) -> Result<Self> {
        let mut shim = http_mcp.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(shim.stdout.take().context("no stdout")?);
        let mut agent = Self { name, shim, replies, last_id: 0 };
        agent.request("initialize", json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": name, "version": "1" } }))?;
        agent.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
        Ok(agent)
    }

    /// Prints the call and its result, which it gives as text.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<String> {
        println!("   {} → {tool} {arguments}", self.name);
        let reply = self.request("tools/call", json!({ "name": tool, "arguments": arguments }))?;
        let text = reply["content"][0]["text"].as_str().context("no text in the result")?;
        println!("     ← {}", text.trim_end().replace('\n', "\n       "));
        Ok(text.to_owned())
    }

    /// The same, and fails unless the result holds `wanted`.
    pub fn expect(&mut self, tool: &str, arguments: Value, wanted: &str) -> Result<()> {
        ensure!(self.call(tool, arguments)?.contains(wanted), "the result lacks {wanted}");
        Ok(())
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        self.send(&json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }))?;
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        serde_json::from_str::<Value>(&line)?.get_mut("result").map(Value::take).context(line)
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        Ok(writeln!(self.shim.stdin.as_ref().context("no stdin")?, "{message}")?)
    }
}
