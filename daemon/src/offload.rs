//! Keeps slow work off the thread that serves every agent's small calls.

/// Work on fewer bytes than this costs less than the trip to another thread.
const INLINE_BYTES: usize = 128 << 10;

/// Runs work that waits on the disk or burns the processor.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop this task too.
        Err(_) => std::future::pending().await,
    }
}

/// Runs work whose cost grows with `bytes`.
pub async fn sized<T: Send + 'static>(bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
    if bytes < INLINE_BYTES { work() } else { blocking(work).await }
}
