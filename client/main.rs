//! `http-mcp`: the stdio shim, the daemon's entry point, and the commands for people.

mod cli;
mod commands;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use http_mcp::{shim, terminal};
use http_mcp_proto::Remote;
use http_mcp_proto::results::{ErrorKind, Failure};

fn main() -> ExitCode {
    // The shim's cases come first, and pay for no argument parser.
    match &std::env::args_os().skip(1).map(|word| word.into_string().unwrap_or_default()).collect::<Vec<_>>()[..] {
        [] if !io::stdin().is_terminal() => shim::run(),
        [command, target] if command == "connect" && !target.starts_with('-') => {
            shim::run_for(Remote { target: target.clone(), headers: Vec::new() })
        }
        _ => {}
    }
    cli::run().unwrap_or_else(|error| {
        // A reader that has had enough, such as `head`, is no fault.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        terminal::complain(format_args!("{error:#}"));
        ExitCode::from(error.downcast_ref().map_or(1, exit_code))
    })
}

/// curl's codes, where it has one for the same thing.
fn exit_code(failure: &Failure) -> u8 {
    match failure.kind {
        _ if failure.status.is_some_and(|status| status >= 400) => 22,
        ErrorKind::InvalidArgument | ErrorKind::Config => 2,
        ErrorKind::Dns => 6,
        ErrorKind::Connect => 7,
        ErrorKind::Protocol => 8,
        ErrorKind::Blocked | ErrorKind::Declined | ErrorKind::ApprovalRequired => 9,
        ErrorKind::File => 23,
        ErrorKind::Timeout => 28,
        ErrorKind::TooManyRedirects => 47,
        ErrorKind::OutcomeUnknown => 52,
        ErrorKind::Tls => 60,
        ErrorKind::TooLarge => 63,
        ErrorKind::Oauth | ErrorKind::LoginRequired => 67,
        _ => 1,
    }
}
