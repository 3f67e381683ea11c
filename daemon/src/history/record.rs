//! Past calls. They reach the disk in batches, so that no call waits for it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::error::Result;
use crate::store::{HistoryRow, Store};

const MOST_ROWS: u32 = 10_000;
const SAVED_WITHIN: Duration = Duration::from_secs(1);

pub struct Record {
    store: Store,
    unsaved: Mutex<VecDeque<HistoryRow>>,
}

impl Record {
    pub fn new(store: Store) -> Self {
        Self { store, unsaved: Mutex::default() }
    }

    pub fn add(self: &Arc<Self>, row: HistoryRow) {
        tracing::debug!(agent = ?row.agent, method = row.method, url = row.url, status = row.status, error = row.error, ms = row.duration_ms);
        let mut unsaved = self.unsaved.lock();
        if unsaved.is_empty() {
            let record = Arc::clone(self);
            tokio::spawn(async move {
                tokio::time::sleep(SAVED_WITHIN).await;
                record.save();
            });
        } else if unsaved.len() >= MOST_ROWS as usize {
            unsaved.pop_front();
        }
        unsaved.push_back(row);
    }

    pub fn save(&self) {
        let rows = std::mem::take(&mut *self.unsaved.lock());
        if !rows.is_empty() {
            self.store.add_history(rows, MOST_ROWS);
        }
    }

    pub async fn newest(&self, most: Option<u32>) -> Result<Vec<HistoryRow>> {
        self.save();
        self.store.history(most.unwrap_or(MOST_ROWS)).done().await
    }
}
