//! A WebSocket's conversation: messages sent once, and those received collected one a line.

use std::time::Duration;

use base64::prelude::*;
use futures_util::{SinkExt, Stream, StreamExt};
use http_mcp_proto::results::AbortReason;
use serde::de::IgnoredAny;
use tokio::time::Instant;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::{self, Message};
use url::Url;

use super::read_body::{self, ReadResponse};
use super::{Collected, Delivery, Exchange, IntoMemory};
use crate::budget::Growth;
use crate::call::Call;
use crate::document::{Document, Framing, RawBody};
use crate::error::{Because, Kind, Result, quote_start};
use crate::fetch::{self, Request};
use crate::filter::Filters;
use crate::json;
use crate::warnings::Warnings;

const TIME_TO_CLOSE: Duration = Duration::from_millis(200);

pub struct OverWebSocket {
    pub messages: Vec<String>,
    pub reading: IntoMemory,
    /// The condition on a message that ends the conversation.
    pub until: Option<Filters>,
    /// In place of the request's time limit.
    pub patience: Option<Duration>,
}

#[derive(Default)]
struct Received {
    lines: String,
    count: u64,
    aborted: Option<AbortReason>,
    has_held: bool,
    warnings: Warnings,
}

impl Delivery for OverWebSocket {
    type Delivered = Collected;

    fn adjust(&self, request: &mut Request) {
        fetch::ask_for_websocket(request);
        request.messages = self.messages.clone().into();
    }

    async fn deliver(self, exchange: &mut Exchange<'_>) -> Result<Collected> {
        let call = exchange.call;
        let mut response = exchange.fetch.send().await?;
        let deadline = Instant::now() + self.patience.unwrap_or(exchange.fetch.request().timeout.limit);
        let request = exchange.fetch.request();
        let url = request.url.clone();
        let head = exchange.head(&response, self.reading.response_headers.as_deref());
        let Some(socket) = fetch::open_websocket(request, &mut response, self.reading.limits.bytes as usize).await?
        else {
            let said = read_body::start_of(&mut response, call).await;
            let problem =
                format!("the server answered {} and opened no WebSocket, so nothing was sent: {said}", response.status);
            return Err(Kind::Protocol.because(problem.trim_end_matches([':', ' '])).with_status(head.status));
        };
        if let Some(journal) = call.journal()
            && !request.messages.is_empty()
        {
            journal.sending_write().await?;
        }
        let (mut writer, mut reader) = socket.split();
        let mut received = Received::default();
        let mut sent = 0;
        // Both at once, since a server may not read on until its answers have been read.
        let send = async {
            for message in &self.messages {
                if writer.send(Message::text(message)).await.is_err() {
                    break;
                }
                sent += 1;
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = send => {}
            () = tokio::time::sleep_until(deadline) => received.aborted = Some(AbortReason::Timeout),
            ended = self.receive(&mut reader, &mut received, call, &url) => ended?,
        }
        let _ = tokio::time::timeout(TIME_TO_CLOSE, writer.close()).await;
        if sent < self.messages.len() {
            received.warnings.add(format!("The conversation ended after {sent} of the messages had been sent"));
        }
        let mut document = as_document(received.lines, &url, call).await;
        document.aborted = received.aborted;
        document.warnings.add_all(received.warnings);
        let read = ReadResponse { response, length: document.size() as u64, document, raw_body: None };
        Ok(Collected { done: self.until.map(|_| received.has_held), ..Collected::of_response(read, head, exchange) })
    }
}

impl OverWebSocket {
    async fn receive(
        &self,
        reader: &mut (impl Stream<Item = tungstenite::Result<Message>> + Unpin),
        received: &mut Received,
        call: &Call,
        url: &Url,
    ) -> Result<()> {
        let limits = self.reading.limits;
        while let Some(message) = reader.next().await {
            let Some(line) = received.line_for(message) else { continue };
            if (received.lines.len() + line.len()) as u64 > limits.bytes {
                received.aborted = Some(AbortReason::MaxBody);
            }
            if received.aborted.is_some() {
                break;
            }
            call.allowance().grow(line.len(), Growth::Large).await?;
            received.lines.extend([&line, "\n"]);
            received.count += 1;
            if let Some(condition) = &self.until {
                // A message of another shape makes a condition fail, which only means that it is not the one.
                let message = as_document(line, url, call).await;
                received.has_held =
                    call.responses().holds(&message, condition, call.allowance()).await.unwrap_or(false);
            }
            if received.has_held {
                break;
            }
            if limits.events == Some(received.count) {
                received.aborted = Some(AbortReason::MaxEvents);
                break;
            }
        }
        Ok(())
    }
}

impl Received {
    /// A message on one line. Of anything else it notes what a reader must know.
    fn line_for(&mut self, message: tungstenite::Result<Message>) -> Option<String> {
        match message {
            Ok(Message::Text(text)) if !text.contains(['\n', '\r']) => return Some(text.as_str().into()),
            Ok(Message::Text(text)) if serde_json::from_str::<IgnoredAny>(&text).is_ok() => {
                return Some(json::one_value_a_line(&text));
            }
            Ok(Message::Text(text)) => return Some(json::text(&text.as_str())),
            Ok(Message::Binary(bytes)) => {
                self.warnings.add("A binary message is shown in base64");
                return Some(json::text(&BASE64_STANDARD.encode(bytes)));
            }
            Ok(Message::Close(Some(frame))) if frame.code != CloseCode::Normal => {
                self.warnings.add(format!("The server closed with code {}: {}", frame.code, frame.reason));
            }
            Ok(_) => {}
            Err(tungstenite::Error::Capacity(_)) => self.aborted = Some(AbortReason::MaxBody),
            Err(error) => self.warnings.add(format!("The connection broke off: {}", quote_start(&error.to_string()))),
        }
        None
    }
}

async fn as_document(lines: String, url: &Url, call: &Call) -> Document {
    let body = RawBody::made_by_us(url.clone(), 101, Framing::OF_MESSAGES, lines.into());
    let redactor = call.redactor().await;
    crate::offload::blocking_if_large(body.bytes.len(), move || Document::decode(body, &redactor)).await
}
