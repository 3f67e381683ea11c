//! `as_curl`: the command that sends the same request.

mod shell;

use bytes::Bytes;
use http::{HeaderValue, Method, header};
pub use shell::Shell;
use shell::Word;

use super::content::{name_and_type, read_data};
use super::prepare::{Prepared, prepare};
use super::{Call, Content, Part, RequestSpec};
use crate::error::{Result, invalid};
use crate::fetch::{Request, SessionCookies, add_csrf_token, is_secret_name};
use crate::redact::{MARK, Redactor};

/// curl asks permission with `Expect` before it sends this much, and we never do.
const EXPECT_THRESHOLD: usize = 1 << 20;
const NEEDS_SECRETS: &str = "WARNING: this command needs credentials: put the profile's secrets where it says redacted";
const HOLDS_SECRETS: &str = "WARNING: this command holds credentials or cookies, so do not share it";

/// The command, and whether a secret was taken out of it.
pub async fn as_curl(call: &Call, spec: RequestSpec, shell: Shell) -> Result<(String, bool)> {
    let Prepared { mut request, mut content, profile } = prepare(call, spec).await?;
    SessionCookies::default().for_hop(call.sender(), &request).await?.add_to(&mut request.headers);
    let has_no_parts = matches!(&content, Content::Multipart(parts) if parts.is_empty());
    if (has_no_parts || matches!(content, Content::None))
        && matches!(request.method, Method::POST | Method::PUT | Method::PATCH)
    {
        content = Content::bytes(Bytes::new());
    }
    let lacks_type =
        matches!(content, Content::Data(_) | Content::File(_)) && !request.headers.contains_key(header::CONTENT_TYPE);
    let body = body_words(call, content).await?;
    let warning = if profile.is_some() {
        Some(NEEDS_SECRETS)
    } else {
        holds_credentials(&request, &body).then_some(HOLDS_SECRETS)
    };
    if let Some(profile) = &profile {
        let credentials = profile.placeholders().await?;
        credentials.apply(&mut request.url, &mut request.headers);
        if let Some(csrf) = credentials.csrf.as_ref().filter(|_| request.is_write()) {
            // A session's cookie gives the token itself; a login's is a secret.
            request.headers.entry(&csrf.header).or_insert(HeaderValue::from_static(MARK));
            add_csrf_token(csrf, &request.url, &mut request.headers);
        }
    }
    let settings = call.sender().settings();
    request.headers.entry(header::USER_AGENT).or_insert_with(|| settings.user_agent.clone());
    request.skip_verification &= settings.allow_insecure_tls;

    let mut words = request_words(&request, !body.is_empty());
    if lacks_type {
        words.push(Word::Header("content-type:".into()));
    }
    words.extend(body);
    // Quoting would give a secret a spelling that the reply's own redaction does not know.
    let was_redacted = redact(&mut words, &call.redactor().await);
    Ok((shell.script(warning, words)?, was_redacted))
}

fn request_words(request: &Request, has_body: bool) -> Vec<Word> {
    // With -X, curl would keep the method after a redirect that changes it.
    let names_method =
        !matches!((&request.method, has_body), (&Method::GET | &Method::HEAD, false) | (&Method::POST, true));
    let mut words: Vec<Word> = vec!["-g".into()];
    if !request.headers.contains_key(header::RANGE) {
        words.push("--compressed".into());
    }
    if let Some(most) = request.max_redirects
        && !names_method
        && !has_secret_that_curl_passes_on(request)
    {
        words.extend(["-L".into(), "--max-redirs".into(), most.to_string().into()]);
    }
    if request.skip_verification {
        words.push("-k".into());
    }
    if request.http1_only {
        words.push("--http1.1".into());
    }
    if names_method {
        words.extend(["-X".into(), request.method.as_str().into()]);
    } else if request.method == Method::HEAD {
        words.push("-I".into());
    }
    words.push(request.url.as_str().into());
    words.extend(request.headers.iter().map(|(name, value)| Word::Header(header_line(name.as_str(), value))));
    words
}

/// curl keeps only these two headers from another origin.
fn has_secret_that_curl_passes_on(request: &Request) -> bool {
    let mut others = request.headers.iter().filter(|(name, _)| ![header::AUTHORIZATION, header::COOKIE].contains(name));
    others.any(|(name, value)| is_secret_name(name.as_str()) || value.to_str().is_ok_and(|text| text.contains(MARK)))
}

async fn body_words(call: &Call, content: Content) -> Result<Vec<Word>> {
    let absolute = |path: &str| call.upload_fence()?.locate(path).map(|place| place.path.display().to_string());
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""));
    let mut words = vec![Word::Header("expect:".into())];
    match content {
        Content::None => words.clear(),
        Content::Data(data) => {
            let bytes = read_data(call, data).await?;
            if bytes.len() < EXPECT_THRESHOLD {
                words.clear();
            }
            words.push(Word::Body(bytes));
        }
        Content::File(path) => words.extend(["--data-binary".into(), format!("@{}", absolute(&path)?).into()]),
        Content::Multipart(parts) => {
            for (name, part) in parts {
                if name.contains('=') {
                    return Err(invalid(
                        "curl cannot send a multipart field with `=` in its name; send the request itself",
                    ));
                }
                match part {
                    Part::Text { data, filename, content_type } => {
                        let text = String::from_utf8_lossy(&read_data(call, data).await?).into_owned();
                        let filename = filename.map(|filename| format!(";filename={}", quoted(&filename)));
                        let content_type = content_type.map(|media_type| format!(";type={media_type}"));
                        words.extend(match filename.into_iter().chain(content_type).collect::<String>() {
                            more if more.is_empty() => ["--form-string".into(), format!("{name}={text}").into()],
                            more => ["-F".into(), format!("{name}={}{more}", quoted(&text)).into()],
                        });
                    }
                    Part::File { path, filename, content_type } => {
                        let (filename, media_type) = name_and_type(&path, filename, content_type);
                        let file = format!("@{};filename={}", quoted(&absolute(&path)?), quoted(&filename));
                        words.extend(["-F".into(), format!("{name}={file};type={media_type}").into()]);
                    }
                }
            }
        }
    }
    Ok(words)
}

fn holds_credentials(request: &Request, body: &[Word]) -> bool {
    let mentions_secret = |word: &Word| {
        let bytes = match word {
            Word::Body(bytes) => bytes.to_ascii_lowercase(),
            Word::Plain(text) | Word::Header(text) => text.as_bytes().to_ascii_lowercase(),
        };
        ["password", "secret", "token"].iter().any(|word| memchr::memmem::find(&bytes, word.as_bytes()).is_some())
    };
    request.secret_headers().next().is_some()
        || request.url.query_pairs().any(|(name, _)| is_secret_name(&name))
        || body.iter().any(mentions_secret)
}

/// Says whether anything changed.
fn redact(words: &mut [Word], redactor: &Redactor) -> bool {
    let mut changed = false;
    for word in words {
        match word {
            Word::Plain(text) | Word::Header(text) => changed |= redactor.redact_text(text),
            Word::Body(bytes) => {
                if let Some(clean) = redactor.redact_bytes(bytes) {
                    *bytes = clean.into();
                    changed = true;
                }
            }
        }
    }
    changed
}

/// To curl, `name:` removes a header and `name;` sends an empty one.
fn header_line(name: &str, value: &HeaderValue) -> String {
    if value.is_empty() { format!("{name};") } else { format!("{name}: {}", String::from_utf8_lossy(value.as_bytes())) }
}
