//! The database: old formats open whole, and a damaged file is never overwritten.

use std::fs;

use crate::support::*;

#[test]
fn a_corrupt_database_is_set_aside_whole() {
    let (home, damage) = (Home::new(), noise(20_000));
    home.write("state/state.db", &damage);
    home.agent().session("main");
    let aside = fs::read_dir(&home.state)
        .unwrap()
        .map(Result::unwrap)
        .find(|file| file.file_name().to_string_lossy().contains(".corrupt-"));
    assert!(fs::read(aside.unwrap().path()).unwrap() == damage);
}

#[test]
#[cfg(unix)]
fn a_deleted_state_folder_acknowledges_nothing_and_is_made_again() {
    let home = Home::new();
    let mut agent = home.agent();
    fs::remove_dir_all(&home.state).unwrap();
    let create = json!({ "action": "session_create", "session_id": "main" });
    agent.call(create.clone()).fails("file", "deleted");
    eventually(|| !agent.call(create.clone()).failed);
    assert_eq!(home.json("sessions").as_array().unwrap().len(), 1);
}

/// Release 0.2.0 wrote the fixture from that of format 1, and added a login that its provider had refused.
#[test]
fn format_2_opens_whole() {
    let home = opens_whole(include_bytes!("fixtures/format-2.db"));
    assert_eq!(home.json("tokens").as_array().unwrap().iter().filter(|it| it["profile"] == "refused").count(), 1);
    assert_eq!(home.json("profiles")[1]["login"], "logged_out");
}

/// Release 0.1.0 wrote the fixture, whose times were then moved 200 years on so that nothing in it
/// expires. Every later release must pass this test with the file as it is.
#[test]
fn format_1_opens_whole() {
    opens_whole(include_bytes!("fixtures/format-1.db"));
}

fn opens_whole(fixture: &[u8]) -> Home {
    // It stands in for site.invalid, as the proxy.
    let (home, site) = (Home::guarded(), Server::new(|_| Reply::json(200, json!({ "access_token": "new" }))));
    let database = rusqlite::Connection::open(home.write("state/state.db", fixture)).unwrap();
    database.execute("UPDATE jobs SET due_at = unixepoch() * 1000 WHERE state = 'waiting'", []).unwrap();
    drop(database);
    home.configure(format!(
        "[defaults]\nproxy = '{}'\nallow_private = true\nallow_insecure_oauth = true\nsession_scope = 'fixture'
         [web]\nlisten = '127.0.0.1:0'
         [profile.api]\nbase_url = 'http://site.invalid/'
         oauth2 = {{ flow = 'client_credentials', token_url = 'http://site.invalid/token', client_id = 'app' }}
         [profile.refused]\nbase_url = 'http://site.invalid/'
         oauth2 = {{ flow = 'authorization_code', issuer = 'http://site.invalid', client_id = 'app' }}",
        site.url("")
    ));
    let (mut agent, jobs) = (home.agent(), home.json("jobs"));
    assert_eq!(agent.read(json!({ "id": jobs[1]["id"] })).ok()["body"], "stored result");
    assert_eq!(
        (agent.read(json!({ "id": jobs[0]["id"] })).ok()["attempts"].take(), site.last().text()),
        (json!(2), "stored body".into())
    );
    assert!(home.json("history").as_array().unwrap().iter().any(|call| call["url"] == "http://site.invalid/login"));

    for (url, cookies) in [("https://site.invalid/", "sid=1; wide=2; safe=3"), ("http://www.site.invalid/", "wide=2")] {
        let command = agent.ok(json!({ "action": "as_curl", "url": url, "session": "main" }))["command"].to_string();
        assert!(command.contains(&format!("'cookie: {cookies}'")), "{command}");
    }
    agent.ok(json!({ "profile": "api", "url": "/" }));
    assert_eq!(site.last().header("authorization"), Some("Bearer stored-access"));
    let refresh = json!({ "action": "oauth2_refresh", "token_url": "http://site.invalid/token", "client_id": "app", "refresh_token": "first-refresh" });
    assert_eq!(agent.ok(refresh.clone())["access_token"], "stored-access");
    agent.ok(merged(&refresh, json!({ "use_cache": false })));
    assert_eq!(site.last().field("refresh_token").unwrap(), "rotated-refresh");

    let browser = Browser::at(home.json("status")["web"].as_str().unwrap().trim_start_matches("http://"));
    let key = "Bearer hmk_954b9810407c97c9ba62dc4ea5a0c82eeb91f4713dde07bfe4fb7810949cf5e0";
    assert_eq!(browser.with("authorization", key).get("/console/api/state").status, 200);
    home
}
