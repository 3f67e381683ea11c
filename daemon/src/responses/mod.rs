//! Showing a response: through its filters, a page at a time, and kept for `http_read` if there is more.

mod excerpt;
mod filtering;
mod image;
mod questions;
mod response_store;
mod saved;
mod view;

use std::sync::Arc;

pub use excerpt::Excerpt;
use filtering::Filtered;
use response_store::ResponseStore;
pub use saved::SavedView;
use view::View;

use crate::budget::Allowance;
use crate::document::{Document, Syntax};
use crate::error::Result;
use crate::filter::{Filters, Format, WorkerPool};
use crate::redact::Redactor;
use crate::reply::Attachment;

pub struct Responses {
    store: Arc<ResponseStore>,
    workers: WorkerPool,
}

/// Whom a response is shown to.
pub struct Viewer<'a> {
    pub redactor: Redactor,
    pub allowance: &'a Allowance,
}

/// What to show of a response.
#[derive(Default)]
pub struct ViewRequest {
    pub filters: Filters,
    /// The character to start from.
    pub offset: usize,
    pub max_chars: Option<usize>,

    pub keep: Keep,
}

/// When a response is kept for `http_read`. It always is if a filter fails.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Keep {
    #[default]
    Never,
    /// If it is filtered or cut.
    IfMoreToRead,
    Always,
}

impl Responses {
    pub fn start() -> Self {
        Self { store: ResponseStore::start(), workers: WorkerPool::default() }
    }

    /// Shows a response that has just arrived.
    pub async fn show(
        &self,
        mut document: Document,
        mut request: ViewRequest,
        viewer: &Viewer<'_>,
    ) -> Result<(Excerpt, Attachment)> {
        if document.is_error() {
            spare_error_page(&mut request.filters, &mut document);
        }
        let fits = request.max_chars.is_none_or(|most| document.data.fits_in(most));
        let is_terse = document.is_brief || request.keep == Keep::Never;
        let (mut excerpt, attachment) =
            if fits && !request.filters.any() && request.keep != Keep::Always && document.aborted.is_none() {
                excerpt::of_whole(document).await
            } else {
                Box::pin(self.show_first_view(Arc::new(document), request, viewer)).await?
            };
        excerpt.omit_length_if_whole();
        if is_terse {
            excerpt.abbreviate();
        }
        Ok((excerpt, attachment))
    }

    async fn show_first_view(
        &self,
        document: Arc<Document>,
        request: ViewRequest,
        viewer: &Viewer<'_>,
    ) -> Result<(Excerpt, Attachment)> {
        match self.show_new_view(Arc::clone(&document), &request, viewer).await {
            // What the server said matters more than a filter that was written for another page.
            Err(error) if document.is_error() => {
                let unfiltered = ViewRequest { filters: Filters::default(), ..request };
                let (mut excerpt, attachment) = self.show_new_view(document, &unfiltered, viewer).await?;
                excerpt.warning.add(format!("The error page is shown unfiltered: {error}"));
                Ok((excerpt, attachment))
            }
            shown => shown,
        }
    }

    /// `http_read`. Filters apply to the original response; with none, the same view goes on.
    pub async fn show_again(
        &self,
        id: &str,
        mut request: ViewRequest,
        default_chars: Option<usize>,
        viewer: &Viewer<'_>,
    ) -> Result<(Excerpt, Attachment)> {
        let view = self.store.get(id)?;
        let (mut excerpt, attachment) = if request.filters.make_new_view() {
            // `http_get` has a page size of its own.
            let of_call = if view.document.is_brief { view.page_chars } else { None };
            request.max_chars = request.max_chars.or(default_chars).or(of_call);
            self.show_new_view(Arc::clone(&view.document), &request, viewer).await?
        } else {
            let max_chars = request.max_chars.or(view.page_chars).or(default_chars);
            let (mut excerpt, attachment) = excerpt::of_view(&view, request.offset, max_chars, viewer.allowance)?;
            excerpt.response_id = Some(id.to_owned());
            (excerpt, attachment)
        };
        let document = &view.document;
        if document.is_brief {
            excerpt.abbreviate()
        } else {
            excerpt.mark_last_page()
        }
        if document.is_brief || document.is_error() {
            excerpt.status = document.status;
        }
        Ok((excerpt, attachment))
    }

    pub fn has(&self, id: &str) -> bool {
        self.store.get(id).is_ok()
    }

    async fn show_new_view(
        &self,
        document: Arc<Document>,
        request: &ViewRequest,
        viewer: &Viewer<'_>,
    ) -> Result<(Excerpt, Attachment)> {
        let Filtered { view, image, notes, searched, was_redacted } =
            match self.filter(&document, request, viewer).await {
                Ok(filtered) => filtered,
                Err(error) => {
                    let id = self.store.keep(View::build(document, None, request.max_chars).await);
                    let error = error.add_sentence("The response is kept: pass `response_id` to http_read");
                    return Err(error.with(|details| details.response_id = Some(id)));
                }
            };
        let (mut excerpt, mut attachment) =
            excerpt::of_view(&view, request.offset, request.max_chars, viewer.allowance)?;
        if excerpt.has_more() && request.offset == 0 {
            excerpt.outline = self.outline(&view, &request.filters).await;
        }
        excerpt.add_notes(notes);
        if request.keep != Keep::Never {
            excerpt.searched_id = searched.map(|searched| self.store.keep(searched));
            excerpt.response_id = Some(self.store.keep(view));
        }
        attachment.image = image;
        attachment.was_redacted |= was_redacted;
        Ok((excerpt, attachment))
    }
}

/// Takes away the filters that would hide what the server said was wrong.
fn spare_error_page(filters: &mut Filters, document: &mut Document) {
    let reads_as_page = matches!(document.syntax(), Syntax::Html | Syntax::Markdown);
    if filters.any() && (!reads_as_page || filters.format == Some(Format::Image)) {
        *filters = Filters::default();
        document.warnings.add("The status is an error, so the body is not filtered");
    } else if filters.jq.take().is_some() {
        document.warnings.add("The status is an error, so `jq` was skipped");
    }
}
