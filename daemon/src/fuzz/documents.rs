//! What a worker reads.

use url::Url;

use super::two_parts;
use crate::api::{Api, Attempt, Lens};
use crate::document::{Document, RawBody};
use crate::filter::worker::{Source, Task, perform};
use crate::filter::{Filling, Filters, Format, Markup, Notes, Parse};
use crate::redact::Secrets;

pub const PROGRAM: &[u8] = br#"(?<a>[[:alpha:]]+)\h$|%Y-%m-%d
def f($x): .a[1:] |= "\($x)"; reduce .[]? as {b: [$c]} (0; try f($c) catch -1) // @csv"#;
pub const TABLE: &[u8] = b"Title\nid;name;name\n1;\"a \"\"b\"\"\";\xe9\nTotal;2;\n";
pub const PAGE: &[u8] = br#"<main><h1 id=a>T</h1><p>a <a href=/b><em>b*</em></a><ol start=3><li><pre>`x`</pre></ol>
<table><tr><th>h<th>i<tr><td colspan=2>|</table><form method=post><label>L<input name=q></label>
<select name=s><option>1</select><button>Go</button></form><math><mi>x</mi></math></main><nav>n</nav>"#;
pub const PDF: &[u8] =
    b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>\
endobj\n3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R/Resources<</Font<</F<</Type/Font\
/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n4 0 obj<</Length 53>>stream\n\
BT/F 9 Tf 9 50 Td(one two-)Tj 0 -11 Td[(a)-900(b)]TJ ET\nendstream endobj\ntrailer<</Root 1 0 R>>";
pub const API: &[u8] = br##"POST /a/1 > body
{"openapi":"3.0.0","servers":[{"url":"/{v}","variables":{"v":{"default":"1"}}}],"paths":{"/a/{id}":{"post":{
"summary":"Add","parameters":[{"name":"id","in":"path"}],"requestBody":{"content":{"application/json":{"schema":
{"$ref":"#/s"}}}}}}},"s":{"allOf":[{"required":["b"],"properties":{"b":{"items":{"$ref":"#/s"}},"c":{"enum":[1]}}}]}}"##;

const LONGEST_DESCRIPTION: usize = 6000;

/// A program is only compiled, since one may run for ever. The first line is run as a pattern and a date format.
pub fn jq(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (pattern, program) = two_parts(&text);
    let no_pages = Source::of_no_pages();
    let _ = run(Task::Filter(Filters::default().with_only(program), no_pages), &[]);

    let uses = r#".[0] as $p | .[1] | [[match($p; "g")]?, gsub($p; "")?, strptime($p)?, (0 | strftime($p)?)] | length"#;
    let pair = crate::json::text(&[pattern, program]);
    let outcome = filter(pair.as_bytes(), "application/json", Filters::default().with_only(uses));
    assert!(outcome.is_ok(), "{outcome:?}");
}

/// Whatever is read comes out as JSON.
pub fn data(input: &[u8]) {
    for parse in [Parse::Json, Parse::Csv, Parse::Tsv, Parse::Yaml, Parse::Toml, Parse::Xml] {
        let filters = Filters { parse: Some(parse), jq: Some(".".into()), ..Filters::default() };
        for line in filter(input, "text/plain", filters).unwrap_or_default().lines() {
            assert!(serde_json::from_str::<serde::de::IgnoredAny>(line).is_ok(), "{line}");
        }
    }
    let _ = filter(input, "application/xml", Filters { select: Some("a".into()), ..Filters::default() });
    let _ = run(Task::OutlineJson, input);
}

pub fn html(input: &[u8]) {
    let view = |format| filter(input, "text/html", Filters { format: Some(format), ..Filters::default() });
    if let Ok(forms) = view(Format::Forms) {
        assert!(forms.is_empty() || serde_json::from_str::<serde::de::IgnoredAny>(&forms).is_ok(), "{forms}");
    }
    let markdown = view(Format::Markdown).unwrap_or_default();
    let _ = view(Format::Text);
    let _ = run(Task::OutlineMarkdown, markdown.as_bytes());
    let _ = run(Task::Find("a b".into(), Markup::Markdown), markdown.as_bytes());
    let _ = run(Task::Find("a b".into(), Markup::Html), input);
    let texts = vec![("q".into(), vec!["1".into()]), ("s".into(), vec!["1".into()])];
    let _ = run(Task::FillForm(Filling { selector: None, texts, files: Vec::new() }, url()), input);
}

pub fn pdf(input: &[u8]) {
    let _ = filter(input, "application/pdf", Filters { format: Some(Format::Markdown), ..Filters::default() });
}

/// The first line is what an agent asks, and the rest the document.
pub fn api(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (words, document) = two_parts(&text);
    let lens = Lens { base_url: None, allows: &|_, _| true };
    for task in [Task::IndexOpenapi, Task::IndexGraphql] {
        let Ok(index) = run(task, document.as_bytes()) else { continue };
        let api: Api = serde_json::from_str(&index).unwrap();
        let described = api.describe(&lens, words).unwrap_or_else(|miss| miss);
        for answer in [described, api.search(&lens, words, 5), api.overview(&lens)] {
            assert!(answer.len() <= LONGEST_DESCRIPTION, "{answer}");
        }
        api.hint(&lens, &Attempt { method: "POST", path: words, query_names: &[], body_names: &[], status: 400 });
    }
}

fn filter(body: &[u8], content_type: &str, filters: Filters) -> Result<String, String> {
    let document = Document::decode(RawBody::made_by_us(url(), 200, content_type, body.to_vec()), &Secrets::default());
    run(Task::Filter(filters, Source::of(&document)), document.data.as_bytes())
}

/// A refusal has a reason.
fn run(task: Task, input: &[u8]) -> Result<String, String> {
    perform(task, input, &mut Notes::default()).inspect_err(|reason| assert!(!reason.is_empty()))
}

fn url() -> Url {
    Url::parse("https://a.example/page").unwrap()
}
