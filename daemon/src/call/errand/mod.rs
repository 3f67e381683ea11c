//! An *errand* is a whole job in one call: a request, or one for each item, each perhaps by way of a form, over a
//! WebSocket or repeated until something holds; and then a view of what came, or a file.

mod each;
mod judge;
mod log_in;
mod report;
mod save;
mod submit;
mod until;

use std::time::Duration;

pub use each::Item;
pub use submit::FormValues;
use submit::fill_form;
pub use until::Until;

use super::delivery::{Collected, IntoMemory, Limits, OverWebSocket, Paging, USUAL_LIMIT};
use super::{Call, IntoFile, RequestSpec, Target, execute};
use crate::config::MAX_BODY;
use crate::error::Result;
use crate::filter::{Filters, Format};
use crate::offload;
use crate::reply::Output;

/// In a brief result these are shown unasked, since they call for action.
const CALL_FOR_ACTION: [&str; 3] = ["location", "retry-after", "www-authenticate"];

pub struct Errand {
    pub requests: Requests,
    pub steps: Steps,
    pub filters: Filters,
    pub ending: Ending,
}

pub enum Requests {
    One(Box<Request>),
    Each(Vec<Item>),
}

/// One request of an errand. With `form`, it is for the page whose form is to be submitted.
#[derive(Clone)]
pub struct Request {
    pub spec: RequestSpec,
    pub form: Option<FormValues>,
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
    pub async fn run(self, call: &Call) -> Result<Output> {
        if !self.may_be_large() {
            return self.run_here(call).await;
        }
        let call = call.clone();
        offload::on_bulk_thread(Box::pin(async move { self.run_here(&call).await })).await
    }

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

    fn leaves_bodies_alone(&self) -> bool {
        let Steps { messages, until, paging, max_events, .. } = &self.steps;
        !self.filters.any() && messages.is_none() && until.is_none() && paging.is_none() && max_events.is_none()
    }

    /// HTTP_MAX_BODY is left out of this: a user who raises it still makes mostly small calls.
    fn may_be_large(&self) -> bool {
        let is_one_to_show = matches!((&self.requests, &self.ending), (Requests::One(_), Ending::Show(_)));
        !is_one_to_show || self.steps.max_body.map_or(self.filters.any(), |limit| limit > USUAL_LIMIT)
    }

    async fn run_here(self, call: &Call) -> Result<Output> {
        if matches!(self.requests, Requests::Each(_)) {
            Box::pin(self.judge_beforehand(call)).await?;
        }
        let Ending::Show(presentation) = &self.ending else { return Box::pin(save::run(&self, call)).await };
        let (collected, filters) = self.collect(call).await?;
        report::show(call, collected, filters, presentation).await
    }

    /// Also gives the filters that are still to be applied.
    async fn collect(&self, call: &Call) -> Result<(Collected, Filters)> {
        match &self.requests {
            Requests::One(request) => Ok((self.collect_one(call, request).await?, self.filters.clone())),
            Requests::Each(items) => Box::pin(each::collect(self, call, items)).await,
        }
    }

    async fn collect_one(&self, call: &Call, request: &Request) -> Result<Collected> {
        let spec = self.spec_for(call, request).await?;
        let reading = self.reading(call, &spec);
        let may_need_hint = matches!(spec.target, Target::InProfile { .. }).then(|| spec.clone());
        let mut collected = match (&self.steps.messages, &self.steps.until) {
            (Some(messages), until) => Box::pin(self.converse(call, spec, reading, messages, until.as_ref())).await?,
            (None, Some(until)) => Box::pin(until.poll(call, spec, reading)).await?,
            (None, None) => execute(call, spec, reading).await?,
        };
        if let Some(spec) = may_need_hint.filter(|_| collected.document.is_error()) {
            collected.summary.hint = Box::pin(super::apis::hint_for(call, &spec, &collected)).await;
        }
        Ok(collected)
    }

    /// For `submit`, this gets the page and gives the request that its form makes.
    async fn spec_for(&self, call: &Call, Request { spec, form, number }: &Request) -> Result<RequestSpec> {
        let Some(values) = form else { return Ok(spec.clone()) };
        if let Some(shown_to_person) = call.consent().filled_form(*number) {
            return Ok(shown_to_person);
        }
        let filled = Box::pin(fill_form(call, spec.clone(), self.steps.submit.clone(), values)).await?;
        call.consent().keep_form(*number, &filled);
        Ok(filled)
    }

    async fn converse(
        &self,
        call: &Call,
        spec: RequestSpec,
        reading: IntoMemory,
        messages: &[String],
        until: Option<&Until>,
    ) -> Result<Collected> {
        if let Some(until) = until {
            until.check(call).await?;
        }
        let patience: Option<Duration> = until.and_then(|until| until.patience);
        let until = until.map(|until| until.condition.clone());
        execute(call, spec, OverWebSocket { messages: messages.to_vec(), reading, until, patience }).await
    }

    fn reading(&self, call: &Call, spec: &RequestSpec) -> IntoMemory {
        let chosen = self.steps.max_body.or(call.policy().max_body).map(|limit| limit.min(MAX_BODY));
        let will_shrink = self.filters.any() || matches!(self.ending, Ending::Save(_));
        let limits = Limits {
            bytes: chosen.unwrap_or(if will_shrink { MAX_BODY } else { USUAL_LIMIT }),
            bytes_of_error: chosen.unwrap_or(USUAL_LIMIT),
            events: self.steps.max_events,
            keeps_secrets: false,
        };
        let filters = &self.filters;
        IntoMemory {
            limits,
            paging: self.steps.paging.clone(),
            response_headers: match &self.ending {
                Ending::Show(presentation) => presentation.headers_to_show(call, spec),
                Ending::Save(_) => Some(Vec::new()),
            },
            prefers_markdown: filters.format == Some(Format::Markdown)
                && filters.jq.is_none()
                && filters.select.is_none(),
        }
    }
}

impl Presentation {
    fn is_brief(&self, call: &Call) -> bool {
        self.is_brief.unwrap_or(call.policy().is_brief)
    }

    fn headers_to_show(&self, call: &Call, spec: &RequestSpec) -> Option<Vec<String>> {
        // These two methods are sent for their headers.
        let wants_headers = matches!(spec.method.as_str(), "HEAD" | "OPTIONS") && self.response_headers.is_none();
        if !self.is_brief(call) || wants_headers {
            return self.response_headers.clone();
        }
        Some(self.response_headers.iter().flatten().cloned().chain(CALL_FOR_ACTION.map(Into::into)).collect())
    }
}
