//! `submit`: getting a page, and making the request that a browser would make of its form.

use std::sync::Arc;

use encoding_rs::Encoding;
use http::{HeaderValue, Method, header};
use url::{Url, form_urlencoded};

use crate::call::{Call, Collected, Content, Data, IntoMemory, Part, RequestSpec, Target, execute};
use crate::config::MAX_BODY;
use crate::document::Document;
use crate::error::{Because, Kind, Result};
use crate::fetch::keep_for_other_origin;
use crate::filter::{Entry, Filling, FormEncoding, Submission};
use crate::redact::{MARK, Secrets};

/// What the caller puts into a form.
#[derive(Clone, Default)]
pub struct FormValues {
    pub texts: Vec<(String, Vec<String>)>,
    pub files: Vec<(String, Part)>,
}

pub async fn fill_form(
    call: &Call,
    mut spec: RequestSpec,
    selector: Option<String>,
    values: &FormValues,
) -> Result<RequestSpec> {
    spec.is_one_of_many = true;
    if spec.session.is_none() {
        spec.own_jar.get_or_insert_with(Arc::default);
    }
    let mut reading = IntoMemory::at_most(MAX_BODY);
    reading.limits.keeps_raw_body = true;
    let first_url = crate::call::url_of(call, &spec).await?;
    let Collected { document: page, raw_body, .. } = execute(call, spec.clone(), reading).await?;
    let page_url = page.pages[0].0.clone();
    let files = values.files.iter().map(|(name, _)| name.clone()).collect();
    let filling = Filling { selector, texts: values.texts.clone(), files };
    let unsent = format!("Nothing was submitted; the page was {}", crate::short_url::of(&page_url));
    let filled = call.responses().fill_form(&page, &filling, call.allowance()).await;
    let mut submission = match filled {
        // A login page may well come with status 401 or 403, so only a page with no such form counts as refused.
        Err(_) if let Some(status @ 400..) = page.status => {
            return Err(Kind::Protocol
                .because(format!("the server answered {status}"))
                .add_sentence(unsent)
                .with_status(status));
        }
        _ if page.aborted.is_some() => {
            return Err(Kind::Timeout.because("the page did not arrive whole").add_sentence(unsent));
        }
        filled => filled.map_err(|error| error.add_sentence(unsent))?,
    };
    let profile = profile_that_covers(call, &spec.target, &submission.url).await?;
    // The page's own values must go back as they came, but a profile's secret only to that profile.
    if let Some(raw) = raw_body
        && page.redacted
        && crate::json::text(&submission).contains(MARK)
    {
        let unredacted = crate::offload::blocking(|| Document::decode(raw, &Secrets::default())).await;
        let refused = || Kind::Blocked.because("the form holds a profile's secret, and would send it elsewhere");
        submission =
            call.responses().fill_form(&unredacted, &filling, call.allowance()).await.map_err(|_| refused())?;
        profile_that_covers(call, &spec.target, &submission.url).await?.ok_or_else(refused)?;
    }
    if submission.url.origin() != first_url.origin() {
        keep_for_other_origin(&mut spec.headers, false);
    }
    add_provenance(&mut spec, &page_url, &submission);
    let (url, content) = encode(submission, page.encoding, values, &mut spec);
    spec.target = match profile {
        Some(profile) => Target::InProfile { profile, path: url.into() },
        None => Target::Url(url),
    };
    Ok(RequestSpec { content, query: Vec::new(), ..spec })
}

async fn profile_that_covers(call: &Call, target: &Target, url: &Url) -> Result<Option<String>> {
    let Target::InProfile { profile, .. } = target else { return Ok(None) };
    Ok(call.profile(profile)?.rules(call.sender().settings()).await?.covers(url).then(|| profile.clone()))
}

/// `Origin` and `Referer`, by the policy that browsers have by default.
fn add_provenance(spec: &mut RequestSpec, page: &Url, submission: &Submission) {
    let origin = page.origin().ascii_serialization();
    let referer = if page.origin() == submission.url.origin() {
        page[..url::Position::AfterQuery].to_owned()
    } else {
        format!("{origin}/")
    };
    let is_downgrade = page.scheme() == "https" && submission.url.scheme() == "http";
    let headers = [(header::ORIGIN, origin, submission.is_post), (header::REFERER, referer, !is_downgrade)];
    for (name, value, is_sent) in headers {
        if is_sent && let Ok(value) = HeaderValue::try_from(value) {
            spec.headers.entry(name).or_insert(value);
        }
    }
}

/// In the form's character set, or else the page's. Sets the method and the type in `spec`.
fn encode(
    submission: Submission,
    of_page: &'static Encoding,
    values: &FormValues,
    spec: &mut RequestSpec,
) -> (Url, Content) {
    let Submission { mut url, is_post, encoding, accept_charset, entries } = submission;
    let charset =
        accept_charset.split([' ', ',']).find_map(|label| Encoding::for_label(label.as_bytes())).unwrap_or(of_page);
    let bytes = |text: &str| charset.encode(text).0.into_owned();
    let pairs =
        || entries.iter().map(|(name, entry)| (name, if let Entry::Text(text) = entry { text.as_str() } else { "" }));
    let url_encoded = || {
        let spelt = |text: &str| form_urlencoded::byte_serialize(&bytes(text)).collect::<String>();
        pairs().map(|(name, value)| format!("{}={}", spelt(name), spelt(value))).collect::<Vec<_>>().join("&")
    };
    if !is_post {
        url.set_query(Some(&url_encoded()));
        return (url, Content::None);
    }
    spec.method = Method::POST;
    let (content_type, content) = match encoding {
        FormEncoding::UrlEncoded => ("application/x-www-form-urlencoded", Content::bytes(url_encoded())),
        FormEncoding::Plain => (
            "text/plain",
            Content::bytes(bytes(&pairs().map(|(name, value)| format!("{name}={value}\r\n")).collect::<String>())),
        ),
        FormEncoding::Multipart => {
            ("multipart/form-data", Content::Multipart(parts(&entries, values.files.clone(), bytes)))
        }
    };
    spec.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    (url, content)
}

fn parts(
    entries: &[(String, Entry)],
    mut files: Vec<(String, Part)>,
    bytes: impl Fn(&str) -> Vec<u8>,
) -> Vec<(String, Part)> {
    let mut parts = Vec::new();
    for (name, entry) in entries {
        let (data, filename, content_type) = match entry {
            Entry::Text(text) => (Data::of(bytes(text)), None, None),
            Entry::Files if files.iter().any(|(field, _)| field == name) => {
                parts.extend(files.extract_if(.., |(field, _)| field == name));
                continue;
            }
            Entry::Files => (Data::default(), Some(String::new()), Some("application/octet-stream".into())),
        };
        parts.push((name.clone(), Part::Text { data, filename, content_type }));
    }
    parts
}
