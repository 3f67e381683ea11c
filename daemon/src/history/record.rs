//! Past calls. They reach the disk in batches, so that no call waits for it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::error::Result;
use crate::store::{HistoryFilter, HistoryRow, Store};

pub const MOST_ROWS: u32 = 10_000;
/// In rows, so the table may hold this many more than are ever listed.
const PRUNED_EVERY: usize = 1000;
const SAVED_WITHIN: Duration = Duration::from_millis(250);

pub struct Record {
    store: Store,
    unsaved: Mutex<Unsaved>,
    saved_since_pruning: Mutex<usize>,
}

#[derive(Default)]
struct Unsaved {
    rows: VecDeque<HistoryRow>,
    since: Option<Instant>,
}

impl Record {
    pub fn new(store: Store) -> Self {
        Self { store, unsaved: Mutex::default(), saved_since_pruning: Mutex::new(PRUNED_EVERY) }
    }

    /// It replaces any row with the same id.
    pub fn add(&self, row: HistoryRow) {
        let mut unsaved = self.unsaved.lock();
        unsaved.since.get_or_insert_with(Instant::now);
        if unsaved.rows.len() >= MOST_ROWS as usize {
            unsaved.rows.pop_front();
        }
        unsaved.rows.push_back(row);
    }

    pub fn is_saved(&self) -> bool {
        self.unsaved.lock().rows.is_empty()
    }

    pub fn is_due(&self) -> bool {
        self.unsaved.lock().since.is_some_and(|since| since.elapsed() >= SAVED_WITHIN)
    }

    pub fn save(&self) {
        let rows = std::mem::take(&mut *self.unsaved.lock()).rows;
        if rows.is_empty() {
            return;
        }
        let mut saved = self.saved_since_pruning.lock();
        *saved += rows.len();
        self.store.add_history(rows);
        if *saved >= PRUNED_EVERY {
            *saved = 0;
            self.store.prune_history(MOST_ROWS);
        }
    }

    pub async fn search(&self, filter: HistoryFilter) -> Result<Vec<HistoryRow>> {
        self.save();
        self.store.history(filter).done().await
    }
}
