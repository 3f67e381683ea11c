//! The file through which clients on Windows find the daemon's pipe.

use std::fs::{self, File};

use crate::support::*;

fn after_a_crash() -> Home {
    let home = Home::new();
    home.agent();
    home.kill_daemon();
    home
}

#[test]
fn a_daemon_starts_while_a_shim_reads_the_last_pipes_name() {
    let (home, server) = (after_a_crash(), Server::plain());
    let _being_read = File::open(home.state.join("daemon.sock")).unwrap();
    home.agent().get(server.url("/")).ok();
}

#[test]
fn a_dead_daemons_pipe_is_forgotten_before_the_next_one_listens() {
    let home = after_a_crash();
    let name = || fs::read_to_string(home.state.join("daemon.sock")).unwrap();
    assert!(name().contains("pipe"));
    let refused = home.command().arg("daemon").env("HTTP_SESSION_MAX", "none").output().unwrap();
    assert_eq!((refused.status.success(), name().as_str()), (false, ""));
}
