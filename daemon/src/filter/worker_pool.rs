//! The pool of worker processes. A jq program has no step limit and a stack overflow cannot be
//! caught, so neither jq nor any document's parser runs in the daemon that every agent shares.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::sync::Semaphore;

use super::Filters;
use super::worker::{FAILED, OUT_OF_MEMORY, Order, Source, TIME_LIMIT, Task, WORN_OUT};
use crate::document::Document;
use crate::error::{Because, Kind, Result};
use crate::{json, offload};

const MOST_BUSY: usize = 4;
const MOST_IDLE: usize = 2;

pub struct WorkerPool {
    turns: Semaphore,
    idle: Mutex<Vec<Child>>,
}

impl Default for WorkerPool {
    fn default() -> Self {
        Self { turns: Semaphore::new(MOST_BUSY), idle: Mutex::default() }
    }
}

impl WorkerPool {
    pub async fn filter(&self, document: &Document, filters: &Filters) -> Result<String> {
        let source = Source {
            framing: document.framing(),
            is_cut: document.aborted.is_some(),
            media_type: document.media_type.clone(),
            pages: document.pages.clone(),
        };
        self.run(Task::Filter(filters.clone(), source), document.data.as_bytes()).await
    }

    pub async fn outline(&self, json: &str) -> Result<String> {
        self.run(Task::Outline, json.as_bytes()).await
    }

    async fn run(&self, task: Task, input: &[u8]) -> Result<String> {
        let _turn = self.turns.acquire().await;
        // Dropping the worker, as a cancelled call or a timeout does, kills it.
        let mut worker =
            self.take().map_err(|error| Kind::Internal.because(format!("cannot start a filter process: {error}")))?;
        let order = json::text(&Order { task, input_bytes: input.len() }) + "\n";
        let (flags, text) = match tokio::time::timeout(TIME_LIMIT, converse(&mut worker, &order, input)).await {
            Ok(Ok(answer)) => answer,
            Ok(Err(_)) => return Err(Kind::Filter.because(cause_of_death(worker).await)),
            Err(_) => {
                return Err(
                    Kind::Filter.because("the filter was stopped after 4.5 s; simplify it, or ask the server for less")
                );
            }
        };
        if let Some(mut idle) = Some(self.idle.lock()).filter(|idle| flags & WORN_OUT == 0 && idle.len() < MOST_IDLE) {
            idle.push(worker);
        }
        let text = offload::sized(text.len(), move || String::from_utf8(text))
            .await
            .map_err(|error| Kind::Internal.because(error))?;
        if flags & FAILED == 0 { Ok(text) } else { Err(Kind::Filter.because(text)) }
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

async fn converse(worker: &mut Child, order: &str, input: &[u8]) -> io::Result<(u8, Vec<u8>)> {
    let (stdin, stdout) = worker.stdin.as_mut().zip(worker.stdout.as_mut()).ok_or(io::ErrorKind::BrokenPipe)?;
    stdin.write_all(order.as_bytes()).await?;
    stdin.write_all(input).await?;
    stdin.flush().await?;
    let (flags, length) = (stdout.read_u8().await?, stdout.read_u32().await?);
    let mut text = vec![0; length as usize];
    stdout.read_exact(&mut text).await?;
    Ok((flags, text))
}

async fn cause_of_death(mut worker: Child) -> &'static str {
    match worker.wait().await.ok().and_then(|status| status.code()) {
        Some(OUT_OF_MEMORY) => "the filter was stopped at 900 MiB of memory; simplify it, or ask the server for less",
        _ => "the filter crashed: the document is malformed or nested too deeply, or the program recurses without end",
    }
}
