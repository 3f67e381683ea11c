//! Keeps slow work off the thread that serves every agent's small calls.

use std::sync::OnceLock;

use futures_util::future::BoxFuture;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinError;
use tokio_util::task::AbortOnDropHandle;

/// Work on fewer bytes than this costs less than the trip to another thread.
const INLINE_BYTES: usize = 128 << 10;

/// Lower still, and a filter would miss its time limit whenever the machine is compiling.
#[cfg(unix)]
pub const BULK_NICENESS: i32 = 5;

/// A second thread with its own connections, which gives way when the processor is short.
static BULK: OnceLock<Runtime> = OnceLock::new();

/// `None` while the system has no descriptors or threads to spare; a later call tries again.
fn bulk() -> Option<&'static Runtime> {
    if let Some(runtime) = BULK.get() {
        return Some(runtime);
    }
    let give_way = || {
        // Elsewhere this would slow the whole process.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::setpriority_process(None, BULK_NICENESS);
    };
    let runtime = Builder::new_multi_thread()
        .worker_threads(1)
        .max_blocking_threads(8192)
        .thread_name("bulk")
        .on_thread_start(give_way)
        .enable_all()
        .build();
    if let Err(second) = BULK.set(runtime.ok()?) {
        second.shutdown_background();
    }
    BULK.get()
}

/// Runs a call that may move a great many bytes. Dropping the future drops the call.
pub async fn on_bulk_thread<T: Send + 'static>(call: BoxFuture<'static, T>) -> T {
    match bulk() {
        Some(runtime) => joined(AbortOnDropHandle::new(runtime.spawn(call)).await).await,
        None => call.await,
    }
}

/// Runs work that waits on the disk or burns the processor.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    joined(tokio::task::spawn_blocking(work).await).await
}

/// Runs work whose cost grows with `bytes`.
pub async fn blocking_if_large<T: Send + 'static>(bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
    if bytes < INLINE_BYTES { work() } else { blocking(work).await }
}

async fn joined<T>(outcome: Result<T, JoinError>) -> T {
    match outcome {
        Ok(value) => value,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop this task too.
        Err(_) => std::future::pending().await,
    }
}
