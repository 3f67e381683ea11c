//! What the tests share.

mod agent;
mod authority;
mod home;
mod http2;
mod mcp;
mod provider;
mod reply;
mod server;
mod web;

use std::time::{Duration, Instant};

pub use agent::{Agent, Outcome};
pub use authority::Authority;
#[cfg(unix)]
pub use home::BINARY;
pub use home::{Home, stdout};
pub(crate) use http2::also_over_http2;
pub use http2::use_http2;
pub use mcp::modern;
pub use provider::Provider;
pub use reply::Reply;
pub use serde_json::{Value, json};
pub use server::{Request, Server, read_head};
pub use web::{Browser, Page};

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// For what gives no event to wait on, such as another process's exit.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "it never came about");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// `base` with the fields of `more`.
pub fn merged(base: &Value, more: Value) -> Value {
    let mut all = base.clone();
    all.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    all
}

pub fn seeded(cases: u32) -> proptest::test_runner::TestRunner {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(20_270_102);
    let config = proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Default::default()
    };
    proptest::test_runner::TestRunner::new(config)
}

/// Bytes that neither compress nor repeat.
pub fn noise(length: usize) -> Vec<u8> {
    let mut state = 0x9e37_79b9_7f4a_7c15u64;
    let next = |_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 56) as u8
    };
    (0..length).map(next).collect()
}
