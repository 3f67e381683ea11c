//! Which request gets a listing's next page.

use bytes::Bytes;
use http::header;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use url::{Url, form_urlencoded};

use super::link::{base_in_html, next_in_html, next_link};
use super::read_body::ReadResponse;
use crate::document::Syntax;
use crate::error::{Because, Error, Kind, Result, quote_start};
use crate::fetch::{Payload, Request, Segment};
use crate::{ids, json};

/// Unparsed, so that a number keeps all its digits.
type Json = Box<RawValue>;

pub struct NextPage {
    pub request: Request,
    /// What `next` gave for the body, which a URL alone would not tell.
    pub json: Option<Json>,
}

/// What `next` may give, to be merged into the first request.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Changes {
    url: Option<String>,
    query: Option<IndexMap<String, Json>>,
    json: Option<Json>,
}

impl NextPage {
    /// A GET of a link in the response to `current`.
    pub fn at(target: &str, current: &Request) -> Result<Self> {
        let mut request = current.clone();
        request.become_get();
        request.url = joined(&current.url, target)?;
        Ok(Self { request, json: None })
    }

    /// From the outputs of the program `next`.
    pub fn from_outputs(outputs: &str, first: &Request, current: &Request) -> Result<Option<Self>> {
        let Some(output) = outputs.lines().find(|line| !matches!(*line, "null" | "false" | "\"\"")) else {
            return Ok(None);
        };
        // As a whole value first, which bounds its depth.
        match json::parse(output.as_bytes()) {
            Ok(Value::String(target)) => Self::at(&target, current).map(Some),
            Ok(Value::Object(_)) if let Ok(changes) = serde_json::from_str::<Changes>(output) => {
                changes.applied_to(first, &current.url).map(Some)
            }
            _ => Err(wrong(format!("must give a URL, {{url, query, json}} or null, not {}", quote_start(output)))),
        }
    }
}

impl Changes {
    fn applied_to(self, first: &Request, current: &Url) -> Result<NextPage> {
        let mut request = first.clone();
        if let Some(target) = &self.url {
            request.url = joined(current, target)?;
            if first.is_write() && request.url != first.url {
                return Err(wrong(format!("may not change the `url` of a {}", first.method)));
            }
        }
        if let Some(query) = self.query {
            merge_query(&mut request.url, query)?;
        }
        if let Some(changes) = &self.json {
            let body = match first.payload.segments() {
                [Segment::Bytes(bytes)] => json::parse::<Json>(bytes).ok(),
                _ => None,
            };
            let body = body.ok_or_else(|| wrong("gave `json`, but the first request has no JSON body".into()))?;
            let body = merged(&body, changes);
            request.payload = Payload::new(vec![Segment::Bytes(json::text(&body).into())]);
        }
        Ok(NextPage { request, json: self.json })
    }
}

/// Tells a request from an identical one.
pub fn fingerprint(request: &Request) -> String {
    let in_memory = |segment: &Segment| if let Segment::Bytes(bytes) = segment { bytes.clone() } else { Bytes::new() };
    let head = [request.method.as_str(), request.url.as_str()].map(|text| Bytes::from(text.to_owned()));
    ids::fingerprint(head.into_iter().chain(request.payload.segments().iter().map(in_memory)))
}

/// From the `Link` header, or else from the page's own HTML.
pub fn linked_from(page: &ReadResponse, url: &Url) -> Option<String> {
    let headers = page.response.headers.get_all(header::LINK).iter();
    match headers.filter_map(|value| str::from_utf8(value.as_bytes()).ok()).find_map(next_link) {
        Some(target) => Some(target.to_owned()),
        None if page.document.syntax() == Syntax::Html => {
            let html = page.document.data.text()?;
            let target = next_in_html(html)?;
            let by_base = base_in_html(html).and_then(|base| url.join(&base).ok()?.join(&target).ok());
            Some(by_base.map_or(target, String::from))
        }
        None => None,
    }
}

fn merged(target: &RawValue, changes: &RawValue) -> Json {
    let fields_of = |json: &RawValue| serde_json::from_str::<IndexMap<String, Json>>(json.get());
    let (Ok(mut fields), Ok(changes)) = (fields_of(target), fields_of(changes)) else { return changes.to_owned() };
    for (key, change) in changes {
        let field = fields.entry(key).or_default();
        *field = merged(field, &change);
    }
    to_raw_value(&fields).expect("its keys are strings")
}

/// Null takes a parameter out, and an array repeats it. The others keep their spelling.
fn merge_query(url: &mut Url, changes: IndexMap<String, Json>) -> Result<()> {
    let is_changed = |pair: &str| form_urlencoded::parse(pair.as_bytes()).any(|(name, _)| changes.contains_key(&*name));
    let own = url.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty() && !is_changed(pair));
    let mut pairs: Vec<_> = own.map(str::to_owned).collect();
    for (name, value) in &changes {
        for item in serde_json::from_str(value.get()).unwrap_or_else(|_| vec![&**value]) {
            let text = match item.get() {
                "null" => continue,
                nested if nested.starts_with(['[', '{']) => {
                    return Err(wrong("gave a `query` whose values are nested".into()));
                }
                scalar => serde_json::from_str(scalar).unwrap_or_else(|_| scalar.to_owned()),
            };
            pairs.push(crate::call::encode_query([(name, text)]));
        }
    }
    url.set_query(Some(pairs.join("&")).filter(|query| !query.is_empty()).as_deref());
    Ok(())
}

fn joined(base: &Url, target: &str) -> Result<Url> {
    base.join(target).map_err(|error| Kind::Protocol.because(format!("the next page's URL is not valid: {error}")))
}

fn wrong(problem: String) -> Error {
    Kind::Filter.because(format!("`next` {problem}"))
}
