//! Reading only what is needed: the filters over a document.

pub mod worker;
mod worker_pool;

use serde::{Deserialize, Serialize};
pub use worker::{Markup, Notes};
pub use worker_pool::WorkerPool;

/// Applied in this order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Filters {
    pub jq: Option<String>,
    pub select: Option<String>,
    pub format: Option<Format>,
    pub find: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    Raw,
    Markdown,
    Forms,
    Image,
}

impl Filters {
    /// Whether any of them changes the body.
    pub fn any(&self) -> bool {
        self.need_worker() || self.find.is_some() || self.format == Some(Format::Image)
    }

    /// Whether they ask for a view of their own, be it the raw one.
    pub fn make_new_view(&self) -> bool {
        self.any() || self.format.is_some()
    }

    pub fn need_worker(&self) -> bool {
        self.jq.is_some() || self.read_html()
    }

    pub fn read_html(&self) -> bool {
        self.select.is_some() || matches!(self.format, Some(Format::Markdown | Format::Forms))
    }
}
