//! The daemon's log: two files of bounded size.

use std::sync::Mutex;

use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};
use http_mcp_proto::{Home, os};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::error::{Because, Kind, Result};

const BYTES_PER_FILE: usize = 4 << 20;

pub fn start(home: &Home, level: LevelFilter) -> Result<()> {
    let mut options = os::private_file();
    options.read(true).append(true).create(true);
    options
        .open(home.log())
        .map_err(|error| Kind::File.because(format!("cannot write {}: {error}", home.log().display())))?;
    let file = FileRotate::new(
        home.log(),
        AppendCount::new(1),
        ContentLimit::BytesSurpassed(BYTES_PER_FILE),
        Compression::None,
        Some(options),
    );
    // Our own lines only, at any level: the libraries' would hold whole payloads, secrets included.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let lines =
        tracing_subscriber::fmt::layer().with_writer(Mutex::new(file)).with_target(false).log_internal_errors(false);
    tracing_subscriber::registry().with(ours).with(lines).init();
    // A formatted panic message may quote the data that caused it, so only a fixed one is logged.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        tracing::error!(
            "panic at {place}: {}",
            panic.payload().downcast_ref::<&str>().unwrap_or(&"(message withheld)")
        );
    }));
    Ok(())
}
