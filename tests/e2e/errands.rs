//! Whole jobs in one call: `each`, `until`, paging by body, `slurp` and filtered downloads.

use std::fs;
use std::sync::{Arc, Barrier};

use crate::support::*;

/// `/items/N` is an item, and anything else is missing.
fn items() -> Server {
    Server::new(|request| match request.target.strip_prefix("/items/").and_then(|id| id.parse::<u64>().ok()) {
        Some(id) => Reply::json(200, json!({ "id": id, "price": id * 10 })),
        None => Reply::json(404, json!({ "message": "gone" })),
    })
}

fn lines(body: &Value) -> Vec<Value> {
    body.as_str().unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_gives_a_line_for_every_item_in_order_and_fails_only_if_all_do() {
    let (server, home) = (items(), Home::new());
    let mut agent = home.agent();
    let call = json!({ "url": server.url("/items/{}"), "jq": ".price" });
    let result = agent.brief_get(merged(&call, json!({ "each": [2, "a/b c", 1] }))).ok();
    assert_eq!(result["failed"], 1);
    let [two, missing, one] = &lines(&result["body"])[..] else { panic!("{result}") };
    assert_eq!((two, &one["body"]), (&json!({ "item": 2, "status": 200, "body": 20 }), &json!(10)));
    assert_eq!(missing["status"], 404);
    assert!(server.lines().contains(&"GET /items/a%2Fb%20c".to_owned()));
    assert!(agent.brief_get(merged(&call, json!({ "each": ["x", "y"] }))).failed);

    let whole = agent.ok(json!({ "url": "{}", "each": [server.url("/items/3")], "jq": ".id" }));
    assert_eq!(lines(&whole["body"])[0]["body"], 3);
    let sum = json!({ "each": [1, 2, "x", 3], "slurp": true, "jq": "map(.price) | add" });
    assert_eq!(agent.call(merged(&call, sum)).warns("not in jq's array")["body"], "60");

    let sent = server.requests().len();
    for bad in [json!([1, ".."]), json!([1, ""]), json!([1, [2]]), json!(vec![1; 1001])] {
        assert_eq!(agent.call(merged(&call, json!({ "each": bad })))["error"], "invalid_argument");
    }
    assert!(agent.call(merged(&call, json!({ "each": [1], "jq": ".[" }))).failed);
    assert_eq!(server.requests().len(), sent);
}

#[test]
fn reads_go_eight_at_a_time() {
    let all_here = Arc::new(Barrier::new(8));
    let server = Server::new(move |_| (all_here.wait(), Reply::text("ok")).1);
    let each: Vec<_> = (0..16).collect();
    let result = Home::new().agent().ok(json!({ "url": server.url("/{}"), "each": each }));
    assert_eq!((lines(&result["body"]).len(), &result["failed"]), (16, &json!(0)));
}

#[test]
fn writes_go_in_order_and_stop_at_the_first_that_fails() {
    let server = Server::new(|request| Reply::status(if request.text().contains("bad") { 422 } else { 201 }));
    let each = json!([{ "json": { "n": "a" } }, r#"{"json":{"n":"b"}}"#, { "json": { "n": "bad" } }, { "json": {} }]);
    let result = Home::new().agent().ok(json!({ "action": "post", "url": server.url("/"), "each": each }));
    let sent: Vec<_> = server.requests().iter().map(Request::text).collect();
    assert_eq!(sent, [r#"{"n":"a"}"#, r#"{"n":"b"}"#, r#"{"n":"bad"}"#]);
    assert!(lines(&result["body"])[3]["message"].as_str().unwrap().contains("not sent"));
    assert_eq!(result["failed"], 2);
}

fn export() -> Server {
    Server::new(|request| match request.number {
        0 => Reply::status(404),
        1 => Reply::status(503).header("retry-after", "0"),
        2 => Reply::json(200, json!({ "state": "running" })),
        _ => Reply::json(200, json!({ "state": "done", "rows": 7 })),
    })
}

#[test]
fn until_repeats_a_read_until_its_condition_holds_or_the_time_is_up() {
    let (server, home) = (export(), Home::new());
    let mut agent = home.agent();
    let call = json!({ "url": server.url("/"), "until": r#".state == "done""#, "every_ms": 20, "jq": ".rows" });
    let result = agent.brief_get(call.clone()).ok();
    assert_eq!((&result["done"], &result["body"], server.requests().len()), (&json!(true), &json!("7"), 4));
    let never = agent.ok(merged(&call, json!({ "until": "false", "wait_seconds": 0.1 })));
    assert_eq!((&never["done"], &never["body"]), (&json!(false), &json!("7")));

    let sent = server.requests().len();
    agent.call(merged(&call, json!({ "action": "post" }))).fails("invalid_argument", "would repeat a write");
    assert!(agent.call(merged(&call, json!({ "query": { "_method": "DELETE" } }))).failed);
    assert!(agent.call(merged(&call, json!({ "until": ".[" }))).failed);
    assert!(server.requests().len() <= sent + 1);

    let job = agent.ok(merged(&call, json!({ "url": export().url("/"), "background": true })));
    assert_eq!(agent.job_result(&job)["body"], "7");
}

#[test]
fn a_listing_may_be_paged_by_its_body_and_summed_at_once() {
    let server = Server::new(|request| {
        let asked: Value = serde_json::from_slice(&request.body).unwrap();
        let page = asked["variables"]["after"].as_u64().unwrap_or(0);
        Reply::json(200, json!({ "data": { "values": [page, 10], "next": (page < 2).then_some(page + 1) } }))
    });
    let home = Home::new();
    let mut agent = home.agent();
    let call = json!({
        "action": "post", "url": server.url("/graphql"), "json": { "query": "q", "variables": { "size": 2 } },
        "max_pages": 9, "next": ".data.next | values | {json: {variables: {after: .}}}",
        "slurp": true, "jq": "[.[].data.values[]] | add",
    });
    assert_eq!(agent.call(call.clone()).body(), "33");
    assert_eq!(server.last().text(), r#"{"query":"q","variables":{"size":2,"after":2}}"#);
    let early = agent.ok(merged(&call, json!({ "max_pages": 2 })));
    assert_eq!((&early["body"], &early["next_json"]["variables"]["after"]), (&json!("21"), &json!(2)));

    let sent = server.requests().len();
    agent.call(merged(&call, json!({ "next": "{json: {query: \"q\"}}" }))).warns("");
    assert!(agent.call(merged(&call, json!({ "next": "{url: \"/other\"}" }))).failed);
    assert_eq!(server.requests().len(), sent + 2);
}

#[test]
fn a_download_saves_what_its_filter_gives_or_a_file_for_each_item() {
    let (server, home) = (items(), Home::new());
    let mut agent = home.agent();
    let saved = |name: &str| fs::read_to_string(home.path("files").join(name)).ok();
    let call = json!({ "action": "download", "url": server.url("/items/{}"), "each": [1, 2] });
    agent.ok(merged(&call, json!({ "output_path": "all.txt", "slurp": true, "jq": ".[].price" })));
    agent.ok(merged(&call, json!({ "output_path": "item-{}.json" })));
    assert_eq!(saved("all.txt").unwrap(), "10\n20\n");
    assert_eq!(saved("item-2.json").unwrap(), r#"{"id":2,"price":20}"#);
    let one = json!({ "action": "download", "url": server.url("/items/4"), "output_path": "one", "jq": ".id | error" });
    assert!(agent.call(one.clone()).failed && saved("one").is_none());
    assert_eq!(agent.ok(merged(&one, json!({ "jq": ".id" })))["bytes"], 2);
}

#[test]
fn the_command_line_does_whole_jobs_too() {
    let (server, home) = (items(), Home::new());
    let url = server.url("/items/{}");
    let sum = home.run(&["get", &url, "--each", "1", "--each", "2", "--slurp", "--jq", "map(.price) | add"]);
    assert_eq!(stdout(sum).trim(), "30");
    let polled = export().url("/");
    let state = ["get", &polled, "--until", ".rows", "--every-ms", "20", "--jq", ".state", "--format", "text"];
    assert_eq!(stdout(home.run(&state)).trim(), "done");
    assert!(!home.run(&["get", &polled, "--until", "false", "--wait-seconds", "0.1"]).status.success());
}

also_over_http2!(
    each_gives_a_line_for_every_item_in_order_and_fails_only_if_all_do,
    writes_go_in_order_and_stop_at_the_first_that_fails,
    until_repeats_a_read_until_its_condition_holds_or_the_time_is_up,
    a_listing_may_be_paged_by_its_body_and_summed_at_once,
    a_download_saves_what_its_filter_gives_or_a_file_for_each_item,
);

#[test]
fn an_empty_each_never_turns_into_a_write_to_the_collection() {
    let (server, home) = (items(), Home::new());
    let mut agent = home.agent();
    let call = json!({ "url": server.url("/items/1"), "each": [] });
    for write in [json!({ "action": "delete" }), json!({ "action": "post", "json": {} })] {
        agent.call(merged(&call, write)).fails("invalid_argument", "leave it out");
    }
    assert!(server.requests().is_empty());
    agent.ok(call.clone());
    agent.ok(merged(&call, json!({ "action": "post", "json": { "a": 1 } })));
}

#[test]
fn gaps_times_an_item_are_refused_before_they_are_filled() {
    let home = Home::new();
    let mut agent = home.agent();
    let (gaps, item) = ("{}".repeat(20_000), "x".repeat(50_000));
    let in_url = json!({ "url": gaps, "profile": "any", "each": [item] });
    let in_path = json!({ "action": "download", "url": "http://127.0.0.1:1/{}", "output_path": gaps, "each": [item] });
    for call in [in_url, in_path] {
        agent.call(call).fails("invalid_argument", "bytes long");
    }
    #[cfg(target_os = "linux")]
    assert!(home.peak_memory() < 300 << 20);
}

#[test]
fn slurp_names_the_items_that_gave_no_value_and_each_shows_headers_that_were_asked_for() {
    let server = Server::new(|request| match request.target.as_str() {
        "/moved" => Reply::redirect(302, "/1"),
        "/empty" => Reply::status(204),
        _ => Reply::json(200, json!(1)).header("etag", "v1"),
    });
    let home = Home::new();
    let mut agent = home.agent();
    let call = json!({ "url": server.url("/{}"), "each": ["1", "moved", "empty"], "follow_redirects": false });
    let slurped = agent.call(merged(&call, json!({ "slurp": true, "jq": "." })));
    let result = slurped.warns(r#""item":"moved""#);
    assert_eq!((&result["body"], &result["failed"]), (&json!("[1]"), &json!(1)));
    assert!(result["warning"].as_str().unwrap().contains(r#""item":"empty""#));

    let with_headers = agent.ok(merged(&call, json!({ "response_headers": ["etag"] })));
    assert_eq!(lines(&with_headers["body"])[0]["headers"], json!({ "etag": "v1" }));
}

#[test]
fn slurp_names_failures_first_and_counts_the_items_that_it_does_not_name() {
    let server = Server::new(|request| match request.target.as_str() {
        "/ok" => Reply::json(200, json!(1)),
        "/bad" => Reply::status(403),
        _ => Reply::status(204),
    });
    let each = json!(["ok", 1, 2, 3, 4, 5, 6, 7, "bad"]);
    let call = json!({ "url": server.url("/{}"), "each": each, "slurp": true, "jq": "length" });
    let result = Home::new().agent().call(call).warns("and 3 more");
    assert!(result["warning"].as_str().unwrap().contains(r#"array: {"item":"bad""#), "{result}");
}

#[test]
fn until_is_not_judged_on_part_of_a_body() {
    let server = Server::serving("application/x-ndjson", "{\"done\":true}\n".repeat(100) + "{\"done\":false}\n");
    let home = Home::new();
    let call = json!({ "url": server.url("/"), "until": ".done", "max_body_bytes": 500 });
    assert_eq!(home.agent().call(call).fails("too_large", "max_body_bytes")["done"], false);
}

#[test]
fn a_file_that_was_waited_for_is_saved_as_it_was_sent() {
    let sent = b"<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?><a>caf\xe9</a>";
    let (server, home) = (Server::serving("application/xml", sent), Home::new());
    home.agent().ok(json!({ "action": "download", "url": server.url("/"), "until": ".a", "output_path": "a.xml" }));
    assert_eq!(fs::read(home.path("files/a.xml")).unwrap(), sent);
}

#[test]
fn next_keeps_every_digit_and_takes_its_first_output_that_names_a_page() {
    const LONG: &str = "123456789012345678901234567890";
    let server = Server::serving("application/json", format!(r#"{{"cursors":[null,{LONG}]}}"#));
    let home = Home::new();
    let body = r#"{"amount":0.12345678901234567890,"page":{"size":98765432109876543210987}}"#;
    let next = ".cursors[] | if . then {query: {c: .}, json: {page: {after: .}}} else null end";
    home.agent().ok(json!({ "action": "post", "url": server.url("/"), "json": body, "max_pages": 2, "next": next }));
    assert_eq!(server.last().target, format!("/?c={LONG}"));
    assert_eq!(server.last().text(), body.replace("}}", &format!(r#","after":{LONG}}}}}"#)));
}

#[test]
fn a_next_link_is_relative_to_the_pages_base() {
    let server = Server::serving("text/html", r#"<BASE target=_top href="/b/"><a rel=next href="list?p=2">more</a>"#);
    let home = Home::new();
    home.agent().ok(json!({ "url": server.url("/a/list"), "max_pages": 2 }));
    assert_eq!(server.lines(), ["GET /a/list", "GET /b/list?p=2"]);
}

#[test]
fn the_command_line_gets_large_listings_whole_and_keeps_the_pages_before_an_error() {
    let server = Server::new(|request| match request.target[1..].parse::<usize>().unwrap() {
        5 => Reply::status(500),
        page => Reply::json(200, json!("x".repeat(700_000))).header("link", format!("</{}>; rel=next", page + 1)),
    });
    let output = Home::new().run(&["get", &server.url("/1"), "--max-pages", "9"]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("page 5") && !output.status.success());
    assert_eq!(String::from_utf8_lossy(&output.stdout).lines().count(), 4);
}

#[test]
fn the_command_line_prints_a_binary_body_as_bytes_when_it_fails_too() {
    let bytes = b"\x89\0\x01\x02\x80\0\x03".repeat(3);
    let server = Server::serving("application/octet-stream", bytes.clone());
    let output = Home::new().run(&["get", &server.url("/"), "--until", ".a"]);
    assert_eq!((output.status.success(), output.stdout), (false, bytes));
}

#[test]
fn the_command_line_saves_a_forms_binary_answer_as_bytes() {
    let server = Server::new(|request| match request.target.as_str() {
        "/" => Reply::of("text/html", "<form method=post action=/export></form>"),
        _ => Reply::of("application/pdf", noise(300)),
    });
    let home = Home::new();
    stdout(home.run(&["post", &server.url("/"), "--submit", "form", "-o", "out.pdf"]));
    assert_eq!(fs::read(home.path("out.pdf")).unwrap(), noise(300));
}

/// `/NAME` is the first of three pages, and the second page of `bad` fails.
fn listings() -> Server {
    Server::new(|request| {
        let (name, page) = request.target.split_once('?').unwrap_or((&request.target, "1"));
        match (name, page.parse::<u8>().unwrap()) {
            ("/bad", 2) => Reply::status(500),
            (_, 3) => Reply::json(200, json!(3)),
            (_, page) => Reply::json(200, json!(page)).header("link", format!("<{name}?{}>; rel=next", page + 1)),
        }
    })
}

#[test]
fn an_item_whose_listing_is_not_whole_says_so() {
    let (server, home) = (listings(), Home::new());
    let mut agent = home.agent();
    let call = json!({ "url": server.url("/{}"), "each": ["x", "bad"], "max_pages": 2 });
    let shown = agent.ok(call.clone());
    let [stopped, broken] = &lines(&shown["body"])[..] else { panic!("{shown}") };
    assert_eq!((&shown["complete"], &stopped["complete"]), (&json!(false), &json!(false)));
    assert_eq!((&broken["status"], &broken["body"]), (&json!(500), &json!("1")));
    assert_eq!(broken["next_url"], server.url("/bad?2"));

    let summed = agent.call(merged(&call, json!({ "slurp": true, "jq": "add" }))).warns("more pages");
    assert_eq!((&summed["body"], &summed["complete"], &summed["failed"]), (&json!("3"), &json!(false), &json!(1)));

    let saved = agent.ok(merged(&call, json!({ "action": "download", "output_path": "{}.json" })));
    let file = &lines(&saved["body"])[0];
    assert_eq!((&file["complete"], &file["next_url"]), (&json!(false), &json!(server.url("/x?3"))));
}

#[test]
fn a_view_of_a_job_says_that_it_is_only_a_part() {
    let (server, home) = (listings(), Home::new());
    let mut agent = home.agent();
    for (path, words) in [("/bad", "ended in an error"), ("/x", "stopped at `max_pages`")] {
        let job = agent.ok(json!({ "url": server.url(path), "max_pages": 2, "background": true }));
        agent.read(json!({ "id": job["job_id"], "jq": "add", "slurp": true })).warns(words);
    }
}

#[test]
fn an_item_that_never_got_ready_is_not_summed_and_fails_the_command() {
    let server = Server::new(|request| Reply::json(200, json!({ "ready": request.target == "/a", "n": 1 })));
    let home = Home::new();
    let call = json!({
        "url": server.url("/{}"), "each": ["a", "b"], "until": ".ready", "wait_seconds": 1, "every_ms": 2000,
        "slurp": true, "jq": "map(.n) | add",
    });
    let summed = home.agent().call(call).warns(r#""item":"b""#);
    assert_eq!((&summed["body"], &summed["failed"]), (&json!("1"), &json!(1)));

    let waiting = ["--each", "a", "--each", "b", "--until", ".ready", "--wait-seconds", "1"];
    assert_eq!(home.run(&[&["get", &server.url("/{}")], &waiting[..]].concat()).status.code(), Some(28));
}

#[test]
fn an_items_cut_body_shows_in_the_result_and_fails_the_command() {
    let server = Server::new(|request| match request.target.as_str() {
        "/slow" => Reply::text("the first words").stated_length(99).then_hold(),
        _ => Reply::text("all of it"),
    });
    let (home, url) = (Home::new(), server.url("/{}"));
    let result = home.agent().ok(json!({ "url": url, "each": ["quick", "slow"], "max_body_bytes": 12 }));
    assert_eq!([&result["aborted_reason"], &result["failed"]], [&json!("max_body"), &json!(0)]);
    assert_eq!(home.run(&["get", &url, "--each", "quick", "--each", "slow", "-m", "1"]).status.code(), Some(28));
}

#[test]
fn slurp_runs_jq_when_no_item_has_a_body() {
    let server = Server::new(|_| Reply::status(204));
    let call = json!({ "url": server.url("/{}"), "each": [1, 2], "slurp": true, "jq": "length" });
    assert_eq!(Home::new().agent().call(call).warns("gave no body")["body"], "0");
}

#[test]
fn slurp_says_that_items_have_next_pages_unless_those_are_items_too() {
    let (server, home) = (listings(), Home::new());
    let mut agent = home.agent();
    let call = |url, each| json!({ "url": server.url(url), "each": each, "slurp": true, "jq": "add" });
    assert_eq!(agent.call(call("/{}", json!(["x", "y"]))).warns("more pages")["complete"], false);
    let whole = agent.ok(call("/x?{}", json!([1, 2, 3])));
    assert_eq!((&whole["body"], &whole["warning"]), (&json!("6"), &Value::Null));
}

#[test]
fn slurp_fails_if_no_item_is_answered_and_says_that_a_write_was_sent() {
    let server = Server::new(|request| match request.target.as_str() {
        "/moved" => Reply::redirect(302, "/"),
        "/gone" => Reply::status(404),
        _ => Reply::json(201, json!("x".repeat(500))),
    });
    let home = Home::new();
    let mut agent = home.agent();
    let call = json!({ "url": server.url("/{}"), "slurp": true, "jq": "length", "follow_redirects": false });
    agent.call(merged(&call, json!({ "each": ["moved", "gone"] }))).fails("protocol", "Every item failed");
    let write = json!({ "action": "post", "each": [1], "json": {}, "max_body_bytes": 50 });
    let result = agent.call(merged(&call, write)).fails("too_large", "do not repeat");
    assert_eq!(lines(&result["body"])[0]["status"], 201);
}

#[test]
fn pages_that_a_site_shows_in_turn_at_one_url_are_all_read() {
    let server = Server::new(|request| match request.target.as_str() {
        "/list" => {
            Reply::json(200, json!(request.number)).header("link", format!("</turn?{}>; rel=next", request.number))
        }
        _ => Reply::redirect(302, "/list"),
    });
    let call = json!({ "url": server.url("/list"), "max_pages": 3, "slurp": true, "jq": "." });
    assert_eq!(Home::new().agent().call(call).body(), "[0,2,4]");
}

#[test]
fn a_redirect_neither_repeats_a_page_nor_ends_a_listing() {
    let server = Server::new(|request| match request.target[1..].parse::<u8>().unwrap() {
        3 => Reply::redirect(302, "/2"),
        page => Reply::json(200, json!(page)).header("link", format!("</{}>; rel=next", page + 1)),
    });
    let home = Home::new();
    let mut agent = home.agent();
    let call = json!({ "url": server.url("/1"), "max_pages": 9, "slurp": true, "jq": "." });
    assert_eq!(agent.call(call.clone()).warns("already read")["body"], "[1,2]");
    let unfollowed = agent.call(merged(&call, json!({ "follow_redirects": false }))).fails("protocol", "302");
    assert_eq!(unfollowed["complete"], false);
}
