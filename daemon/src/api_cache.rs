//! The indexes of APIs' documents that are in memory.

use std::sync::Arc;
use std::time::Instant;

use hashlink::LinkedHashMap;
use parking_lot::Mutex;

use crate::api::Api;
use crate::store::Store;

const MOST_ENTRIES: usize = 64;
const MOST_BYTES: usize = 128 << 20;

/// Locked while its document is read or checked, so that agents share that work.
pub type Slot = Arc<tokio::sync::Mutex<Option<Indexed>>>;

pub struct ApiCache {
    store: Store,
    /// By the fingerprint of their source, least recently used first.
    entries: Mutex<LinkedHashMap<String, Entry>>,
}

#[derive(Default)]
struct Entry {
    slot: Slot,
    bytes: usize,
}

pub struct Indexed {
    pub loaded: Loaded,
    /// JSON: how to tell whether the document has changed.
    pub version: String,
    pub trusted_until: Instant,
}

#[derive(Clone)]
pub struct Loaded {
    pub api: Arc<Api>,
    /// Why it may be out of date.
    pub warning: Option<String>,
}

impl ApiCache {
    pub fn new(store: Store) -> Self {
        Self { store, entries: Mutex::default() }
    }

    /// Where indexes outlast the daemon.
    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn slot_for(&self, key: &str) -> Slot {
        let mut entries = self.entries.lock();
        let entry = entries.remove(key).unwrap_or_default();
        let slot = Arc::clone(&entry.slot);
        entries.insert(key.to_owned(), entry);
        if entries.len() > MOST_ENTRIES {
            entries.pop_front();
        }
        slot
    }

    pub fn note_size(&self, key: &str, bytes: usize) {
        let mut entries = self.entries.lock();
        if let Some(entry) = entries.get_mut(key) {
            entry.bytes = bytes;
        }
        while entries.len() > 1 && entries.values().map(|entry| entry.bytes).sum::<usize>() > MOST_BYTES {
            entries.pop_front();
        }
    }
}
