//! An MCP host on the other end of a real shim.

use std::io::{BufRead, BufReader, Read, Write};
use std::ops::Deref;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use super::{PATIENCE, Server, merged};

pub struct Agent {
    pub process: Child,
    input: Option<Box<dyn Write + Send>>,
    messages: Receiver<Value>,
    /// Those that came while another was being waited for.
    pub unclaimed: Vec<Value>,
    last_id: u64,
}

/// A tool's result, parsed.
#[derive(Debug)]
pub struct Outcome {
    pub value: Value,
    pub failed: bool,
    pub text: String,
}

impl Agent {
    pub fn start(command: &mut Command) -> Self {
        Self::spawn(command).initialized()
    }

    /// With no handshake yet.
    pub fn spawn(command: &mut Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) = (process.stdin.take().unwrap(), process.stdout.take().unwrap());
        Self::over(process, input, output)
    }

    pub fn over(process: Child, input: impl Write + Send + 'static, output: impl Read + Send + 'static) -> Self {
        let (sender, messages) = mpsc::channel();
        let mut lines = BufReader::new(output).lines().map_while(Result::ok);
        std::thread::spawn(move || lines.try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap())));
        Self { process, input: Some(Box::new(input)), messages, unclaimed: Vec::new(), last_id: 0 }
    }

    pub fn initialized(mut self) -> Self {
        let reply = self.initialize("2025-06-18");
        assert!(reply["result"].is_object(), "{reply}");
        self.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        self
    }

    pub fn initialize(&mut self, version: &str) -> Value {
        self.request(
            "initialize",
            json!({ "protocolVersion": version, "capabilities": {}, "clientInfo": { "name": "test", "version": "0" } }),
        )
    }

    pub fn send(&mut self, line: impl std::fmt::Display) {
        self.input.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// `None` once the shim's stdout has closed.
    #[track_caller]
    pub fn receive(&mut self) -> Option<Value> {
        match self.messages.recv_timeout(PATIENCE) {
            Err(mpsc::RecvTimeoutError::Timeout) => panic!("the shim said nothing"),
            message => message.ok(),
        }
    }

    pub fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    #[track_caller]
    pub fn reply_to(&mut self, id: u64) -> Value {
        self.wait_for(|message| message["id"] == id)
    }

    #[track_caller]
    pub fn wait_for(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(at) = self.unclaimed.iter().position(&is_wanted) {
                return self.unclaimed.remove(at);
            }
            let message = self.receive().expect("the shim has exited");
            self.unclaimed.push(message);
        }
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.reply_to(id)
    }

    pub fn begin_call(&mut self, arguments: Value) -> u64 {
        self.begin("tools/call", json!({ "name": "http", "arguments": arguments }))
    }

    #[track_caller]
    pub fn finish(&mut self, id: u64) -> Outcome {
        Outcome::of(&self.reply_to(id))
    }

    pub fn cancel(&mut self, id: u64) {
        self.send(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } }));
    }

    #[track_caller]
    pub fn call(&mut self, arguments: Value) -> Outcome {
        let id = self.begin_call(arguments);
        self.finish(id)
    }

    /// A call that must succeed.
    #[track_caller]
    pub fn ok(&mut self, arguments: Value) -> Value {
        self.call(arguments).ok()
    }

    #[track_caller]
    pub fn get(&mut self, url: String) -> Outcome {
        self.call(json!({ "url": url }))
    }

    #[track_caller]
    pub fn call_tool(&mut self, name: &str, arguments: Value) -> Outcome {
        Outcome::of(&self.request("tools/call", json!({ "name": name, "arguments": arguments })))
    }

    #[track_caller]
    pub fn read(&mut self, arguments: Value) -> Outcome {
        self.call_tool("http_read", arguments)
    }

    #[track_caller]
    pub fn brief_get(&mut self, arguments: Value) -> Outcome {
        self.call_tool("http_get", arguments)
    }

    /// Waits for the job that a background call has started.
    #[track_caller]
    pub fn job_result(&mut self, started: &Value) -> Value {
        self.read(json!({ "id": started["job_id"] })).ok()
    }

    /// Has an echoing server send `body` back, and reads that with `filters`.
    #[track_caller]
    pub fn filter(&mut self, echo: &Server, content_type: &str, body: &str, filters: Value) -> Outcome {
        let headers = json!({ "content-type": content_type });
        let call = json!({ "action": "post", "url": echo.url("/dir/page"), "headers": headers, "body": body });
        self.call(merged(&call, filters))
    }

    /// Makes or joins a session, and returns its id.
    #[track_caller]
    pub fn session(&mut self, name: &str) -> Value {
        self.ok(json!({ "action": "session_create", "session_id": name }))["id"].take()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

impl Outcome {
    #[track_caller]
    pub fn of(reply: &Value) -> Self {
        let text =
            reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no result: {reply}")).to_owned();
        // A brief result has its body after the first line.
        let (head, body) = text.split_once('\n').map_or((text.as_str(), None), |(head, body)| (head, Some(body)));
        let body = body.map_or(json!({}), |body| json!({ "body": body }));
        Self {
            value: merged(&serde_json::from_str(head).unwrap(), body),
            failed: reply["result"]["isError"] == true,
            text,
        }
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(!self.failed, "{}", self.text);
        self.value
    }

    /// The body of a call that must have succeeded.
    #[track_caller]
    pub fn body(self) -> String {
        self.ok()["body"].as_str().unwrap().to_owned()
    }

    /// Its warning must hold `words`.
    #[track_caller]
    pub fn warns(self, words: &str) -> Value {
        assert!(self["warning"].as_str().is_some_and(|it| it.contains(words)), "no {words:?}: {}", self.text);
        self.value
    }

    /// It must be an error of this kind, whose message holds `words`.
    #[track_caller]
    pub fn fails(self, kind: &str, words: &str) -> Value {
        assert!(
            self.failed && self["error"] == kind && self["message"].as_str().unwrap().contains(words),
            "not {kind} with {words:?}: {}",
            self.text
        );
        self.value
    }
}

impl Deref for Outcome {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.value
    }
}
