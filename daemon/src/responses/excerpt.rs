//! One page of a view, and the fields that describe it.

use base64::prelude::*;
use http_mcp_proto::results::{AbortReason, BodyEncoding};
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::View;
use crate::budget::Allowance;
use crate::document::{Data, Document};
use crate::error::{Result, invalid};
use crate::filter::Notes;
use crate::offload;
use crate::reply::Attachment;
use crate::warnings::Warnings;

#[skip_serializing_none]
#[derive(Default, Serialize)]
pub struct Excerpt {
    /// Only `http_read` gives it here.
    pub(super) status: Option<u16>,
    body_encoding: Option<BodyEncoding>,
    body_truncated: Option<bool>,
    pub aborted_reason: Option<AbortReason>,
    /// `Some(None)` is written as null, which tells a reader of pages that this is the last.
    pub(super) next_offset: Option<Option<usize>>,
    pub(super) total_chars: Option<usize>,
    pub(super) outline: Option<String>,
    pub(super) matches: Option<usize>,
    pub(super) searched_id: Option<String>,
    pub(super) left_out_chars: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) errors: Vec<String>,

    #[serde(skip_serializing_if = "Warnings::is_empty", serialize_with = "Warnings::as_one_text")]
    pub warning: Warnings,
    pub response_id: Option<String>,
}

impl Excerpt {
    pub(super) fn has_more(&self) -> bool {
        self.next_offset.flatten().is_some()
    }

    pub(super) fn add_notes(&mut self, Notes { warnings, left_out_chars, errors, matches }: Notes) {
        self.warning.add_all(warnings);
        self.left_out_chars = (left_out_chars > 0).then_some(left_out_chars);
        self.errors = errors;
        self.matches = matches;
    }

    pub(super) fn omit_length_if_whole(&mut self) {
        if !self.has_more() {
            self.total_chars = None;
        }
    }

    /// Leaves only what is out of the ordinary.
    pub(super) fn abbreviate(&mut self) {
        self.body_encoding.take_if(|encoding| *encoding == BodyEncoding::Text);
        self.body_truncated.take_if(|is_truncated| !*is_truncated);
        self.omit_length_if_whole();
    }

    pub(super) fn mark_last_page(&mut self) {
        self.next_offset.get_or_insert(None);
    }
}

/// The usual case: the whole body, moved rather than copied.
pub(super) async fn of_whole(document: Document) -> (Excerpt, Attachment) {
    let (body_encoding, body) = match document.data {
        Data::Text(text) => (BodyEncoding::Text, text),
        Data::Binary(bytes) => {
            (BodyEncoding::Base64, offload::blocking_if_large(bytes.len(), || BASE64_STANDARD.encode(bytes)).await)
        }
    };
    let excerpt = Excerpt {
        body_encoding: Some(body_encoding),
        body_truncated: Some(false),
        warning: document.warnings,
        ..Excerpt::default()
    };
    (excerpt, Attachment { body, image: None, was_redacted: document.redacted, is_brief: document.is_brief })
}

pub(super) fn of_view(
    view: &View,
    offset: usize,
    max_chars: Option<usize>,
    allowance: &Allowance,
) -> Result<(Excerpt, Attachment)> {
    let total = view.total_chars();
    if offset > total {
        return Err(invalid(format!("`offset` is past the end: this view has {total} characters")));
    }
    let mut length = max_chars.unwrap_or(total);
    // Whole groups of base64 decode on their own.
    if view.is_base64() && length >= 4 {
        length -= length % 4;
    }
    let end = offset.saturating_add(length).min(total);
    let has_more = end < total;
    let excerpt = Excerpt {
        body_encoding: Some(if view.is_base64() { BodyEncoding::Base64 } else { BodyEncoding::Text }),
        body_truncated: Some(has_more || view.document.aborted.is_some()),
        aborted_reason: view.document.aborted,
        next_offset: has_more.then_some(Some(end)),
        total_chars: Some(total),
        warning: view.document.warnings.clone(),
        ..Excerpt::default()
    };
    let body = view.slice(offset..end);
    allowance.grow_or_refuse(body.len())?;
    Ok((
        excerpt,
        Attachment {
            body: body.to_owned(),
            image: None,
            was_redacted: view.document.redacted,
            is_brief: view.document.is_brief,
        },
    ))
}
