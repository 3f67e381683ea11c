//! The shim passes a daemon's requests to its host, and the host's responses back.

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};

use http_mcp_proto::{FromDaemon, ToDaemon, Version, frame};

use crate::support::*;

/// The next line that the shim forwards.
fn next_line(socket: &mut UnixStream) -> Value {
    let mut content = Vec::new();
    loop {
        frame::read(socket, &mut content).unwrap();
        if let ToDaemon::Line { line, .. } = frame::decode(&content).unwrap() {
            return serde_json::from_slice(line).unwrap();
        }
    }
}

/// No tool asks its host anything yet, so the test plays the daemon.
#[test]
fn a_request_reaches_the_host_and_its_response_comes_back() {
    let home = Home::new();
    std::fs::create_dir(&home.state).unwrap();
    let listener = UnixListener::bind(home.state.join("daemon.sock")).unwrap();
    let mut host = Agent::spawn(&mut home.command());
    host.begin_call(json!({}));
    let (mut socket, _) = listener.accept().unwrap();
    socket.write_all(&Version::current().preamble()).unwrap();
    socket.read_exact(&mut [0; Version::PREAMBLE_LEN]).unwrap();
    assert_eq!(next_line(&mut socket)["method"], "tools/call");

    let question = json!({ "jsonrpc": "2.0", "id": 1, "method": "elicitation/create", "params": {} });
    socket.write_all(&frame::encode(&FromDaemon::Unprompted { line: format!("{question}\n").as_bytes() })).unwrap();
    assert_eq!(host.receive().unwrap(), question);
    let answer = json!({ "jsonrpc": "2.0", "id": 1, "result": { "action": "accept" } });
    host.send(&answer);
    assert_eq!(next_line(&mut socket), answer);
}
