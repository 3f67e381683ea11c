//! A bare HTTP client for the web listener, free to send what no library would.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use super::server::read_head;
use super::{Home, PATIENCE, stdout};

#[derive(Clone)]
pub struct Browser {
    address: String,
    headers: Vec<(String, String)>,
}

pub struct Page {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    socket: BufReader<TcpStream>,
}

impl Browser {
    /// With a new key of these scopes.
    pub fn open(home: &Home, scopes: &str) -> Self {
        let url = stdout(home.run(&["open", "/", "--allow", scopes]));
        let (address, key) = url.trim().trim_start_matches("http://").split_once("/#key=").unwrap();
        Self::at(address).with("authorization", &format!("Bearer {key}"))
    }

    pub fn at(address: &str) -> Self {
        Self { address: address.into(), headers: Vec::new() }.with("host", address).with("connection", "close")
    }

    /// An empty value removes the header.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut headers = self.headers.clone();
        headers.retain(|(given, _)| given != name);
        headers.extend((!value.is_empty()).then(|| (name.to_owned(), value.to_owned())));
        Self { address: self.address.clone(), headers }
    }

    pub fn get(&self, path: &str) -> Page {
        self.send("GET", path, "")
    }

    /// As much of it as comes, in its chunks if it has any.
    pub fn body_of_get(&self, path: &str) -> Vec<u8> {
        let mut response = Vec::new();
        let _ = self.begin("GET", path, "").read_to_end(&mut response);
        response.split_off(memchr::memmem::find(&response, b"\r\n\r\n").map_or(0, |end| end + 4))
    }

    pub fn post(&self, path: &str, json: impl ToString) -> Page {
        self.with("content-type", "application/json").with("accept", "application/json, text/event-stream").send(
            "POST",
            path,
            &json.to_string(),
        )
    }

    pub fn send(&self, method: &str, path: &str, body: &str) -> Page {
        let mut socket = BufReader::new(self.begin(method, path, body));
        let (first, headers) = read_head(&mut socket).unwrap();
        Page { status: first.split(' ').nth(1).unwrap().parse().unwrap(), headers, socket }
    }

    /// Sends a request, and does not wait for its answer.
    pub fn begin(&self, method: &str, path: &str, body: &str) -> TcpStream {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        socket
            .write_all(
                format!("{method} {path} HTTP/1.1\r\n{headers}content-length: {}\r\n\r\n{body}", body.len()).as_bytes(),
            )
            .unwrap();
        socket
    }
}

impl Page {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    /// Reads on until a line holds `text`, and returns that line.
    #[track_caller]
    pub fn line_with(&mut self, text: &str) -> String {
        self.socket.by_ref().lines().map(Result::unwrap).find(|line| line.contains(text)).expect("no such line")
    }

    /// The next JSON-RPC result, from a JSON body or an event stream.
    #[track_caller]
    pub fn result(&mut self) -> Value {
        serde_json::from_str(self.line_with("\"result\"").trim_start_matches("data: ")).unwrap()
    }

    /// The rest, until the connection closes.
    pub fn text(mut self) -> String {
        let mut text = String::new();
        self.socket.read_to_string(&mut text).unwrap();
        text
    }
}
