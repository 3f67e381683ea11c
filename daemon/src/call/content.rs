//! A request's body as its caller described it.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderValue, header};

use super::Caller;
use crate::error::{Result, invalid};
use crate::fetch::{Payload, Request, Segment};
use crate::ids;

#[derive(Default)]
pub enum Content {
    #[default]
    None,
    Bytes(Bytes),
    File(String),
    Multipart(Vec<(String, Part)>),
}

pub enum Part {
    Text(String),
    File { path: String, filename: Option<String>, content_type: Option<String> },
}

impl Part {
    /// A file's name and type, as given or as its path suggests.
    pub fn labels(path: &str, filename: &Option<String>, content_type: &Option<String>) -> (String, String) {
        let filename = filename
            .clone()
            .unwrap_or_else(|| Path::new(path).file_name().unwrap_or_default().to_string_lossy().into());
        let guess = || mime_guess::from_path(&filename).first_or_octet_stream().to_string();
        (filename.clone(), content_type.clone().unwrap_or_else(guess))
    }
}

impl Content {
    /// Opens its files and makes it the request's payload.
    pub(super) async fn attach(self, request: &mut Request, caller: &Caller) -> Result<()> {
        request.payload = match self {
            Self::None => return Ok(()),
            Self::Bytes(bytes) => bytes.into(),
            Self::File(path) => Payload(vec![file(caller, &path).await?]),
            Self::Multipart(parts) => {
                let boundary = ids::random::<16>("http-mcp-");
                // Pasted commands bring a type with no boundary, or with a stale one.
                let given =
                    request.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
                let media_type = given.filter(|it| it.starts_with("multipart/")).unwrap_or("multipart/form-data");
                let content_type =
                    HeaderValue::try_from(format!("{media_type}; boundary={boundary}")).map_err(invalid)?;
                request.headers.insert(header::CONTENT_TYPE, content_type);
                Box::pin(multipart(caller, parts, &boundary)).await?
            }
        };
        Ok(())
    }
}

async fn file(caller: &Caller, path: &str) -> Result<Segment> {
    let (fence, path) = (caller.upload_fence()?, path.to_owned());
    let (file, length) = crate::offload::blocking(move || fence.open(&path)).await?;
    Ok(Segment::File { file: Arc::new(file.into()), length })
}

/// RFC 7578, with names escaped as browsers escape them.
async fn multipart(caller: &Caller, parts: Vec<(String, Part)>, boundary: &str) -> Result<Payload> {
    let quoted = |name: &str| name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let text = |text: String| Segment::Bytes(text.into());
    let mut segments = Vec::new();
    for (name, part) in parts {
        let head = format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"", quoted(&name));
        match part {
            Part::Text(value) => segments.push(text(format!("{head}\r\n\r\n{value}\r\n"))),
            Part::File { path, filename, content_type } => {
                let (filename, content_type) = Part::labels(&path, &filename, &content_type);
                if HeaderValue::from_str(&content_type).is_err() {
                    return Err(invalid(format!(
                        "the content_type of part `{name}` must be one line, such as image/png"
                    )));
                }
                segments.push(text(format!(
                    "{head}; filename=\"{}\"\r\nContent-Type: {content_type}\r\n\r\n",
                    quoted(&filename)
                )));
                segments.extend([file(caller, &path).await?, text("\r\n".into())]);
            }
        }
    }
    segments.push(text(format!("--{boundary}--\r\n")));
    Ok(Payload(segments))
}
