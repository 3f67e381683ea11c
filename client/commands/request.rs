//! `get`, `post` and the rest, and `download`. The daemon reads curl's options; here we act only
//! on those that concern the terminal or this client's settings.

use std::io;

use anyhow::{Context, Result};
use clap::{ArgMatches, Args, FromArgMatches};
use http_mcp::connection::{self, Connection, Failure};
use http_mcp::terminal;
use http_mcp_proto::{Command, FromDaemon, Home};
use indicatif::{HumanBytes, ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::body::{self, Sink};
use super::text;

#[derive(Args)]
pub struct Target {
    /// The URL; with --profile, a path will do
    #[arg(id = "target", value_name = "URL")]
    url: String,
    /// Keep cookies in this session, which is made if need be
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
    /// Use a profile's credentials
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Allow local and private addresses
    #[arg(long)]
    allow_private: bool,
    /// Trust only the CAs in this file
    #[arg(long, value_name = "FILE")]
    cacert: Option<String>,
    /// Use this proxy
    #[arg(long, short = 'x', value_name = "URL")]
    proxy: Option<String>,
    #[command(flatten)]
    curl: CurlOptions,
}

#[derive(Args)]
pub struct Request {
    /// Filter a JSON body
    #[arg(long, value_name = "PROGRAM")]
    jq: Option<String>,
    #[command(flatten)]
    target: Target,
}

#[derive(Args)]
#[command(mut_arg("output", |output| output.required(true)))]
pub struct Download {
    /// Keep the file only if it has this hash
    #[arg(long, value_name = "HEX")]
    sha256: Option<String>,
    #[command(flatten)]
    target: Target,
}

/// Long names and values, in the order that they were written.
struct CurlOptions(Vec<(String, String)>);

impl Args for CurlOptions {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.next_help_heading("curl's options").args(http_mcp_daemon::curl_options())
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for CurlOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(http_mcp_daemon::curl_options_given(matches)))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|options| *self = options)
    }
}

impl CurlOptions {
    fn value(&self, name: &str) -> Option<&str> {
        self.0.iter().rev().find(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    fn has(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    /// The daemon cannot read our standard input, so an option that names it is pointed at a copy.
    fn spool_stdin(&mut self) -> Result<Option<NamedTempFile>> {
        let reads_stdin = |(name, value): &&mut (String, String)| match name.as_str() {
            "upload-file" => value == "-",
            "data" | "data-ascii" | "data-binary" | "json" => value == "@-",
            "data-urlencode" => value.ends_with("@-") && !value.contains('='),
            "form" => value.ends_with("=@-") || value.ends_with("=<-"),
            _ => false,
        };
        let Some((_, value)) = self.0.iter_mut().find(reads_stdin) else { return Ok(None) };
        let mut copy = NamedTempFile::new()?;
        io::copy(&mut io::stdin(), &mut copy).context("cannot copy standard input")?;
        value.replace_range(value.len() - 1.., &copy.path().to_string_lossy());
        Ok(Some(copy))
    }
}

/// `verb` is the command's own method; `-X` and `-I` override it, as they do curl's.
pub fn send(verb: Option<&str>, Request { jq, target }: Request) -> Result<()> {
    let curl = &target.curl;
    let action = verb.filter(|_| !curl.has("request") && !curl.has("head"));
    let shows_head = curl.has("include") || curl.has("head") || action == Some("head");
    let (is_verbose, hides_errors, fails) =
        (curl.has("verbose"), curl.has("fail"), curl.has("fail") || curl.has("fail-with-body"));
    let mut sink = Sink::new(curl.value("output").filter(|path| *path != "-"));
    let bar = progress_bar(curl.has("silent") || sink.is_terminal());

    let begin = |head: &Value, sink: &mut Sink| {
        let status = head["status"].as_u64().unwrap_or(0);
        if is_verbose || (status >= 300 && sink.is_terminal() && !shows_head && !fails) {
            let lines = body::head_lines(head);
            bar.suspend(|| {
                eprint!(
                    "{}",
                    terminal::defang(if is_verbose {
                        &lines
                    } else {
                        lines.split_inclusive('\n').next().unwrap_or("")
                    })
                )
            });
        }
        if hides_errors && status >= 400 {
            return Err(failed_status(status));
        }
        bar.set_position(0);
        head["content_length"].as_u64().map_or_else(|| bar.unset_length(), |length| bar.set_length(length));
        sink.begin(head, shows_head).map(|()| status)
    };
    let mut status = 0;
    let result = transfer(json!({ "action": action, "jq": jq }), target, &bar, |message| match message {
        Step::Head(head) => begin(head, &mut sink).map(|began| status = began),
        Step::Chunk(bytes) => {
            bar.inc(bytes.len() as u64);
            sink.write(bytes)
        }
    });
    // A filtered body comes whole, in the result.
    if let Ok(result) = &result
        && let Some(lines) = result["body"].as_str()
    {
        status = begin(result, &mut sink)?;
        sink.write_lines(lines)?;
    }
    sink.finish()?;
    if let Some(reason) = result?["aborted_reason"].as_str() {
        return Err(Failure {
            error: reason.into(),
            message: format!("the body is incomplete ({reason})"),
            status: None,
        }
        .into());
    }
    if fails && status >= 400 { Err(failed_status(status)) } else { Ok(()) }
}

pub fn download(Download { sha256, target }: Download) -> Result<()> {
    let is_silent = target.curl.has("silent");
    let arguments = json!({ "action": "download", "output_path": target.curl.value("output"), "overwrite": true, "follow_redirects": true, "sha256": sha256 });
    let saved = transfer(arguments, target, &progress_bar(is_silent), |_| Ok(()))?;
    if is_silent || !terminal::is_interactive() {
        return Ok(());
    }
    terminal::say(format_args!(
        "Saved {} to {}",
        HumanBytes(saved["bytes"].as_u64().unwrap_or(0)),
        text(&saved["path"])
    ))
}

enum Step<'a> {
    Head(&'a Value),
    Chunk(&'a [u8]),
}

fn transfer(
    mut arguments: Value,
    target: Target,
    bar: &ProgressBar,
    mut step: impl FnMut(Step<'_>) -> Result<()>,
) -> Result<Value> {
    let Target { url, session, profile, allow_private, cacert, proxy, mut curl } = target;
    let _stdin = curl.spool_stdin()?;
    let mut hello = connection::hello();
    let switch = |is_on: bool| is_on.then(|| "1".to_owned());
    let settings = [
        ("HTTP_ALLOW_PRIVATE", switch(allow_private)),
        ("HTTP_ALLOW_INSECURE_TLS", switch(curl.has("insecure"))),
        ("SSL_CERT_FILE", cacert),
        ("http_proxy", proxy.clone()),
        ("https_proxy", proxy),
    ];
    hello.variables.extend(settings.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
    (arguments["session"], arguments["profile"]) = (session.into(), profile.into());
    curl.0.push(("url".into(), url));

    let order = json!({ "arguments": arguments, "options": curl.0 }).to_string();
    let result = Connection::open(&Home::locate()?, &hello)?.ask(Command::Transfer(order), |message| match message {
        FromDaemon::Chunk(bytes) => step(Step::Chunk(bytes)),
        FromDaemon::Event(event) => match serde_json::from_str::<Value>(event)? {
            event if event["head"].is_object() => step(Step::Head(&event["head"])),
            event => {
                event["progress"]["total"].as_u64().map_or_else(|| bar.unset_length(), |total| bar.set_length(total));
                bar.set_position(event["progress"]["bytes"].as_u64().unwrap_or(0));
                Ok(())
            }
        },
        _ => Ok(()),
    });
    bar.finish_and_clear();
    result
}

/// Drawn on standard error, and only if that is a terminal.
fn progress_bar(is_hidden: bool) -> ProgressBar {
    let target = if is_hidden { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
    let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left")
        .expect("a valid template");
    ProgressBar::with_draw_target(None, target).with_style(style)
}

fn failed_status(status: u64) -> anyhow::Error {
    Failure { error: "protocol".into(), message: format!("the server answered {status}"), status: Some(status) }.into()
}
