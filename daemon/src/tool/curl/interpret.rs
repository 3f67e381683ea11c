//! What curl's options mean. Files that they name are read later.

use std::time::Duration;

use http::{HeaderMap, HeaderValue, Method, header};

use super::form_field::FormField;
use crate::call::{Content, Data, Part, Piece, Reading};
use crate::error::{Result, invalid, quote_start};
use crate::fetch::Retry;
use crate::fetch::basic;
use crate::tool::request_parts::{FORM, MOST_REDIRECTS, MOST_RETRIES, add_header};

/// Starts the name of the file in which the command line passes its standard input.
pub const COPY_OF_STDIN: &str = "http-mcp-stdin-";

/// The request that a curl command describes.
#[derive(Default)]
pub struct Pasted {
    pub method: Option<String>,
    /// By `-I` or `-T`.
    pub implied_method: Option<Method>,
    pub url: Option<String>,
    pub query: Vec<Data>,
    pub headers: HeaderMap,
    pub content: Content,
    pub follows_redirects: bool,
    pub max_redirects: Option<usize>,
    pub max_time: Option<Duration>,
    pub retry: Option<Retry>,
    pub is_compressed: bool,
    pub is_insecure: bool,
    pub http1_only: bool,
    pub is_verbose: bool,
    pub piped: Option<super::PipedJq>,
}

#[derive(Default)]
struct Interpreter {
    stdin: Option<Vec<u8>>,
    pasted: Pasted,
    /// The headers that options imply. One written with `-H` wins, and `-H 'Name:'` removes it.
    implied: HeaderMap,
    removed: Vec<String>,
    /// One for each `--data` option.
    data: Vec<Data>,
    parts: Vec<(String, Part)>,
    puts_data_in_query: bool,
    is_json: bool,
    /// The path that `-T` names.
    upload: Option<String>,
}

/// `options` are long names and values, in order.
pub fn interpret(options: Vec<(String, String)>, stdin: Option<Vec<u8>>) -> Result<Pasted> {
    let mut interpreter = Interpreter { stdin, ..Interpreter::default() };
    for (name, value) in options {
        interpreter.option(&name, value)?;
    }
    interpreter.finish()
}

impl Interpreter {
    fn option(&mut self, name: &str, value: String) -> Result<()> {
        match name {
            "url" if self.pasted.url.is_some() => {
                return Err(invalid("the curl command has more than one URL; check its quotes"));
            }
            "url" => self.pasted.url = Some(value),
            "request" => self.pasted.method = Some(value),
            "head" => self.pasted.implied_method = Some(Method::HEAD),
            "get" => self.puts_data_in_query = true,
            "header" => self.header(&value)?,
            "user" => {
                let account = if value.contains(':') { value } else { value + ":" };
                self.implied.insert(header::AUTHORIZATION, basic(&account));
            }
            "oauth2-bearer" => self.imply("authorization", &format!("Bearer {value}"))?,
            "user-agent" => self.imply(name, &value)?,
            "referer" if value == ";auto" => {}
            "referer" => self.imply(name, value.trim_suffix(";auto"))?,
            "range" if !value.contains('-') => self.imply(name, &format!("bytes={value}-"))?,
            "range" => self.imply(name, &format!("bytes={value}"))?,
            "cookie" => self.cookie(&value)?,
            "data" | "data-ascii" | "data-binary" | "data-raw" | "data-urlencode" | "json" => {
                self.is_json |= name == "json";
                let data = self.data(name, value)?;
                self.data.push(data);
            }
            "upload-file" => {
                self.pasted.implied_method = Some(Method::PUT);
                self.upload = Some(value.clone());
                let file = self.file(&value, Reading::AsItIs)?;
                self.data.push(Data(vec![file]));
            }
            "url-query" if let Some(as_it_is) = value.strip_prefix('+') => {
                self.pasted.query.push(Data::of(as_it_is.to_owned()));
            }
            "url-query" => {
                let pair = self.url_encoded(&value)?;
                self.pasted.query.push(pair);
            }
            "form" | "form-string" => {
                let (field, text) =
                    value.split_once('=').ok_or_else(|| invalid(format!("`--{name}` takes NAME=VALUE")))?;
                let part = if name == "form" { self.part(text)? } else { Part::text(text.to_owned()) };
                self.parts.push((field.to_owned(), part));
            }
            "location" => self.pasted.follows_redirects = true,
            "verbose" => self.pasted.is_verbose = true,
            "compressed" => self.pasted.is_compressed = true,
            "insecure" => self.pasted.is_insecure = true,
            "http1.1" | "http2" => self.pasted.http1_only = name == "http1.1",
            "max-redirs" => self.pasted.max_redirects = Some(count(name, &value, MOST_REDIRECTS)? as usize),
            "retry" => {
                self.pasted.retry = Some(Retry { max: count(name, &value, MOST_RETRIES)? as u32, ..Retry::default() })
            }
            "max-time" => match value.parse() {
                Ok(seconds @ 0.0..1e7) => self.pasted.max_time = Some(Duration::from_secs_f64(seconds)),
                _ => return Err(not_a_number(name, &value)),
            },
            // The rest concern only a terminal.
            _ => {}
        }
        Ok(())
    }

    fn header(&mut self, line: &str) -> Result<()> {
        match (line.split_once(':'), line.trim_end().strip_suffix(';')) {
            (Some((name, value)), _) if value.trim().is_empty() => self.removed.push(name.trim().to_owned()),
            (Some((name, value)), _) => add_header(&mut self.pasted.headers, name, value)?,
            (None, Some(name)) => add_header(&mut self.pasted.headers, name, "")?,
            (None, None) => return Err(invalid("`--header` takes 'Name: value'")),
        }
        Ok(())
    }

    fn cookie(&mut self, pair: &str) -> Result<()> {
        if !pair.contains('=') {
            return Err(invalid("`--cookie` takes NAME=VALUE; for a cookie jar, use a session"));
        }
        match self.implied.get(header::COOKIE) {
            Some(earlier) => self.imply("cookie", &format!("{}; {pair}", String::from_utf8_lossy(earlier.as_bytes()))),
            None => self.imply("cookie", pair),
        }
    }

    fn imply(&mut self, name: &str, value: &str) -> Result<()> {
        self.implied.remove(name);
        add_header(&mut self.implied, name, value)
    }

    fn data(&mut self, option: &str, value: String) -> Result<Data> {
        let piece = match (option, value.strip_prefix('@')) {
            ("data-urlencode", _) => return self.url_encoded(&value),
            ("data" | "data-ascii", Some(path)) => self.file(path, Reading::WithoutLineBreaks)?,
            ("data-binary" | "json", Some(path)) => self.file(path, Reading::AsItIs)?,
            _ => Piece::Bytes(value.into()),
        };
        Ok(Data(vec![piece]))
    }

    /// `text`, `=text`, `name=text`, `@file` or `name@file`.
    fn url_encoded(&mut self, value: &str) -> Result<Data> {
        let encoded = |text: &str| Piece::Bytes(Reading::UrlEncoded.apply(text.into()).into());
        let (name, content) = match (value.split_once('='), value.split_once('@')) {
            (Some((name, text)), _) => (name, encoded(text)),
            (None, Some((name, path))) => (name, self.file(path, Reading::UrlEncoded)?),
            (None, None) => ("", encoded(value)),
        };
        if name.is_empty() {
            return Ok(Data(vec![content]));
        }
        Ok(Data(vec![Piece::Bytes(format!("{name}=").into()), content]))
    }

    /// `text`, `<file` or `@file`, then any `;type=…` and `;filename=…`.
    fn part(&mut self, written: &str) -> Result<Part> {
        let FormField { value, filename, content_type } = FormField::parse(written.trim_prefix(['@', '<']));
        match written.chars().next() {
            Some('@') => Ok(Part::File { path: value, filename, content_type }),
            Some('<') => {
                Ok(Part::Text { data: Data(vec![self.file(&value, Reading::AsItIs)?]), filename, content_type })
            }
            _ => Ok(Part::Text { data: Data::of(value), filename, content_type }),
        }
    }

    fn file(&mut self, path: &str, reading: Reading) -> Result<Piece> {
        if path != "-" {
            return Ok(Piece::File { path: path.to_owned(), reading });
        }
        let absent = || invalid("the curl command reads standard input, which is not there; use --data-raw");
        Ok(Piece::Bytes(reading.apply(self.stdin.take().ok_or_else(absent)?).into()))
    }

    fn finish(mut self) -> Result<Pasted> {
        self.pasted.content = self.content()?;
        if let (Some(url), Some(path)) = (&mut self.pasted.url, &self.upload) {
            add_file_name(url, path);
        }
        let json = HeaderValue::from_static("application/json");
        if self.is_json {
            self.implied.insert(header::CONTENT_TYPE, json.clone());
            self.implied.insert(header::ACCEPT, json);
        } else if matches!(self.pasted.content, Content::Data(_) | Content::File(_)) && self.upload.is_none() {
            self.implied.insert(header::CONTENT_TYPE, HeaderValue::from_static(FORM));
        }
        for (name, value) in &self.implied {
            if !self.removed.iter().any(|removed| name == removed.as_str()) {
                self.pasted.headers.entry(name).or_insert_with(|| value.clone());
            }
        }
        Ok(self.pasted)
    }

    fn content(&mut self) -> Result<Content> {
        match (self.data.is_empty(), self.parts.is_empty()) {
            (true, true) => return Ok(Content::None),
            (true, false) => return Ok(Content::Multipart(std::mem::take(&mut self.parts))),
            (false, false) => return Err(invalid("`--form` and `--data` cannot go together; use one kind of body")),
            (false, true) => {}
        }
        let mut pieces = Vec::new();
        for Data(more) in std::mem::take(&mut self.data) {
            if !pieces.is_empty() && !self.is_json {
                pieces.push(Piece::Bytes("&".into()));
            }
            pieces.extend(more);
        }
        if self.puts_data_in_query {
            self.pasted.query.push(Data(pieces));
            return Ok(Content::None);
        }
        Ok(match &pieces[..] {
            [Piece::File { path, reading: Reading::AsItIs }] => Content::File(path.clone()),
            _ => Content::Data(Data(pieces)),
        })
    }
}

/// `-T` to a folder's URL names the file in that folder.
fn add_file_name(url: &mut String, path: &str) {
    let has_no_path = url.split_once("://").is_some_and(|(_, rest)| !rest.contains('/'));
    if path == "-" || path.contains(COPY_OF_STDIN) || url.contains(['?', '#']) || !(url.ends_with('/') || has_no_path) {
        return;
    }
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    if has_no_path {
        url.push('/');
    }
    url.extend(url::form_urlencoded::byte_serialize(name.as_bytes()).map(|piece| piece.replace('+', "%20")));
}

/// A negative number, which curl takes for no limit, and one over `most`, are `most`.
fn count(option: &str, value: &str, most: u64) -> Result<u64> {
    let count: i64 = value.parse().map_err(|_| not_a_number(option, value))?;
    Ok(u64::try_from(count).unwrap_or(most).min(most))
}

fn not_a_number(option: &str, value: &str) -> crate::error::Error {
    invalid(format!("`--{option}` takes a number, not `{}`", quote_start(value)))
}
