//! Where the events of a stream end: server-sent events, or one JSON value a line.

use std::time::Duration;

const LONGEST_ID: usize = 4096;

pub fn is_event_stream(media_type: Option<&http::HeaderValue>) -> bool {
    let text = media_type.and_then(|value| value.to_str().ok());
    text.is_some_and(|text| text.to_ascii_lowercase().contains("text/event-stream"))
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Framing {
    Sse,
    Lines,
    /// A WebSocket's, one a line, each JSON or text.
    Messages,
}

impl Framing {
    pub const OF_MESSAGES: &str = "text/x-websocket-messages";
    pub fn of(media_type: &str) -> Option<Self> {
        match media_type {
            "text/event-stream" => Some(Self::Sse),
            Self::OF_MESSAGES => Some(Self::Messages),
            _ if media_type.contains("ndjson") || media_type.contains("jsonl") => Some(Self::Lines),
            _ => None,
        }
    }
}

/// Finds events in a buffer that may still be growing. It looks at each byte once.
pub struct EventScanner {
    framing: Framing,
    line_start: usize,
    searched_to: usize,
    data: Option<Vec<u8>>,
    /// Of the event that is being read, and of the last whole one.
    pending_id: Option<Vec<u8>>,
    last_id: Option<Vec<u8>>,
    retry: Option<Duration>,
}

impl EventScanner {
    pub fn new(framing: Framing) -> Self {
        Self { framing, line_start: 0, searched_to: 0, data: None, pending_id: None, last_id: None, retry: None }
    }

    pub fn last_id(&self) -> Option<&[u8]> {
        self.last_id.as_deref()
    }

    /// How long the server wants a client to wait before it comes back.
    pub fn retry(&self) -> Option<Duration> {
        self.retry
    }

    /// Where the last event that was found ends.
    pub fn position(&self) -> usize {
        self.line_start
    }

    /// Drops the lines that have been read from `buffer`, and says how many bytes are still held.
    pub fn forget_past(&mut self, buffer: &mut Vec<u8>) -> usize {
        // One byte stays, to tell whether a line feed is the second half of a line's end.
        let past = self.line_start.saturating_sub(1);
        buffer.drain(..past);
        (self.line_start, self.searched_to) = (self.line_start - past, self.searched_to - past);
        buffer.len() + self.data.as_ref().map_or(0, Vec::len)
    }

    /// The next whole event's data.
    pub fn next_event(&mut self, buffer: &[u8]) -> Option<Vec<u8>> {
        loop {
            let line = self.next_line(buffer)?;
            match self.framing {
                Framing::Lines if line.trim_ascii().is_empty() => {}
                Framing::Lines | Framing::Messages => return Some(line.to_vec()),
                Framing::Sse if line.is_empty() => {
                    self.last_id = self.pending_id.take().or(self.last_id.take());
                    if self.data.is_some() {
                        return self.data.take();
                    }
                }
                Framing::Sse => self.add_field(line),
            }
        }
    }

    /// The server-sent event that a stream left open when it ended cleanly.
    pub fn last_event(&mut self, buffer: &[u8]) -> Option<Vec<u8>> {
        self.add_field(&buffer[self.line_start..]);
        self.line_start = buffer.len();
        self.data.take()
    }

    fn add_field(&mut self, line: &[u8]) {
        let (name, value) =
            memchr::memchr(b':', line).map_or((line, &[][..]), |colon| (&line[..colon], &line[colon + 1..]));
        let value = value.trim_prefix(b" ");
        match (name, &mut self.data) {
            (b"data", Some(data)) => data.extend(b"\n".iter().chain(value)),
            (b"data", None) => self.data = Some(value.to_vec()),
            (b"id", _) if value.len() <= LONGEST_ID => self.pending_id = Some(value.to_vec()),
            (b"retry", _) => self.retry = String::from_utf8_lossy(value).parse().ok().map(Duration::from_millis),
            _ => {}
        }
    }

    /// A line ends with LF, CR or CRLF, whose two halves may arrive apart.
    fn next_line<'a>(&mut self, buffer: &'a [u8]) -> Option<&'a [u8]> {
        self.pass_line_feed(buffer);
        let Some(length) = memchr::memchr2(b'\n', b'\r', &buffer[self.searched_to..]) else {
            self.searched_to = buffer.len();
            return None;
        };
        let line = &buffer[self.line_start..self.searched_to + length];
        let line = if self.line_start == 0 { line.trim_prefix("\u{feff}".as_bytes()) } else { line };
        self.searched_to += length + 1;
        self.line_start = self.searched_to;
        self.pass_line_feed(buffer);
        Some(line)
    }

    fn pass_line_feed(&mut self, buffer: &[u8]) {
        if self.line_start > 0 && buffer[self.line_start - 1..].starts_with(b"\r\n") {
            self.line_start += 1;
            self.searched_to = self.line_start;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{EventScanner, Framing};
    use crate::fuzz::seeded;

    proptest! {
            #![proptest_config(seeded(500))]

            #[test]
            fn events_are_the_same_however_the_stream_is_cut(
                events in prop::collection::vec(prop::collection::vec("[a-z: ]{0,5}", 1..3), 0..5),
                end in "\n|\r|\r\n",
                chunk in 1usize..9,
            ) {
                let lines = |event: &Vec<String>| event.iter().map(|line| format!("data: {line}{end}")).collect::<String>();
                let stream: String = events.iter().map(|event| format!(": hello{end}{end}id: 1{end}{}{end}", lines(event))).collect();
    let mut scanner = EventScanner::new(Framing::Sse);
    let mut buffer = Vec::new();
    let mut found = Vec::new();
                for piece in stream.as_bytes().chunks(chunk) {
                    buffer.extend(piece);
                    found.extend(std::iter::from_fn(|| scanner.next_event(&buffer)));
                    scanner.forget_past(&mut buffer);
                }
                prop_assert_eq!(found, events.iter().map(|lines| lines.join("\n").into_bytes()).collect::<Vec<_>>());
            }
        }
}
