//! `history`: a search of past calls, or one of them in full.

use anyhow::{Context, Result};
use clap::Args;
use http_mcp::terminal;
use http_mcp_proto::results::Rows;
use http_mcp_proto::{Command, HistoryQuery, Table};
use serde_json::Value;

use super::{ask, tables};

#[derive(Args)]
pub struct Search {
    /// Words that a call must hold, or a call's ID to show it in full
    #[arg(value_name = "TEXT_OR_ID")]
    text: Vec<String>,
    /// Only calls this recent, such as 30m, 1h or 2d
    #[arg(long, value_name = "AGE")]
    since: Option<String>,
    /// Only errors, and statuses of 400 or more
    #[arg(long)]
    failed: bool,
    /// Only calls that write
    #[arg(long)]
    writes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Search { text, since, failed, writes, json }: Search) -> Result<()> {
    let text = text.join(" ");
    let search = |query| ask(Command::History(query)).map(|Rows::<Vec<Value>> { rows }| rows);
    // With a filter beside it, a number is a status or a part of a URL.
    let id = if since.is_none() && !failed && !writes { text.parse().ok() } else { None };
    if id.is_some()
        && let Some(call) = search(HistoryQuery { id, ..HistoryQuery::default() })?.pop()
    {
        return if json { terminal::show_json(&call.to_string()) } else { show_in_full(&call) };
    }
    tables::show_rows(Table::History, search(HistoryQuery { text, since, failed, writes, ..Default::default() })?, json)
}

fn show_in_full(call: &Value) -> Result<()> {
    #[rustfmt::skip]
    let fields: &[tables::Column] = &[
        ("id", "id", tables::plain), ("time", "time", tables::time), ("agent", "agent", tables::plain),
        ("method", "method", tables::plain), ("url", "url", tables::plain), ("status", "status", tables::plain),
        ("error", "error", tables::plain), ("message", "message", tables::plain), ("profile", "profile", tables::plain),
        ("mcp", "mcp", tables::plain), ("session", "session", tables::plain), ("query", "query_names", tables::plain),
        ("headers", "header_names", tables::plain), ("ms", "duration_ms", tables::plain), ("size", "bytes", tables::size),
    ];
    for (heading, field, show) in fields {
        if let Some(text) = show(&call[field]).filter(|text| !text.is_empty()) {
            terminal::say(format_args!("{heading:8} {}", text.replace('\n', " ")))?;
        }
    }
    for hop in call["hops"].as_array().context("the daemon's answer lacks the hops")? {
        let [method, url, status, ms] =
            ["method", "url", "status", "ms"].map(|it| tables::plain(&hop[it]).unwrap_or("-".into()));
        terminal::say(format_args!("{:8} {method} {url} {status} in {ms} ms", "hop"))?;
    }
    Ok(())
}
