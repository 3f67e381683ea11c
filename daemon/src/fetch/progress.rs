//! How far a call has come, for whoever is watching.

use http_mcp_proto::results::ProgressReport;
use parking_lot::Mutex;

#[derive(Default)]
pub struct Progress(Mutex<State>);

#[derive(Default)]
struct State {
    report: ProgressReport,
    bytes_moved: u64,
    last_status: Option<u16>,
}

impl Progress {
    pub fn say(&self, message: impl AsRef<str>) {
        message.as_ref().clone_into(&mut self.0.lock().report.message);
    }

    pub fn begin_body(&self, message: &str, bytes: u64, total: Option<u64>) {
        let report = &mut self.0.lock().report;
        message.clone_into(&mut report.message);
        report.bytes = bytes;
        report.total = total;
    }

    pub(super) fn advance(&self, bytes: usize) {
        let mut state = self.0.lock();
        state.report.bytes += bytes as u64;
        state.bytes_moved += bytes as u64;
    }

    pub(super) fn note_status(&self, status: u16) {
        self.0.lock().last_status = Some(status);
    }

    pub fn report(&self) -> ProgressReport {
        self.0.lock().report.clone()
    }

    /// Of every body so far. It never falls, even when a transfer starts over.
    pub fn bytes_moved(&self) -> u64 {
        self.0.lock().bytes_moved
    }

    /// The last that a server answered with.
    pub fn last_status(&self) -> Option<u16> {
        self.0.lock().last_status
    }
}
