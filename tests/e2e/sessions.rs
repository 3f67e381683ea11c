//! Cookie sessions, shared among agents and kept on disk.

use crate::support::*;

/// `/set?COOKIE` sets it on a 303 to `/`, which shows the cookies that it gets.
fn site() -> Server {
    Server::new(|request| match request.field("cookie") {
        Some(cookie) => Reply::redirect(303, "/").header("set-cookie", cookie),
        None => Reply::text(request.header("cookie").unwrap_or("")),
    })
}

fn visit(agent: &mut Agent, site: &Server, session: impl Into<Value>, set: Option<&str>) -> Outcome {
    agent.call(json!({ "url": site.url("/"), "query": { "cookie": set }, "session": session.into() }))
}

#[test]
fn one_agent_logs_in_and_another_uses_it_even_after_a_crash() {
    let (home, site) = (Home::new(), site());
    let (mut first, mut second) = (home.agent(), home.agent());
    let created = first.ok(json!({ "action": "session_create", "session_id": "my-login" }));
    assert_eq!(visit(&mut first, &site, "my-login", Some("sid=1"))["body"], "sid=1");
    assert_eq!(
        second.ok(json!({ "action": "session_create", "session_id": "my-login" })),
        json!({ "id": created["id"], "created": false })
    );
    home.kill_daemon();
    assert_eq!(visit(&mut second, &site, "my-login", None).ok()["body"], "sid=1");
    assert_eq!(second.get(site.url("/"))["body"], "");
    assert!(!home.stored("state.db").contains("my-login"));
}

#[test]
fn a_name_belongs_to_its_folder_and_an_id_works_anywhere() {
    let (home, site) = (Home::new(), site());
    let (mut here, mut there) = (home.agent(), Agent::start(home.command().current_dir(home.path("files"))));
    let (ours, theirs) = (here.session("main"), there.session("main"));
    assert!(ours != theirs && ours.as_str().is_some_and(|id| id.starts_with("u_") && id.len() == 26));
    visit(&mut here, &site, "main", Some("a=1"));
    assert_eq!(
        [
            visit(&mut there, &site, "main", None).ok()["body"].take(),
            visit(&mut there, &site, ours, None).ok()["body"].take()
        ],
        ["", "a=1"]
    );
    let [one, two] = ["files", ""].map(|folder| {
        Agent::start(home.command().current_dir(home.path(folder)).env("HTTP_SESSION_SCOPE", "team")).session("main")
    });
    assert_eq!(one, two);
}

#[test]
fn a_deleted_cookie_stays_deleted_and_order_survives_a_restart() {
    let (home, site) = (Home::new(), site());
    let mut agent = home.agent();
    let id = agent.ok(json!({ "action": "session_create" }))["id"].take();
    let cookies = [
        "z=1",
        "a=1",
        "b=1",
        "c=1",
        "z=2",
        "b=; Max-Age=0",
        "c=; Expires=Thu, 01-Jan-1970 00:00:01 GMT",
        "d=1; Domain=co.uk",
    ];
    cookies.into_iter().for_each(|cookie| drop(visit(&mut agent, &site, id.clone(), Some(cookie)).ok()));
    home.kill_daemon();
    assert_eq!(visit(&mut agent, &site, id, Some("m=1"))["body"], "z=2; a=1; m=1");
}

#[test]
fn a_session_that_is_made_again_gets_no_cookie_that_was_on_its_way_to_the_old_one() {
    let (release, released) = std::sync::mpsc::channel();
    let released = parking_lot::Mutex::new(released);
    let slow =
        Server::new(move |_| released.lock().recv().map(|()| Reply::text("").header("set-cookie", "old=1")).unwrap());
    let (home, other) = (Home::new(), Server::plain());
    let mut agent = home.agent();
    agent.session("main");
    let login = agent.begin_call(json!({ "url": slow.url("/"), "session": "main" }));
    slow.wait_for_requests(1);
    agent.ok(json!({ "action": "session_close", "session": "main" }));
    agent.session("main");
    release.send(()).unwrap();
    agent.finish(login).ok();
    agent.ok(json!({ "url": other.url("/"), "session": "main" }));
    assert_eq!(other.last().header("cookie"), None);
}

#[test]
fn sessions_go_by_closing_idleness_and_least_recent_use() {
    let (home, site) = (Home::new().with("HTTP_SESSION_MAX", "3"), site());
    let mut agent = home.agent();
    let [a, _, c] = ["a", "b", "c"].map(|name| agent.session(name));
    visit(&mut agent, &site, "a", None).ok();
    let d = agent.session("d");
    let ids = |agent: &mut Agent| {
        agent.ok(json!({ "action": "session_list" }))["sessions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["id"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(ids(&mut agent), [c, a.clone(), d.clone()]);
    visit(&mut agent, &site, "b", None).fails("unknown_session", "session_create");

    let close = json!({ "action": "session_close", "session_id": "c" });
    assert_eq!([agent.ok(close.clone()), agent.ok(close)], [json!({ "closed": true }), json!({ "closed": false })]);
    home.agent_with(&[("HTTP_SESSION_TTL", "1")]).session("brief");
    eventually(|| ids(&mut agent) == [a.clone(), d.clone()]);
    visit(&mut agent, &site, "brief", None).fails("unknown_session", "expired");
}
