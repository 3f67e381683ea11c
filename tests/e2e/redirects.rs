//! Redirects: what the next hop keeps.

use crate::support::*;

/// `/STATUS` redirects to `to`.
fn redirector(to: String) -> Server {
    Server::new(move |request| {
        request.target[1..].parse().map_or_else(|_| Reply::text("ok"), |status| Reply::redirect(status, &to))
    })
}

#[test]
fn the_status_decides_whether_method_and_body_are_kept() {
    let (home, server) = (Home::new(), redirector("/end".into()));
    let mut agent = home.agent();
    for (action, status, method) in [
        ("post", 301, "GET"),
        ("post", 302, "GET"),
        ("put", 302, "PUT"),
        ("put", 303, "GET"),
        ("post", 307, "POST"),
        ("post", 308, "POST"),
    ] {
        let result =
            agent.ok(json!({ "action": action, "url": server.url(&format!("/{status}")), "json": [1], "bearer": "t" }));
        let (last, is_kept) = (server.last(), method != "GET");
        assert_eq!(
            (last.method.as_str(), last.body.is_empty(), last.header("content-type").is_some()),
            (method, !is_kept, is_kept)
        );
        assert_eq!((result.get("method").is_none(), last.header("authorization")), (is_kept, Some("Bearer t")));
        assert_eq!((&result["url"], &result["redirects"]), (&json!(server.url("/end")), &json!([server.url("/end")])));
    }
}

#[test]
fn another_origin_gets_almost_none_of_the_callers_headers() {
    let (home, other) = (Home::new(), Server::plain());
    let headers = json!({ "X-Api-Key": "k", "cookie": "c=1", "accept-language": "de", "user-agent": "mine", "range": "bytes=0-" });
    home.agent().ok(json!({ "action": "post", "url": redirector(other.url("/")).url("/307"), "headers": headers, "bearer": "t", "json": [] }));
    let mut names: Vec<_> = other.last().headers.into_iter().map(|(name, _)| name).collect();
    names.sort();
    assert_eq!(names, ["accept", "accept-language", "content-length", "content-type", "host", "range", "user-agent"]);
}

#[test]
fn redirects_may_be_declined_or_run_out() {
    let (home, server) = (Home::new(), redirector("/302".into()));
    let mut agent = home.agent();
    assert_eq!(
        agent.ok(json!({ "url": server.url("/302"), "follow_redirects": false }))["headers"]["location"],
        "/302"
    );
    agent.get(server.url("/302")).fails("too_many_redirects", "5 hops");
    assert_eq!(server.requests().len(), 1 + 6);
    agent.get(redirector("file:///etc/hostname".into()).url("/302")).fails("protocol", "follow_redirects");
}

#[test]
fn a_location_that_is_not_ascii_is_followed_byte_for_byte() {
    let server = Server::new(|request| match request.number {
        0 => Reply::redirect(302, "/café"),
        1 => Reply::redirect(302, b"/caf\xe9"),
        _ => Reply::text("ok"),
    });
    let home = Home::new();
    home.agent().get(server.url("/")).ok();
    assert_eq!(server.lines(), ["GET /", "GET /caf%C3%A9", "GET /caf%E9"]);
}

#[test]
fn an_error_after_a_redirected_write_says_not_to_repeat_it() {
    let (home, rude) = (Home::new(), Server::new(|_| Reply::nothing().then_close()));
    let error = home
        .agent()
        .call(json!({ "action": "post", "url": redirector(rude.url("/")).url("/303") }))
        .fails("protocol", "do not repeat it");
    assert_eq!(error["redirects"], json!([rude.url("/")]));
}

also_over_http2! {
    the_status_decides_whether_method_and_body_are_kept,
    another_origin_gets_almost_none_of_the_callers_headers,
    redirects_may_be_declined_or_run_out,
    an_error_after_a_redirected_write_says_not_to_repeat_it,
}
