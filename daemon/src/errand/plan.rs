//! What an errand is to do, as plain data.

use std::sync::Arc;

use serde_json::Value;

use super::submit::FormValues;
use super::until::Until;
use crate::call::{Call, IntoFile, Paging, RequestSpec, USUAL_LIMIT};
use crate::filter::Filters;

/// In a brief result these are shown unasked, since they call for action.
const CALL_FOR_ACTION: [&str; 3] = ["location", "retry-after", "www-authenticate"];

pub struct Errand {
    pub requests: Requests,
    pub steps: Steps,
    pub filters: Filters,
    pub ending: Ending,
}

pub enum Requests {
    One(Box<ErrandRequest>),
    Each(Vec<Item>),
}

pub struct Item {
    /// As the caller wrote it.
    pub given: Value,
    pub request: ErrandRequest,
    /// For a download with a file for each item.
    pub output_path: Option<String>,
}

/// One request of an errand. With `form`, it is for the page whose form is to be submitted.
#[derive(Clone)]
pub struct ErrandRequest {
    pub spec: RequestSpec,
    pub form: Option<Arc<FormValues>>,
    /// Its place among the items of `each`.
    pub number: usize,
}

/// What is done for each request.
#[derive(Default)]
pub struct Steps {
    /// The selector of the form to submit.
    pub submit: Option<String>,
    /// What to send, if the requests open WebSockets.
    pub messages: Option<Vec<String>>,
    pub until: Option<Until>,
    pub paging: Option<Paging>,
    pub max_body: Option<u64>,
    pub max_events: Option<u64>,
}

pub enum Ending {
    Show(Presentation),
    Save(IntoFile),
}

#[derive(Default)]
pub struct Presentation {
    pub max_chars: Option<usize>,
    /// For when neither the call nor the user's setting gives `max_chars`.
    pub usual_max_chars: Option<usize>,
    /// `None` for all, or in a brief result for none.
    pub response_headers: Option<Vec<String>>,
    /// `None` for the user's setting.
    pub is_brief: Option<bool>,
}

impl Errand {
    /// The one that people see it under.
    pub fn first_request(&self) -> Option<&RequestSpec> {
        match &self.requests {
            Requests::One(request) => Some(&request.spec),
            Requests::Each(items) => items.first().map(|item| &item.request.spec),
        }
    }

    pub fn allow_only_reading(&mut self) {
        match &mut self.requests {
            Requests::One(request) => request.spec.must_only_read = true,
            Requests::Each(items) => items.iter_mut().for_each(|item| item.request.spec.must_only_read = true),
        }
    }

    /// Whether it is one request whose body is wanted as it comes.
    pub fn is_plain(&self) -> bool {
        matches!(self.requests, Requests::One(_)) && self.leaves_bodies_alone() && self.steps.submit.is_none()
    }

    pub(super) fn asks_for_headers(&self, spec: &RequestSpec) -> bool {
        let Ending::Show(presentation) = &self.ending else { return false };
        presentation.response_headers.as_ref().map_or(is_sent_for_headers(spec), |names| !names.is_empty())
    }

    pub(super) fn leaves_bodies_alone(&self) -> bool {
        let Steps { messages, until, paging, max_events, .. } = &self.steps;
        !self.filters.any() && messages.is_none() && until.is_none() && paging.is_none() && max_events.is_none()
    }

    /// HTTP_MAX_BODY is left out of this: a user who raises it still makes mostly small calls.
    pub(super) fn may_be_large(&self) -> bool {
        let is_one_to_show = matches!((&self.requests, &self.ending), (Requests::One(_), Ending::Show(_)));
        !is_one_to_show || self.steps.max_body.map_or(self.filters.any(), |limit| limit > USUAL_LIMIT)
    }
}

fn is_sent_for_headers(spec: &RequestSpec) -> bool {
    matches!(spec.method.as_str(), "HEAD" | "OPTIONS")
}

impl Presentation {
    pub(super) fn is_brief(&self, call: &Call) -> bool {
        self.is_brief.unwrap_or(call.policy().is_brief)
    }

    pub(super) fn headers_to_show(&self, call: &Call, spec: &RequestSpec) -> Option<Vec<String>> {
        let wants_headers = is_sent_for_headers(spec) && self.response_headers.is_none();
        if !self.is_brief(call) || wants_headers {
            return self.response_headers.clone();
        }
        Some(self.response_headers.iter().flatten().cloned().chain(CALL_FOR_ACTION.map(Into::into)).collect())
    }
}
