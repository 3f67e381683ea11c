//! `connect`: the shim, standing for a remote MCP server.

use anyhow::{Context, Result};
use clap::Args;
use http_mcp_proto::Remote;

#[derive(Args)]
pub struct Connect {
    /// A profile with `mcp = true`, or the server's URL
    #[arg(value_name = "NAME_OR_URL")]
    target: String,
    /// Send this header, in which ${NAME} stands for that variable; may be repeated
    #[arg(long, short = 'H', value_name = "NAME: VALUE")]
    header: Vec<String>,
}

pub fn run(Connect { target, header }: Connect) -> Result<()> {
    let parse = |line: &String| {
        let (name, value) = line.split_once(':').context("write --header as `Name: value`")?;
        Ok((name.trim().to_owned(), with_variables(value)?.trim().to_owned()))
    };
    let headers = header.iter().map(parse).collect::<Result<_>>()?;
    http_mcp::shim::run_for(Remote { target, headers })
}

/// Hosts run no shell, and other users can read a command's arguments.
fn with_variables(text: &str) -> Result<String> {
    let Some((before, (name, after))) =
        text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    else {
        return Ok(text.to_owned());
    };
    let value = std::env::var(name)
        .with_context(|| format!("--header names the variable {name}; set it in the host's entry"))?;
    Ok(format!("{before}{value}{}", with_variables(after)?))
}
