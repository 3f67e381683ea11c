//! Fuzzes the parser that the variable `PARSER` names.

#![no_main]

use std::sync::LazyLock;

use http_mcp_daemon::fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("PARSER").expect("PARSER is set");
    TARGETS.into_iter().find(|(name, ..)| *name == wanted).expect("PARSER names a parser")
});

libfuzzer_sys::fuzz_target!(
    init: std::fs::write(format!("corpus/{}/sample", TARGET.0), TARGET.2).expect("the corpus folder exists"),
    |input: &[u8]| TARGET.1(input)
);
