//! Kept responses: views of a document, by id, for `http_read`.

use std::collections::HashMap;
use std::sync::Arc;

use hashlink::LinkedHashMap;
use parking_lot::Mutex;

use super::shape::View;
use crate::clock::{self, Millis};
use crate::error::{Kind, Result};
use crate::ids;

const LIFETIME: Millis = 3_600_000;
const MOST_BYTES: usize = 256 << 20;
const MOST_VIEWS: usize = 4096;

#[derive(Default)]
pub struct Kept(Mutex<Shelf>);

#[derive(Default)]
struct Shelf {
    /// Least recently used first, each with when it expires.
    views: LinkedHashMap<String, (Arc<View>, Millis)>,
    /// How many views each document has, by its address: its bytes count once.
    documents: HashMap<usize, usize>,
    bytes: usize,
}

impl Kept {
    pub fn keep(&self, view: Arc<View>) -> String {
        self.keep_as(ids::random::<16>("r_"), view)
    }

    pub fn keep_as(&self, id: String, view: Arc<View>) -> String {
        let mut shelf = self.0.lock();
        shelf.remove(&id);
        let views = shelf.documents.entry(Arc::as_ptr(&view.document).addr()).or_default();
        *views += 1;
        shelf.bytes += view.own_size() + if *views == 1 { view.document.data.as_bytes().len() } else { 0 };
        shelf.views.insert(id.clone(), (view, clock::now() + LIFETIME));
        shelf.make_room();
        id
    }

    pub fn get(&self, id: &str) -> Result<Arc<View>> {
        let mut shelf = self.0.lock();
        let found = shelf.views.to_back(id).filter(|(_, expires_at)| clock::now() < *expires_at);
        found.map(|(view, _)| Arc::clone(view)).ok_or_else(|| {
            Kind::NotFound.because(
                "no response has this id: they are kept for an hour, while there is room. A job's comes back if you read its job_id",
            )
        })
    }
}

impl Shelf {
    fn make_room(&mut self) {
        while let Some((oldest, (_, expires_at))) = self.views.front()
            && (self.bytes > MOST_BYTES || self.views.len() > MOST_VIEWS || *expires_at <= clock::now())
        {
            self.remove(&oldest.clone());
        }
    }

    fn remove(&mut self, id: &str) {
        let Some((view, _)) = self.views.remove(id) else { return };
        self.bytes -= view.own_size();
        let document = Arc::as_ptr(&view.document).addr();
        match self.documents.remove(&document) {
            Some(views @ 2..) => drop(self.documents.insert(document, views - 1)),
            _ => self.bytes -= view.document.data.as_bytes().len(),
        }
    }
}
