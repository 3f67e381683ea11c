//! `http-mcp`: the stdio shim, the daemon's entry point, and the commands for people.

mod cli;
mod commands;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use http_mcp::{connection, shim, terminal};

fn main() -> ExitCode {
    // The shim's case comes first, and pays for no argument parser.
    if std::env::args_os().len() <= 1 && !io::stdin().is_terminal() {
        shim::run();
    }
    cli::run().unwrap_or_else(|error| {
        // A reader that has had enough, such as `head`, is no fault.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        terminal::complain(format_args!("{error:#}"));
        ExitCode::from(error.downcast_ref().map_or(1, connection::Failure::exit_code))
    })
}
