//! How far a call has come, for whoever is watching.

use parking_lot::Mutex;
use serde::Serialize;

#[derive(Default)]
pub struct Progress(Mutex<Snapshot>);

#[derive(Clone, Default, Serialize)]
pub struct Snapshot {
    pub message: String,
    /// Of the body that is now moving.
    pub bytes: u64,
    pub total: Option<u64>,
    /// Of every body so far. It never falls, even when a transfer starts over.
    #[serde(skip)]
    pub moved: u64,
    /// The last that a server answered with.
    #[serde(skip)]
    pub status: Option<u16>,
}

impl Progress {
    pub fn say(&self, message: impl AsRef<str>) {
        message.as_ref().clone_into(&mut self.0.lock().message);
    }

    pub fn begin_body(&self, message: &str, bytes: u64, total: Option<u64>) {
        let mut now = self.0.lock();
        message.clone_into(&mut now.message);
        (now.bytes, now.total) = (bytes, total);
    }

    pub(super) fn advance(&self, bytes: usize) {
        let mut now = self.0.lock();
        now.bytes += bytes as u64;
        now.moved += bytes as u64;
    }

    pub(super) fn answered(&self, status: u16) {
        self.0.lock().status = Some(status);
    }

    pub fn snapshot(&self) -> Snapshot {
        self.0.lock().clone()
    }
}
