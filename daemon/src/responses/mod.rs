//! Showing a response: through its filters, a page at a time, and kept for `http_read` if there is more.

mod excerpt;
mod image;
mod response_store;
mod saved;
mod view;

use std::sync::Arc;

pub use excerpt::Excerpt;
use http_mcp_proto::results::AbortReason;
use response_store::ResponseStore;
pub use saved::SavedView;
use view::View;

use crate::document::Document;
use crate::error::{Because, Kind, Result};
use crate::filter::{Filters, Format, WorkerPool, find};
use crate::offload;
use crate::redact::Redactor;
use crate::reply::{Attachment, Image};

pub struct Responses {
    store: Arc<ResponseStore>,
    workers: WorkerPool,
}

/// What to show of a response.
#[derive(Default)]
pub struct ViewRequest {
    pub filters: Filters,
    /// The character to start from.
    pub offset: usize,
    pub max_chars: Option<usize>,
    /// Keeps the response even if all of it is shown as it came.
    pub keep: bool,
}

/// A document after its filters.
struct Filtered {
    view: Arc<View>,
    image: Option<Image>,
    /// With `find`: the number of matches, and the id of the view that was searched.
    found: Option<(usize, String)>,
    was_redacted: bool,
}

impl Responses {
    pub fn start() -> Self {
        Self { store: ResponseStore::start(), workers: WorkerPool::default() }
    }

    /// Shows a response that has just arrived.
    pub async fn show(
        &self,
        document: Document,
        request: &ViewRequest,
        redactor: &Redactor,
    ) -> Result<(Excerpt, Attachment)> {
        let fits = request.max_chars.is_none_or(|most| document.data.fits_in(most));
        if fits && !request.filters.any() && !request.keep && document.aborted.is_none() {
            return Ok(excerpt::of_whole(document).await);
        }
        let (mut excerpt, attachment) = Box::pin(self.show_new_view(Arc::new(document), request, redactor)).await?;
        excerpt.omit_length_if_whole();
        Ok((excerpt, attachment))
    }

    /// `http_read`. Filters apply to the original response; with none, the same view goes on.
    pub async fn show_again(
        &self,
        id: &str,
        mut request: ViewRequest,
        default_chars: Option<usize>,
        redactor: &Redactor,
    ) -> Result<(Excerpt, Attachment)> {
        let view = self.store.get(id)?;
        let (mut excerpt, attachment) = if request.filters.make_new_view() {
            request.max_chars = request.max_chars.or(default_chars);
            self.show_new_view(Arc::clone(&view.document), &request, redactor).await?
        } else {
            let max_chars = request.max_chars.or(view.page_chars).or(default_chars);
            let (excerpt, attachment) = excerpt::of_view(&view, request.offset, max_chars)?;
            (Excerpt { response_id: Some(id.to_owned()), ..excerpt }, attachment)
        };
        excerpt.state_end();
        Ok((excerpt, attachment))
    }

    pub fn has(&self, id: &str) -> bool {
        self.store.get(id).is_ok()
    }

    /// A program's outputs, one a line, for our own use.
    pub async fn run_jq(&self, document: &Document, program: &str) -> Result<String> {
        self.workers.filter(document, &Filters { jq: Some(program.to_owned()), ..Filters::default() }).await
    }

    async fn show_new_view(
        &self,
        document: Arc<Document>,
        request: &ViewRequest,
        redactor: &Redactor,
    ) -> Result<(Excerpt, Attachment)> {
        let filtered = match self.filter(&document, request, redactor).await {
            Ok(filtered) => filtered,
            Err(error) => {
                let id = self.store.keep(View::build(document, None, request.max_chars).await);
                let error = error.and("The response is kept: pass `response_id` to http_read");
                return Err(error.with(|details| details.response_id = Some(id)));
            }
        };
        let (mut excerpt, mut attachment) = excerpt::of_view(&filtered.view, request.offset, request.max_chars)?;
        if excerpt.has_more() && request.offset == 0 && gives_json(&request.filters, &document) {
            excerpt.outline = self.workers.outline(filtered.view.text()).await.ok();
        }
        (excerpt.matches, excerpt.searched_id) = filtered.found.unzip();
        excerpt.response_id = Some(self.store.keep(filtered.view));
        attachment.image = filtered.image;
        attachment.was_redacted |= filtered.was_redacted;
        Ok((excerpt, attachment))
    }

    async fn filter(&self, document: &Arc<Document>, request: &ViewRequest, redactor: &Redactor) -> Result<Filtered> {
        let filters = &request.filters;
        if filters.any() && document.aborted == Some(AbortReason::MaxBody) {
            let problem = "the body was cut at its limit, and a filter over part of it could mislead; \
                           raise `max_body_bytes` (64 MiB at most)";
            return Err(Kind::TooLarge.because(problem).with(|details| details.aborted_reason = document.aborted));
        }
        let mut text = None;
        let mut image = None;
        let mut was_redacted = false;
        if filters.format == Some(Format::Image) {
            image = Some(image::of(document)?);
            text = Some(String::new());
        } else if filters.need_worker() {
            let mut output = self.workers.filter(document, filters).await?;
            // A filter may decode a spelling that was not recognised before, and a page of it could hold part of that.
            let redactor = redactor.clone();
            (was_redacted, text) =
                offload::sized(output.len(), move || (redactor.redact_text(&mut output), Some(output))).await;
        }
        let view = View::build(Arc::clone(document), text, request.max_chars).await;
        let Some(phrase) = filters.find.clone() else { return Ok(Filtered { view, image, found: None, was_redacted }) };

        if view.is_base64() {
            let problem = "`find` needs text, and this body is binary; for a PDF, add `format: \"markdown\"`";
            return Err(Kind::Filter.because(problem));
        }
        let searched = Arc::clone(&view);
        let (passages, matches) =
            offload::sized(view.text().len(), move || find::passages(searched.text(), &phrase)).await?;
        let found = Some((matches, self.store.keep(view)));
        let view = View::build(Arc::clone(document), Some(passages), request.max_chars).await;
        Ok(Filtered { view, image, found, was_redacted })
    }
}

fn gives_json(filters: &Filters, document: &Document) -> bool {
    if filters.find.is_some() {
        return false;
    }
    if filters.need_worker() { filters.jq.is_some() } else { document.is_json() }
}
