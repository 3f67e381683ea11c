//! What curl's options mean.

use std::time::Duration;

use http::{HeaderMap, HeaderValue, Method, header};
use url::form_urlencoded;

use crate::call::{Caller, Content, Part};
use crate::error::{Result, excerpt, invalid};
use crate::tool::plan::{FORM, MOST_REDIRECTS, MOST_RETRIES, add_header, basic};

#[derive(Default)]
pub struct Pasted {
    pub method: Option<String>,
    pub url: Option<String>,
    pub headers: HeaderMap,
    pub content: Content,
    pub options: Options,
}

/// These give way to the tool's own arguments.
#[derive(Default)]
pub struct Options {
    pub implied_method: Option<Method>,
    pub follows: bool,
    pub max_redirects: Option<u64>,
    pub max_time: Option<Duration>,
    pub retries: Option<u64>,
    pub compressed: bool,
    pub insecure: bool,
}

enum Data {
    Bytes(Vec<u8>),
    /// Streamed if it is the only one.
    File(String),
}

struct Reader<'a> {
    caller: &'a Caller,
    stdin: Option<Vec<u8>>,
    pasted: Pasted,
    /// The headers that options imply. One written with `-H` wins, and `-H 'Name:'` removes it.
    implied: HeaderMap,
    removed: Vec<String>,
    data: Vec<Data>,
    parts: Vec<(String, Part)>,
    query: Vec<String>,
    data_in_query: bool,
    is_json: bool,
    is_upload: bool,
}

/// `options` are long names and values, in order.
pub fn interpret(options: Vec<(String, String)>, stdin: Option<Vec<u8>>, caller: &Caller) -> Result<Pasted> {
    let (pasted, implied, removed, data, parts, query) = Default::default();
    let mut reader = Reader {
        caller,
        stdin,
        pasted,
        implied,
        removed,
        data,
        parts,
        query,

        data_in_query: false,
        is_json: false,
        is_upload: false,
    };
    options.into_iter().try_for_each(|(name, value)| reader.option(&name, value))?;
    reader.finish()
}

impl Reader<'_> {
    fn option(&mut self, name: &str, value: String) -> Result<()> {
        let not_a_number = || invalid(format!("`--{name}` takes a number, not `{}`", excerpt(&value)));
        let count = |most: u64| {
            value.parse::<i64>().map(|count| u64::try_from(count).unwrap_or(most).min(most)).map_err(|_| not_a_number())
        };
        match name {
            "url" if self.pasted.url.is_some() => {
                return Err(invalid("the curl command has more than one URL; check its quotes"));
            }
            "url" => self.pasted.url = Some(value),
            "request" => self.pasted.method = Some(value),
            "head" => self.pasted.options.implied_method = Some(Method::HEAD),
            "get" => self.data_in_query = true,
            "header" => self.header(&value)?,
            "user" => drop(
                self.implied
                    .insert(header::AUTHORIZATION, basic(&if value.contains(':') { value } else { value + ":" })),
            ),
            "oauth2-bearer" => self.imply("authorization", &format!("Bearer {value}"))?,
            "user-agent" | "referer" => self.imply(name, &value)?,
            "range" => self.imply(name, &format!("bytes={value}"))?,
            "cookie" if !value.contains('=') => {
                return Err(invalid("`--cookie` takes NAME=VALUE; for a cookie jar, use a session"));
            }
            "cookie" => {
                let earlier = self
                    .implied
                    .get(header::COOKIE)
                    .map(|earlier| format!("{}; ", String::from_utf8_lossy(earlier.as_bytes())));
                self.imply(name, &(earlier.unwrap_or_default() + &value))?;
            }
            "data" | "data-ascii" | "data-binary" | "data-raw" | "data-urlencode" | "json" => {
                self.is_json |= name == "json";
                let data = self.data(name, value)?;
                self.data.push(data);
            }
            "upload-file" => {
                (self.pasted.options.implied_method, self.is_upload) = (Some(Method::PUT), true);
                let data = self.data("data-binary", format!("@{value}"))?;
                self.data.push(data);
            }
            "url-query" => {
                let pair = self.encoded(&value)?;
                self.query.push(pair);
            }
            "form" | "form-string" => {
                let (field, value) =
                    value.split_once('=').ok_or_else(|| invalid(format!("`--{name}` takes NAME=VALUE")))?;
                let part = if name == "form" { self.part(value)? } else { Part::Text(value.to_owned()) };
                self.parts.push((field.to_owned(), part));
            }
            "location" => self.pasted.options.follows = true,
            "compressed" => self.pasted.options.compressed = true,
            "insecure" => self.pasted.options.insecure = true,
            "max-redirs" => self.pasted.options.max_redirects = Some(count(MOST_REDIRECTS)?),
            "retry" => self.pasted.options.retries = Some(count(MOST_RETRIES)?),
            "max-time" => {
                let seconds = value.parse().ok().filter(|seconds| (0.0..1e7).contains(seconds));
                self.pasted.options.max_time = Some(Duration::from_secs_f64(seconds.ok_or_else(not_a_number)?));
            }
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

    fn imply(&mut self, name: &str, value: &str) -> Result<()> {
        self.implied.remove(name);
        add_header(&mut self.implied, name, value)
    }

    fn data(&mut self, option: &str, value: String) -> Result<Data> {
        Ok(match (option, value.strip_prefix('@')) {
            ("data-urlencode", _) => Data::Bytes(self.encoded(&value)?.into()),
            ("data" | "data-ascii", Some(path)) => {
                Data::Bytes(self.read(path)?.into_iter().filter(|byte| !b"\r\n".contains(byte)).collect())
            }
            ("data-binary" | "json", Some("-")) => Data::Bytes(self.read("-")?),
            ("data-binary" | "json", Some(path)) => Data::File(path.to_owned()),
            _ => Data::Bytes(value.into()),
        })
    }

    /// `text`, `=text`, `name=text`, `@file` or `name@file`.
    fn encoded(&mut self, value: &str) -> Result<String> {
        let (name, content) = match (value.split_once('='), value.split_once('@')) {
            (Some((name, text)), _) => (name, text.into()),
            (None, Some((name, path))) => (name, self.read(path)?),
            (None, None) => ("", value.into()),
        };
        let content: String = form_urlencoded::byte_serialize(&content).collect();
        Ok(if name.is_empty() { content } else { format!("{name}={content}") })
    }

    /// `text`, `<file` or `@file`, then any `;type=…` and `;filename=…`.
    fn part(&mut self, value: &str) -> Result<Part> {
        let (main, mut rest) = field(value.strip_prefix(['@', '<']).unwrap_or(value));
        let (mut filename, mut content_type) = (None, None);
        while let Some((name, value)) = rest.split_once('=') {
            let (value, after) = field(value);
            match name.trim() {
                "filename" => filename = Some(value),
                "type" => content_type = Some(value),
                _ => {}
            }
            rest = after;
        }
        Ok(match value.chars().next() {
            Some('@') => Part::File { path: main, filename, content_type },
            _ if filename.is_some() || content_type.is_some() => {
                return Err(invalid("`--form` takes ;type= and ;filename= only after @FILE"));
            }
            Some('<') => Part::Text(
                String::from_utf8(self.read(&main)?)
                    .map_err(|_| invalid("`--form NAME=<FILE` takes text; use @FILE"))?,
            ),
            _ => Part::Text(main),
        })
    }

    fn read(&mut self, path: &str) -> Result<Vec<u8>> {
        match path {
            "-" => self
                .stdin
                .take()
                .ok_or_else(|| invalid("the curl command reads standard input, which is not there; use --data-raw")),
            _ => self.caller.upload_fence()?.read(path),
        }
    }

    fn finish(mut self) -> Result<Pasted> {
        self.pasted.content = match (std::mem::take(&mut self.data), std::mem::take(&mut self.parts)) {
            (data, parts) if data.is_empty() => {
                if parts.is_empty() {
                    Content::None
                } else {
                    Content::Multipart(parts)
                }
            }
            (_, parts) if !parts.is_empty() => {
                return Err(invalid("`--form` and `--data` cannot go together; use one kind of body"));
            }
            (data, _) => self.join(data)?,
        };
        let Self { mut pasted, mut implied, .. } = self;
        if self.is_json {
            implied.extend(
                [header::CONTENT_TYPE, header::ACCEPT].map(|name| (name, HeaderValue::from_static("application/json"))),
            );
        } else if matches!(pasted.content, Content::Bytes(_) | Content::File(_)) && !self.is_upload {
            implied.insert(header::CONTENT_TYPE, HeaderValue::from_static(FORM));
        }
        for (name, value) in
            implied.iter().filter(|(name, _)| !self.removed.iter().any(|removed| *name == removed.as_str()))
        {
            pasted.headers.entry(name).or_insert_with(|| value.clone());
        }
        if let Some(url) = pasted.url.as_mut().filter(|_| !self.query.is_empty()) {
            let end = url.find('#').unwrap_or(url.len());
            url.insert_str(
                end,
                &format!("{}{}", if url[..end].contains('?') { '&' } else { '?' }, self.query.join("&")),
            );
        }
        Ok(pasted)
    }

    fn join(&mut self, data: Vec<Data>) -> Result<Content> {
        if let ([Data::File(path)], false) = (&data[..], self.data_in_query) {
            return Ok(Content::File(path.clone()));
        }
        let pieces = data.into_iter().map(|piece| match piece {
            Data::Bytes(bytes) => Ok(bytes),
            Data::File(path) => self.read(&path),
        });
        let joined = pieces.collect::<Result<Vec<_>>>()?.join(if self.is_json { &b""[..] } else { b"&" });
        if self.data_in_query {
            self.query.push(String::from_utf8_lossy(&joined).into_owned());
            return Ok(Content::None);
        }
        Ok(Content::Bytes(joined.into()))
    }
}

/// One of `--form`'s fields, which may be in quotes, and what follows its semicolon.
fn field(text: &str) -> (String, &str) {
    if let Some(quoted) = text.strip_prefix('"') {
        let (mut value, mut characters) = (String::new(), quoted.chars());
        while let Some(c) = characters.next() {
            match c {
                '"' => return (value, characters.as_str().split_once(';').map_or("", |(_, rest)| rest)),
                '\\' if characters.as_str().starts_with(['"', '\\']) => value.extend(characters.next()),
                _ => value.push(c),
            }
        }
    }
    let starts_attribute =
        |at: &usize| ["type=", "filename=", " type=", " filename="].iter().any(|name| text[at + 1..].starts_with(name));
    let end = text.match_indices(';').map(|(at, _)| at).find(starts_attribute);
    end.map_or((text.to_owned(), ""), |end| (text[..end].to_owned(), &text[end + 1..]))
}
