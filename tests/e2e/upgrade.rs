//! A newer binary replaces the running daemon.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, thread};

use crate::support::*;

/// A copy of the binary that calls itself release 9.
fn newer_binary(home: &Home) -> PathBuf {
    let (label, mut bytes) = (concat!("http-mcp release ", env!("CARGO_PKG_VERSION")), fs::read(BINARY).unwrap());
    let at = memchr::memmem::find(&bytes, label.as_bytes()).unwrap();
    bytes[at + "http-mcp release ".len()] = b'9';
    // Another process writes the file that runs: a child forked here meanwhile would hold it open for writing.
    let path = home.path("newer");
    stdout(Command::new("install").args([&home.write("newer.bytes", bytes), &path]).output().unwrap());
    path
}

#[test]
fn an_upgrade_under_load_loses_no_session_and_repeats_no_request() {
    let server = Server::new(|request| {
        Reply::text(request.header("cookie").unwrap_or("")).header("set-cookie", format!("last={}", request.text()))
    });
    let home = Home::new();
    let (newer, is_upgraded) = (newer_binary(&home), AtomicBool::new(false));
    let work = |number: usize, mut agent: Agent| {
        let (session, mut previous, mut calls_after) = (agent.session(&format!("s{number}")), String::new(), 0);
        for call in 0.. {
            let mark = format!("{number}-{call}");
            assert_eq!(
                agent.ok(json!({ "action": "post", "url": server.url("/"), "session": session, "body": mark }))["body"],
                previous
            );
            previous = format!("last={mark}");
            calls_after += usize::from(is_upgraded.load(Ordering::Relaxed));
            if calls_after == 5 {
                break;
            }
        }
    };
    thread::scope(|scope| {
        for number in 0..10 {
            let agent = home.agent();
            scope.spawn(move || work(number, agent));
        }
        server.wait_for_requests(100);
        Agent::start(&mut home.command_of(&newer)).ok(json!({ "action": "session_list" }));
        eventually(|| String::from_utf8_lossy(&home.run(&["status"]).stdout).contains("http-mcp 9."));
        is_upgraded.store(true, Ordering::Relaxed);
    });
    let marks: Vec<_> = server.requests().iter().map(Request::text).collect();
    assert_eq!(marks.iter().collect::<HashSet<_>>().len(), marks.len());

    // With both releases in use, the older never takes the daemon back.
    for binary in [BINARY.as_ref(), &*newer, BINARY.as_ref()] {
        Agent::start(&mut home.command_of(binary)).ok(json!({ "action": "session_list" }));
    }
    assert_eq!(home.stored("daemon.log").matches("is listening").count(), 2);
}
