//! Getting the index of an API's document: from memory, from the database, or by reading the document.

mod hint;
mod probe;
mod source;

use std::sync::Arc;
use std::time::{Duration, Instant};

use hashlink::LinkedHashMap;
pub use hint::hint_for;
use parking_lot::Mutex;
pub use probe::{draw_challenge, probe};
pub use source::ApiSource;
use source::Version;

use super::Call;
use crate::api::Api;
use crate::error::{Result, internal};
use crate::store::{ApiIndexRow, Store};
use crate::{json, offload};

const MOST_KEPT: usize = 64;
const MOST_BYTES: usize = 128 << 20;
/// A document on a server is trusted for this many times as long as it took to check, within `TRUSTED_FOR`.
const TRUST_FACTOR: u32 = 200;
const TRUSTED_FOR: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(600)];

pub struct Apis {
    store: Store,
    /// By the fingerprint of their source, least recently used first.
    kept: Mutex<LinkedHashMap<String, Kept>>,
}

#[derive(Default)]
struct Kept {
    /// Locked while it is read or checked, so that agents share that work.
    slot: Arc<tokio::sync::Mutex<Option<Indexed>>>,
    bytes: usize,
}

struct Indexed {
    loaded: Loaded,
    version: Version,
    trusted_until: Instant,
}

#[derive(Clone)]
pub struct Loaded {
    pub api: Arc<Api>,
    /// Why it may be out of date.
    pub warning: Option<String>,
}

impl Apis {
    pub fn new(store: Store) -> Self {
        Self { store, kept: Mutex::default() }
    }

    pub async fn load(&self, call: &Call, source: &ApiSource) -> Result<Loaded> {
        let key = source.fingerprint(call);
        let slot = self.slot_for(&key);
        let mut slot = slot.lock().await;
        if slot.is_none() {
            *slot = self.restore(source, &key).await;
        }
        let is_current = |indexed: &&Indexed| !source.is_file() && Instant::now() < indexed.trusted_until;
        if let Some(indexed) = slot.as_ref().filter(is_current) {
            return Ok(indexed.loaded.clone());
        }
        let started = Instant::now();
        let read = source.read_if_changed(call, slot.as_ref().map(|indexed| &indexed.version)).await;
        let trusted_until = Instant::now() + (started.elapsed() * TRUST_FACTOR).clamp(TRUSTED_FOR[0], TRUSTED_FOR[1]);
        let fresh = match read {
            Ok(Some((document, version))) => {
                self.index(call, source, &key, &document, &version).await.map(|api| Some((api, version)))
            }
            other => other.map(|_| None),
        };
        let indexed = match (fresh, slot.take()) {
            (Ok(Some((api, version))), _) => Indexed { loaded: Loaded { api, warning: None }, version, trusted_until },
            (Err(error), None) => return Err(error),
            (Ok(None), None) => return Err(internal("a document that was never read has not changed")),
            (outcome, Some(Indexed { loaded, version, .. })) => {
                let warning =
                    outcome.err().map(|error| format!("This is an earlier copy of the document, since {error}"));
                Indexed { loaded: Loaded { warning, ..loaded }, version, trusted_until }
            }
        };
        self.note_size(&key, indexed.loaded.api.size());
        Ok(slot.insert(indexed).loaded.clone())
    }

    pub async fn forget(&self, profile: &str) -> Result<()> {
        self.store.delete_api_index(profile.to_owned()).done().await
    }

    async fn restore(&self, source: &ApiSource, key: &str) -> Option<Indexed> {
        let row = self.store.api_index(source.stored_under()?.to_owned(), key.to_owned()).done().await.ok()??;
        let version = serde_json::from_str(&row.version).ok()?;
        let api = offload::blocking(move || serde_json::from_str(&row.json)).await.ok()?;
        Some(Indexed { loaded: Loaded { api, warning: None }, version, trusted_until: Instant::now() })
    }

    async fn index(
        &self,
        call: &Call,
        source: &ApiSource,
        key: &str,
        document: &crate::document::Document,
        version: &Version,
    ) -> Result<Arc<Api>> {
        let indexed = call.responses().index_api(document, source.is_graphql(), call.allowance()).await;
        let json = indexed.map_err(|error| source.unusable(error))?;
        let (api, json) = offload::blocking(move || (serde_json::from_str(&json), json)).await;
        if let Some(profile) = source.stored_under() {
            self.store.save_api_index(profile.into(), key.into(), ApiIndexRow { version: json::text(version), json });
        }
        api.map_err(internal)
    }

    fn slot_for(&self, key: &str) -> Arc<tokio::sync::Mutex<Option<Indexed>>> {
        let mut kept = self.kept.lock();
        let entry = kept.remove(key).unwrap_or_default();
        let slot = Arc::clone(&entry.slot);
        kept.insert(key.to_owned(), entry);
        if kept.len() > MOST_KEPT {
            kept.pop_front();
        }
        slot
    }

    fn note_size(&self, key: &str, bytes: usize) {
        let mut kept = self.kept.lock();
        kept.get_mut(key).into_iter().for_each(|entry| entry.bytes = bytes);
        while kept.len() > 1 && kept.values().map(|entry| entry.bytes).sum::<usize>() > MOST_BYTES {
            kept.pop_front();
        }
    }
}
