//! One budget for the bodies that are in memory, and each caller's fair share of it and of the filters.
//!
//! A body grows freely while there is room. When there is none, it waits for room or for one of a few
//! turns to go over. A call with a turn never waits again, so some call can always finish.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::error::{Because, Error, Kind, Result};

const ROOM_FOR_LARGE: usize = 256 << 20;
/// More, so that a crowd of large bodies keeps no small one waiting.
const ROOM_FOR_SMALL: usize = 512 << 20;
const ROOM_IN_ALL: usize = 1 << 30;
/// A call that holds no more than this never waits.
const TINY: usize = 64 << 10;
const SMALL: usize = 512 << 10;
const TURNS: usize = 4;
const TURNS_PER_CALLER: usize = 2;
/// One fewer than there are workers.
const FILTERS_PER_CALLER: usize = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(600);

static USED: AtomicUsize = AtomicUsize::new(0);
static TURNS_TO_GO_OVER: Semaphore = Semaphore::const_new(TURNS);
static MAY_HAVE_ROOM: Notify = Notify::const_new();

/// What all of one caller's calls have together.
pub struct Share {
    turns: Arc<Semaphore>,
    filters: Semaphore,
}

impl Share {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            turns: Arc::new(Semaphore::new(TURNS_PER_CALLER)),
            filters: Semaphore::new(FILTERS_PER_CALLER),
        })
    }

    /// Background jobs count as one caller.
    pub fn of_jobs() -> Arc<Self> {
        static OF_JOBS: LazyLock<Arc<Share>> = LazyLock::new(Share::new);
        Arc::clone(&OF_JOBS)
    }
}

/// One call's part of the budget.
pub struct Allowance {
    share: Arc<Share>,
    held: Mutex<HeldMemory>,
}

/// Given back when it is dropped.
#[derive(Default)]
pub struct HeldMemory {
    bytes: usize,
    turn: Option<(OwnedSemaphorePermit, SemaphorePermit<'static>)>,
}

/// Whether a body is sure to stay within a few mebibytes.
#[derive(Clone, Copy, PartialEq)]
pub enum Growth {
    Bounded,
    Large,
}

impl Allowance {
    pub fn new(share: Arc<Share>) -> Self {
        Self { share, held: Mutex::default() }
    }

    /// Takes `bytes` more, if that needs no wait.
    pub fn try_grow(&self, bytes: usize, growth: Growth) -> bool {
        let mut held = self.held.lock();
        let room = match held.bytes + bytes {
            _ if held.turn.is_some() => usize::MAX,
            size if size <= SMALL || growth == Growth::Bounded => ROOM_FOR_SMALL,
            _ => ROOM_FOR_LARGE,
        };
        held.grow_within(bytes, room)
    }

    pub async fn grow(&self, bytes: usize, growth: Growth) -> Result<()> {
        let room = async {
            loop {
                let changed = MAY_HAVE_ROOM.notified();
                if self.try_grow(bytes, growth) {
                    return;
                }
                changed.await;
            }
        };
        let turn = async {
            let own = Arc::clone(&self.share.turns).acquire_owned().await.ok();
            let turn = own.zip(TURNS_TO_GO_OVER.acquire().await.ok());
            self.held.lock().turn = turn;
            MAY_HAVE_ROOM.notify_waiters();
            tokio::time::sleep(LONGEST_WAIT).await;
        };
        tokio::select! {
            biased;
            () = room => Ok(()),
            () = turn => Err(no_room()),
            () = tokio::time::sleep(LONGEST_WAIT) => Err(no_room()),
        }
    }

    /// For bytes that cannot wait, since others wait for whatever makes them.
    pub fn grow_or_refuse(&self, bytes: usize) -> Result<()> {
        if self.held.lock().grow_within(bytes, ROOM_IN_ALL) { Ok(()) } else { Err(no_room()) }
    }

    pub fn bytes(&self) -> usize {
        self.held.lock().bytes
    }

    /// For a body that has been dropped while its call goes on.
    pub fn give_back(&self, bytes: usize) {
        let mut held = self.held.lock();
        let bytes = bytes.min(held.bytes);
        held.bytes -= bytes;
        // An idle call must not sit on a turn that others wait for.
        let turn = if held.bytes <= SMALL { held.turn.take() } else { None };
        drop(HeldMemory { bytes, turn });
    }

    /// Gives back all but a reply's bytes, which are held until it has been written.
    pub fn keep_for_reply(&self, bytes: usize) -> HeldMemory {
        let mut earlier = std::mem::take(&mut *self.held.lock());
        let mut kept = HeldMemory::default();
        if bytes > TINY {
            kept.grow_within(bytes, usize::MAX);
            kept.turn = earlier.turn.take();
        }
        kept
    }

    pub async fn turn_to_filter(&self) -> Option<SemaphorePermit<'_>> {
        self.share.filters.acquire().await.ok()
    }
}

impl HeldMemory {
    fn grow_within(&mut self, bytes: usize, room: usize) -> bool {
        if self.bytes + bytes > TINY && USED.load(Ordering::Relaxed) + bytes > room {
            return false;
        }
        USED.fetch_add(bytes, Ordering::Relaxed);
        self.bytes += bytes;
        true
    }
}

impl Drop for HeldMemory {
    fn drop(&mut self) {
        USED.fetch_sub(self.bytes, Ordering::Relaxed);
        crate::allocator::note_freed();
        if self.bytes > TINY {
            MAY_HAVE_ROOM.notify_waiters();
        }
    }
}

fn no_room() -> Error {
    Kind::Busy.because("too many large bodies are in memory, or waiting to be read; ask for less, or call again later")
}
