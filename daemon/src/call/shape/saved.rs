//! A kept response as a job stores it, so that it can be read for as long as the job's result.

use std::ops::Range;
use std::sync::Arc;

use base64::prelude::*;
use serde::{Deserialize, Serialize};
use url::Url;

use super::View;
use crate::call::document::{Abort, Data, Document};
use crate::call::{Output, Services};

/// Part of the database's format.
#[derive(Serialize, Deserialize)]
pub struct SavedView {
    media_type: String,
    is_base64: bool,
    data: String,
    pages: Vec<(Url, Range<usize>)>,
    aborted: Option<Abort>,
    redacted: bool,
    filtered: Option<String>,
    page_chars: Option<usize>,
}

impl Services {
    /// Copies the response that `output` names into it.
    pub fn attach_view(&self, mut output: Output) -> Output {
        let Some(view) = output.response_id().and_then(|id| self.kept.get(id).ok()) else { return output };
        let Document { media_type, data, pages, aborted, redacted } = &*view.document;
        let (is_base64, data) = match data {
            Data::Text(text) => (false, text.clone()),
            Data::Binary(bytes) => (true, BASE64_STANDARD.encode(bytes)),
        };
        let (media_type, pages, filtered) = (media_type.clone(), pages.clone(), view.filtered().map(str::to_owned));
        output.view = Some(Box::new(SavedView {
            media_type,
            is_base64,
            data,
            pages,
            aborted: *aborted,
            redacted: *redacted,
            filtered,
            page_chars: view.page_chars,
        }));
        output
    }

    /// Keeps an attached response again, under the same id, if it has gone from memory.
    pub async fn restore_view(&self, output: &mut Output) {
        let (Some(saved), Some(id)) = (output.view.take(), output.response_id()) else { return };
        if self.kept.get(id).is_ok() {
            return;
        }
        let SavedView { media_type, is_base64, data, pages, aborted, redacted, filtered, page_chars } = *saved;
        let data =
            if is_base64 { Data::Binary(BASE64_STANDARD.decode(data).unwrap_or_default()) } else { Data::Text(data) };
        let document = Arc::new(Document { media_type, data, pages, aborted, redacted });
        self.kept.keep_as(id.to_owned(), View::build(document, filtered, page_chars).await);
    }
}
