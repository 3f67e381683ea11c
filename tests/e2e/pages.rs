//! Listings and event streams, in one call.

use crate::support::*;

/// Three pages, linked by header and by field. `?fail` breaks the last, and `?away` moves it to that URL.
fn listing() -> Server {
    Server::new(|request| {
        let page: u32 = request.field("page").map_or(1, |page| page.parse().unwrap());
        let mode = ["fail", "away"]
            .iter()
            .find_map(|name| Some(format!("&{name}={}", request.field(name)?)))
            .unwrap_or_default();
        let next =
            request.field("away").filter(|_| page == 2).or((page < 3).then(|| format!("?page={}{mode}", page + 1)));
        let reply = match request.field("fail") {
            Some(_) if page == 3 => Reply::status(500).body("boom"),
            _ => Reply::of(
                "application/json",
                serde_json::to_string_pretty(&json!({ "items": [page], "next": next })).unwrap(),
            ),
        };
        match next.filter(|_| request.target.starts_with("/linked")) {
            Some(next) => reply.header("link", format!("</first>; rel=\"first\", <{next}>; rel=\"next\"")),
            None => reply,
        }
    })
}

fn summary(result: &Value) -> Value {
    json!([result["body"], result["pages"], result["complete"], result["next_url"]])
}

#[test]
fn pages_are_followed_by_link_or_by_program() {
    let (home, server) = (Home::new(), listing());
    let mut agent = home.agent();
    let mut pages = |path, more| {
        agent.ok(merged(&json!({ "url": server.url(path), "jq": ".items[]", "max_pages": 9, "bearer": "t" }), more))
    };
    assert_eq!(summary(&pages("/linked", json!({}))), json!(["1\n2\n3", 3, true, null]));
    assert_eq!(summary(&pages("/plain", json!({ "next": ".next" }))), json!(["1\n2\n3", 3, true, null]));
    assert_eq!(
        summary(&pages("/linked", json!({ "max_pages": 2 }))),
        json!(["1\n2", 2, false, server.url("/linked?page=3")])
    );
    let lines = pages("/linked", json!({ "jq": null }))["body"].take();
    assert_eq!(
        lines
            .as_str()
            .unwrap()
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["items"][0].take())
            .collect::<Vec<_>>(),
        [1, 2, 3]
    );
    assert!(server.requests().iter().all(|request| request.header("authorization") == Some("Bearer t")));
}

#[test]
fn a_failed_page_or_filter_keeps_the_earlier_pages_and_no_link_leaves_the_origin() {
    let (home, server, elsewhere) = (Home::new(), listing(), Server::plain());
    let mut agent = home.agent();
    let pages = |path: &str, jq| json!({ "url": server.url(path), "jq": jq, "max_pages": 9 });
    let failed = agent.call(pages("/linked?fail=1", ".items[]")).fails("protocol", "page 3");
    assert_eq!(
        (summary(&failed), &failed["status"]),
        (json!(["1\n2", 2, false, server.url("/linked?page=3&fail=1")]), &json!(500))
    );
    let away = agent.ok(pages(&format!("/linked?away={}", elsewhere.url("/")), ".items[]"));
    assert_eq!((summary(&away), elsewhere.connections()), (json!(["1\n2", 2, false, elsewhere.url("/")]), 0));

    let id = agent.call(pages("/linked", ".items[")).fails("filter", "character")["response_id"].take();
    assert_eq!(agent.read(json!({ "id": id, "jq": ".items[]" })).ok()["body"], "1\n2\n3");
}

#[test]
fn an_endless_stream_gives_its_first_events_and_is_closed() {
    let home = Home::new();
    let mut agent = home.agent();
    let sse: fn(u64) -> String = |n| format!(": ping\r\n\r\nevent: tick\r\ndata: {{\"n\":\r\ndata: {n}}}\r\n\r\n");
    for (content_type, event) in [("text/event-stream", sse), ("application/x-ndjson", |n| format!("{{\"n\":{n}}}\n"))]
    {
        let endless = move |wire: &mut dyn std::io::Write| (1..).try_for_each(|n| wire.write_all(event(n).as_bytes()));
        let server = Server::new(move |_| Reply::of(content_type, "").stated_length(None).then_stream(endless));
        let result = agent.ok(json!({ "url": server.url("/"), "max_events": 5, "jq": ".n" }));
        assert_eq!((&result["body"], &result["aborted_reason"]), (&json!("1\n2\n3\n4\n5"), &json!("max_events")));
        server.wait_for_hang_ups(1);
        let raw = agent.read(json!({ "id": result["response_id"], "format": "raw" })).ok();
        assert_eq!(
            (raw["body"].as_str().unwrap().trim_end(), &raw["aborted_reason"]),
            ((1..=5).map(event).collect::<String>().trim_end(), &json!("max_events"))
        );
    }
}

also_over_http2! {
    pages_are_followed_by_link_or_by_program,
    a_failed_page_or_filter_keeps_the_earlier_pages_and_no_link_leaves_the_origin,
    an_endless_stream_gives_its_first_events_and_is_closed,
}
