//! The pool of worker processes. A jq program has no step limit and a stack overflow cannot be
//! caught, so neither jq nor any document's parser runs in the daemon that every agent shares.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::Semaphore;

use super::worker::{Answer, OUT_OF_MEMORY, OUT_OF_TIME, Order, Source, Task};
use super::{Filling, Filters, Markup, Notes, Submission};
use crate::budget::Allowance;
use crate::document::Document;
use crate::error::{Because, Kind, Result};
use crate::{json, offload};

const MOST_BUSY: usize = 4;
const MOST_IDLE: usize = 2;
/// An outline is made beside the filters, since a call that asked for none must not wait for them.
const MOST_OUTLINES: usize = 2;
const WAIT_FOR_OUTLINE: Duration = Duration::from_millis(250);
/// A worker limits its own processor time. This is for one that gets none.
const LONGEST_TASK: Duration = Duration::from_secs(50);

pub struct WorkerPool {
    turns: Semaphore,
    outline_turns: Semaphore,
    idle: Mutex<Vec<Child>>,
}

impl Default for WorkerPool {
    fn default() -> Self {
        Self { turns: Semaphore::new(MOST_BUSY), outline_turns: Semaphore::new(MOST_OUTLINES), idle: Mutex::default() }
    }
}

impl WorkerPool {
    pub async fn filter(
        &self,
        document: &Document,
        filters: &Filters,
        allowance: &Allowance,
    ) -> Result<(String, Notes)> {
        self.run_in_turn(Task::Filter(filters.clone(), Source::of(document)), document.data.as_bytes(), allowance).await
    }

    /// Fails if a program or a selector is wrong.
    pub async fn check(&self, filters: &Filters, allowance: &Allowance) -> Result<()> {
        self.run_in_turn(Task::Filter(filters.clone(), Source::of_no_pages()), &[], allowance).await.map(drop)
    }

    pub async fn fill_form(&self, page: &Document, filling: &Filling, allowance: &Allowance) -> Result<Submission> {
        let task = Task::FillForm(filling.clone(), page.pages[0].0.clone());
        let (submission, _) = self.run_in_turn(task, page.data.as_bytes(), allowance).await?;
        serde_json::from_str(&submission).map_err(|error| Kind::Internal.because(error))
    }

    pub async fn index_api(&self, document: &Document, is_graphql: bool, allowance: &Allowance) -> Result<String> {
        let task = if is_graphql { Task::IndexGraphql } else { Task::IndexOpenapi };
        Ok(self.run_in_turn(task, document.data.as_bytes(), allowance).await?.0)
    }

    pub async fn find(
        &self,
        text: &str,
        phrase: &str,
        markup: Markup,
        allowance: &Allowance,
    ) -> Result<(String, Notes)> {
        self.run_in_turn(Task::Find(phrase.to_owned(), markup), text.as_bytes(), allowance).await
    }

    /// Of markdown, or else of JSON.
    pub async fn outline(&self, text: &str, markup: Markup) -> Option<String> {
        let _turn = tokio::time::timeout(WAIT_FOR_OUTLINE, self.outline_turns.acquire()).await.ok()?;
        let task = if markup == Markup::Markdown { Task::OutlineMarkdown } else { Task::OutlineJson };
        let (outline, _) = self.run(task, text.as_bytes()).await.ok()?;
        (!outline.is_empty()).then_some(outline)
    }

    async fn run_in_turn(&self, task: Task, input: &[u8], allowance: &Allowance) -> Result<(String, Notes)> {
        let _among_callers_own = allowance.turn_to_filter().await;
        let _among_all = self.turns.acquire().await;
        let (text, notes) = self.run(task, input).await?;
        allowance.grow_or_refuse(text.len())?;
        Ok((text, notes))
    }

    async fn run(&self, task: Task, input: &[u8]) -> Result<(String, Notes)> {
        // Dropping the worker, as a cancelled call or a timeout does, kills it.
        let mut worker = self
            .take()
            .map_err(|error| Kind::Busy.because(format!("cannot start a filter process: {error}; call again")))?;
        let order = json::text(&Order { task, input_bytes: input.len() }) + "\n";
        let (answer, text) = match tokio::time::timeout(LONGEST_TASK, converse(&mut worker, &order, input)).await {
            Ok(Ok(answer)) => answer,
            Ok(Err(_)) => return Err(Kind::Filter.because(cause_of_death(worker).await)),
            Err(_) => {
                return Err(
                    Kind::Filter.because("the filter was stopped after 50 s; the machine is very busy, so try again")
                );
            }
        };
        if !answer.is_worn_out {
            self.keep(worker);
        }
        let text = offload::blocking_if_large(text.len(), move || String::from_utf8(text))
            .await
            .map_err(|error| Kind::Internal.because(error))?;
        if answer.has_failed {
            let cause =
                if answer.notes.errors.is_empty() { "" } else { "the server answered with `errors`, and then " };
            let text = format!("{cause}{text}");
            return Err(Kind::Filter.because(text).with(|details| details.errors = answer.notes.errors));
        }
        Ok((text, answer.notes))
    }

    fn keep(&self, worker: Child) {
        let mut idle = self.idle.lock();
        if idle.len() < MOST_IDLE {
            idle.push(worker);
        }
    }

    fn take(&self) -> io::Result<Child> {
        while let Some(mut worker) = self.idle.lock().pop() {
            if matches!(worker.try_wait(), Ok(None)) {
                return Ok(worker);
            }
        }
        // On Linux this still names our own release after an upgrade has replaced the file.
        let executable =
            if cfg!(target_os = "linux") { PathBuf::from("/proc/self/exe") } else { std::env::current_exe()? };
        let mut command = Command::new(executable);
        #[cfg(unix)]
        command.arg0("http-mcp");
        command.arg("worker").env_clear().envs(http_mcp_proto::launch::session_environment());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn()
    }
}

async fn converse(worker: &mut Child, order: &str, input: &[u8]) -> io::Result<(Answer, Vec<u8>)> {
    let (stdin, stdout) = worker.stdin.as_mut().zip(worker.stdout.as_mut()).ok_or(io::ErrorKind::BrokenPipe)?;
    stdin.write_all(order.as_bytes()).await?;
    stdin.write_all(input).await?;
    stdin.flush().await?;
    let mut stdout = BufReader::new(stdout);
    let mut line = String::new();
    stdout.read_line(&mut line).await?;
    let answer: Answer = serde_json::from_str(&line)?;
    let mut text = vec![0; answer.text_bytes];
    stdout.read_exact(&mut text).await?;
    Ok((answer, text))
}

async fn cause_of_death(mut worker: Child) -> &'static str {
    match worker.wait().await.ok().and_then(|status| status.code()) {
        Some(OUT_OF_MEMORY) => "the filter was stopped at 900 MiB of memory; simplify it, or ask the server for less",
        Some(OUT_OF_TIME) => "the filter was stopped after 4.5 s; simplify it, or ask the server for less",
        _ => "the filter crashed: the document is malformed or nested too deeply, or the program recurses without end",
    }
}
