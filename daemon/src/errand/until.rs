//! `until`: repeating a read until its response meets a condition.

use std::time::Duration;

use crate::call::{Call, Collected, IntoMemory, RequestSpec, execute};
use crate::clock;
use crate::error::Result;
use crate::filter::Filters;

/// Hosts cut a call off at 60 s.
const USUAL_PATIENCE: Duration = Duration::from_secs(50);

pub struct Until {
    pub condition: Filters,
    pub interval: Duration,
    pub patience: Option<Duration>,
}

impl Until {
    pub(super) async fn check(&self, call: &Call) -> Result<()> {
        let checked = call.responses().check(&self.condition, call.allowance()).await;
        checked.map_err(|error| error.add_sentence("That is the condition `until`"))
    }

    /// Gives the last response, whether or not the condition came to hold.
    pub(super) async fn poll(&self, call: &Call, spec: RequestSpec, reading: IntoMemory) -> Result<Collected> {
        self.check(call).await?;
        // Among other requests it cannot put its job to sleep.
        let journal = if !spec.is_one_of_many { call.journal() } else { None };
        let began = journal.as_ref().map_or_else(clock::now, |journal| journal.created_at());
        let deadline = began.saturating_add(clock::millis(self.patience.unwrap_or(USUAL_PATIENCE)));
        let spec = RequestSpec { is_one_of_many: true, must_only_read: true, ..spec };
        for polls in 1u32.. {
            let mut outcome = execute(call, spec.clone(), reading.clone()).await;
            let may_change = match &mut outcome {
                Ok(collected) => self.judge(call, collected).await?,
                Err(error) => error.is_transient(),
            };
            let asked = outcome.as_ref().ok().and_then(|collected| collected.retry_after);
            let next =
                clock::after(asked.map_or(self.interval, |asked| asked.max(self.interval.min(Duration::from_secs(1)))));
            if !may_change || next > deadline {
                return outcome.map(|collected| explained(collected, may_change));
            }
            call.allowance().give_back(outcome.map_or(0, |collected| collected.document.size()));
            call.sender().progress().say(format!("poll {polls}: `until` does not hold yet"));
            match &journal {
                Some(journal) => journal.wait(next, 0, true).await?,
                None => tokio::time::sleep(clock::until(next)).await,
            }
        }
        Err(crate::error::internal("the polling ran out of numbers"))
    }

    /// Sets `done`, and says whether another poll could change it.
    async fn judge(&self, call: &Call, collected: &mut Collected) -> Result<bool> {
        let document = &collected.document;
        collected.done = Some(false);
        if document.is_error() {
            return Ok(matches!(document.status, Some(404 | 408 | 409 | 423 | 425 | 429 | 500..)));
        }
        match call.responses().holds(document, &self.condition, call.allowance()).await {
            Ok(holds) => {
                collected.done = Some(holds);
                Ok(!holds)
            }
            Err(error) => {
                collected.late_error =
                    Some(error.add_sentence("That is the condition `until`, on the response in `body`"));
                Ok(false)
            }
        }
    }
}

fn explained(mut collected: Collected, has_timed_out: bool) -> Collected {
    if has_timed_out {
        collected.summary.warning.add("`until` did not hold within `wait_seconds`: call again, or use `background`");
    }
    collected
}
