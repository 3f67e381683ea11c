//! Entry responses: views of a document, by id, for `http_read`.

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

/// Answers to writes cannot be fetched again, so they have a shelf of their own, and go last.
#[derive(Default)]
struct Contents {
    of_reads: Shelf,
    of_writes: Shelf,
}

#[derive(Default)]
struct Shelf {
    /// Least recently used first.
    views: LinkedHashMap<String, Entry>,
    /// How many views each document has, by its address: its bytes count once.
    views_of_document: HashMap<usize, usize>,
    bytes: usize,
}

struct Entry {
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
        let shelf = if view.document.can_be_fetched_again { &mut contents.of_reads } else { &mut contents.of_writes };
        shelf.remove(&id);
        shelf.insert(id, Entry { view, expires_at });
        contents.make_room();
        self.expiry.ring_by(expires_at);
    }

    pub fn get(&self, id: &str) -> Result<Arc<View>> {
        let Contents { of_reads, of_writes } = &mut *self.contents.lock();
        match of_reads.views.to_back(id).or_else(|| of_writes.views.to_back(id)) {
            Some(kept) if clock::now() < kept.expires_at => Ok(Arc::clone(&kept.view)),
            _ => Err(Kind::NotFound.because(
                "no response has this id: they are kept for an hour, while there is room. A job's comes back if you read its job_id",
            )),
        }
    }

    async fn erase_when_due(self: Arc<Self>) {
        loop {
            self.expiry.ringing().await;
            crate::allocator::note_freed();
            let Contents { of_reads, of_writes } = &mut *self.contents.lock();
            for next in [of_reads, of_writes].into_iter().filter_map(Shelf::erase_expired) {
                self.expiry.ring_by(next);
            }
        }
    }
}

impl Contents {
    /// Writes keep only half the room for themselves, or a new read would have none.
    fn make_room(&mut self) {
        let Self { of_reads, of_writes } = self;
        while of_reads.bytes + of_writes.bytes > MOST_BYTES || of_reads.views.len() + of_writes.views.len() > MOST_VIEWS
        {
            let writes_have_more_than_half = of_writes.bytes > MOST_BYTES / 2 || of_writes.views.len() > MOST_VIEWS / 2;
            let shelf = if writes_have_more_than_half { &mut *of_writes } else { &mut *of_reads };
            let Some(oldest) = shelf.views.keys().next().cloned() else { return };
            shelf.remove(&oldest);
        }
    }
}

impl Shelf {
    /// Gives the moment when the next one expires.
    fn erase_expired(&mut self) -> Option<Millis> {
        let now = clock::now();
        let expired = self.views.iter().filter(|(_, kept)| kept.expires_at <= now).map(|(id, _)| id.clone());
        for id in expired.collect::<Vec<_>>() {
            self.remove(&id);
        }
        self.views.values().map(|kept| kept.expires_at).min()
    }

    fn insert(&mut self, id: String, kept: Entry) {
        let views = self.views_of_document.entry(Arc::as_ptr(&kept.view.document).addr()).or_default();
        *views += 1;
        if *views == 1 {
            self.bytes += kept.view.document.size();
        }
        self.bytes += kept.view.own_size();
        self.views.insert(id, kept);
    }

    fn remove(&mut self, id: &str) {
        let Some(Entry { view, .. }) = self.views.remove(id) else { return };
        self.bytes -= view.own_size();
        let document = Arc::as_ptr(&view.document).addr();
        match self.views_of_document.remove(&document) {
            Some(views @ 2..) => drop(self.views_of_document.insert(document, views - 1)),
            _ => self.bytes -= view.document.size(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::{Data, Document};

    #[tokio::test]
    async fn an_expired_response_is_freed_though_nobody_asks_for_it() {
        let document = Document {
            media_type: String::new(),
            data: Data::Text("x".into()),
            pages: Vec::new(),
            aborted: None,
            redacted: false,
            status: None,
            encoding: encoding_rs::UTF_8,
            is_brief: false,
            warnings: Default::default(),
            can_be_fetched_again: true,
        };
        let view = View::build(Arc::new(document), None, None).await;
        let store = ResponseStore::start();
        let lasting = store.keep(Arc::clone(&view));
        store.keep_until("brief".into(), view, clock::now() - 1000);
        assert_eq!(store.contents.lock().of_reads.views.len(), 2);
        tokio::task::yield_now().await;
        assert_eq!(store.contents.lock().of_reads.views.keys().collect::<Vec<_>>(), [&lasting]);
    }
}
