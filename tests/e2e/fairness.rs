//! One caller, or one fault, must not harm another.

use crate::support::*;

#[test]
fn endless_filters_keep_no_other_agent_waiting() {
    let (home, server) = (Home::new(), Server::serving("application/json", json!(vec![1; 500]).to_string()));
    let (mut greedy, mut other) = (home.agent(), home.agent());
    for _ in 0..12 {
        greedy.begin_call(json!({ "url": server.url("/"), "jq": "last(repeat(1))" }));
    }
    server.wait_for_requests(12);
    assert_eq!(other.ok(json!({ "url": server.url("/"), "max_chars": 9 }))["outline"], "[500×number]");
    assert_eq!(other.call(json!({ "url": server.url("/"), "jq": "length" })).body(), "500");
    assert!(home.json("status")["calls"].as_u64().unwrap() >= 9, "the other agent waited for a second round");
}

#[test]
fn large_reads_do_not_evict_the_answer_to_a_write() {
    let server =
        Server::new(|request| Reply::of("text/plain", vec![b'x'; if request.method == "GET" { 60 << 20 } else { 99 }]));
    let home = Home::new();
    let mut agent = home.agent();
    let mut keep = |action| {
        let call = json!({ "action": action, "url": server.url("/"), "max_chars": 9, "max_body_bytes": 64 << 20 });
        agent.ok(call)["response_id"].take()
    };
    let ids = ["post", "get", "get", "get", "get", "get"].map(&mut keep);
    assert_eq!(ids.map(|id| agent.read(json!({ "id": id })).failed), [false, true, false, false, false, false]);
}

#[test]
fn a_waiting_job_outlasts_a_typo_in_the_config_but_not_its_profile() {
    let server = Server::new(|request| if request.number < 2 { Reply::status(503) } else { Reply::text("ok") });
    let home = Home::new();
    let profile = |name| format!("[profile.{name}]\nbase_url = '{}'\nbearer = 'the-{name}-key'\n", server.url("/"));
    home.configure(profile("kept") + &profile("removed"));
    let mut agent = home.agent();
    let retry = json!({ "backoff_ms": 600_000, "max_backoff_ms": 600_000 });
    let jobs = ["kept", "removed"]
        .map(|name| agent.ok(json!({ "profile": name, "background": true, "retry": retry }))["job_id"].take());
    eventually(|| {
        home.json("jobs").as_array().unwrap().iter().all(|job| job["status"] == "waiting" && job["attempts"] == 1)
    });
    let database = rusqlite::Connection::open(home.state.join("state.db")).unwrap();
    eventually(|| database.query_row("SELECT sum(attempts) = 2 FROM jobs", [], |row| row.get(0)).unwrap());
    home.kill_daemon();
    database.execute("UPDATE jobs SET due_at = created_at", []).unwrap();
    home.configure("[profile.kept");
    eventually(|| {
        home.json("jobs").as_array().unwrap().iter().all(|job| job["progress"].to_string().contains("config.toml"))
    });
    home.configure(profile("kept"));
    assert_eq!(agent.read(json!({ "id": jobs[0] })).body(), "ok");
    agent.read(json!({ "id": jobs[1] })).fails("not_found", "removed");
    assert_eq!(server.requests().len(), 3);
}

#[test]
#[cfg(unix)]
fn a_frozen_daemon_is_named_and_stop_ends_it() {
    let home = Home::new();
    home.agent().session("main");
    let pid = home.pid();
    stdout(std::process::Command::new("kill").args(["-s", "STOP", &pid.to_string()]).output().unwrap());
    std::thread::scope(|scope| {
        let commands = ["status", "doctor"].map(|command| scope.spawn(|| home.run(&[command])));
        let refusal = Agent::spawn(&mut home.command()).initialize("2025-06-18");
        assert!(refusal["error"]["message"].as_str().unwrap().contains("frozen"));
        for output in commands.map(|command| command.join().unwrap()) {
            assert!(
                !output.status.success()
                    && String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).contains("frozen")
            );
        }
    });
    assert_eq!(stdout(home.run(&["stop"])), "Stopped.\n");
    assert_eq!(home.agent().ok(json!({ "action": "session_list" }))["count"], 1);
    assert_ne!(home.pid(), pid);
}

#[cfg(target_os = "linux")]
mod limits_of_the_system {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    use crate::support::*;

    fn limit(pid: u32, resource: Resource, current: Option<u64>) {
        prlimit(Pid::from_raw(pid as i32), resource, Rlimit { current, ..getrlimit(resource) }).unwrap();
    }

    #[test]
    fn running_out_of_descriptors_costs_only_that_call() {
        let (home, server) = (Home::new(), Server::serving("application/json", "[1]"));
        let mut agent = home.agent();
        // By the fifth call the shim has settled on a connection.
        (0..5).for_each(|_| drop(agent.get(server.url("/")).ok()));
        let pid = home.pid();
        let filter = json!({ "url": server.url("/"), "jq": "length" });
        limit(pid, Resource::Nofile, Some(3));
        assert!(agent.call(filter.clone()).failed);
        limit(pid, Resource::Nofile, Some(1024));
        assert_eq!((agent.call(filter).body(), home.pid()), ("1".into(), pid));
    }

    #[test]
    fn a_file_over_the_size_limit_costs_only_that_call() {
        let (home, server) = (Home::new(), Server::serving("application/zip", noise(8 << 20)));
        let (mut agent, pid) = (home.agent(), home.pid());
        limit(pid, Resource::Fsize, Some(4 << 20));
        agent
            .call(json!({ "action": "download", "url": server.url("/"), "output_path": "x" }))
            .fails("file", "too large");
        assert_eq!(home.pid(), pid);
    }
}
