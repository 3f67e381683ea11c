//! Reading only what is needed: filters over a document, and pages of their result.

mod find;
mod saved;
mod view;
pub mod worker;
mod workers;

use std::sync::Arc;

use base64::prelude::*;
pub use saved::SavedView;
use serde::{Deserialize, Serialize};
pub use view::View;
pub use workers::Workers;

use super::document::{Abort, Data, Document};
use super::output::Image;
use super::{Caller, Output, Services};
use crate::error::{Kind, Result};
use crate::redact::Redactor;
use crate::{json, offload};

const LARGEST_IMAGE: usize = 16 << 20;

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
    pub fn any(&self) -> bool {
        self.need_worker() || self.find.is_some() || self.format == Some(Format::Image)
    }

    fn need_worker(&self) -> bool {
        self.jq.is_some() || self.select.is_some() || matches!(self.format, Some(Format::Markdown | Format::Forms))
    }
}

/// Which part of a view to return.
#[derive(Clone, Copy)]
pub struct Window {
    pub offset: usize,
    pub max_chars: Option<usize>,
    /// Keeps the view even if all of it fits.
    pub keep: bool,
}

impl Caller {
    /// `http_read`. Filters apply to the original response; with none, the same view goes on.
    pub async fn reread(&self, id: &str, filters: &Filters, window: Window) -> Result<Output> {
        let default_chars = self.context.settings.max_chars;
        let (view, mut output) = (self.services.kept.get(id)?, Output::default());
        if filters.any() || filters.format.is_some() {
            let window = Window { max_chars: window.max_chars.or(default_chars), keep: true, ..window };
            self.services
                .present(Arc::clone(&view.document), filters, window, &self.redactor().await, &mut output)
                .await?;
        } else {
            view.write_page(window.offset, window.max_chars.or(view.page_chars).or(default_chars), &mut output)?;
            output.set("response_id", id);
        }
        output.fields.entry("next_offset".into()).or_insert(serde_json::Value::Null);
        Ok(output)
    }
}

impl Services {
    /// Writes a view of `document` into `output`: `body` and the fields that describe it.
    pub(super) async fn present(
        &self,
        document: Arc<Document>,
        filters: &Filters,
        window: Window,
        redactor: &Redactor,
        output: &mut Output,
    ) -> Result<()> {
        let size = document.data.as_bytes().len();
        let is_binary = matches!(document.data, Data::Binary(_));
        let longest = if is_binary { size.div_ceil(3) * 4 } else { size };
        let fits = |most| {
            longest <= most
                || matches!(&document.data, Data::Text(text) if size <= 4 * most && text.chars().count() <= most)
        };
        if filters.any() || window.keep || document.aborted.is_some() || !window.max_chars.is_none_or(fits) {
            return Box::pin(self.present_kept(document, filters, window, redactor, output)).await;
        }
        // The usual case: the whole body, moved rather than copied, and nothing kept.
        let redacted = document.redacted;
        let body = match Arc::into_inner(document).map(|document| document.data) {
            Some(Data::Text(text)) => text,
            Some(Data::Binary(bytes)) => offload::sized(size, move || BASE64_STANDARD.encode(bytes)).await,
            None => unreachable!("a document is shared only once it is kept"),
        };
        view::write_body(output, body, is_binary, false, redacted);
        Ok(())
    }

    async fn present_kept(
        &self,
        document: Arc<Document>,
        filters: &Filters,
        window: Window,
        redactor: &Redactor,
        output: &mut Output,
    ) -> Result<()> {
        let view = match self.filter(&document, filters, window.max_chars, redactor, output).await {
            Ok(view) => view,
            Err(error) => {
                let id = self.kept.keep(View::build(document, None, window.max_chars).await);
                return Err(error.and("The response is kept: pass `response_id` to http_read").with("response_id", id));
            }
        };
        let is_cut = view.write_page(window.offset, window.max_chars, output)?;
        let is_json =
            filters.find.is_none() && if filters.need_worker() { filters.jq.is_some() } else { document.is_json() };
        if is_cut
            && is_json
            && window.offset == 0
            && let Ok(outline) = self.workers.outline(view.text()).await
        {
            output.set("outline", outline);
        }
        output.set("response_id", self.kept.keep(view));
        Ok(())
    }

    async fn filter(
        &self,
        document: &Arc<Document>,
        filters: &Filters,
        page_chars: Option<usize>,
        redactor: &Redactor,
        output: &mut Output,
    ) -> Result<Arc<View>> {
        if filters.any() && document.aborted == Some(Abort::MaxBody) {
            return Err(Kind::TooLarge
                .because("the body was cut at its limit, and a filter over part of it could mislead; raise `max_body_bytes` (64 MiB at most)")
                .with("aborted_reason", json::value(&Abort::MaxBody)));
        }
        let mut text = None;
        if filters.format == Some(Format::Image) {
            output.image = Some(image(document)?);
            text = Some(String::new());
        } else if filters.need_worker() {
            // A filter may decode a spelling of a secret that was not recognised before.
            let (mut filtered, redactor) = (self.workers.filter(document, filters).await?, redactor.clone());
            let (redacted, filtered) =
                offload::sized(filtered.len(), move || (redactor.text(&mut filtered, false), filtered)).await;
            if redacted {
                output.set("redacted", true);
            }
            text = Some(filtered);
        }
        let view = View::build(Arc::clone(document), text, page_chars).await;
        let Some(needle) = filters.find.clone() else { return Ok(view) };
        if view.is_base64() {
            return Err(Kind::Filter
                .because("`find` needs text, and this body is binary; for a PDF, add `format: \"markdown\"`"));
        }
        let searched = Arc::clone(&view);
        let (passages, matches) =
            offload::sized(view.text().len(), move || find::passages(searched.text(), &needle)).await?;
        output.set("matches", matches);
        output.set("searched_id", self.kept.keep(view));
        Ok(View::build(Arc::clone(document), Some(passages), page_chars).await)
    }
}

fn image(document: &Document) -> Result<Image> {
    let (media_type, bytes) = (document.media_type.replace("image/jpg", "image/jpeg"), document.data.as_bytes());
    if !["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&media_type.as_str()) {
        return Err(Kind::Filter
            .because(format!("`format: \"image\"` takes PNG, JPEG, GIF or WebP, and this is `{media_type}`")));
    }
    if bytes.len() > LARGEST_IMAGE || document.aborted.is_some() {
        return Err(Kind::TooLarge.because("the image is over 16 MiB, or did not arrive whole; use action `download`"));
    }
    Ok(Image { media_type, base64: BASE64_STANDARD.encode(bytes) })
}
