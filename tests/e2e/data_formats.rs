//! `jq` over CSV, YAML, TOML, XML and text.

use std::cell::RefCell;

use proptest::prelude::*;

use crate::support::*;

const ROWS: &str = r#"[{"region":"north, east","sum":"1"},{"region":"süd","sum":"02"}]"#;

#[test]
fn a_table_as_people_save_it_reads_as_a_clean_one() {
    let (echo, home) = (Server::echo(), Home::new());
    let mut agent = home.agent();
    let mut read = |table: &str| agent.filter(&echo, "text/csv", table, json!({ "jq": "." }));
    for table in [
        "region,sum\n\"north, east\",1\nsüd,02\n",
        "\u{feff}region,sum\r\n\"north, east\",1\r\nsüd,02",
        "region,sum\r\"north, east\",1\rsüd,02\r",
        "region;sum\nnorth, east;1\nsüd;02\n",
        "region; sum\nnorth, east; 1\nsüd; 02\n",
        "region;sum;\nnorth, east;1;\nsüd;02;\n",
        "region;sum\nnorth, east;1;\nsüd;02;\n",
        "region, sum\n\"north, east\", \"1\"\nsüd, 02\n",
        "\"region\", \"sum\"\n\"north, east\", 1\n\"süd\", \"02\"\n",
        "sep=;\nregion;sum\nnorth, east;1\nsüd;02\n",
        "region\tsum\nnorth, east\t1\nsüd\t02\n",
        "\n\nregion , sum\n\n\"north, east\",1\n,\nsüd,02\n\n",
    ] {
        let outcome = read(table);
        assert!(outcome["warning"].is_null(), "{table:?}: {}", outcome.text);
        assert_eq!(outcome.body(), ROWS, "{table:?}");
    }
    for title in ["Sales 2026\n\n", "Sales 2026,\n", "# exported\n# by hand\n"] {
        assert_eq!(read(&format!("{title}region,sum\n\"north, east\",1\nsüd,02")).warns("title")["body"], ROWS);
    }
    read("a,b\n1,2\n1,2,3\n4,5\n").fails("filter", "line 3 of the table has 3 fields");
    assert_eq!(read("a,a\n1,2\n").warns("repeated")["body"], r#"[{"a":"1","a_2":"2"}]"#);
    read("a,b\nx,1\ny,2\nTotal,3").warns("seems to be a total");
    read("a,b\n,kg\nx,1\ny,2").warns("may be units");
    read("a,b\n1,2\n3\n4,5").warns("lack fields");
    read("a,b\n1,\"Heroes\" live\n").warns("line 2 goes on after its closing quote");
    assert_eq!(read("a, b\n1, \"x, \"\"y\"\"\"\n").body(), r#"[{"a":"1","b":"x, \"y\""}]"#);
}

#[test]
fn any_quoted_table_comes_back_cell_for_cell() {
    let (echo, home) = (Server::echo(), Home::new());
    let agent = RefCell::new(home.agent());
    let rows = prop::collection::vec(("x[a,;|\t\"\n é]{0,6}", "[a,;|\t\"\n é]{0,6}"), 1..6);
    let check = |(rows, separator): (Vec<(String, String)>, char)| {
        let quoted = |cell: &str| format!("\"{}\"", cell.replace('"', "\"\""));
        let lines: String = rows.iter().map(|(a, b)| format!("{}{separator}{}\r\n", quoted(a), quoted(b))).collect();
        let table = format!("a{separator}b\r\n{lines}");
        let read = agent.borrow_mut().filter(&echo, "text/csv", &table, json!({ "jq": "map([.a, .b])" }));
        prop_assert_eq!(&read["body"], &json!(json!(rows).to_string()), "{:?}: {}", table, read.text);
        Ok(())
    };
    seeded(300).run(&(rows, prop::sample::select(&[',', ';'][..])), check).unwrap();
}

#[test]
fn json_comes_first_then_the_content_type_then_the_extension_and_else_it_is_text() {
    let server = Server::new(|request| Reply::of(&request.field("type").unwrap(), request.field("body").unwrap()));
    let home = Home::new();
    let mut agent = home.agent();
    let xml = "<?xml version='1.0'?><r id='1'><i>a</i><i k='v'>b &amp; c</i><e/></r>";
    for (path, content_type, body, parse, expected) in [
        ("/a.csv", "text/csv", "[1]", None, "[1]"),
        ("/a", "text/csv", "2020\n1", None, r#"[{"2020":"1"}]"#),
        ("/a.toml", "application/yaml", "a: [1, no]\n---\nb: 1.5", None, "{\"a\":[1,\"no\"]}\n{\"b\":1.5}"),
        ("/a.toml", "text/plain", "a = '''\r\nx\r\ny'''\r\nb = \"\\r\\n\"", None, r#"{"a":"x\ny","b":"\r\n"}"#),
        ("/a.YML", "text/plain", "x: &x {a: 1}\ny: {<<: *x}", None, r#"{"x":{"a":1},"y":{"a":1}}"#),
        (
            "/a.toml",
            "application/octet-stream",
            "b = 1\n[a]\nd = 2026-01-02",
            None,
            r#"{"b":1,"a":{"d":"2026-01-02"}}"#,
        ),
        (
            "/a",
            "application/rss+xml",
            xml,
            None,
            r##"{"r":{"@id":"1","i":["a",{"@k":"v","#text":"b & c"}],"e":null}}"##,
        ),
        ("/a.tsv", "text/plain", "a\tb\n5\" disk\t\"x\" y", None, r#"[{"a":"5\" disk","b":"\"x\" y"}]"#),
        ("/a.log", "text/plain", "one\ntwo", None, r#""one\ntwo""#),
        ("/a", "application/json", "[1]", Some("text"), r#""[1]""#),
        ("/a", "text/plain", "n\n1", Some("CSV"), r#"[{"n":"1"}]"#),
    ] {
        let query = json!({ "type": content_type, "body": body });
        let call = json!({ "url": server.url(path), "query": query, "jq": ".", "parse": parse });
        assert_eq!(agent.call(call).body(), expected, "{body}");
    }
}

#[test]
fn a_broken_or_explosive_document_is_an_error() {
    let (echo, home) = (Server::echo(), Home::new());
    let mut agent = home.agent();
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let laughs = format!("a0: &a0 [x]\n{}", (1..12).map(level).collect::<String>());
    for (content_type, body) in [
        ("application/yaml", laughs.as_str()),
        ("application/yaml", "a: [1"),
        ("application/toml", "a = "),
        ("application/xml", "<a><b></a>"),
        ("text/html", "<html><body>Log in</body></html>"),
    ] {
        assert_eq!(agent.filter(&echo, content_type, body, json!({ "jq": "length" }))["error"], "filter", "{body}");
    }
}

#[test]
fn the_format_text_drops_markup_and_quotes() {
    let (echo, home) = (Server::echo(), Home::new());
    let mut agent = home.agent();
    let page = "<h1>Title</h1><p>A <a href='/x'><b>bold</b> link</a> * 2</p>";
    assert_eq!(agent.filter(&echo, "text/html", page, json!({ "format": "text" })).body(), "Title\n\nA bold link * 2");
    let strings = json!({ "jq": ".[]", "format": "text" });
    assert_eq!(agent.filter(&echo, "application/json", r#"["a\tb",{"c":1}]"#, strings).body(), "a\tb\n{\"c\":1}");
}

#[test]
fn a_quote_that_never_closes_does_not_swallow_the_rows_after_it() {
    let (echo, home) = (Server::echo(), Home::new());
    let mut agent = home.agent();
    let mut count = |table: &str| agent.filter(&echo, "text/csv", table, json!({ "jq": "length" }));
    count("a,b\n1,\"5 inch\n2,y\n3,z\n").fails("filter", "line 2 of the table opens a quote");
    assert_eq!(count("a,b\r\n1,5\"\r\n2,\"y\r\nz\"").body(), "2");
}

#[test]
fn quotes_in_a_tsv_and_underscores_in_yaml_may_be_text() {
    let (echo, home) = (Server::echo(), Home::new());
    let mut agent = home.agent();
    let mut titles = |table| agent.filter(&echo, "text/tab-separated-values", table, json!({ "jq": "map(.t)" })).body();
    assert_eq!(
        titles("n\tt\n1\t\"Heroes\n2\tLow\n3\t12\" single\n"),
        json!(["\"Heroes", "Low", "12\" single"]).to_string()
    );
    assert_eq!(titles("n\tt\n1\t\"a\" or \"b\"\n"), json!(["\"a\" or \"b\""]).to_string());
    assert_eq!(titles("n\tt\n1\t\"a\nb\"\n"), json!(["a\nb"]).to_string());
    assert_eq!(
        agent.filter(&echo, "application/yaml", "a: 2024_01_15", json!({ "jq": ".a" })).body(),
        "\"2024_01_15\""
    );
}

#[test]
fn objects_that_share_their_keys_change_apart() {
    let (echo, home) = (Server::echo(), Home::new());
    let records = r#"[{"a":1,"b":2},{"a":3,"b":4},{"a":5,"a":6},{"a":7,"a":8}]"#;
    let jq = json!({ "jq": ".[0].c = 0 | del(.[1].a) | ., (.[0] == {c: 0, b: 2, a: 1})" });
    let changed = home.agent().filter(&echo, "application/json", records, jq).body();
    assert_eq!(changed, "[{\"a\":1,\"b\":2,\"c\":0},{\"b\":4},{\"a\":6},{\"a\":8}]\ntrue");
}
