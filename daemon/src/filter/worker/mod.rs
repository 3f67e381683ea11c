//! The inside of a worker process.

mod find;
mod html;
mod inputs;
mod jq;
mod outline;
mod pdf;
mod pipeline;
mod protocol;
mod query;
mod selector;
mod xml;
mod xml_entities;

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use cpu_time::ProcessTime;
pub use find::Markup;
pub use html::{Entry, Filling, FormEncoding, Submission};
pub use protocol::Notes;
pub(crate) use protocol::{Answer, Order, Source, Task};

use crate::api::Api;
use crate::config::MAX_BODY;

/// Of processor time, so that a busy machine stops no honest filter.
const TIME_LIMIT: Duration = Duration::from_millis(4500);
pub(super) const OUT_OF_TIME: i32 = 4;
const MEMORY_LIMIT: usize = 900 << 20;
pub(super) const OUT_OF_MEMORY: i32 = 3;

/// Of growth since it started.
const WORN_OUT_AT: usize = 96 << 20;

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
    // A pipe of the usual size would take a large body in dozens of turns with the daemon.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(io::stdin(), 1 << 20);
    let memory_at_start = memory();
    let (busy, changes) = mpsc::sync_channel(2);
    std::thread::spawn(move || watch(&changes));

    let mut stdin = io::stdin().lock();
    let mut stdout = io::stdout().lock();
    let mut line = String::new();
    while stdin.read_line(&mut line)? > 0 {
        let Order { task, input_bytes } = serde_json::from_str(&std::mem::take(&mut line))?;
        let mut input = vec![0; input_bytes];
        stdin.read_exact(&mut input)?;

        let _ = busy.send(());
        let mut notes = Notes::default();
        // A document is indexed once, so the memory that this took would only lie idle.
        let is_one_off = matches!(task, Task::IndexOpenapi | Task::IndexGraphql);
        let outcome = perform(task, &input, &mut notes);
        let _ = busy.send(());
        let has_failed = outcome.is_err();
        let text = outcome.unwrap_or_else(|message| message);
        let is_worn_out = is_one_off || memory() > memory_at_start + WORN_OUT_AT;
        let answer = Answer { has_failed, is_worn_out, notes, text_bytes: text.len() };
        stdout.write_all((crate::json::text(&answer) + "\n" + &text).as_bytes())?;
        stdout.flush()?;
    }
    Ok(())
}

pub(crate) fn perform(task: Task, input: &[u8], notes: &mut Notes) -> Filtered {
    let text = || str::from_utf8(input).map_err(|error| error.to_string());
    match task {
        Task::Filter(filters, source) => pipeline::run(&filters, &source, input, notes),
        Task::Find(phrase, markup) => find::passages(text()?, &phrase, markup, notes),
        Task::FillForm(filling, url) => {
            html::fill_form(&filling, text()?, &url, notes).map(|it| crate::json::text(&it))
        }
        Task::IndexOpenapi => index_openapi(text()?).map(|api| crate::json::text(&api)),
        Task::IndexGraphql => Api::from_graphql(text()?).map(|api| crate::json::text(&api)),
        Task::OutlineJson => outline::of_json(text()?),
        Task::OutlineMarkdown => Ok(outline::of_markdown(text()?)),
    }
}

fn index_openapi(text: &str) -> Filtered<Api> {
    let document = match text.trim_start().as_bytes().first() {
        Some(b'<') => return Err("it is a web page; look in that for the URL of the JSON or YAML that it shows".into()),
        Some(b'{') => serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?,
        _ => inputs::read_yaml(text)?.into_iter().next().unwrap_or_default(),
    };
    Api::from_openapi(&document)
}

/// Ends the process when a task outgrows its memory or its time.
/// It is told as each task starts and ends, and sleeps in between.
fn watch(changes: &mpsc::Receiver<()>) {
    while changes.recv().is_ok() {
        let started = ProcessTime::now();
        while changes.recv_timeout(Duration::from_millis(5)) == Err(RecvTimeoutError::Timeout) {
            if memory() > MEMORY_LIMIT {
                std::process::exit(OUT_OF_MEMORY);
            }
            if started.elapsed() > TIME_LIMIT {
                std::process::exit(OUT_OF_TIME);
            }
        }
    }
}

fn memory() -> usize {
    memory_stats::memory_stats().map_or(0, |usage| usage.physical_mem)
}

fn check_size(bytes: usize) -> Filtered<()> {
    if bytes as u64 > MAX_BODY { Err("the filter's output is over 64 MiB; make it select less".into()) } else { Ok(()) }
}
