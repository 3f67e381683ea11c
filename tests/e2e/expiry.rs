//! What has expired leaves the disk when it is due, though no call comes to notice it.

use crate::support::*;

#[test]
fn a_sessions_cookies_are_erased_when_it_expires() {
    let home = Home::new().with("HTTP_SESSION_TTL", "3000");
    let server = Server::new(|_| Reply::text("").header("set-cookie", "sid=marked-cookie"));
    let mut agent = home.agent();
    let session = agent.session("main");
    agent.ok(json!({ "url": server.url("/"), "session": session }));
    assert!(home.stored("state.db").contains("marked-cookie"));
    eventually(|| !home.stored("state.db").contains("marked-cookie"));
}

#[test]
fn a_token_is_erased_when_it_expires() {
    let server = Server::new(|_| Reply::json(200, json!({ "access_token": "marked-token", "expires_in": 3 })));
    let home = Home::new();
    home.agent().ok(json!({ "action": "oauth2_client_credentials", "token_url": server.url("/"), "client_id": "c" }));
    assert!(home.stored("state.db").contains("marked-token"));
    eventually(|| !home.stored("state.db").contains("marked-token"));
}

#[test]
fn a_jobs_result_is_erased_when_its_day_ends() {
    let (home, server) = (Home::new(), Server::new(|_| Reply::text("marked-result")));
    let mut agent = home.agent();
    let id = agent.ok(json!({ "url": server.url("/"), "background": true }))["job_id"].take();
    agent.read(json!({ "id": id })).ok();
    home.kill_daemon();
    let database = rusqlite::Connection::open(home.state.join("state.db")).unwrap();
    database.execute("UPDATE jobs SET due_at = (unixepoch() + 4 - 24 * 3600) * 1000", []).unwrap();
    drop(database);
    assert!(home.stored("state.db").contains("marked-result"));
    agent.ok(json!({ "action": "session_list" }));
    eventually(|| !home.stored("state.db").contains("marked-result"));
}
