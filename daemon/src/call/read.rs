//! The request actions: read a body within its limit, and answer with a view of it.

use std::sync::Arc;

use http::{Method, StatusCode, header};
use serde_json::Value;

use super::document::{Abort, Document, Received, media_type};
use super::events::{Framing, Scanner};
use super::shape::{Filters, Window};
use super::{Call, Output};
use crate::config::MAX_BODY;
use crate::error::{Error, Kind, Result};
use crate::fetch::Response;
use crate::{json, offload};

pub const DEFAULT_LIMIT: u64 = 2 << 20;

#[derive(Default)]
pub struct Reading {
    pub max_body: Option<u64>,
    pub max_events: Option<u64>,
    pub max_pages: Option<u64>,
    /// A jq program that finds the next page's URL.
    pub next: Option<String>,
    pub filters: Filters,
    pub max_chars: Option<usize>,
    pub response_headers: Option<Vec<String>>,
    /// Keeps the response even if it is neither filtered nor cut.
    pub keep: bool,
    /// Judged by the call itself: a generous setting says nothing about any one body.
    pub expects_large: bool,
}

/// A response that has been read.
pub(super) struct Page {
    pub response: Response,
    pub document: Document,
    /// The full body's size where that is known, else the bytes read.
    pub length: u64,
}

pub(super) fn is_error(status: StatusCode) -> bool {
    status.as_u16() >= 400
}

impl Call<'_> {
    pub(super) async fn read(&mut self, mut reading: Reading) -> Result<Output> {
        let mut page = self.receive(&reading, 0).await?;
        let mut fields = self.describe(&page.response, reading.response_headers.as_deref());
        let failed = is_error(page.response.status);
        let mut paging = None;
        if failed {
            reading.filters = Filters::default();
        } else if let Some(most) = reading.max_pages {
            let turned = Box::pin(self.turn_pages(page, most, &reading)).await;
            (page, paging) = (turned.0, Some(turned.1));
            // These two describe the first page alone, and its link would invite a second fetch.
            if let (Some(Value::Object(headers)), None) = (fields.get_mut("headers"), &reading.response_headers) {
                headers.retain(|name, _| name != "link" && name != "content-length");
            }
        }
        fields.insert("content_length".into(), page.length.into());

        let mut output = Output { fields, failed, ..Output::default() };
        let window = Window {
            offset: 0,
            max_chars: reading.max_chars,
            keep: reading.keep || paging.as_ref().is_some_and(|it| it.failed),
        };
        let shown = self
            .caller
            .services
            .present(Arc::new(page.document), &reading.filters, window, &self.exchange.redactor, &mut output)
            .await;
        let status = page.response.status.as_u16();
        let mut output = shown.map_or_else(|error: Error| error.with("status", status).into(), |()| output);
        if !output.fields.contains_key("next_offset") {
            output.fields.shift_remove("total_chars");
        }
        output.set("redirects", json::value(&self.exchange.fetch.trail.redirects));
        if let Some(paging) = paging {
            output.failed |= paging.failed;
            output.fields.extend(paging.fields);
        }
        Ok(output)
    }

    /// Sends the current request and reads its body, of whose limit `spent` bytes are gone.
    pub(super) async fn receive(&mut self, reading: &Reading, spent: u64) -> Result<Page> {
        loop {
            let mut response = self.exchange.send().await?;
            let will_filter = reading.filters.any() && !is_error(response.status);
            let limit =
                reading.max_body.unwrap_or(if will_filter { MAX_BODY } else { DEFAULT_LIMIT }).saturating_sub(spent);
            let content_type = response.header(header::CONTENT_TYPE).map(str::to_owned);
            let events = reading.max_events.filter(|_| !is_error(response.status)).map(|count| {
                (Scanner::new(Framing::of(&media_type(content_type.as_deref())).unwrap_or(Framing::Lines)), count)
            });
            let (bytes, aborted) = match gather(&mut response, limit as usize, events).await {
                Ok(gathered) => gathered,
                Err(error) => {
                    drop(response);
                    Box::pin(self.exchange.fetch.recover(error)).await?;
                    continue;
                }
            };
            let request = &self.exchange.fetch.request;
            let is_partial = aborted.is_some() || request.method == Method::HEAD;
            let length = response.body.length.filter(|_| is_partial).unwrap_or(bytes.len() as u64);
            response.body.close();

            let (size, redactor) = (bytes.len(), self.exchange.redactor.clone());
            let received = Received { url: request.url.clone(), content_type, bytes, aborted };
            let document = offload::sized(size, move || Document::decode(received, &redactor)).await;
            return Ok(Page { response, document, length });
        }
    }
}

async fn gather(
    response: &mut Response,
    limit: usize,
    mut events: Option<(Scanner, u64)>,
) -> Result<(Vec<u8>, Option<Abort>)> {
    let mut bytes = Vec::with_capacity(response.body.length.map_or(0, |length| length.min(limit as u64) as usize));
    loop {
        let chunk = match response.body.chunk().await {
            Ok(Some(chunk)) => chunk,
            Ok(None) => return Ok((bytes, None)),
            Err(error) if error.kind == Kind::Timeout => return Ok((bytes, Some(Abort::Timeout))),
            Err(error) => return Err(error),
        };
        let room = limit - bytes.len();
        bytes.extend_from_slice(&chunk[..chunk.len().min(room)]);
        while let Some((scanner, wanted)) = &mut events
            && scanner.next_event(&bytes).is_some()
        {
            *wanted -= 1;
            if *wanted == 0 {
                bytes.truncate(scanner.position());
                return Ok((bytes, Some(Abort::MaxEvents)));
            }
        }
        if chunk.len() > room {
            return Ok((bytes, Some(Abort::MaxBody)));
        }
        // A large body that nobody expected shares its thread with every small call.
        if bytes.len() as u64 > DEFAULT_LIMIT {
            tokio::task::yield_now().await;
        }
    }
}
