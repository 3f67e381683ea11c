//! A result says what happened: nothing is guessed, skipped or dropped in silence.

use crate::support::*;

#[test]
fn text_is_text_whatever_its_type() {
    let home = Home::new();
    let mut agent = home.agent();
    for content_type in ["binary/octet-stream", "application/x-sh"] {
        let result = agent.get(Server::serving(content_type, "# Tides").url("/")).ok();
        assert_eq!([&result["body"], &result["warning"]], [&json!("# Tides"), &Value::Null]);
    }
    assert_eq!(agent.get(Server::serving("application/octet-stream", "a\0b").url("/")).ok()["body_encoding"], "base64");
}

#[test]
fn a_guessed_or_lossy_character_set_is_named() {
    let home = Home::new();
    let mut agent = home.agent();
    let table = "город;население\nМосква;13000000\nНовосибирск;1600000\n";
    let guessed = agent.get(Server::serving("text/csv", encoding_rs::WINDOWS_1251.encode(table).0).url("/"));
    assert_eq!(guessed.warns("windows-1251 is a guess")["body"], table);
    agent.get(Server::serving("text/plain; charset=utf-8", *b"caf\xe9").url("/")).warns("not valid UTF-8");
    let declared = Server::serving("application/xml", *b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>");
    let result = agent.get(declared.url("/")).ok();
    assert!(result["body"].as_str().unwrap().ends_with("<a>é</a>") && result["warning"].is_null());
}

#[test]
fn only_a_real_declaration_sets_a_pages_character_set() {
    let home = Home::new();
    let mut agent = home.agent();
    for (head, letter) in [
        ("<!-- <meta charset=iso-8859-1> --><meta charset=utf-8>", &b"\xc3\xa9"[..]),
        ("<meta name=description content='use charset=koi8-r here'>", b"\xc3\xa9"),
        ("<META http-equiv=Content-Type CONTENT=\"text/html; charset=macintosh\">", b"\x8e"),
        ("<meta id='a' charset = 'macintosh'>", b"\x8e"),
    ] {
        let page = Server::serving("text/html", [head.as_bytes(), letter].concat());
        assert_eq!(agent.get(page.url("/")).body(), format!("{head}é"));
    }
}

#[test]
fn find_reads_jsons_escapes_and_other_scripts() {
    let (home, echo) = (Home::new(), Server::echo());
    let mut agent = home.agent();
    let body = r#"["Z\u00fcrich", "AT\u0026T", "a\/b", "\ud834\udd1e!", "भारतीय", "İstanbul", "café"]"#;
    for (phrase, count) in
        [("Zürich", 1), ("at&t", 1), ("a/b", 1), ("𝄞!", 1), ("भारत", 1), ("istanbul", 1), ("cafe", 0)]
    {
        assert_eq!(
            agent.filter(&echo, "application/json", body, json!({ "find": phrase }))["matches"],
            count,
            "{phrase}"
        );
    }
}

#[test]
fn words_of_xml_do_not_run_together() {
    let (home, echo) = (Home::new(), Server::echo());
    let as_text = json!({ "select": "r", "format": "text" });
    assert_eq!(home.agent().filter(&echo, "text/xml", "<r><a>one</a>two</r>", as_text).body(), "one\ntwo");
}

#[test]
fn xml_reads_the_same_with_any_line_ends() {
    let (home, echo) = (Home::new(), Server::echo());
    let mut agent = home.agent();
    for end in ["\n", "\r\n", "\r"] {
        let xml = "<r a='1\n2&#10;3 & 4'><t>x\ny&#13;z & w</t><c><![CDATA[x\ny]]></c></r>".replace('\n', end);
        let read = agent.filter(&echo, "text/xml", &xml, json!({ "jq": "[.r[]]" })).body();
        assert_eq!(read, r#"["1 2\n3 & 4","x\ny\rz & w","x\ny"]"#);
    }
}

#[test]
fn xml_has_the_entities_that_it_declares_within_a_limit() {
    let (home, echo) = (Home::new(), Server::echo());
    let mut agent = home.agent();
    let mut read = |declared: &str, root: &str| {
        agent.filter(&echo, "text/xml", &format!("<!DOCTYPE r [{declared}]>{root}"), json!({ "jq": "[.r[]]" }))
    };
    let declared = r#"<!-- <!ENTITY co "Old"> --> <!ENTITY co "A &amp; B"> <!ENTITY by '© &co;'>
        <!ENTITY lt "&#38;#60;"> <!ENTITY file SYSTEM "Cargo.toml">"#;
    let text = read(declared, "<r a='&co;/x'>&by; &lt; &amp;co; &file;</r>").body();
    assert_eq!(text, r#"["A & B/x","© A & B < &co; &file;"]"#);

    let tenfold = |level| format!("<!ENTITY e{} '{}'>", level + 1, format!("&e{level};").repeat(10));
    let bomb = "<!ENTITY e0 'lol'>".to_owned() + &(0..12).map(tenfold).collect::<String>();
    read(&bomb, "<r>&e12;</r>").fails("filter", "entities expand to over 64 MiB");
}

#[test]
fn xml_is_not_read_as_html() {
    let (home, echo) = (Home::new(), Server::echo());
    let mut agent = home.agent();
    let feed = "<rss><channel><item><title/><link>https://a.example/?a&amp;b</link><pubDate>May</pubDate></item></channel></rss>";
    for content_type in ["application/rss+xml", "text/html"] {
        let mut select = |more| agent.filter(&echo, content_type, feed, more).body();
        assert_eq!(select(json!({ "select": "item > link" })), "<link>https://a.example/?a&amp;b</link>");
        assert_eq!(select(json!({ "select": "link, pubDate", "format": "markdown" })), "https://a.example/?a&b\nMay");
    }
}

#[test]
fn a_form_has_the_fields_that_a_browser_gives_it() {
    let (home, echo) = (Home::new(), Server::echo());
    let html = "<table><form id=f><input type=hidden name=csrf value=t><tr><td><input name=who></form></table>\
        <input form=f name=outside value=1><form><fieldset disabled><input name=off></fieldset></form>";
    let forms = home.agent().filter(&echo, "text/html", html, json!({ "format": "forms" })).body();
    let forms: Value = serde_json::from_str(&forms).unwrap();
    assert_eq!(
        [&forms[0]["fields"], &forms[1]["fields"]],
        [&json!({ "csrf": "t", "who": "", "outside": "1" }), &json!({})]
    );
}

#[test]
fn find_reads_across_markup_and_says_when_it_only_came_near() {
    let (home, echo) = (Home::new(), Server::echo());
    let mut agent = home.agent();
    let html = "<footer>Call <b>the</b> <a href=/desk>front</a><br>desk’s line</footer><main><p>Other things.</main>";
    for format in ["markdown", "raw"] {
        let found =
            agent.filter(&echo, "text/html", html, json!({ "format": format, "find": "the front desk's" })).ok();
        assert_eq!([&found["matches"], &found["warning"]], [&json!(1), &Value::Null], "{format}");
    }
    let near = agent.filter(&echo, "text/html", html, json!({ "format": "markdown", "find": "front line number" }));
    let near = near.warns("most of its words");
    assert!(near["matches"] == 0 && near["body"].as_str().unwrap().contains("front"));
}

#[test]
fn an_error_page_is_filtered_as_html_but_never_by_jq() {
    let page = "<title>Oops</title><h1 id=why>KeyError</h1>";
    let server = Server::new(move |_| Reply::status(500).header("content-type", "text/html").body(page));
    let home = Home::new();
    let mut agent = home.agent();
    let selected = agent.call(json!({ "url": server.url("/"), "select": "h1", "format": "markdown" }));
    assert!(selected.failed && selected["body"] == "# KeyError");
    assert_eq!(agent.call(json!({ "url": server.url("/"), "jq": ".a" })).warns("`jq` was skipped")["body"], page);
    assert_eq!(
        agent.call(json!({ "url": server.url("/#gone"), "format": "markdown" })).warns("unfiltered")["body"],
        page
    );
}

#[test]
fn a_streams_last_event_and_each_json_value_are_kept() {
    let (home, echo) = (Home::new(), Server::echo());
    let mut agent = home.agent();
    for ending in ["", "\n", "\n\n"] {
        let stream = format!("data: {{\"n\":1}}\n\ndata: {{\"n\":2}}{ending}");
        assert_eq!(agent.filter(&echo, "text/event-stream", &stream, json!({ "jq": ".n" })).body(), "1\n2");
    }
    let values = agent.filter(&echo, "application/json", "1\n2\r\n[\n 3\n]\n", json!({ "max_pages": 2 }));
    assert_eq!(values.body(), "1\n2\n[3]");
}

#[test]
fn paging_says_where_it_went_and_why_it_stopped() {
    let server = Server::new(|request| match request.target.as_str() {
        "/old" => Reply::redirect(301, "/1"),
        "/1" => Reply::of("text/html", "<p>one</p><a class=more rel='nofollow next' href='2?a&amp;b'>More</a>"),
        "/2?a&b" => Reply::of("text/html", "<p>two</p>"),
        _ => Reply::json(200, json!({ "next": "/loop" })),
    });
    let home = Home::new();
    let mut agent = home.agent();
    let both = agent.ok(json!({ "url": server.url("/old"), "max_pages": 5, "select": "p" }));
    assert_eq!(
        json!([both["body"], both["redirects"], both["complete"], both["warning"]]),
        json!(["<p>one</p>\n<p>two</p>", [server.url("/1")], true, null])
    );
    assert_eq!(agent.get(server.url("/1")).ok()["next_url"], server.url("/2?a&b"));
    agent.call(json!({ "url": server.url("/1"), "max_pages": 1 })).warns("`max_pages`");
    agent.call(json!({ "url": server.url("/2?a&b"), "max_pages": 5 })).warns("no next link");
    agent.call(json!({ "url": server.url("/loop"), "max_pages": 5, "next": ".next" })).warns("already read");
}

#[test]
fn a_failed_job_gives_what_it_is_asked_for() {
    let server = Server::new(|request| Reply::json(request.target[1..].parse().unwrap(), json!({ "why": "full" })));
    let home = Home::new();
    let mut agent = home.agent();
    let refused = agent.ok(json!({ "url": server.url("/507"), "background": true }))["job_id"].take();
    let rest = agent.read(json!({ "id": refused, "offset": 7 })).ok();
    assert_eq!([&rest["body"], &rest["status"]], [&json!("\"full\"}"), &json!(507)]);
    let misspelt = agent.ok(json!({ "url": server.url("/200"), "jq": "lenght", "background": true }))["job_id"].take();
    agent.read(json!({ "id": misspelt })).fails("filter", "lenght");
    assert_eq!(agent.read(json!({ "id": misspelt, "jq": "length" })).body(), "1");
}
