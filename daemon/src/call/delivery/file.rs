//! `download`: one response into one file, resumed if it breaks off.

use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use http::{HeaderValue, StatusCode, header};
use http_mcp_proto::results::SavedFile;

use tokio::sync::mpsc;

use super::exchange::AttemptSummary;
use super::{Delivery, Exchange};
use crate::call::Call;
use crate::error::{Because, Error, Kind, Result};
use crate::fetch::{self, Body, BodyReader, ContentRange, Failure, Request, Response, TimeoutKind};
use crate::files::{Destination, DownloadWriter};
use crate::reply::StreamRedactor;

#[derive(Clone)]
pub struct IntoFile {
    pub destination: Destination,
    pub max_bytes: Option<u64>,
}

impl IntoFile {
    pub fn check_size(&self, call: &Call, bytes: u64) -> Result<()> {
        let limit = self.max_bytes.unwrap_or(u64::MAX).min(call.policy().download_max);
        if bytes <= limit {
            return Ok(());
        }
        Err(Kind::TooLarge.because(format!(
            "the file is over the limit of {limit} bytes; raise `max_body_bytes`, or the user can raise HTTP_DOWNLOAD_MAX"
        )))
    }
}

impl Delivery for IntoFile {
    type Delivered = (SavedFile, AttemptSummary);

    fn adjust(&self, request: &mut Request) {
        request.decode = false;
        request.timeout.kind = TimeoutKind::Stall;
    }

    async fn deliver(self, exchange: &mut Exchange<'_>) -> Result<Self::Delivered> {
        let call = exchange.call;
        let mut download = Download {
            call,
            file: &self,
            writer: DownloadWriter::start(call.download_fence()?, self.destination.clone()).await?,
            is_of_range: exchange.fetch.request().headers.contains_key(header::RANGE),
            received: 0,
            validator: None,
            redactor: StreamRedactor::refusing(),
        };
        let response = exchange.fetch.send_to(&mut download).await?;
        let path = download.writer.publish().await?;
        let file = SavedFile {
            path: path.display().to_string(),
            bytes: download.received,
            // The 206 that ended a resumed transfer is our own affair.
            status: if download.is_of_range { response.status.as_u16() } else { 200 },
            content_type: response.header(header::CONTENT_TYPE).map(str::to_owned),
            url: exchange.fetch.request().url.to_string(),
            truncated: false,
        };
        Ok((file, exchange.summary()))
    }
}

struct Download<'a> {
    call: &'a Call,
    writer: DownloadWriter,
    file: &'a IntoFile,
    /// Whether the caller itself asked for a range.
    is_of_range: bool,
    received: u64,
    /// What proves that the rest is of the same file.
    validator: Option<HeaderValue>,
    redactor: StreamRedactor,
}

impl BodyReader for Download<'_> {
    type Received = Response;

    async fn receive(&mut self, mut response: Response, request: &mut Request) -> Result<Response, Failure> {
        let is_resuming = request.resume.take().is_some();
        let range = ContentRange::of(response.status, &response.headers);
        match response.status {
            StatusCode::PARTIAL_CONTENT if is_resuming && self.is_continued_by(&response) => {}
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE if is_resuming => {
                return Err(Failure::cannot_resume());
            }
            StatusCode::PARTIAL_CONTENT if self.is_of_range => self.start_over(&response).await?,
            StatusCode::OK => self.start_over(&response).await?,
            status => return Err(refused_status(status.as_u16()).into()),
        }
        let stated = range.map(|range| range.end - range.first).or(response.body.length());
        let total = stated.map(|length| length.saturating_add(self.received));
        let copied = if request.may_echo_secrets && fetch::is_coded(&response.headers) {
            // The rest of compressed data could not be searched.
            self.validator = None;
            Box::pin(self.copy_and_search_inside(&mut response, total)).await
        } else {
            self.copy(&mut response.body, total, None).await
        };
        if let Err(error) = copied {
            if self.received > 0 {
                request.resume = self.validator.clone().map(|validator| (self.received, validator));
            }
            return Err(Failure::body_broke_off(error));
        }
        Ok(response)
    }
}

impl Download<'_> {
    async fn start_over(&mut self, response: &Response) -> Result<()> {
        self.received = 0;
        self.validator = if self.is_of_range { None } else { strong_validator(response) };
        self.redactor = StreamRedactor::refusing();
        self.writer.start_over().await
    }

    /// Whether a 206 holds exactly the rest of the same file.
    fn is_continued_by(&self, response: &Response) -> bool {
        let is_the_rest = |range: ContentRange| range.first == self.received && range.whole == Some(range.end);
        let is_same_file = strong_validator(response).is_none_or(|now| Some(now) == self.validator);
        ContentRange::of(response.status, &response.headers).is_some_and(is_the_rest) && is_same_file
    }

    /// The file is saved compressed, as it came, so a secret must be looked for in a decoded copy.
    async fn copy_and_search_inside(&mut self, response: &mut Response, total: Option<u64>) -> Result<()> {
        let (copies, mut received) = mpsc::channel(1);
        let mut decoded =
            fetch::decoded(stream::poll_fn(move |cx| received.poll_recv(cx)).map(Ok).boxed(), &response.headers);
        let call = self.call;
        let search = async move {
            let mut redactor = StreamRedactor::refusing();
            while let Some(Ok(chunk)) = decoded.next().await {
                redactor.pass(chunk, &call.redactor().await)?;
            }
            Ok(())
        };
        tokio::try_join!(self.copy(&mut response.body, total, Some(copies)), search).map(drop)
    }

    async fn copy(&mut self, body: &mut Body, total: Option<u64>, copies: Option<mpsc::Sender<Bytes>>) -> Result<()> {
        self.call.sender().progress().begin_body("downloading", self.received, total);
        self.file.check_size(self.call, total.unwrap_or(0))?;
        while let Some(chunk) = body.chunk().await? {
            self.received += chunk.len() as u64;
            self.file.check_size(self.call, self.received)?;
            if let Some(copies) = &copies {
                let _ = copies.send(chunk.clone()).await;
            }
            self.redactor.note_masking(body.has_masked())?;
            self.writer.write(self.redactor.pass(chunk, &self.call.redactor().await)?).await?;
        }
        if body.may_be_short() && self.file.destination.sha256.is_none() {
            return Err(Kind::Protocol.because(
                "the server stated no length and closed abruptly, so the file may be short; give its `sha256` to keep it",
            ));
        }
        if total.is_some_and(|total| total != self.received) {
            return Err(Kind::Protocol.because("the range that came was not of its stated length"));
        }
        self.writer.write(self.redactor.finish()).await
    }
}

/// RFC 9110 §13.1.5: `If-Range` takes a strong tag or, where there is no tag, a date that §8.8.2.2 calls strong.
fn strong_validator(response: &Response) -> Option<HeaderValue> {
    if let Some(tag) = response.headers.get(header::ETAG) {
        return tag.as_bytes().starts_with(b"\"").then(|| tag.clone());
    }
    let date = |name| httpdate::parse_http_date(response.header(name)?).ok();
    if date(header::LAST_MODIFIED)? >= date(header::DATE)? {
        return None;
    }
    response.headers.get(header::LAST_MODIFIED).cloned()
}

pub fn refused_status(status: u16) -> Error {
    let kind = if matches!(status, 404 | 410) { Kind::NotFound } else { Kind::Protocol };
    kind.because(format!("the server answered {status}, so nothing was saved; a plain `get` shows its reply"))
        .with_status(status)
}
