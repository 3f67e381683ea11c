//! `get`, `post` and the rest, and `download`. The daemon reads curl's options; here we act only
//! on those that concern the terminal or this client's settings.

use std::io;

use anyhow::{Context, Result, bail};
use base64::prelude::*;
use clap::{ArgMatches, Args, FromArgMatches};
use http_mcp::connection::{self, Connection};
use http_mcp::terminal;
use http_mcp_proto::results::{
    AbortReason, BodyEncoding, ErrorKind, Failure, Head, SavedFile, TransferEvent, TransferOrder, Transferred,
};
use http_mcp_proto::{Command, FromDaemon, Home};
use indicatif::{HumanBytes, ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::body::{self, BodyWriter};
use super::errand::ErrandOptions;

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
    errand: ErrandOptions,
    #[command(flatten)]
    curl: CurlOptions,
}

#[derive(Args)]
pub struct Request {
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
        let mut copy = NamedTempFile::with_prefix(http_mcp_daemon::COPY_OF_STDIN)?;
        io::copy(&mut io::stdin(), &mut copy).context("cannot copy standard input")?;
        value.replace_range(value.len() - 1.., &copy.path().to_string_lossy());
        Ok(Some(copy))
    }
}

/// `verb` is the command's own method; `-X` and `-I` override it, as they do curl's.
pub fn send(verb: Option<&str>, Request { target }: Request) -> Result<()> {
    let curl = &target.curl;
    let action = if !curl.has("request") && !curl.has("head") { verb } else { None };
    let shows_head = curl.has("include") || curl.has("head") || action == Some("head");
    let writer = BodyWriter::new(curl.value("output").filter(|path| *path != "-"));
    let bar = progress_bar(curl.has("silent") || writer.is_terminal());
    let mut printer = Printer {
        writer,
        bar: bar.clone(),
        shows_head,
        is_verbose: curl.has("verbose"),
        hides_error_body: curl.has("fail"),
        fails_on_error: curl.has("fail") || curl.has("fail-with-body"),
        status: 0,
    };
    let result = transfer::<Transferred>(json!({ "action": action }), target, &bar, |step| match step {
        Step::Head(head) => printer.begin(&head),
        Step::Chunk(bytes) => {
            bar.inc(bytes.len() as u64);
            printer.writer.write(bytes)
        }
    });
    // A filtered body comes whole, in the result.
    match &result {
        Ok(Transferred { head, body: Some(body), body_encoding, .. }) => {
            match head {
                Some(head) => printer.begin(head)?,
                None => printer.writer.open()?,
            }
            printer.write_whole(body, body_encoding.as_ref())?;
        }
        // A file is not replaced by part of an answer.
        Err(error)
            if printer.writer.is_stdout()
                && let Some(Failure { body: Some(body), body_encoding, .. }) = error.downcast_ref() =>
        {
            printer.write_whole(body, body_encoding.as_ref())?
        }
        _ => {}
    }
    printer.writer.finish()?;
    report_on_body(result?)?;
    if printer.fails_on_error && printer.status >= 400 { Err(failed_status(printer.status)) } else { Ok(()) }
}

/// Shows a response as curl's options ask.
struct Printer {
    writer: BodyWriter,
    bar: ProgressBar,
    shows_head: bool,
    is_verbose: bool,
    hides_error_body: bool,
    fails_on_error: bool,
    status: u16,
}

impl Printer {
    fn write_whole(&mut self, body: &str, encoding: Option<&BodyEncoding>) -> Result<()> {
        match encoding {
            Some(BodyEncoding::Base64) => self.writer.write(&BASE64_STANDARD.decode(body)?),
            _ => self.writer.write_lines(body),
        }
    }

    fn begin(&mut self, head: &Head) -> Result<()> {
        self.status = head.status;
        let lines = body::head_lines(head);
        let would_go_unnoticed =
            head.status >= 300 && self.writer.is_terminal() && !self.shows_head && !self.fails_on_error;
        if self.is_verbose || would_go_unnoticed {
            let shown = if self.is_verbose { &lines } else { lines.split_inclusive('\n').next().unwrap_or("") };
            self.bar.suspend(|| eprint!("{}", terminal::defang(shown)));
        }
        if self.hides_error_body && head.status >= 400 {
            return Err(failed_status(head.status));
        }
        show_progress(&self.bar, 0, head.content_length);
        self.writer.begin(head, self.shows_head)
    }
}

/// Says how the body differs from what the server sent. One that stops short is a failure.
fn report_on_body(result: Transferred) -> Result<()> {
    for hop in result.trace {
        terminal::complain(hop);
    }
    if let Some(warning) = result.warning {
        terminal::complain(warning);
    }
    if result.redacted {
        terminal::complain("the response held a profile's secret, which is not shown");
    }
    if result.done == Some(false) {
        return Err(Failure::new(ErrorKind::Timeout, "the condition did not come to hold").into());
    }
    if result.failed > 0 {
        bail!("{} of the items failed", result.failed);
    }
    let (kind, reason) = match result.aborted_reason {
        None | Some(AbortReason::MaxEvents) => return Ok(()),
        Some(AbortReason::Timeout) => (ErrorKind::Timeout, "timeout"),
        Some(AbortReason::MaxBody) => (ErrorKind::TooLarge, "too large"),
    };
    Err(Failure::new(kind, format!("the body is incomplete ({reason})")).into())
}

pub fn download(Download { sha256, target }: Download) -> Result<()> {
    let is_silent = target.curl.has("silent");
    let arguments = json!({
        "action": "download", "output_path": target.curl.value("output"), "overwrite": true, "follow_redirects": true,
        "sha256": sha256,
    });
    let result: Value = transfer(arguments, target, &progress_bar(is_silent), |_| Ok(()))?;
    let report = Transferred::deserialize(&result)?;
    match SavedFile::deserialize(&result) {
        Ok(_) if is_silent || !terminal::is_interactive() => {}
        Ok(SavedFile { bytes, path, .. }) => terminal::say(format_args!("Saved {} to {path}", HumanBytes(bytes)))?,
        // There was a file for each item.
        Err(_) => terminal::say(report.body.as_deref().unwrap_or_default())?,
    }
    report_on_body(report)
}

enum Step<'a> {
    Head(Head),
    Chunk(&'a [u8]),
}

fn transfer<T: DeserializeOwned>(
    mut arguments: Value,
    target: Target,
    bar: &ProgressBar,
    mut step: impl FnMut(Step<'_>) -> Result<()>,
) -> Result<T> {
    let Target { url, session, profile, allow_private, cacert, proxy, errand, mut curl } = target;
    errand.add_to(&mut arguments, &mut curl.0)?;
    let _stdin = curl.spool_stdin()?;
    let mut hello = connection::hello();
    let switch = |is_on: bool| is_on.then(|| "1".to_owned());
    let settings = [
        ("HTTP_ALLOW_PRIVATE", switch(allow_private)),
        ("HTTP_ALLOW_INSECURE_TLS", switch(curl.has("insecure"))),
        ("CURL_CA_BUNDLE", cacert.clone()),
        ("SSL_CERT_FILE", cacert),
        ("http_proxy", proxy.clone()),
        ("https_proxy", proxy),
    ];
    hello.variables.extend(settings.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
    arguments["session"] = session.into();
    arguments["profile"] = profile.into();
    curl.0.push(("url".into(), url));

    let order =
        serde_json::to_string(&TransferOrder { arguments: serde_json::from_value(arguments)?, options: curl.0 })?;
    let mut follow = |message: FromDaemon<'_>| match message {
        FromDaemon::Chunk(bytes) => step(Step::Chunk(bytes)),
        FromDaemon::Event(event) => {
            let TransferEvent { head, progress } = serde_json::from_str(event)?;
            if let Some(progress) = progress {
                show_progress(bar, progress.bytes, progress.total);
            }
            head.map_or(Ok(()), |head| step(Step::Head(head)))
        }
        _ => Ok(()),
    };
    let send = || Connection::open(&Home::locate()?, &hello)?.ask(Command::Transfer(order.clone()), &mut follow);
    let result = super::approvals::asking_here(send);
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

fn show_progress(bar: &ProgressBar, bytes: u64, total: Option<u64>) {
    match total {
        Some(total) => bar.set_length(total),
        None => bar.unset_length(),
    }
    bar.set_position(bytes);
}

fn failed_status(status: u16) -> anyhow::Error {
    Failure { status: Some(status), ..Failure::new(ErrorKind::Protocol, format!("the server answered {status}")) }
        .into()
}
