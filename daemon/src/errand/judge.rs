//! Holding all of an errand's requests against the user's rules before any is sent.

use super::plan::{Errand, ErrandRequest, Requests};
use crate::call::{Call, build};
use crate::config::Rules;
use crate::error::{Kind, Result};

impl Errand {
    pub async fn judge_beforehand(&self, call: &Call) -> Result<()> {
        let consent = call.consent();
        let requests: Vec<&ErrandRequest> = match &self.requests {
            Requests::One(request) => vec![request],
            Requests::Each(items) => items.iter().map(|item| &item.request).collect(),
        };
        let Some(first) = self.first_request().filter(|it| consent.has_rules(&it.target, |rules| !rules.is_empty()))
        else {
            return Ok(());
        };
        // A form that is filled in early may go stale, so that is done only where it could matter.
        let may_bind_forms = |rules: &Rules| rules.all().any(|rule| !rule.is_for_tools());
        let fills_forms = consent.has_rules(&first.target, may_bind_forms);
        let mut guarded = Vec::new();
        for request in requests {
            let spec = match request.form.is_some() && fills_forms {
                true => self.spec_for(call, request).await,
                false => Ok(request.spec.clone()),
            };
            let mut built = match async { build(call, spec?).await }.await {
                Ok((built, _)) => built,
                Err(error) if matches!(error.kind, Kind::ApprovalRequired | Kind::Declined) => return Err(error),
                // It will fail in the same way when its turn comes.
                Err(_) => continue,
            };
            built.messages = self.steps.messages.clone().unwrap_or_default().into();

            match consent.examine(&built).await? {
                Some(needs_approval) => guarded.push(needs_approval),
                // Earlier items may change the page, so a form that nobody must see is filled in again in its turn.
                None if request.number > 0 => consent.forget_form(request.number),
                None => {}
            }
        }
        if let Ok(label) = crate::call::label(call, first).await {
            call.ticket().set_label(label);
        }
        consent.require(&guarded)
    }
}
