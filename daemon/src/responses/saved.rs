//! A kept response as a job stores it, so that it can be read for as long as the job's result.

use std::ops::Range;
use std::sync::Arc;

use base64::prelude::*;
use http_mcp_proto::results::AbortReason;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Responses, View};
use crate::document::{Data, Document};
use crate::offload;
use crate::warnings::Warnings;

/// Part of the database's format.
#[derive(Serialize, Deserialize)]
pub struct SavedView {
    media_type: String,
    is_base64: bool,
    /// It is stored after the JSON.
    #[serde(default, skip_serializing)]
    pub data: String,
    pages: Vec<(Url, Range<usize>)>,
    aborted: Option<AbortReason>,
    redacted: bool,
    filtered: Option<String>,
    page_chars: Option<usize>,
    #[serde(default)]
    status: Option<u16>,
    #[serde(default)]
    is_brief: bool,
    #[serde(default)]
    warnings: Warnings,
}

impl Responses {
    /// A copy of the kept response, if it is still there.
    pub async fn save(&self, id: &str) -> Option<SavedView> {
        let view = self.store.get(id).ok()?;
        Some(offload::blocking_if_large(view.document.size(), move || SavedView::of(&view)).await)
    }

    /// Keeps a saved response again, under the id that it had.
    pub async fn restore(&self, id: String, saved: SavedView) {
        let SavedView {
            media_type,
            is_base64,
            data,
            pages,
            aborted,
            redacted,
            filtered,
            page_chars,
            status,
            is_brief,
            warnings,
        } = saved;
        let data = match is_base64 {
            true => Data::Binary(
                offload::blocking_if_large(data.len(), || BASE64_STANDARD.decode(data).unwrap_or_default()).await,
            ),
            false => Data::Text(data),
        };
        let document = Arc::new(Document {
            media_type,
            data,
            pages,
            aborted,
            redacted,
            status,
            encoding: encoding_rs::UTF_8,
            is_brief,
            warnings,
            can_be_fetched_again: true,
        });
        self.store.keep_as(id, View::build(document, filtered, page_chars).await);
    }
}

impl SavedView {
    fn of(view: &View) -> Self {
        let document = &view.document;
        let (is_base64, data) = match &document.data {
            Data::Text(text) => (false, text.clone()),
            Data::Binary(bytes) => (true, BASE64_STANDARD.encode(bytes)),
        };
        Self {
            media_type: document.media_type.clone(),
            is_base64,
            data,
            pages: document.pages.clone(),
            aborted: document.aborted,
            redacted: document.redacted,
            filtered: view.filtered().map(str::to_owned),
            page_chars: view.page_chars,
            status: document.status,
            is_brief: document.is_brief,
            warnings: document.warnings.clone(),
        }
    }
}
