//! `sessions`, `tokens`, `profiles`, `jobs`, `history` and `key list`.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use http_mcp::terminal;
use http_mcp_proto::results::Rows;
use http_mcp_proto::{Command, Table};
use indicatif::{HumanBytes, HumanDuration};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;
use tabwriter::TabWriter;

/// A heading, the field under it, and how that is shown.
pub type Column = (&'static str, &'static str, fn(&Value) -> Option<String>);

#[rustfmt::skip]
fn columns(table: Table) -> (&'static str, &'static [Column]) {
    match table {
        Table::Sessions => ("sessions", &[
            ("ID", "id", plain), ("NAME", "name", plain), ("CREATED", "created_at", time), ("LAST USED", "last_used", time),
            ("SCOPE", "scope", plain), ("HOSTS", "hosts", plain),
        ]),
        Table::Approvals => ("approvals are waiting", &[
            ("ID", "id", plain), ("ASKED", "created_at", time), ("AGENT", "agent", plain), ("PROFILE", "profile", plain),
            ("REQUESTS", "count", plain), ("METHOD", "method", plain), ("URL", "url", plain),
        ]),
        Table::Tokens => ("tokens", &[
            ("KEY", "key", plain), ("PROFILE", "profile", plain), ("TYPE", "token_type", plain),
            ("EXPIRES IN", "expires_in_s", seconds), ("REFRESH", "has_refresh", plain), ("SCOPE", "scope", plain),
        ]),
        Table::Profiles => ("profiles", &[
            ("NAME", "name", plain), ("BASE URL", "base_url", plain), ("METHODS", "methods", plain), ("LOGIN", "login", plain),
            ("API", "api", plain), ("DESCRIPTION", "description", plain), ("PROBLEM", "problem", plain),
        ]),
        Table::Jobs => ("jobs", &[
            ("ID", "id", plain), ("STATUS", "status", plain), ("HTTP", "http_status", plain), ("ERROR", "error", plain),
            ("ATTEMPTS", "attempts", plain), ("NEXT", "due_at", time),
            ("AGENT", "agent", plain), ("METHOD", "method", plain), ("URL", "url", plain),
        ]),
        Table::History => ("calls", &[
            ("ID", "id", plain), ("TIME", "time", time), ("AGENT", "agent", plain), ("STATUS", "status", plain), ("ERROR", "error", plain),
            ("MS", "duration_ms", plain), ("SIZE", "bytes", size), ("METHOD", "method", plain), ("URL", "url", plain),
        ]),
        Table::Keys => ("keys", &[
            ("NAME", "name", plain), ("SCOPES", "scopes", plain), ("CREATED", "created_at", time), ("EXPIRES", "expires_at", time),
        ]),
    }
}

pub fn show(table: Table, as_json: bool) -> Result<()> {
    let Rows::<Vec<Value>> { rows } = super::ask(Command::List(table))?;
    show_rows(table, rows, as_json)
}

pub fn show_rows(table: Table, mut rows: Vec<Value>, as_json: bool) -> Result<()> {
    if as_json {
        return terminal::show_json(&serde_json::to_string(&rows)?);
    }
    let (noun, columns) = columns(table);
    if rows.is_empty() {
        return terminal::say(format_args!("No {noun}."));
    }
    // The newest belongs next to the prompt.
    if matches!(table, Table::History | Table::Jobs) {
        rows.reverse();
    }
    let mut out = TabWriter::new(io::BufWriter::new(io::stdout().lock()));
    writeln!(out, "{}", columns.iter().map(|(heading, ..)| *heading).collect::<Vec<_>>().join("\t"))?;
    for row in rows {
        let cell = |(_, field, show): &Column| {
            terminal::defang(&show(&row[field]).unwrap_or_else(|| "-".into())).replace(['\t', '\n'], " ")
        };
        writeln!(out, "{}", columns.iter().map(cell).collect::<Vec<_>>().join("\t"))?;
    }
    Ok(out.flush()?)
}

pub fn plain(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        Value::Bool(is_so) => Some(if *is_so { "yes" } else { "no" }.into()),
        Value::Array(items) => Some(items.iter().filter_map(plain).collect::<Vec<_>>().join(",")),
        other => Some(other.to_string()),
    }
}

pub fn time(value: &Value) -> Option<String> {
    Some(
        Timestamp::from_millisecond(value.as_i64()?)
            .ok()?
            .to_zoned_datetime(TimeZone::system())
            .strftime("%F %T")
            .to_string(),
    )
}

fn seconds(value: &Value) -> Option<String> {
    Some(match value.as_u64()? {
        0 => "expired".into(),
        // A form login has no end that we know of.
        0xffff_ffff.. => return None,
        seconds => HumanDuration(Duration::from_secs(seconds)).to_string(),
    })
}

pub fn size(value: &Value) -> Option<String> {
    Some(HumanBytes(value.as_u64()?).to_string())
}
