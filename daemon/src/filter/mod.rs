//! Reading only what is needed: the filters over a document.

pub mod worker;
mod worker_pool;

use serde::{Deserialize, Serialize};
pub use worker::{Entry, Filling, FormEncoding, Markup, Notes, Submission};
pub use worker_pool::WorkerPool;

/// Applied in this order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Filters {
    pub parse: Option<Parse>,
    pub slurp: bool,
    pub jq: Option<String>,
    pub select: Option<String>,
    pub format: Option<Format>,
    pub find: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    Raw,
    Markdown,
    Text,
    Forms,
    Image,
}

/// What `jq` reads a body as.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Parse {
    Json,
    Csv,
    Tsv,
    Yaml,
    Toml,
    Xml,
    Text,
}

impl Filters {
    /// Only this program, over a body that is read as these filters read it.
    pub fn with_only(&self, program: &str) -> Self {
        Self { parse: self.parse, jq: Some(program.to_owned()), ..Self::default() }
    }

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
        let is_text_of_page = self.format == Some(Format::Text) && self.jq.is_none();
        self.select.is_some() || is_text_of_page || matches!(self.format, Some(Format::Markdown | Format::Forms))
    }

    /// Whether their output is JSON, one value a line.
    pub fn give_json(&self) -> bool {
        let of_jq = self.jq.is_some() && !self.read_html() && self.format != Some(Format::Text);
        self.find.is_none() && (of_jq || self.format == Some(Format::Forms))
    }

    /// Whether they ask for what a reader of the page would see.
    pub fn give_prose(&self) -> bool {
        matches!(self.format, Some(Format::Markdown | Format::Text))
    }
}
