//! mimalloc keeps a large body's pages for the next one, where the system's allocator gives them back and has
//! them zeroed again. It is for Linux only: elsewhere every shim stays in this executable, and would keep them too.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const KEPT_FOR: Duration = Duration::from_secs(1);

/// Has free pages given back soon. By itself mimalloc does that only in the course of more work.
pub fn note_freed() {
    static IS_DUE: AtomicBool = AtomicBool::new(false);
    if cfg!(target_os = "linux")
        && let Ok(runtime) = tokio::runtime::Handle::try_current()
        && !IS_DUE.swap(true, Ordering::Relaxed)
    {
        runtime.spawn(async {
            tokio::time::sleep(KEPT_FOR).await;
            IS_DUE.store(false, Ordering::Relaxed);
            #[cfg(target_os = "linux")]
            mimalloc::collect(true);
        });
    }
}
