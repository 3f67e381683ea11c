//! Kept responses: views of a document, by id, for `http_read`.

use std::collections::HashMap;
use std::sync::Arc;

use hashlink::LinkedHashMap;
use parking_lot::Mutex;

use super::View;
use crate::clock::{self, Alarm, Millis};
use crate::error::{Because, Kind, Result};
use crate::ids;

const LIFETIME: Millis = 3_600_000;
const MOST_BYTES: usize = 256 << 20;
const MOST_VIEWS: usize = 4096;

pub struct ResponseStore {
    contents: Mutex<Contents>,
    expiry: Alarm,
}

#[derive(Default)]
struct Contents {
    /// Least recently used first.
    views: LinkedHashMap<String, Kept>,
    /// How many views each document has, by its address: its bytes count once.
    views_of_document: HashMap<usize, usize>,
    bytes: usize,
}

struct Kept {
    view: Arc<View>,
    expires_at: Millis,
}

impl ResponseStore {
    pub fn start() -> Arc<Self> {
        let store = Arc::new(Self { contents: Mutex::default(), expiry: Alarm::for_expiry() });
        tokio::spawn(Arc::clone(&store).erase_when_due());
        store
    }

    /// Returns its new id.
    pub fn keep(&self, view: Arc<View>) -> String {
        let id = ids::random::<16>("r_");
        self.keep_until(id.clone(), view, clock::now() + LIFETIME);
        id
    }

    pub fn keep_as(&self, id: String, view: Arc<View>) {
        self.keep_until(id, view, clock::now() + LIFETIME);
    }

    fn keep_until(&self, id: String, view: Arc<View>, expires_at: Millis) {
        let mut contents = self.contents.lock();
        contents.remove(&id);
        contents.insert(id, Kept { view, expires_at });
        contents.make_room();
        self.expiry.ring_by(expires_at);
    }

    pub fn get(&self, id: &str) -> Result<Arc<View>> {
        match self.contents.lock().views.to_back(id) {
            Some(kept) if clock::now() < kept.expires_at => Ok(Arc::clone(&kept.view)),
            _ => Err(Kind::NotFound.because(
                "no response has this id: they are kept for an hour, while there is room. A job's comes back if you read its job_id",
            )),
        }
    }

    async fn erase_when_due(self: Arc<Self>) {
        loop {
            self.expiry.ringing().await;
            let mut contents = self.contents.lock();
            let now = clock::now();
            let expired = contents.views.iter().filter(|(_, kept)| kept.expires_at <= now).map(|(id, _)| id.clone());
            for id in expired.collect::<Vec<_>>() {
                contents.remove(&id);
            }
            if let Some(next) = contents.views.values().map(|kept| kept.expires_at).min() {
                self.expiry.ring_by(next);
            }
        }
    }
}

impl Contents {
    fn insert(&mut self, id: String, kept: Kept) {
        let views = self.views_of_document.entry(Arc::as_ptr(&kept.view.document).addr()).or_default();
        *views += 1;
        if *views == 1 {
            self.bytes += kept.view.document.size();
        }
        self.bytes += kept.view.own_size();
        self.views.insert(id, kept);
    }

    fn remove(&mut self, id: &str) {
        let Some(Kept { view, .. }) = self.views.remove(id) else { return };
        self.bytes -= view.own_size();
        let document = Arc::as_ptr(&view.document).addr();
        match self.views_of_document.remove(&document) {
            Some(views @ 2..) => drop(self.views_of_document.insert(document, views - 1)),
            _ => self.bytes -= view.document.size(),
        }
    }

    fn make_room(&mut self) {
        while (self.bytes > MOST_BYTES || self.views.len() > MOST_VIEWS)
            && let Some(oldest) = self.views.keys().next().cloned()
        {
            self.remove(&oldest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::{Document, RawBody};
    use crate::redact::Redactor;

    #[tokio::test]
    async fn an_expired_response_is_freed_though_nobody_asks_for_it() {
        let body = RawBody {
            url: "http://a.example/".parse().unwrap(),
            error_status: None,
            content_type: None,
            bytes: "x".into(),
            aborted: None,
        };
        let view = View::build(Arc::new(Document::decode(body, &Redactor::default())), None, None).await;
        let store = ResponseStore::start();
        let lasting = store.keep(Arc::clone(&view));
        store.keep_until("brief".into(), view, clock::now() - 1000);
        assert_eq!(store.contents.lock().views.len(), 2);
        tokio::task::yield_now().await;
        assert_eq!(store.contents.lock().views.keys().collect::<Vec<_>>(), [&lasting]);
    }
}
