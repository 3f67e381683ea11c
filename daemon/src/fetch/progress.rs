//! How far a call has come, for whoever is watching.

use http_mcp_proto::results::ProgressReport;
use parking_lot::Mutex;

use serde::{Deserialize, Serialize};

const MOST_HOPS: usize = 20;

/// One sending, as the history keeps it. A stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hop {
    method: String,
    url: String,
    status: Option<u16>,
    ms: i64,
}

#[derive(Default)]
pub struct Progress(Mutex<State>);

#[derive(Default)]
struct State {
    report: ProgressReport,
    bytes_moved: u64,
    last_status: Option<u16>,
    /// The first ones, and the last.
    hops: Vec<Hop>,
    session: Option<String>,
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

    pub(super) fn note_hop(
        &self,
        request: &super::Request,
        session: Option<&str>,
        status: Option<u16>,
        took: std::time::Duration,
    ) {
        let method = crate::short_url::method(request.method.as_str());
        let hop = Hop { method, url: crate::short_url::of(&request.url), status, ms: crate::clock::millis(took) };
        let mut state = self.0.lock();
        state.hops.truncate(MOST_HOPS - 1);
        state.hops.push(hop);
        state.session = session.map(str::to_owned).or(state.session.take());
    }

    pub fn hops_and_session(&self) -> (Vec<Hop>, Option<String>) {
        let state = self.0.lock();
        (state.hops.clone(), state.session.clone())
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
