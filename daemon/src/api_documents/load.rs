//! Getting the index of an API's document: from memory, from the database, or by reading the document.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::source::ApiSource;
use crate::api::Api;
use crate::api_cache::{Indexed, Loaded};
use crate::call::Call;
use crate::document::Document;
use crate::error::{Result, internal};
use crate::store::ApiIndexRow;
use crate::{json, offload};

/// A document on a server is trusted for this many times as long as it took to check, within `TRUSTED_FOR`.
const TRUST_FACTOR: u32 = 200;
const TRUSTED_FOR: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(600)];

pub async fn load(call: &Call, source: &ApiSource) -> Result<Loaded> {
    let key = source.fingerprint(call);
    let slot = call.api_cache().slot_for(&key);
    let mut slot = slot.lock().await;
    if slot.is_none() {
        *slot = restore(call, source, &key).await;
    }
    let is_current = |indexed: &&Indexed| !source.is_file() && Instant::now() < indexed.trusted_until;
    if let Some(indexed) = slot.as_ref().filter(is_current) {
        return Ok(indexed.loaded.clone());
    }
    let started = Instant::now();
    let known = slot.as_ref().and_then(|indexed| serde_json::from_str(&indexed.version).ok());
    let read = source.read_if_changed(call, known.as_ref()).await;
    let trusted_until = Instant::now() + (started.elapsed() * TRUST_FACTOR).clamp(TRUSTED_FOR[0], TRUSTED_FOR[1]);
    let fresh = match read {
        Ok(Some((document, version))) => {
            let version = json::text(&version);
            index(call, source, &key, &document, &version).await.map(|api| Some((api, version)))
        }
        other => other.map(|_| None),
    };
    let indexed = match (fresh, slot.take()) {
        (Ok(Some((api, version))), _) => Indexed { loaded: Loaded { api, warning: None }, version, trusted_until },
        (Err(error), None) => return Err(error),
        (Ok(None), None) => return Err(internal("a document that was never read has not changed")),
        (outcome, Some(Indexed { loaded, version, .. })) => {
            let warning = outcome.err().map(|error| format!("This is an earlier copy of the document, since {error}"));
            Indexed { loaded: Loaded { warning, ..loaded }, version, trusted_until }
        }
    };
    call.api_cache().note_size(&key, indexed.loaded.api.size());
    Ok(slot.insert(indexed).loaded.clone())
}

pub async fn forget(call: &Call, profile: &str) -> Result<()> {
    call.api_cache().store().delete_api_index(profile.to_owned()).done().await
}

async fn restore(call: &Call, source: &ApiSource, key: &str) -> Option<Indexed> {
    let row =
        call.api_cache().store().api_index(source.stored_under()?.to_owned(), key.to_owned()).done().await.ok()??;
    let api = offload::blocking(move || serde_json::from_str(&row.json)).await.ok()?;
    Some(Indexed { loaded: Loaded { api, warning: None }, version: row.version, trusted_until: Instant::now() })
}

async fn index(call: &Call, source: &ApiSource, key: &str, document: &Document, version: &str) -> Result<Arc<Api>> {
    let indexed = call.responses().index_api(document, source.is_graphql(), call.allowance()).await;
    let json = indexed.map_err(|error| source.unusable(error))?;
    let (api, json) = offload::blocking(move || (serde_json::from_str(&json), json)).await;
    if let Some(profile) = source.stored_under() {
        call.api_cache().store().save_api_index(
            profile.into(),
            key.into(),
            ApiIndexRow { version: version.to_owned(), json },
        );
    }
    api.map_err(internal)
}
