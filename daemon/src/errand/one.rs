//! One request of an errand, with all its steps.

use std::time::Duration;

use http_mcp_proto::results::AbortReason;

use super::plan::{Ending, Errand, ErrandRequest};
use super::submit::fill_form;
use super::until::Until;
use crate::api_documents;
use crate::call::{Call, Collected, IntoMemory, Limits, OverWebSocket, RequestSpec, Target, USUAL_LIMIT, execute};
use crate::config::MAX_BODY;
use crate::error::{Because, Kind, Result};
use crate::filter::Format;

impl Errand {
    pub(super) async fn collect_one(&self, call: &Call, request: &ErrandRequest) -> Result<Collected> {
        let spec = self.spec_for(call, request).await?;
        let reading = self.reading(call, &spec);
        let may_need_hint = matches!(spec.target, Target::InProfile { .. }).then(|| spec.clone());
        let mut collected = match (&self.steps.messages, &self.steps.until) {
            (Some(messages), until) => Box::pin(self.converse(call, spec, reading, messages, until.as_ref())).await?,
            (None, Some(until)) => Box::pin(until.poll(call, spec, reading)).await?,
            (None, None) => execute(call, spec, reading).await?,
        };
        if let Some(spec) = may_need_hint
            && collected.document.is_error()
        {
            collected.summary.hint = Box::pin(api_documents::hint_for(call, &spec, &collected)).await;
        }
        Ok(collected)
    }

    /// For `submit`, this gets the page and gives the request that its form makes.
    pub(super) async fn spec_for(
        &self,
        call: &Call,
        ErrandRequest { spec, form, number }: &ErrandRequest,
    ) -> Result<RequestSpec> {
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
        let is_for_file = matches!(self.ending, Ending::Save(_));
        let will_shrink = self.filters.any() || is_for_file;
        let limits = Limits {
            bytes: chosen.unwrap_or(if will_shrink { MAX_BODY } else { USUAL_LIMIT }),
            bytes_of_error: chosen.unwrap_or(USUAL_LIMIT),
            events: self.steps.max_events,
            keeps_raw_body: is_for_file && !self.filters.any() && self.steps.paging.is_none(),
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

/// For what is saved or summed, where a part would pass for the whole.
pub(super) fn check_is_whole(Collected { document, late_error, done, .. }: &Collected) -> Result<()> {
    if let Some(error) = late_error {
        return Err(error.clone());
    }
    match document.aborted {
        _ if *done == Some(false) => Err(Kind::Timeout.because("`until` did not hold in time")),
        Some(AbortReason::MaxBody) => Err(Kind::TooLarge.because("the body is over its limit; raise `max_body_bytes`")),
        // That is how listening to a WebSocket ends.
        Some(AbortReason::Timeout) if document.status != Some(101) => {
            Err(Kind::Timeout.because("the body did not arrive within `timeout`"))
        }
        _ => Ok(()),
    }
}
