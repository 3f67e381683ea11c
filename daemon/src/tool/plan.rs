//! The arguments that describe a request.

use std::time::Duration;

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::*;
use http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use percent_encoding::percent_decode_str;
use serde::de::IgnoredAny;
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::action::session;
use super::arguments::{Arguments, items, scalar, whole_number};
use super::curl::Pasted;
use crate::call::{Access, Caller, Content, Part, Plan};
use crate::error::{Result, excerpt, invalid};
use crate::fetch::{Request, Retry, Timeout, check_url};

const BODIES: [&str; 6] = ["json", "form", "body", "body_base64", "body_file", "multipart"];
pub const FORM: &str = "application/x-www-form-urlencoded";
pub const MOST_REDIRECTS: u64 = 50;
pub const MOST_RETRIES: u64 = 100;
const MOST_HEADERS: usize = 500;
const MOST_PARTS: usize = 1000;

/// `verb` is the method that the action's own name gives.
pub fn plan(
    verb: Option<&str>,
    arguments: &mut Arguments,
    pasted: Option<Pasted>,
    caller: &Caller,
) -> Result<Box<Plan>> {
    let is_pasted = pasted.is_some();
    let Pasted { method: pasted_method, url, mut headers, content, options } = pasted.unwrap_or_default();
    if let Some(name) = BODIES.iter().chain(&["url"]).find(|name| is_pasted && arguments.asks_for(name)) {
        return Err(invalid(format!("`curl` takes the place of `{name}`; give only one of them")));
    }
    let profile = arguments.text("profile")?.map(|name| caller.profile(&name)).transpose()?;
    let mut url = match (url.or(arguments.text("url")?), &profile) {
        (target, Some(profile)) => profile.url(target.as_deref().unwrap_or("").trim())?,
        (Some(target), None) => parse_url(&target, is_pasted)?,
        (None, None) => return Err(arguments.missing("url")),
    };
    if let Some(pairs) = arguments.pairs("query")?.filter(|pairs| !pairs.is_empty()) {
        url.query_pairs_mut().extend_pairs(pairs);
    }
    check_url(&url)?;

    for (name, value) in arguments.pairs("headers")?.unwrap_or_default() {
        add_header(&mut headers, &name, &value)?;
    }
    authorize(arguments, &mut url, &mut headers)?;
    let named = method([verb.map(str::to_owned), arguments.text("method")?, pasted_method])?;
    let takes_body = named.as_ref().is_some_and(|method| !method.is_safe());
    let content = if is_pasted { content } else { body(arguments, &mut headers, takes_body)? };
    let method = match (named.or(options.implied_method), &content) {
        (Some(method), _) => method,
        (None, Content::None) => Method::GET,
        (None, _) if is_pasted => Method::POST,
        (None, _) => {
            return Err(invalid("a body needs a method: use action `post`, `put` or `patch`, or set `method`"));
        }
    };

    // Like curl, a person's call follows redirects and decodes only when asked, and has no deadline.
    let is_person = matches!(*caller.access, Access::Person);
    let timeout = match arguments.milliseconds("timeout")?.or(options.max_time).filter(|timeout| !timeout.is_zero()) {
        None if is_person => Timeout::Stall(caller.context.settings.timeout),
        chosen => Timeout::Whole(chosen.unwrap_or(caller.context.settings.timeout)),
    };
    let follows = arguments.flag("follow_redirects")?.unwrap_or(!is_person || options.follows);
    let max_redirects = arguments.number("max_redirects", 0..=MOST_REDIRECTS)?.or(options.max_redirects);
    let request = Request {
        headers,
        session: session(arguments)?,
        max_redirects: follows.then_some(max_redirects.unwrap_or(if is_person { MOST_REDIRECTS } else { 5 }) as usize),
        retry: retry(arguments, options.retries)?,
        skip_verification: arguments.flag("reject_unauthorized")?.map_or(options.insecure, |reject| !reject),
        decode: !is_person || options.compressed || arguments.has("jq"),
        ..Request::new(method, url, timeout)
    };
    Ok(Box::new(Plan { request, content, profile }))
}

/// curl takes a URL with no scheme for http.
fn parse_url(text: &str, may_lack_scheme: bool) -> Result<Url> {
    let parsed =
        if may_lack_scheme && !text.contains("://") { Url::parse(&format!("http://{text}")) } else { Url::parse(text) };
    parsed.map_err(|error| {
        invalid(format!(
            "`url` is not valid ({error}); write it whole, as in https://example.com/path, or add a `profile`"
        ))
    })
}

/// The one method that all who name one agree on.
fn method(named: [Option<String>; 3]) -> Result<Option<Method>> {
    let mut names = named.into_iter().flatten().map(|name| name.trim().to_uppercase());
    let Some(first) = names.next() else { return Ok(None) };
    if let Some(other) = names.find(|name| *name != first) {
        return Err(invalid(format!(
            "the call names both {} and {}; give one method",
            excerpt(&first),
            excerpt(&other)
        )));
    }
    let method = first.parse().ok().filter(|method| method != Method::CONNECT);
    method.map(Some).ok_or_else(|| invalid(format!("`{}` is not a method that can be sent", excerpt(&first))))
}

pub fn add_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    let parsed = HeaderName::try_from(name.trim());
    let name = parsed
        .map_err(|_| invalid(format!("`{}` is not a header name: use letters, digits and hyphens", excerpt(name))))?;
    let value = HeaderValue::from_bytes(value.trim_matches([' ', '\t']).as_bytes());
    let value = value.map_err(|_| {
        invalid(format!("the value of header `{name}` holds a line break or control character; remove it"))
    })?;
    if headers.len() >= MOST_HEADERS {
        return Err(invalid(format!("a request takes at most {MOST_HEADERS} headers")));
    }
    // The body's framing is ours to state: a wrong length would corrupt a pooled connection.
    if name != header::CONTENT_LENGTH && name != header::TRANSFER_ENCODING {
        headers.append(name, value);
    }
    Ok(())
}

/// Moves the URL's own user and password into a header too, so that no result shows them.
fn authorize(arguments: &mut Arguments, url: &mut Url, headers: &mut HeaderMap) -> Result<()> {
    let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let in_url = (!url.username().is_empty() || url.password().is_some())
        .then(|| [url.username(), url.password().unwrap_or("")].map(decoded));
    if let Some([user, password]) = in_url {
        let _ = (url.set_username(""), url.set_password(None));
        headers.entry(header::AUTHORIZATION).or_insert(basic(&format!("{user}:{password}")));
    }
    let account = arguments
        .nested("basic_auth", &["user", "password"])?
        .filter(|account| account.has("user") || account.has("password"));
    let value = match (arguments.text("bearer")?, account) {
        (None, None) => return Ok(()),
        (Some(_), Some(_)) => return Err(invalid("give `bearer` or `basic_auth`, not both")),
        (Some(token), None) => {
            let value = HeaderValue::try_from(format!("Bearer {token}"))
                .ok()
                .filter(|_| token.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
            value.ok_or_else(|| arguments.wrong("bearer", "printable ASCII on one line"))?
        }
        (None, Some(mut account)) => match account.text("user")?.unwrap_or_default() {
            user if user.contains(':') => return Err(account.wrong("user", "free of colons")),
            user => basic(&format!("{user}:{}", account.text("password")?.unwrap_or_default())),
        },
    };
    headers.insert(header::AUTHORIZATION, value);
    Ok(())
}

pub fn basic(user_and_password: &str) -> HeaderValue {
    format!("Basic {}", BASE64_STANDARD.encode(user_and_password)).try_into().expect("base64 is ASCII")
}

/// An empty one, such as `json: {}`, is a model's filler unless the method `takes_body`.
fn body(arguments: &mut Arguments, headers: &mut HeaderMap, takes_body: bool) -> Result<Content> {
    let (asked, blank): (Vec<_>, Vec<_>) =
        BODIES.into_iter().filter(|name| arguments.has(name)).partition(|name| arguments.asks_for(name));
    let name = match (&asked[..], &blank[..]) {
        ([first, second, ..], _) => return Err(invalid(format!("give one body, not both `{first}` and `{second}`"))),
        ([name], _) => *name,
        ([], [name, ..]) if takes_body => *name,
        ([], _) => return Ok(Content::None),
    };
    let bytes = |text: String| Content::Bytes(text.into());
    let (content, content_type) = match name {
        "json" => (bytes(json_body(arguments.raw(name).unwrap_or_default())?), Some("application/json")),
        "form" => (
            bytes(
                form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(arguments.pairs(name)?.unwrap_or_default())
                    .finish(),
            ),
            Some(FORM),
        ),
        // Some hosts parse a string that looks like JSON.
        "body" => (
            bytes(
                arguments
                    .raw(name)
                    .map(|value| scalar(value.clone()).unwrap_or_else(|| value.to_string()))
                    .unwrap_or_default(),
            ),
            None,
        ),
        "body_base64" => {
            let decoded =
                decode_base64(arguments.required(name)?.as_bytes()).ok_or_else(|| arguments.wrong(name, "base64"))?;
            (Content::Bytes(decoded.into()), Some("application/octet-stream"))
        }
        "body_file" => (Content::File(arguments.required(name)?), Some("application/octet-stream")),
        _ => (Content::Multipart(parts(arguments)?), None),
    };
    if let Some(content_type) = content_type {
        headers.entry(header::CONTENT_TYPE).or_insert(HeaderValue::from_static(content_type));
    }
    Ok(content)
}

/// A string that holds JSON is sent as it stands, so that nothing inside it changes.
fn json_body(value: Value) -> Result<String> {
    let Value::String(text) = value else { return Ok(value.to_string()) };
    match serde_json::from_str::<IgnoredAny>(&text) {
        Ok(_) => Ok(text),
        Err(error) if text.trim_start().starts_with(['{', '[']) => {
            Err(invalid(format!("`json` is not valid JSON: {error}")))
        }
        Err(_) => Ok(Value::String(text).to_string()),
    }
}

/// Takes either alphabet, with or without padding and line breaks.
pub fn decode_base64(text: &[u8]) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let standard = |byte: &u8| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => *other,
    };
    LENIENT.decode(text.iter().filter(|byte| !byte.is_ascii_whitespace()).map(standard).collect::<Vec<_>>()).ok()
}

fn parts(arguments: &mut Arguments) -> Result<Vec<(String, Part)>> {
    let mut parts = Vec::new();
    for (name, value) in arguments.object("multipart")?.unwrap_or_default() {
        let items = items(value);
        arguments.check_repeats("multipart", &name, items.len())?;
        for item in items.into_iter().filter(|item| !item.is_null()) {
            let part = match item {
                Value::Object(fields) => {
                    let mut file = Arguments::new(
                        fields,
                        &format!("multipart.{}.", excerpt(&name)),
                        ["path", "filename", "content_type"].into_iter(),
                    )?;
                    Part::File {
                        path: file.required("path")?,
                        filename: file.text("filename")?,
                        content_type: file.text("content_type")?,
                    }
                }
                other => Part::Text(
                    scalar(other)
                        .ok_or_else(|| arguments.wrong("multipart", "an object of texts and {path} objects"))?,
                ),
            };
            parts.push((name.clone(), part));
        }
    }
    if parts.len() > MOST_PARTS {
        Err(invalid(format!("`multipart` takes at most {MOST_PARTS} parts")))
    } else {
        Ok(parts)
    }
}

fn retry(arguments: &mut Arguments, pasted: Option<u64>) -> Result<Option<Retry>> {
    let defaults = |max: u64| Retry {
        max: max as u32,
        on_status: None,
        backoff: Duration::from_millis(500),
        max_backoff: Duration::from_secs(10),
    };
    let Some(mut given) = arguments.nested("retry", &["max", "on_status", "backoff_ms", "max_backoff_ms"])? else {
        return Ok(pasted.map(defaults));
    };
    let defaults = defaults(given.number("max", 0..=MOST_RETRIES)?.unwrap_or(3));
    Ok(Some(Retry {
        on_status: given.list("on_status", "status codes", |status| {
            whole_number(&status, &(100..=599)).map(|status| status as u16)
        })?,
        backoff: given.milliseconds("backoff_ms")?.unwrap_or(defaults.backoff),
        max_backoff: given.milliseconds("max_backoff_ms")?.unwrap_or(defaults.max_backoff),
        ..defaults
    }))
}
