//! A shim moves into `http-mcp-shim` once it is at rest, and its host cannot tell.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;

const SLIM: &str = env!("CARGO_BIN_EXE_http-mcp-shim");

fn executable_of(agent: &Agent) -> PathBuf {
    fs::read_link(format!("/proc/{}/exe", agent.process.id())).unwrap()
}

/// The last reply comes only after the shim has had all its chances.
fn at_rest(mut agent: Agent) -> Agent {
    for _ in 0..4 {
        agent.request("ping", json!({}));
    }
    agent
}

/// A shim gives up if the machine is too busy to answer in a few milliseconds.
fn slim_agent(start: impl Fn() -> Agent) -> Agent {
    (0..100).map(|_| at_rest(start())).find(|agent| executable_of(agent) == Path::new(SLIM)).expect("none slimmed down")
}

#[test]
fn the_slim_shim_keeps_the_hosts_name_and_settings_and_can_start_a_daemon() {
    let (home, server) = (Home::guarded(), Server::plain());
    let mut agent = slim_agent(|| home.agent_with(&[("HTTP_ALLOW_PRIVATE", "1")]));
    eventually(|| home.json("status")["clients"] == 1);
    home.kill_daemon();
    agent.get(server.url("/")).ok();
    assert_eq!(home.json("history")[0]["agent"], "test");
}

#[test]
fn a_host_with_no_handshake_is_served_by_the_slim_shim_too() {
    let (home, server) = (Home::new(), Server::plain());
    let mut agent = slim_agent(|| Agent::spawn(&mut home.command()));
    let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
    let call =
        agent.begin("tools/call", json!({ "name": "http", "arguments": { "url": server.url("/") }, "_meta": meta }));
    assert_eq!(agent.finish(call).ok()["body"], "ok");
    assert!(agent.unclaimed.is_empty(), "{:?}", agent.unclaimed);
}

#[test]
fn no_line_is_lost_around_the_hand_over() {
    let home = Home::new();
    // The burst arrives while the shim is handing over, unless the machine was too busy for it to try.
    let hands_over_during_burst = || {
        let mut agent = home.agent();
        agent.request("ping", json!({}));
        let burst: Vec<_> = (0..200).map(|_| agent.begin("ping", json!({}))).collect();
        assert!(burst.into_iter().all(|id| agent.reply_to(id)["result"].is_object()));
        executable_of(&agent) == Path::new(SLIM)
    };
    assert_eq!((0..400).filter(|_| hands_over_during_burst()).take(20).count(), 20, "too few shims handed over");
}

#[test]
fn a_file_from_another_release_or_a_link_is_not_run_in_the_shims_place() {
    let home = Home::new();
    let (whole, beside) = (home.path("copy"), home.path("copy-shim"));
    let install = |from: &Path, to: &Path| stdout(Command::new("install").args([from, to]).output().unwrap());
    let stays_whole = || executable_of(&at_rest(Agent::start(&mut home.command_of(&whole)))) == whole;
    install(BINARY.as_ref(), &whole);
    assert!(stays_whole());
    install(&home.write("other", "#!/bin/sh\necho 'This is a part of http-mcp 0.0.1.'"), &beside);
    assert!(stays_whole());
    fs::remove_file(&beside).unwrap();
    std::os::unix::fs::symlink(SLIM, &beside).unwrap();
    assert!(stays_whole());
}
