//! The host's side: which requests it is waiting for, and the whole lines that go to its stdout.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};
use std::process;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::line::Line;
use super::message;

pub struct Host {
    /// Taken before `waiting`, and held from settling a request until its line is written.
    stdout: Mutex<BufWriter<Unbuffered>>,
    waiting: Mutex<Waiting>,
    settled: Condvar,
}

#[derive(Default)]
struct Waiting {
    requests: HashMap<String, Request>,
    /// Whether a reply may still be in the buffer.
    is_unflushed: bool,
}

impl Waiting {
    fn is_settled(&self) -> bool {
        self.requests.is_empty() && !self.is_unflushed
    }
}

pub struct Request {
    pub is_call: bool,
    pub is_handshaken: bool,
    pub batch: Option<Arc<Batch>>,
}

/// The replies to a batch so far. Whoever holds the last reference writes them.
#[derive(Default)]
pub struct Batch(Mutex<Vec<Vec<u8>>>);

impl Host {
    pub fn start() -> Arc<Self> {
        // A host's descriptors may come non-blocking.
        #[cfg(unix)]
        let _ = (rustix::io::ioctl_fionbio(io::stdin(), false), rustix::io::ioctl_fionbio(io::stdout(), false));
        Arc::new(Self {
            stdout: Mutex::new(BufWriter::with_capacity(32 << 10, Unbuffered)),
            waiting: Mutex::default(),
            settled: Condvar::new(),
        })
    }

    pub fn is_waiting_for(&self, id: &str) -> bool {
        self.waiting.lock().requests.contains_key(id)
    }

    pub fn expect(&self, id: &str, request: Request) {
        self.waiting.lock().requests.insert(id.to_owned(), request);
    }

    pub fn forget(&self, id: &str) -> Option<Request> {
        self.update(|waiting| waiting.requests.remove(id))
    }

    fn update<T>(&self, change: impl FnOnce(&mut Waiting) -> T) -> T {
        let mut waiting = self.waiting.lock();
        let outcome = change(&mut waiting);
        if waiting.is_settled() {
            self.settled.notify_all();
        }
        outcome
    }

    pub fn cancel(&self, id: &str) {
        if let Some(batch) = self.forget(id).and_then(|request| request.batch) {
            self.close_batch(batch);
        }
    }

    /// Buffers the reply to a request, if the host still waits for it.
    pub fn reply(&self, id: &str, line: Line<'_>) {
        let mut stdout = self.stdout.lock();
        let request = self.update(|waiting| {
            waiting.is_unflushed = true;
            waiting.requests.remove(id)
        });
        match request.map(|request| request.batch) {
            None => {}
            Some(None) => write(&mut stdout, line),
            Some(Some(batch)) => {
                batch.add(line);
                write(&mut stdout, batch.into_line()[..].into());
            }
        }
    }

    /// Buffers a line about a request, if the host still waits for it.
    pub fn notice(&self, id: &str, line: Line<'_>) {
        let mut stdout = self.stdout.lock();
        if self.is_waiting_for(id) {
            write(&mut stdout, line);
        }
    }

    /// Sends a line that settles no request which the daemon has.
    pub fn say(&self, line: &[u8], batch: Option<&Arc<Batch>>) {
        match batch {
            Some(batch) => batch.add(line.into()),
            None => write(&mut self.stdout.lock(), line.into()),
        }
        self.flush();
    }

    pub fn close_batch(&self, batch: Arc<Batch>) {
        self.say(&batch.into_line(), None);
    }

    /// The daemon has gone, and whatever it had not answered it never will.
    pub fn fail_all(&self) {
        let lost = |(id, request): (&String, &Request)| {
            (id.clone(), message::lost(id, request.is_call, request.is_handshaken))
        };
        let replies: Vec<_> = self.waiting.lock().requests.iter().map(lost).collect();
        replies.iter().for_each(|(id, line)| self.reply(id, line[..].into()));
        self.flush();
    }

    pub fn flush(&self) {
        let mut stdout = self.stdout.lock();
        or_exit(stdout.flush());
        self.update(|waiting| waiting.is_unflushed = false);
    }

    /// Waits until every request's reply has been written, and says whether that came about. It
    /// never waits for stdout itself, which a host may not read until we have read its lines.
    pub fn settle(&self, patience: Duration) -> bool {
        !self.settled.wait_while_for(&mut self.waiting.lock(), |waiting| !waiting.is_settled(), patience).timed_out()
    }

    /// Leaves no line half written.
    pub fn exit(&self) -> ! {
        let mut stdout = self.stdout.lock();
        or_exit(stdout.flush());
        process::exit(0)
    }
}

impl Batch {
    fn add(&self, line: Line<'_>) {
        let mut reply = Vec::new();
        line.write_to(&mut reply).expect("a vector takes any write");
        reply.truncate(reply.trim_ascii_end().len());
        self.0.lock().push(reply);
    }

    /// Empty while others still hold the batch.
    fn into_line(self: Arc<Self>) -> Vec<u8> {
        let replies = Arc::into_inner(self).map(|batch| batch.0.into_inner()).filter(|replies| !replies.is_empty());
        replies.map_or_else(Vec::new, |replies| [&b"["[..], &replies.join(&b','), b"]\n"].concat())
    }
}

/// Standard output, less the standard library's own buffer, which searches every write for its last line's end.
struct Unbuffered;

impl Write for Unbuffered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        #[cfg(unix)]
        return Ok(rustix::io::write(io::stdout(), bytes)?);
        #[cfg(windows)]
        return io::stdout().write(bytes);
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

fn write(stdout: &mut BufWriter<Unbuffered>, line: Line<'_>) {
    #[cfg(target_os = "linux")]
    if line.least_length() > 64 << 10 {
        // A pipe of the usual size would take a large line in dozens of turns with the host.
        static ENLARGE: std::sync::Once = std::sync::Once::new();
        ENLARGE.call_once(|| _ = rustix::pipe::fcntl_setpipe_size(io::stdout(), 1 << 20));
    }
    or_exit(line.write_to(stdout));
}

/// With stdout closed, the host has gone.
fn or_exit(written: io::Result<()>) {
    if written.is_err() {
        process::exit(0);
    }
}

/// Whether stdin has more to read, or has closed.
pub fn has_said_more() -> bool {
    #[cfg(unix)]
    {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], Some(&Timespec::default())) != Ok(0)
    }
    #[cfg(not(unix))]
    true
}

/// Waits for `input`, but exits if stdout closes first, so that calls are cancelled even while there
/// is nothing to write. Waiting in `read` would also wake this thread each time the daemon reads.
#[cfg(unix)]
pub fn watch_stdout_until(input: &impl std::os::fd::AsFd) {
    use rustix::event::{PollFd, PollFlags, poll};
    let stdout = io::stdout();
    let mut watched = [PollFd::new(&stdout, PollFlags::HUP), PollFd::new(input, PollFlags::IN)];
    while poll(&mut watched, None) == Err(rustix::io::Errno::INTR) {}
    if watched[0].revents().intersects(PollFlags::HUP | PollFlags::ERR) {
        process::exit(0);
    }
}
