//! An open connection of any kind, which takes turns with the others on its thread.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};

use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::{Connected, Connection};

/// hyper skips interim replies for as long as reads succeed, and tokio would allow it tens of mebibytes.
const BYTES_PER_TURN: usize = 256 << 10;

pub trait Stream: Read + Write + Connection + Send + 'static {}
impl<T: Read + Write + Connection + Send + 'static> Stream for T {}

pub struct Wire {
    stream: Pin<Box<dyn Stream>>,
    is_forwarded: bool,
    /// The room in the buffers that it has read into since it last waited.
    offered: usize,
}

impl Wire {
    pub fn new(stream: impl Stream) -> Self {
        Self { stream: Box::pin(stream), is_forwarded: false, offered: 0 }
    }

    /// For a proxy that reads each request, and so needs its whole URL.
    pub fn forwarded(self) -> Self {
        Self { is_forwarded: true, ..self }
    }
}

impl Connection for Wire {
    fn connected(&self) -> Connected {
        let connected = self.stream.connected();
        if self.is_forwarded { connected.proxy(true) } else { connected }
    }
}

impl Read for Wire {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: ReadBufCursor<'_>) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let read = if self.offered < BYTES_PER_TURN {
            self.stream.as_mut().poll_read(cx, buffer)
        } else {
            cx.waker().wake_by_ref();
            Poll::Pending
        };
        self.offered = if read.is_ready() { self.offered + room } else { 0 };
        read
    }
}

impl Write for Wire {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.stream.as_mut().poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.stream.as_mut().poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream.as_mut().poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream.as_mut().poll_shutdown(cx)
    }
}
