//! Keeps a flood of 1xx replies from holding the thread that all small calls share.
//!
//! hyper skips such replies for as long as its reads succeed. tokio lets a task read 128 times in
//! a turn, which without TLS's small records comes to 50 MB and most of a second. reqwest lets us
//! wrap no connection, but it does report each read to the `log` crate. So that report, which is
//! never formatted or written, is made to spend more of the task's turn.

use std::task::{Context, Poll, Waker};

use log::{LevelFilter, Log, Metadata, Record};
use tokio::task::coop;

/// Of a turn's 128 units, which leaves a connection four reads or writes.
const COST: usize = 31;

struct TurnSpender;

pub fn install() {
    if log::set_logger(&TurnSpender).is_ok() {
        log::set_max_level(LevelFilter::Trace);
    }
}

impl Log for TurnSpender {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "reqwest::connect::verbose"
    }

    fn log(&self, record: &Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        for _ in 0..COST {
            let Poll::Ready(unit) = coop::poll_proceed(&mut Context::from_waker(Waker::noop())) else { return };
            unit.made_progress();
        }
    }

    fn flush(&self) {}
}
