//! HTML as markdown: nothing is lost, and nothing invented.

use std::cell::RefCell;

use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser};

use crate::support::*;

/// HTML, and its markdown. `HERE` stands for the server.
#[rustfmt::skip]
const CONVERSIONS: &[(&str, &str)] = &[
    ("<table><tr><th>Born<td>1901<tr><th>Died<td>1980", "| | |\n| --- | --- |\n| Born | 1901 |\n| Died | 1980 |"),
    ("<table><tr><th colspan=2>Size<th>Kg<tr><td>1<td>2<td>3", "| Size | Size | Kg |\n| --- | --- | --- |\n| 1 | 2 | 3 |"),
    ("<table><tr><td rowspan=2>a<td>b<tr><td>c|d", "| | |\n| --- | --- |\n| a | b |\n| a | c\\|d |"),
    ("<table><tr><th>Plan<th>API<tr><td>Pro<td><i aria-label=Yes></i>", "| Plan | API |\n| --- | --- |\n| Pro | Yes |"),
    ("<table><tr><th>k<th>v<th>w<tr><td>a<td style='visibility:hidden'>1<td>2", "| k | v | w |\n| --- | --- | --- |\n| a | | 2 |"),
    ("<pre>2<sup>31</sup></pre>", "```\n2^31\n```"),
    ("<span style='display:block'>12</span><span style='display:block'>34</span>", "12\n\n34"),
    ("<pre>port = <del>80</del><ins>443</ins></pre>", "```\nport = ~~80~~443\n```"),
    ("<pre># comment\n  x = 1</pre>", "```\n# comment\n  x = 1\n```"),
    ("<pre><code class=language-rust><a href=v>Vec</a>::new()</code></pre>", "```rust\nVec::new()\n```"),
    ("<pre><span class=linenos>2</span>10 * x</pre>", "```\n10 * x\n```"),
    ("<pre>```\nx\n```</pre>", "````\n```\nx\n```\n````"),
    ("<pre><code>a <span class=hljs-comment>// why</span></code></pre>", "```\na // why\n```"),
    ("2<sup>31</sup> H<sub>2</sub>O x<sup>n + 1</sup>", "2^31 H_2O x^(n + 1)"),
    ("<del>30</del><ins>60</ins>", "~~30~~60"),
    (
        "<span class=katex><span class=katex-mathml><math><semantics><msup><mi>n</mi><mn>2</mn></msup>\
         <annotation encoding=application/x-tex>n^2</annotation></semantics></math></span>\
         <span class=katex-html aria-hidden=true>n2</span></span>",
        "$n^2$",
    ),
    ("<img src='data:image/gif;base64,AA' data-src=cat.png alt=Cat>", "![Cat](HERE/dir/cat.png)"),
    ("<p hidden>Sold out</p><p>In stock", "In stock"),
    ("<div role=tabpanel hidden>Linux</div><details><summary>More</summary>Hidden</details>", "Linux\n\nMore\n\nHidden"),
    ("<a href='?page=2&amp;state=open'>Next</a>", "[Next](HERE/dir/page?page=2&state=open)"),
    ("<a href='/Rust_(language)'>a</a> <a href='/x)y'>b</a>", "[a](HERE/Rust_(language)) [b](HERE/x%29y)"),
    ("<ol start=4><li>a<li value=9>b<ul><li>c</ul></ol>", "4. a\n9. b\n   - c"),
    ("<p>1. no list<p># no heading<p>snake_case * 2", "1\\. no list\n\n\\# no heading\n\nsnake_case * 2"),
    ("<blockquote><p>a<p>b</blockquote><ruby>漢<rt>kan</rt></ruby>", "> a\n>\n> b\n\n漢(kan)"),
];

fn markdown(agent: &mut Agent, echo: &Server, html: &str) -> Outcome {
    agent.filter(echo, "text/html", html, json!({ "format": "markdown" }))
}

fn paragraphs(word: &str, count: usize) -> String {
    (0..count)
        .map(|n| format!("<p>{word} {n}: {}</p>", "a sentence that goes on for a good while, ".repeat(4)))
        .collect()
}

#[test]
fn markup_keeps_its_meaning() {
    let (home, echo) = (Home::new(), Server::echo());
    let mut agent = home.agent();
    for (html, expected) in CONVERSIONS {
        assert_eq!(markdown(&mut agent, &echo, html).body(), expected.replace("HERE", &echo.url("")), "{html}");
    }
}

#[test]
fn any_text_reads_back_as_that_text() {
    let (home, echo) = (Home::new(), Server::echo());
    let agent = RefCell::new(home.agent());
    let checked = seeded(300).run(&r"[a1#*_`\[\]()<>&;|~\\.+=!: -]{1,14}", |text| {
        let html = format!("<p>{}", text.replace('&', "&amp;").replace('<', "&lt;"));
        let converted = markdown(&mut agent.borrow_mut(), &echo, &html).body();
        let mut read = String::new();
        for event in Parser::new_ext(&converted, Options::ENABLE_TABLES) {
            if let Event::Text(piece) = event {
                read += &piece;
            }
        }
        prop_assert_eq!(read, text.split_whitespace().collect::<Vec<_>>().join(" "), "from {}", converted);
        Ok(())
    });
    checked.unwrap();
}

#[test]
fn main_content_keeps_what_a_reader_came_for() {
    let (home, echo) = (Home::new(), Server::echo());
    let mut agent = home.agent();
    let menu = "<nav><a href=/a>Menu one</a><a href=/b>Menu two</a></nav>";
    let posts = ["First", "Second", "Third"].map(|word| format!("<article>{}</article>", paragraphs(word, 3)));
    let pages = [
        (format!("<main>Loading…</main><div hidden id='S:0'>{}</div>", paragraphs("Streamed", 5)), "Streamed 4"),
        (posts.concat(), "First 0,Second 1,Third 2"),
        (format!("<div class=has-sidebar><h1>Title</h1>{}</div>", paragraphs("Body", 5)), "# Title,Body 4"),
        (format!("<main>{}<pre><span class=comment># why</span></pre></main>", paragraphs("Text", 5)), "# why"),
    ];
    for (html, wanted) in pages {
        let result = markdown(&mut agent, &echo, &format!("{menu}{html}")).ok();
        let body = result["body"].as_str().unwrap();
        assert!(wanted.split(',').all(|words| body.contains(words)) && !body.contains("Menu"), "{body}");
        assert!(result["left_out_chars"].as_u64().unwrap() >= 14, "{result}");
        let whole = agent.read(json!({ "id": result["response_id"], "select": "body", "format": "markdown" })).ok();
        assert!(whole["body"].as_str().unwrap().contains("Menu") && whole["left_out_chars"].is_null());
    }
}

#[test]
fn an_empty_page_is_explained() {
    let (home, echo) = (Home::new(), Server::echo());
    let mut agent = home.agent();
    markdown(&mut agent, &echo, "<meta http-equiv=refresh content='0; URL=new'>").warns(&echo.url("/dir/new"));
    markdown(&mut agent, &echo, "<div id=app></div><script src=app.js></script>").warns("JavaScript");
    agent.filter(&echo, "text/html", "<p>a", json!({ "select": "h1" })).warns("matched nothing");
}

#[test]
fn a_fragment_must_name_something() {
    let (home, server) =
        (Home::new(), Server::serving("text/html", "<h2 id=install>Install</h2>a<h2 id=use>Use</h2>b"));
    let mut agent = home.agent();
    let mut read = |fragment: &str| agent.call(json!({ "url": server.url(fragment), "format": "markdown" }));
    assert!(read("/#instal").fails("filter", "#install")["response_id"].is_string());
    for ignored in ["/#top", "/#/route", "/#!route", "/#:~:text=a"] {
        assert_eq!(read(ignored).body(), "## Install\n\na\n\n## Use\n\nb");
    }
}

#[test]
fn a_section_goes_on_past_its_headings_wrapper() {
    let home = Home::new();
    let mut agent = home.agent();
    for top in
        ["<header><h2 id=a>Install</h2><p>Since 2.0</header>", "<div><h2 id=a>Install</h2><button>Copy</button></div>"]
    {
        let server = Server::serving("text/html", format!("{top}<p>Run make.<h2>Use</h2>"));
        let section = agent.call(json!({ "url": server.url("/#a"), "format": "markdown" })).body();
        assert!(section.starts_with("## Install") && section.ends_with("Run make."), "{section}");
    }
}

#[test]
fn cut_markdown_lists_its_headings() {
    let (home, echo) = (Home::new(), Server::echo());
    let mut agent = home.agent();
    let html = format!("<h1>Café</h1>{}<h2>Usage</h2>{}", paragraphs("é", 3), paragraphs("b", 3));
    let cut = agent.filter(&echo, "text/html", &html, json!({ "format": "markdown", "max_chars": 50 })).ok();
    let last = cut["outline"].as_str().unwrap().strip_prefix("[offset 0] # Café\n[offset ").unwrap();
    let (offset, heading) = last.split_once("] ").unwrap();
    assert_eq!(heading, "## Usage");
    assert_eq!(agent.read(json!({ "id": cut["response_id"], "offset": offset, "max_chars": 8 })).body(), heading);
}

#[test]
fn a_sites_own_markdown_is_asked_for_unless_the_call_needs_html() {
    let (home, server) = (Home::new(), Server::serving("text/html", "<p id=a>a"));
    let mut agent = home.agent();
    let mut accept = |more| {
        agent.ok(merged(&json!({ "url": server.url("/"), "format": "markdown" }), more));
        server.last().header("accept").unwrap().to_owned()
    };
    assert!(accept(json!({})).starts_with("text/markdown, text/html"));
    assert_eq!(accept(json!({ "headers": { "accept": "text/html" } })), "text/html");
    assert_eq!([accept(json!({ "select": "p" })), accept(json!({ "url": server.url("/#a") }))], ["*/*"; 2]);
}
