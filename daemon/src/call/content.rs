//! From a request's content as it was described to the payload that is sent.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, header};

use super::{Call, Content, Data, Part, Piece};
use crate::budget::Growth;
use crate::config::MAX_BODY;
use crate::error::{Because, Kind, Result, invalid};
use crate::fetch::{Payload, Segment};
use crate::offload;

/// Opens the content's files. For a multipart body it also sets the type in `headers`.
pub(super) async fn open(call: &Call, content: Content, headers: &mut HeaderMap) -> Result<Payload> {
    let segments = match content {
        Content::None => Vec::new(),
        Content::Data(data) => vec![Segment::Bytes(read_data(call, data).await?)],
        Content::File(path) => vec![open_file(call, path).await?],
        Content::Multipart(parts) => {
            let boundary = call.consent().boundary();
            set_boundary(headers, &boundary)?;
            Box::pin(multipart(call, parts, &boundary)).await?
        }
    };
    Ok(Payload::new(segments))
}

pub(super) async fn read_data(call: &Call, Data(pieces): Data) -> Result<Bytes> {
    if let [Piece::Bytes(only)] = &pieces[..] {
        return Ok(only.clone());
    }
    let mut joined = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Bytes(bytes) => joined.extend_from_slice(&bytes),
            Piece::File { path, reading } => {
                let fence = call.upload_fence()?;
                let (file, length) = offload::blocking(move || fence.open(&path)).await?;
                check_size(joined.len() + length as usize)?;
                call.allowance().grow(length as usize * reading.greatest_growth(), Growth::Large).await?;
                let bytes =
                    offload::blocking(move || read_whole(file, length).map(|bytes| reading.apply(bytes))).await?;
                joined.extend(bytes);
                check_size(joined.len())?;
            }
        }
    }
    Ok(joined.into())
}

fn read_whole(file: File, length: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(length)
        .read_to_end(&mut bytes)
        .map_err(|error| Kind::File.because(format!("cannot read the file: {error}")))?;
    Ok(bytes)
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes as u64 > MAX_BODY {
        return Err(Kind::TooLarge.because("files that are read as fields may come to 64 MiB; a larger one needs a type such as application/octet-stream, \
             and `body_file`, --data-binary or -T"));
    }
    Ok(())
}

async fn open_file(call: &Call, path: String) -> Result<Segment> {
    let fence = call.upload_fence()?;
    let (file, length) = offload::blocking(move || fence.open(&path)).await?;
    Ok(Segment::File { file: Arc::new(file.into()), length })
}

/// Pasted commands bring a type with no boundary, or with a stale one.
fn set_boundary(headers: &mut HeaderMap, boundary: &str) -> Result<()> {
    let given = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    let media_type = given.filter(|it| it.starts_with("multipart/")).unwrap_or("multipart/form-data");
    let content_type = HeaderValue::try_from(format!("{media_type}; boundary={boundary}")).map_err(invalid)?;
    headers.insert(header::CONTENT_TYPE, content_type);
    Ok(())
}

/// RFC 7578, with names escaped as browsers escape them.
async fn multipart(call: &Call, parts: Vec<(String, Part)>, boundary: &str) -> Result<Vec<Segment>> {
    let text = |text: String| Segment::Bytes(text.into());
    let mut segments = Vec::new();
    let mut held = 0;
    for (name, part) in parts {
        match part {
            Part::Text { data, filename, content_type } => {
                let value = read_data(call, data).await?;
                held += value.len();
                check_size(held)?;
                let head = part_head(boundary, &name, filename.as_deref(), content_type.as_deref())?;
                segments.push(Segment::Bytes([head.as_bytes(), &value, b"\r\n"].concat().into()));
            }
            Part::File { path, filename, content_type } => {
                let (filename, content_type) = name_and_type(&path, filename, content_type);
                segments.push(text(part_head(boundary, &name, Some(&filename), Some(&content_type))?));
                segments.push(open_file(call, path).await?);
                segments.push(text("\r\n".into()));
            }
        }
    }
    segments.push(text(format!("--{boundary}--\r\n")));
    Ok(segments)
}

fn part_head(boundary: &str, name: &str, filename: Option<&str>, content_type: Option<&str>) -> Result<String> {
    let escaped = |name: &str| name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let mut head = format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"", escaped(name));
    if let Some(filename) = filename {
        head += &format!("; filename=\"{}\"", escaped(filename));
    }
    if let Some(content_type) = content_type {
        if HeaderValue::from_str(content_type).is_err() {
            return Err(invalid(format!("the content_type of part `{name}` must be one line, such as image/png")));
        }
        head += &format!("\r\nContent-Type: {content_type}");
    }
    Ok(head + "\r\n\r\n")
}

/// A file part's name and type, as given or as its path suggests.
pub(super) fn name_and_type(path: &str, filename: Option<String>, content_type: Option<String>) -> (String, String) {
    let filename = filename.unwrap_or_else(|| Path::new(path).file_name().unwrap_or_default().to_string_lossy().into());
    let content_type =
        content_type.unwrap_or_else(|| mime_guess::from_path(&filename).first_or_octet_stream().to_string());
    (filename, content_type)
}
