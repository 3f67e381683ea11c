//! Reading only what is needed: filters, cuts and `http_read`.

use std::cell::RefCell;

use base64::prelude::*;
use proptest::prelude::*;

use crate::pdf::pdf;
use crate::support::*;

const PAGE: &str = r#"<html><head><script>var noise;</script></head><body><nav><a href="/">Home</a></nav><main>
<h2 id="one">One</h2><p>First, with <a href="../a?b">a link</a>.</p><h3>Detail</h3><p>More.</p>
<h2 id="two">Two</h2><dl><dt id="term">term<a href='#term'>¶</a></dt><dd>Its meaning.</dd><dt>other</dt><dd>Another.</dd></dl>
<form action="login" method="post"><input type="hidden" name="csrf" value="t&amp;1"><input name="user"><input name="off" disabled>
<input type="checkbox" name="keep" checked><select name="lang"><option>de<option value="e" selected>en</select><textarea name="note">hi</textarea>
<input type="file" name="photo"></form></main></body></html>"#;

fn body(agent: &mut Agent, url: String, filters: Value) -> String {
    agent.ok(merged(&json!({ "url": url }), filters))["body"].as_str().unwrap().to_owned()
}

#[test]
fn jq_gives_compact_lines_and_keeps_numbers_exact() {
    let (home, server) = (
        Home::new(),
        Server::serving(
            "application/x-ndjson",
            "{\"id\": 12345678901234567890123, \"t\": \"é\"}\n{\"id\": 1.10, \"t\": null}\n",
        ),
    );
    let mut agent = home.agent();
    assert_eq!(
        body(&mut agent, server.url("/"), json!({ "jq": "{id}, ([.t, 1] | @csv)" })),
        "{\"id\":12345678901234567890123}\n\"\\\"é\\\",1\"\n{\"id\":1.10}\n\",1\""
    );
    for (program, words) in [
        ("env", "no filter `env`"),
        ("$ENV", "`$ENV`"),
        ("input", "`input`"),
        ("halt", "halt"),
        (".t | keys", "cannot use"),
    ] {
        agent.call(json!({ "url": server.url("/"), "jq": program })).fails("filter", words);
    }
}

#[test]
fn html_is_read_by_selector_as_markdown_or_as_forms() {
    let (home, server) = (Home::new(), Server::serving("text/html", PAGE));
    let mut agent = home.agent();
    let mut read = |path, filters| body(&mut agent, server.url(path), filters);
    let markdown = json!({ "format": "markdown" });
    assert_eq!(read("/", json!({ "select": "h2" })), "<h2 id=\"one\">One</h2>\n<h2 id=\"two\">Two</h2>");
    let whole = read("/", markdown.clone());
    assert!(
        whole.starts_with("## One")
            && whole.contains("Another.")
            && !whole.contains("Home")
            && !whole.contains("noise"),
        "{whole}"
    );
    assert_eq!(
        read("/x/y/z#one", markdown.clone()),
        format!("## One\n\nFirst, with [a link]({}).\n\n### Detail\n\nMore.", server.url("/x/a?b"))
    );
    assert_eq!(read("/#term", markdown).split_whitespace().collect::<Vec<_>>(), ["term", "Its", "meaning."]);
    let form = json!([{
        "action": server.url("/x/login"), "method": "POST", "fields": { "csrf": "t&1", "user": "", "keep": "on", "lang": "e", "note": "hi" },
        "choices": { "keep": "on", "lang": ["de", "e"] }, "labels": { "lang": { "e": "en" } }, "files": ["photo"],
    }]);
    assert_eq!(read("/x/", json!({ "format": "forms" })), form.to_string());
}

#[test]
fn a_pdf_gives_its_text_and_an_image_its_own_block() {
    let home = Home::new();
    let mut agent = home.agent();
    assert_eq!(
        body(
            &mut agent,
            Server::serving("application/pdf", pdf(&["BT /F 12 Tf 9 99 Td (Hello there) Tj ET"])).url("/"),
            json!({ "format": "markdown" })
        ),
        "Hello there"
    );
    let arguments = json!({ "url": Server::serving("image/png", noise(9)).url("/"), "format": "image" });
    let reply = agent.request("tools/call", json!({ "name": "http", "arguments": arguments }));
    assert_eq!(
        reply["result"]["content"][1],
        json!({ "type": "image", "data": BASE64_STANDARD.encode(noise(9)), "mimeType": "image/png" })
    );
    assert_eq!(Outcome::of(&reply)["body"], "");
}

#[test]
fn find_gives_passages_whose_offsets_lead_to_them() {
    let (home, server) = (
        Home::new(),
        Server::serving("text/plain", format!("{0}The Änswer\nis 42.{0}the änswer is no.{0}", "é".repeat(5000))),
    );
    let mut agent = home.agent();
    let result = agent.ok(json!({ "url": server.url("/"), "find": "änswer IS", "response_headers": ["Content-Type"] }));
    assert_eq!((&result["matches"], &result["headers"]), (&json!(2), &json!({ "content-type": "text/plain" })));
    for passage in result["body"].as_str().unwrap().split("\n\n") {
        let (offset, text) = passage.strip_prefix("[offset ").unwrap().split_once("] ").unwrap();
        assert!(text.len() < 600 && text.contains("nswer"));
        assert_eq!(
            agent.read(json!({ "id": result["searched_id"], "offset": offset, "max_chars": text.chars().count() }))["body"],
            text
        );
    }
}

#[test]
fn a_bad_filter_points_at_the_place_and_costs_no_second_request() {
    let (home, server) = (
        Home::new(),
        Server::serving(
            "application/json",
            json!({ "items": vec![json!({ "id": 1, "tags": ["a"] }); 300] }).to_string(),
        ),
    );
    let mut agent = home.agent_with(&[("HTTP_MAX_CHARS", "100")]);
    let id = agent.call(json!({ "url": server.url("/"), "jq": ".items | lenght" })).fails("filter", "character 10")["response_id"].take();
    agent.read(json!({ "id": id, "select": "div > p:nope" })).fails("filter", "div > p⟨here⟩");
    assert_eq!(agent.read(json!({ "id": id, "jq": ".items | length" })).ok()["body"], "300");
    let cut = agent.read(json!({ "id": id, "format": "raw" })).ok();
    assert_eq!(
        (&cut["next_offset"], &cut["outline"]),
        (&json!(100), &json!("{items:[300×{id:number,tags:[1×string]}]}"))
    );
    agent.read(json!({ "id": "r_0" })).fails("not_found", "an hour");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_filter_never_answers_from_part_of_a_body_and_spares_an_error_status() {
    let home = Home::new();
    let mut agent = home.agent();
    let id = agent
        .call(
            json!({ "url": Server::serving("application/json", "1\n2\n3\n").url("/"), "jq": ".", "max_body_bytes": 4 }),
        )
        .fails("too_large", "max_body_bytes")["response_id"]
        .take();
    agent.read(json!({ "id": id, "find": "1" })).fails("too_large", "");
    assert_eq!(
        body(
            &mut agent,
            Server::serving("application/json", format!("[\"{}\", 7]", "x".repeat(3 << 20))).url("/"),
            json!({ "jq": ".[1]" })
        ),
        "7"
    );
    let error = agent
        .call(json!({ "url": Server::new(|_| Reply::json(403, json!({ "why": "no" }))).url("/"), "jq": ".items[]" }));
    assert_eq!((error.failed, &error["body"]), (true, &json!("{\"why\":\"no\"}")));
}

#[test]
fn pages_join_to_exactly_the_whole() {
    let (home, server) = (
        Home::new(),
        Server::new(|request| Reply::of(request.header("content-type").unwrap(), request.body.repeat(900))),
    );
    let agent = RefCell::new(home.agent());
    let checked = seeded(40).run(&("[a\"\\\\\n\u{1}é日𝄞]{1,40}", any::<bool>(), 700..9000usize), |(text, is_binary, max_chars)| {
        let mut agent = agent.borrow_mut();
        let headers = json!({ "content-type": if is_binary { "image/png" } else { "text/plain" } });
        let mut page = agent.ok(json!({ "action": "post", "url": server.url("/"), "body": text, "headers": headers, "max_chars": max_chars }));
        let mut joined = String::new();
        loop {
            let part = page["body"].as_str().unwrap();
            prop_assert!(part.chars().count() <= max_chars && page["body_truncated"] == page["next_offset"].is_u64());
            joined += part;
            if page["next_offset"].is_null() {
                break;
            }
            page = agent.read(json!({ "id": page["response_id"], "offset": page["next_offset"] })).ok();
        }
        prop_assert_eq!(joined, if is_binary { BASE64_STANDARD.encode(text.repeat(900)) } else { text.repeat(900) });
        Ok(())
    });
    checked.unwrap();
}

#[test]
fn a_runaway_filter_is_stopped_while_another_agent_goes_on() {
    let (home, plain) = (Home::new(), Server::serving("application/json", "[1]"));
    let (mut agent, mut other, pid) = (home.agent(), home.agent(), home.pid());
    let runaways = [
        (plain.url("/"), json!({ "jq": "last(repeat(1))" })),
        (plain.url("/"), json!({ "jq": "[repeat(\"x\" * 1000000)] | length" })),
        (plain.url("/"), json!({ "jq": "def f: [f]; f" })),
        (Server::serving("application/json", "[".repeat(2_000_000)).url("/"), json!({ "jq": "." })),
        (Server::serving("text/html", "<div>".repeat(400_000)).url("/"), json!({ "format": "markdown" })),
        (Server::serving("application/pdf", &pdf(&["/Again Do"])[..200]).url("/"), json!({ "format": "markdown" })),
    ];
    let ids = runaways.map(|(url, filter)| agent.begin_call(merged(&json!({ "url": url }), filter)));
    other.get(plain.url("/")).ok();
    ids.into_iter().for_each(|id| assert!(agent.finish(id).fails("filter", "")["response_id"].is_string()));
    // A form that draws itself: whether it is refused or comes out empty, it must end.
    let endless = agent
        .call(json!({ "url": Server::serving("application/pdf", pdf(&["/Again Do"])).url("/"), "format": "markdown" }));
    assert!(endless["error"] == "filter" || endless["body"] == "");
    assert_eq!((body(&mut other, plain.url("/"), json!({ "jq": ".[0]" })), home.pid()), ("1".into(), pid));
}

#[test]
fn text_that_is_no_html_is_its_own_markdown() {
    let (home, text) = (Home::new(), "<details>\n\n`Vec<String>`\n\n</details>");
    assert_eq!(
        body(&mut home.agent(), Server::serving("text/markdown", text).url("/"), json!({ "format": "markdown" })),
        text
    );
}
