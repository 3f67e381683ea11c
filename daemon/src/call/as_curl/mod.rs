//! `as_curl`: the command that sends the same request.

mod shell;

use http::{HeaderValue, Method, header};
use serde_json::json;
pub use shell::Shell;
use shell::Word;

use super::{Caller, Content, Output, Part, Plan};
use crate::error::Result;
use crate::fetch::{self, Fetch, is_secret_name};

/// curl asks permission with `Expect` before it sends this much, and we never do.
const EXPECT_THRESHOLD: usize = 1 << 20;

impl Caller {
    pub async fn as_curl(&self, plan: Plan, shell: Shell) -> Result<Output> {
        let Plan { request, content, profile } = plan;
        let mut fetch = Fetch::new(self.context.clone(), request);
        let cookies = fetch.session_cookies().await?;
        let mut request = fetch.request;
        fetch::add_cookies(&mut request.headers, cookies);
        let has_credentials = request.secret_headers().next().is_some()
            || request.url.query_pairs().any(|(name, _)| is_secret_name(&name))
            || matches!(&content, Content::Bytes(body) if mentions_secret(body));
        if let Some(profile) = &profile {
            profile.placeholders().await?.apply(&mut request.url, &mut request.headers);
        }
        request.headers.entry(header::USER_AGENT).or_insert_with(|| self.context.settings.user_agent.clone());

        let mut words: Vec<Word> = vec!["-g".into()];
        if !request.headers.contains_key(header::RANGE) {
            words.push("--compressed".into());
        }
        if let Some(most) = request.max_redirects {
            words.extend(["-L".into(), "--max-redirs".into(), most.to_string().into()]);
        }
        if request.skip_verification && self.context.settings.allow_insecure_tls {
            words.push("-k".into());
        }
        let content = match content {
            Content::None if matches!(request.method, Method::POST | Method::PUT | Method::PATCH) => {
                Content::Bytes(Default::default())
            }
            content => content,
        };
        // With -X, curl would keep the method after a redirect that changes it.
        match (&request.method, matches!(content, Content::None)) {
            (&Method::GET, true) | (&Method::POST, false) => {}
            (&Method::HEAD, true) => words.push("-I".into()),
            (method, _) => words.extend(["-X".into(), method.as_str().into()]),
        }
        words.push(request.url.as_str().into());
        words.extend(request.headers.iter().map(|(name, value)| Word::Header(header_line(name.as_str(), value))));
        if matches!(content, Content::Bytes(_) | Content::File(_))
            && !request.headers.contains_key(header::CONTENT_TYPE)
        {
            words.push(Word::Header("content-type:".into()));
        }
        words.extend(self.body_words(content)?);

        let warning = match (&profile, has_credentials) {
            (Some(_), _) => {
                Some("WARNING: this command needs credentials: put the profile's secrets where it says redacted")
            }
            (None, true) => Some("WARNING: this command holds credentials or cookies, so do not share it"),
            (None, false) => None,
        };
        let mut output = Output::of(json!({ "command": shell.script(warning, words)?, "shell": shell.name() }));
        output.redact(&self.redactor().await);
        Ok(output)
    }

    fn body_words(&self, content: Content) -> Result<Vec<Word>> {
        let absolute = |path: &str| Ok(self.upload_fence()?.locate(path)?.path.display().to_string());
        let quoted = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""));
        let no_expect = Word::Header("expect:".into());
        Ok(match content {
            Content::None => Vec::new(),
            Content::Bytes(bytes) if bytes.len() < EXPECT_THRESHOLD => vec![Word::Body(bytes)],
            Content::Bytes(bytes) => vec![no_expect, Word::Body(bytes)],
            Content::File(path) => vec![no_expect, "--data-binary".into(), format!("@{}", absolute(&path)?).into()],
            Content::Multipart(parts) => {
                let mut words = vec![no_expect];
                for (name, part) in parts {
                    words.extend(match part {
                        Part::Text(text) => ["--form-string".into(), format!("{name}={text}").into()],
                        Part::File { path, filename, content_type } => {
                            let (filename, media_type) = Part::labels(&path, &filename, &content_type);
                            let (path, filename) = (quoted(&absolute(&path)?), quoted(&filename));
                            ["-F".into(), format!("{name}=@{path};filename={filename};type={media_type}").into()]
                        }
                    });
                }
                words
            }
        })
    }
}

fn mentions_secret(body: &[u8]) -> bool {
    let body = body.to_ascii_lowercase();
    ["password", "secret", "token"].iter().any(|word| memchr::memmem::find(&body, word.as_bytes()).is_some())
}

/// To curl, `name:` removes a header and `name;` sends an empty one.
fn header_line(name: &str, value: &HeaderValue) -> String {
    if value.is_empty() { format!("{name};") } else { format!("{name}: {}", String::from_utf8_lossy(value.as_bytes())) }
}
