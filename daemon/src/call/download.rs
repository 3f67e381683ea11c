//! `download`: one response into one file, resumed if it breaks off.

use http::{HeaderValue, StatusCode, header};
use serde_json::json;

use super::sink::{Sink, Step, exists};
use super::{Call, Output};
use crate::error::{Error, Kind, Result};
use crate::fetch::Response;
use crate::offload;

pub struct Download {
    pub output_path: String,
    pub overwrite: bool,
    /// In lower-case hex.
    pub sha256: Option<String>,
    pub limit: u64,
}

impl Call<'_> {
    pub(super) async fn download(&mut self, download: Download) -> Result<Output> {
        let (fence, written) = (self.caller.download_fence()?, download.output_path.clone());
        let place = offload::blocking(move || fence.locate(&written)).await?;
        match place.folder.symlink_metadata(&place.rest) {
            Ok(existing) if !existing.is_file() => {
                return Err(Kind::File.because("`output_path` names a folder or device; name a file"));
            }
            Ok(_) if !download.overwrite => return Err(exists(&place.path)),
            _ => {}
        }
        let (path, limit) = (place.path.clone(), download.limit);
        let mut file = Sink::start(place, download);
        let asked_for_range = self.exchange.fetch.request.headers.contains_key(header::RANGE);
        let (mut bytes, mut validator) = (0, None);

        let (status, content_type) = loop {
            let mut response = self.exchange.send().await?;
            let is_resuming = self.exchange.fetch.request.resume.take().is_some();
            match response.status {
                StatusCode::PARTIAL_CONTENT if is_resuming && continues(&response, bytes, &validator) => {}
                StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE if is_resuming => continue,
                status if status == StatusCode::OK || (status == StatusCode::PARTIAL_CONTENT && asked_for_range) => {
                    (bytes, validator) = (0, strong_validator(&response).filter(|_| !asked_for_range));
                    file.send(Step::StartOver).await?;
                }
                status => return Err(refused(status)),
            }
            let stated = content_range(&response).map(|(first, end, _)| end - first).or(response.body.length);
            let total = stated.map(|length| length.saturating_add(bytes));
            self.exchange.fetch.context.progress.begin_body("downloading", bytes, total);
            let broken = loop {
                if total.unwrap_or(0).max(bytes) > limit {
                    return Err(Kind::TooLarge.because(format!(
                        "the file is over the limit of {limit} bytes; raise `max_body_bytes`, or the user can raise HTTP_DOWNLOAD_MAX"
                    )));
                }
                match response.body.chunk().await {
                    Ok(Some(chunk)) => {
                        bytes += chunk.len() as u64;
                        file.send(Step::Write(chunk)).await?;
                    }
                    Ok(None) if total.is_some_and(|total| total != bytes) => {
                        break Some(Kind::Protocol.because("the range that came was not of its stated length"));
                    }
                    ended => break ended.err(),
                }
            };
            let Some(error) = broken else {
                let status = if asked_for_range { response.status } else { StatusCode::OK };
                break (status.as_u16(), response.header(header::CONTENT_TYPE).map(str::to_owned));
            };
            drop(response);
            self.exchange.fetch.recover(error).await?;
            self.exchange.fetch.request.resume =
                validator.clone().filter(|_| bytes > 0).map(|validator| (bytes, validator));
        };

        file.finish().await?;
        let url = &self.exchange.fetch.request.url;
        let path = path.display().to_string();
        Ok(Output::of(
            json!({ "path": path, "bytes": bytes, "status": status, "content_type": content_type, "url": url, "truncated": false }),
        ))
    }
}

/// RFC 9110 §13.1.5: `If-Range` takes a strong tag or, where there is no tag, a date that §8.8.2.2 calls strong.
fn strong_validator(response: &Response) -> Option<HeaderValue> {
    if let Some(tag) = response.headers.get(header::ETAG) {
        return Some(tag.clone()).filter(|tag| tag.as_bytes().starts_with(b"\""));
    }
    let date = |name| httpdate::parse_http_date(response.header(name)?).ok();
    response
        .headers
        .get(header::LAST_MODIFIED)
        .filter(|_| date(header::LAST_MODIFIED).zip(date(header::DATE)).is_some_and(|(modified, now)| modified < now))
        .cloned()
}

/// Whether a 206 holds exactly the rest of the same file.
fn continues(response: &Response, from: u64, validator: &Option<HeaderValue>) -> bool {
    content_range(response).is_some_and(|(first, end, whole)| first == from && whole == Some(end))
        && strong_validator(response).is_none_or(|now| Some(now) == *validator)
}

/// A 206's first byte, the one after its last, and the whole file's length.
fn content_range(response: &Response) -> Option<(u64, u64, Option<u64>)> {
    let range = response.header(header::CONTENT_RANGE).filter(|_| response.status == StatusCode::PARTIAL_CONTENT)?;
    let (first, rest) = range.strip_prefix("bytes ")?.split_once('-')?;
    let (last, whole) = rest.split_once('/')?;
    Some((first.parse().ok()?, last.parse::<u64>().ok()?.checked_add(1)?, whole.parse().ok()))
        .filter(|(first, end, _)| first < end)
}

fn refused(status: StatusCode) -> Error {
    let kind = if matches!(status, StatusCode::NOT_FOUND | StatusCode::GONE) { Kind::NotFound } else { Kind::Protocol };
    kind.because(format!("the server answered {status}, so nothing was saved; a plain `get` shows its reply"))
        .with("status", status.as_u16())
}
