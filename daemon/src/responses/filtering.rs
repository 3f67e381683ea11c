//! From a document to a view of it, through the filters.

use std::sync::Arc;

use http_mcp_proto::results::AbortReason;

use super::{Responses, View, ViewRequest, Viewer, image};
use crate::document::{Document, Syntax};
use crate::error::{Because, Kind, Result};
use crate::filter::{Filters, Format, Markup, Notes};
use crate::offload;

use crate::reply::Image;

/// A document after its filters.
pub(super) struct Filtered {
    pub view: Arc<View>,
    pub image: Option<Image>,
    pub notes: Notes,
    /// With `find`: the view that was searched.
    pub searched: Option<Arc<View>>,
    pub was_redacted: bool,
}

impl Responses {
    pub(super) async fn filter(
        &self,
        document: &Arc<Document>,
        request: &ViewRequest,
        viewer: &Viewer<'_>,
    ) -> Result<Filtered> {
        let filters = &request.filters;
        if filters.any() {
            check_is_not_cut(document)?;
        }
        let mut notes = Notes::default();
        let mut text = None;
        let mut image = None;
        let mut was_redacted = false;
        if filters.format == Some(Format::Image) {
            image = Some(image::of(document)?);
            text = Some(String::new());
            if filters.need_worker() {
                notes.warnings.add("`jq` and `select` were skipped: they do not apply to an image");
            }
        } else if filters.need_worker() {
            let mut output;
            (output, notes) = self.workers.filter(document, filters, viewer.allowance).await?;
            // A filter may decode a spelling that was not recognised before, and a page of it could hold part of that.
            let redactor = viewer.redactor.clone();
            let size = output.len();
            let redact = move || (redactor.redact_text(&mut output), Some(output));
            (was_redacted, text) = offload::blocking_if_large(size, redact).await;
        }
        let view = View::build(Arc::clone(document), text, request.max_chars).await;
        let filtered = Filtered { view, image, notes, searched: None, was_redacted };
        match &filters.find {
            Some(phrase) => self.find(filtered, phrase, markup_after(filters, document), viewer).await,
            None => Ok(filtered),
        }
    }

    async fn find(
        &self,
        mut filtered: Filtered,
        phrase: &str,
        markup: Markup,
        viewer: &Viewer<'_>,
    ) -> Result<Filtered> {
        let searched = filtered.view;
        if searched.is_base64() {
            let problem = "`find` needs text, and this body is binary; for a PDF, add `format: \"markdown\"`";
            return Err(Kind::Filter.because(problem));
        }
        let (passages, notes) = self.workers.find(searched.text(), phrase, markup, viewer.allowance).await?;
        filtered.notes.add(notes);
        let view = View::build(Arc::clone(&searched.document), Some(passages), searched.page_chars).await;
        Ok(Filtered { view, searched: Some(searched), ..filtered })
    }

    /// What a view that was cut holds, if that can be told.
    pub(super) async fn outline(&self, view: &View, filters: &Filters) -> Option<String> {
        let gives_json = if filters.need_worker() { filters.give_json() } else { view.document.is_json() };
        let markup = markup_after(filters, &view.document);
        if filters.find.is_some() || !(gives_json || markup == Markup::Markdown) {
            return None;
        }
        self.workers.outline(view.text(), markup).await
    }
}

pub(super) fn check_is_not_cut(document: &Document) -> Result<()> {
    if document.aborted != Some(AbortReason::MaxBody) {
        return Ok(());
    }
    let problem = "the body was cut at its limit, and a filter over part of it could mislead; \
        raise `max_body_bytes` (64 MiB at most)";
    Err(Kind::TooLarge.because(problem).with(|details| details.aborted_reason = document.aborted))
}

/// What the text is marked up in once the filters have run.
fn markup_after(filters: &Filters, document: &Document) -> Markup {
    let is_from_html = filters.jq.is_some() || filters.select.is_some() || document.syntax() == Syntax::Html;
    match (filters.format, document.syntax()) {
        (Some(Format::Markdown), Syntax::Xml) if filters.select.is_some() => Markup::None,
        (Some(Format::Markdown), _) if is_from_html => Markup::Markdown,
        (Some(Format::Forms | Format::Text), _) => Markup::None,
        _ if filters.select.is_some() => Markup::Html,
        _ if filters.jq.is_some() => Markup::None,
        (_, Syntax::Html | Syntax::Xml) => Markup::Html,
        (_, Syntax::Markdown) => Markup::Markdown,
        (_, Syntax::Other) => Markup::None,
    }
}
