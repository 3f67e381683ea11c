//! The options that are the tool's own arguments under the same names.

use anyhow::{Context, Result};
use clap::Args;
use serde::Serialize;
use serde_json::Value;

#[derive(Args, Serialize)]
#[command(next_help_heading = "Reading")]
pub struct ErrandOptions {
    /// Filter the body: JSON, CSV, YAML, TOML, XML or text
    #[arg(long, value_name = "PROGRAM")]
    jq: Option<String>,
    /// What --jq reads the body as: json, csv, tsv, yaml, toml, xml or text
    #[arg(long, value_name = "FORMAT")]
    parse: Option<String>,
    /// Run --jq once, on the array of all pages, events or items
    #[arg(long)]
    slurp: bool,
    /// Keep the elements that match
    #[arg(long, value_name = "CSS")]
    select: Option<String>,
    /// markdown, forms, or text, which also unquotes jq's strings
    #[arg(long)]
    format: Option<String>,
    /// Keep the passages that hold this
    #[arg(long, value_name = "TEXT")]
    find: Option<String>,
    /// Follow a listing this far
    #[arg(long, value_name = "COUNT")]
    max_pages: Option<u64>,
    /// Find the next page by jq
    #[arg(long, value_name = "PROGRAM")]
    next: Option<String>,
    /// Stop a stream or a WebSocket after this many events
    #[arg(long, value_name = "COUNT")]
    max_events: Option<u64>,
    /// Make the request with this in place of {} in the URL; may be repeated
    #[arg(long, value_name = "ITEM")]
    each: Option<Vec<String>>,
    /// Repeat the request until this jq condition holds
    #[arg(long, value_name = "CONDITION")]
    until: Option<String>,
    /// The pause between those requests [default: 1000]
    #[arg(long, value_name = "MS")]
    every_ms: Option<u64>,
    /// When to give up [default: 50]
    #[arg(long, value_name = "SECONDS")]
    wait_seconds: Option<f64>,
    /// Submit this form of the page, changed by each -d NAME=VALUE
    #[arg(long, value_name = "CSS")]
    submit: Option<String>,
    /// Send this to a ws:// or wss:// URL; may be repeated
    #[arg(long, value_name = "MESSAGE")]
    send: Vec<String>,
    /// Show each hop as it was sent, on standard error
    #[arg(long)]
    trace: bool,
}

impl ErrandOptions {
    /// With `--submit`, this takes the form's values out of curl's options.
    pub fn add_to(self, arguments: &mut Value, curl_options: &mut Vec<(String, String)>) -> Result<()> {
        if self.submit.is_some() {
            for (_, pair) in curl_options.extract_if(.., |(option, _)| option.starts_with("data")) {
                let (name, value) = pair.split_once('=').context("with --submit, -d takes NAME=VALUE")?;
                let values = &mut arguments["form"][name];
                *values = values.as_array().into_iter().flatten().cloned().chain([value.into()]).collect();
            }
        }
        for (name, value) in serde_json::to_value(self)?.as_object().into_iter().flatten() {
            arguments[name] = value.clone();
        }
        Ok(())
    }
}
