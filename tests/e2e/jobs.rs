//! Background jobs.

use crate::support::*;

fn start(agent: &mut Agent, arguments: Value) -> Value {
    let mut started = agent.ok(merged(&arguments, json!({ "background": true })));
    assert_eq!(started["status"], "running");
    started["job_id"].take()
}

/// Kills the daemon once its job waits to retry, and makes the job due `late_ms` ago.
fn crash_while_waiting(home: &Home, late_ms: i64) {
    let database = rusqlite::Connection::open(home.state.join("state.db")).unwrap();
    eventually(|| {
        database.query_row("SELECT state = 'waiting' AND attempts = 1 FROM jobs", [], |row| row.get(0)).unwrap()
    });
    home.kill_daemon();
    database.execute("UPDATE jobs SET due_at = created_at - ?", [late_ms]).unwrap();
}

fn after_one_503() -> Server {
    Server::new(
        |request| if request.number == 0 { Reply::status(503) } else { Reply::json(200, json!({ "done": true })) },
    )
}

const SLOW_RETRY: &str = r#"{ "max": 2, "backoff_ms": 600000, "max_backoff_ms": 600000 }"#;

#[test]
fn a_waiting_job_outlives_its_shim_and_the_daemon_under_its_makers_settings() {
    let (home, server) = (Home::guarded(), after_one_503());
    let mut maker = home.agent_with(&[("HTTP_ALLOW_PRIVATE", "1"), ("HTTP_USER_AGENT", "maker")]);
    let id = start(&mut maker, json!({ "action": "post", "url": server.url("/"), "body": "x", "retry": SLOW_RETRY }));
    drop(maker);
    crash_while_waiting(&home, 0);
    let mut reader = home.agent();
    let result = reader.read(json!({ "id": id })).ok();
    assert_eq!(
        (&result["status"], &result["attempts"], server.last().header("user-agent")),
        (&json!(200), &json!(2), Some("maker"))
    );
    assert_eq!(reader.read(json!({ "id": id, "jq": ".done" })).ok()["body"], "true");
    home.kill_daemon();
    assert_eq!((reader.read(json!({ "id": id })).ok(), server.requests().len()), (result.clone(), 2));
    assert_eq!(reader.read(json!({ "id": result["response_id"], "offset": 8 })).ok()["body"], "true}");
}

#[test]
fn the_scheduler_wakes_a_job_for_its_retry() {
    let (home, server) = (Home::new(), after_one_503());
    let mut agent = home.agent();
    let id = start(
        &mut agent,
        json!({ "action": "download", "url": server.url("/"), "output_path": "x", "retry": { "backoff_ms": 50 } }),
    );
    assert_eq!(
        (agent.read(json!({ "id": id })).ok()["attempts"].take(), home.json("jobs")[0]["status"].take()),
        (json!(2), json!("done"))
    );
}

#[test]
fn after_a_crash_a_get_resumes_and_a_post_that_may_have_been_sent_does_not() {
    let first_hangs =
        || Server::new(|request| if request.number == 0 { Reply::nothing().then_hold() } else { Reply::text("ok") });
    let (home, read, write) = (Home::new(), first_hangs(), first_hangs());
    let mut agent = home.agent();
    let ids = [("get", &read), ("post", &write)].map(|(action, server)| {
        start(&mut agent, json!({ "action": action, "url": server.url("/"), "retry": { "max": 3 } }))
    });
    read.wait_for_requests(1);
    write.wait_for_requests(1);
    home.kill_daemon();
    assert_eq!(agent.read(json!({ "id": ids[0] })).ok()["body"], "ok");
    agent.read(json!({ "id": ids[1] })).fails("outcome_unknown", "not sent again");
    assert_eq!(write.requests().len(), 1);
}

#[test]
fn after_a_crash_many_deletes_do_not_start_again() {
    let server =
        Server::new(|request| if request.number == 1 { Reply::nothing().then_hold() } else { Reply::status(204) });
    let home = Home::new();
    let mut agent = home.agent();
    let id = start(&mut agent, json!({ "action": "delete", "url": server.url("/{}"), "each": [1, 2, 3] }));
    server.wait_for_requests(2);
    home.kill_daemon();
    agent.read(json!({ "id": id })).fails("outcome_unknown", "not sent again");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_job_over_an_hour_late_sends_nothing() {
    let (home, server) = (Home::new(), after_one_503());
    let mut agent = home.agent();
    let id = start(&mut agent, json!({ "url": server.url("/"), "retry": SLOW_RETRY }));
    crash_while_waiting(&home, 3_700_000);
    agent.read(json!({ "id": id })).fails("timeout", "an hour late");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_job_shows_its_progress_and_can_be_cancelled_by_an_agent_or_a_person() {
    let (home, server) = (Home::new(), Server::silent());
    let mut agent = home.agent();
    let ids = [(); 2].map(|()| start(&mut agent, json!({ "url": server.url("/") })));
    server.wait_for_requests(2);
    assert_eq!(
        agent.read(json!({ "id": ids[0], "wait_seconds": 0 })).ok()["progress"]["message"],
        "waiting for the server"
    );
    let cancel = json!({ "action": "cancel", "id": ids[0] });
    assert_eq!(
        [agent.ok(cancel.clone()), agent.ok(cancel)],
        [json!({ "cancelled": true }), json!({ "cancelled": false })]
    );
    stdout(home.run(&["cancel", ids[1].as_str().unwrap()]));
    server.wait_for_hang_ups(2);
    ids.iter().for_each(|id| drop(agent.read(json!({ "id": id })).fails("cancelled", "")));
    agent.call(json!({ "action": "cancel", "id": "j_0" })).fails("not_found", "");
}

also_over_http2! {
    the_scheduler_wakes_a_job_for_its_retry,
    after_a_crash_a_get_resumes_and_a_post_that_may_have_been_sent_does_not,
    a_job_shows_its_progress_and_can_be_cancelled_by_an_agent_or_a_person,
}

#[test]
fn cancelling_a_job_says_that_its_write_was_sent() {
    let (server, home) = (Server::silent(), Home::new());
    let mut agent = home.agent();
    let job = agent.ok(json!({ "action": "post", "url": server.url("/"), "body": "x", "background": true }));
    server.wait_for_requests(1);
    agent.ok(json!({ "action": "cancel", "id": job["job_id"] }));
    agent.read(json!({ "id": job["job_id"] })).fails("cancelled", "POST may have been sent");
}

#[test]
fn a_result_reads_the_same_as_it_ends_and_from_the_disk() {
    let body = "one\n\"two\"\0é\n";
    let (server, home) = (Server::serving("text/plain", body), Home::new());
    let mut agent = home.agent();
    for view in [json!({}), json!({ "max_chars": 5 })] {
        let job = agent.ok(merged(&view, json!({ "url": server.url("/"), "background": true })));
        let first = agent.job_result(&job);
        home.kill_daemon();
        agent = home.agent();
        assert_eq!(agent.job_result(&job), first);
        assert_eq!(agent.read(json!({ "id": job["job_id"], "offset": 1, "max_chars": 99 })).body(), body[1..]);
    }
}
