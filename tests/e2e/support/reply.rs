//! What a test server answers, and how it misbehaves.

use std::io::{self, Write};

use serde_json::Value;

type Script = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()>>;

pub struct Reply {
    pub(super) head: Vec<u8>,
    pub(super) body: Vec<u8>,
    /// With `None`, the body runs until the connection closes.
    pub(super) length: Option<u64>,
    pub(super) ending: Ending,
}

pub(super) enum Ending {
    KeepAlive,
    Close,
    /// Until the client hangs up.
    Hold,
    Stream(Script),
    /// Only over HTTP/2, as is the next.
    Reset(h2::Reason),
    FallSilent,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self {
            head: format!("HTTP/1.1 {status} Whatever\r\n").into(),
            body: Vec::new(),
            length: Some(0),
            ending: Ending::KeepAlive,
        }
    }

    pub fn of(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::status(200).header("content-type", content_type).body(body)
    }

    pub fn text(body: impl Into<Vec<u8>>) -> Self {
        Self::of("text/plain", body)
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::status(status).header("content-type", "application/json").body(body.to_string())
    }

    pub fn redirect(status: u16, location: impl AsRef<[u8]>) -> Self {
        Self::status(status).header("location", location)
    }

    /// Not one byte.
    pub fn nothing() -> Self {
        Self { head: Vec::new(), ..Self::status(0) }
    }

    pub fn header(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.head.extend([name.as_bytes(), b": ", value.as_ref(), b"\r\n"].concat());
        self
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        Self { length: Some(body.len() as u64), body, ..self }
    }

    pub fn stated_length(self, length: impl Into<Option<u64>>) -> Self {
        Self { length: length.into(), ..self }
    }

    pub fn then_close(self) -> Self {
        Self { ending: Ending::Close, ..self }
    }

    pub fn then_hold(self) -> Self {
        Self { ending: Ending::Hold, ..self }
    }

    pub fn then_reset(self, reason: h2::Reason) -> Self {
        Self { ending: Ending::Reset(reason), ..self }
    }

    /// The whole connection, as after a machine's sleep.
    pub fn then_fall_silent(self) -> Self {
        Self { ending: Ending::FallSilent, ..self }
    }

    pub fn then_stream(self, script: impl FnOnce(&mut dyn Write) -> io::Result<()> + 'static) -> Self {
        Self { ending: Ending::Stream(Box::new(script)), ..self }
    }
}
