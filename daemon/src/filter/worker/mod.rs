//! The inside of a worker process. It reads an order (a line of JSON, then the input), and answers
//! with a byte of flags, a `u32` length and the text.

mod forms;
mod jq;
mod markdown;
mod outline;
mod values;

use std::io::{self, BufRead, Read, Write};
use std::ops::Range;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use dom_query::{Document, Matcher};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::config::MAX_BODY;
use crate::document::Framing;
use crate::error::excerpt;
use crate::filter::{Filters, Format};

pub(super) const TIME_LIMIT: Duration = Duration::from_millis(4500);
const MEMORY_LIMIT: usize = 900 << 20;
pub(super) const OUT_OF_MEMORY: i32 = 3;

/// The text is an error's message.
pub(super) const FAILED: u8 = 1;
/// The worker has grown too large to be worth keeping.
pub(super) const WORN_OUT: u8 = 2;
const WORN_OUT_AT: usize = 96 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub task: Task,
    pub input_bytes: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    Filter(Filters, Source),
    Outline,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Source {
    pub framing: Option<Framing>,
    pub is_cut: bool,
    pub media_type: String,
    pub pages: Vec<(Url, Range<usize>)>,
}

/// A filter's text, or the message for its caller.
type Filtered<T = String> = Result<T, String>;

/// Serves orders until the daemon hangs up.
pub fn run() -> io::Result<()> {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, setpriority_process, setrlimit};
        // Small calls come first; and a core file would hold a response's body.
        let _ = (
            setpriority_process(None, crate::offload::BULK_NICENESS),
            setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) }),
        );
    }
    let (busy, changes) = mpsc::sync_channel(2);
    std::thread::spawn(move || watch(&changes));

    let (mut stdin, mut stdout, mut line) = (io::stdin().lock(), io::stdout().lock(), String::new());
    while stdin.read_line(&mut line)? > 0 {
        let Order { task, input_bytes } = serde_json::from_str(&std::mem::take(&mut line))?;
        let mut input = vec![0; input_bytes];
        stdin.read_exact(&mut input)?;
        let input = Bytes::from(input);
        let _ = busy.send(());
        let (mut flags, text) = match task {
            Task::Filter(filters, source) => filter(&filters, &source, &input),
            Task::Outline => outline::outline(&input),
        }
        .map_or_else(|message| (FAILED, message), |text| (0, text));
        let _ = busy.send(());
        if memory() > WORN_OUT_AT {
            flags |= WORN_OUT;
        }
        stdout.write_all(&[&[flags][..], &(text.len() as u32).to_be_bytes(), text.as_bytes()].concat())?;
        stdout.flush()?;
    }
    Ok(())
}

/// Ends the process when a task outgrows its memory, or outlives a daemon that would have stopped it.
/// It is told as each task starts and ends, and sleeps in between.
fn watch(changes: &mpsc::Receiver<()>) {
    while changes.recv().is_ok() {
        let started = Instant::now();
        while changes.recv_timeout(Duration::from_millis(5)) == Err(RecvTimeoutError::Timeout) {
            if memory() > MEMORY_LIMIT || started.elapsed() > TIME_LIMIT + Duration::from_millis(400) {
                std::process::exit(OUT_OF_MEMORY);
            }
        }
    }
}

fn memory() -> usize {
    memory_stats::memory_stats().map_or(0, |usage| usage.physical_mem)
}

fn filter(filters: &Filters, source: &Source, input: &Bytes) -> Filtered {
    let reads_html = filters.select.is_some() || matches!(filters.format, Some(Format::Markdown | Format::Forms));
    let program = filters.jq.as_deref().map(jq::Program::compile).transpose()?;
    let mut results = Vec::new();
    let mut size = 0;
    for (url, range) in &source.pages {
        let page = &input.slice(range.clone());
        let text = match &program {
            Some(program) if reads_html => html(filters, &program.run(page, source, jq::Strings::Bare)?, url)?,
            Some(program) => program.run(page, source, jq::Strings::Quoted)?,
            None if page.trim_ascii_start().starts_with(b"%PDF-") => pdf(filters, page)?,
            None if filters.select.is_none()
                && filters.format == Some(Format::Markdown)
                && !is_html(source, page)
                && let Ok(text) = str::from_utf8(page) =>
            {
                text.to_owned()
            }
            None => html(
                filters,
                str::from_utf8(page).map_err(|_| "this filter needs HTML or a PDF, and the body is binary")?,
                url,
            )?,
        };
        size += text.len();
        check_size(size)?;
        results.extend(Some(text).filter(|text| !text.is_empty()));
    }
    Ok(results.join("\n"))
}

/// Any other text is already as near to markdown as it will get.
fn is_html(source: &Source, page: &[u8]) -> bool {
    source.media_type.contains("html") || (source.media_type.is_empty() && page.trim_ascii_start().starts_with(b"<"))
}

fn check_size(bytes: usize) -> Filtered<()> {
    if bytes as u64 > MAX_BODY { Err("the filter's output is over 64 MiB; make it select less".into()) } else { Ok(()) }
}

fn html(filters: &Filters, text: &str, url: &Url) -> Filtered {
    let page = Document::from(text);
    let base = page.base_uri().and_then(|base| url.join(&base).ok()).unwrap_or_else(|| url.clone());
    let selected = filters.select.as_deref().map(|selector| {
        let matcher = Matcher::new(selector).map_err(|_| bad_selector(selector));
        matcher.map(|matcher| page.select_matcher(&matcher).nodes().to_vec())
    });
    match (filters.format, selected.transpose()?) {
        (Some(Format::Markdown), selected) => markdown::convert(&page, selected, url, &base),
        (Some(Format::Forms), selected) => Ok(forms::describe(&page, selected, url, &base)),
        (_, selected) => {
            let mut lines = String::new();
            for element in selected.unwrap_or_default() {
                lines.extend([if lines.is_empty() { "" } else { "\n" }, &element.html()]);
                check_size(lines.len())?;
            }
            Ok(lines)
        }
    }
}

/// The parser gives no position, so the longest start that does parse marks the place.
fn bad_selector(selector: &str) -> String {
    let ends = selector.char_indices().map(|(end, _)| end).take(1000);
    let (good, rest) =
        selector.split_at(ends.filter(|end| Matcher::new(&selector[..*end]).is_ok()).last().unwrap_or(0));
    format!(
        "`select` is not a CSS selector from character {} on: `{good}⟨here⟩{}`",
        good.chars().count() + 1,
        excerpt(rest)
    )
}

fn pdf(filters: &Filters, bytes: &[u8]) -> Filtered {
    if filters.select.is_some() || filters.format != Some(Format::Markdown) {
        return Err("the body is a PDF: use `format: \"markdown\"` alone for its text".into());
    }
    let text = pdf_extract::extract_text_from_mem(bytes).map_err(|error| format!("the PDF cannot be read: {error}"))?;
    Ok(text.trim().to_owned())
}
