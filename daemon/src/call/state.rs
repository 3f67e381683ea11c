//! An admitted call, and what it may use.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;

use super::Caller;
use super::approval::Consent;
use super::policy::Policy;
use super::shared::Shared;
use crate::api_cache::ApiCache;
use crate::budget::Allowance;
use crate::error::{Because, Error, Kind, Result, bug};
use crate::fetch::{Journal, Sender};
use crate::files::Fence;
use crate::history::Ticket;
use crate::profile::{ListedProfile, Profile, Profiles};
use crate::redact::Redactor;
use crate::reply::{Output, Reply};
use crate::responses::{Responses, Viewer};

/// The call counts as running until its last clone is dropped.
#[derive(Clone)]
pub struct Call(Arc<State>);

struct State {
    shared: Arc<Shared>,
    caller: Arc<Caller>,
    policy: Arc<Policy>,
    sender: Sender,
    ticket: Ticket,
    journal: Option<Arc<dyn Journal>>,
    allowance: Allowance,
    consent: Arc<Consent>,
}

impl Call {
    pub(super) fn new(
        shared: Arc<Shared>,
        caller: Arc<Caller>,
        policy: Arc<Policy>,
        sender: Sender,
        ticket: Ticket,
        journal: Option<Arc<dyn Journal>>,
        consent: Arc<Consent>,
    ) -> Self {
        let allowance = Allowance::new(Arc::clone(&caller.share));
        Self(Arc::new(State { shared, caller, policy, sender, ticket, journal, allowance, consent }))
    }

    /// Runs part of the call. A panic in it, or a cancel from the console, becomes this one call's error.
    pub async fn unless_cancelled_or_panicking<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            outcome = AssertUnwindSafe(work).catch_unwind() => outcome.unwrap_or_else(|_panic| Err(bug())),
            error = self.ticket().cancelled() => Err(error),
        }
    }

    /// The same, for a call that has no result to finish with. A failure is noted for the history.
    pub async fn noting_failure<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = self.unless_cancelled_or_panicking(work).await;
        self.note_any_failure(outcome.as_ref().err()).await;
        outcome
    }

    pub async fn note_any_failure(&self, error: Option<&Error>) {
        if let Some(error) = error {
            self.ticket().record_failure(error, &self.redactor().await);
        }
    }

    /// Says which call this is, so that it finds an approval that was given for it.
    pub fn identify_by(&self, arguments: &impl serde::Serialize) {
        self.consent().bind(&self.policy().scope, arguments);
    }

    pub fn consent(&self) -> &Consent {
        &self.0.consent
    }

    /// Redacts the call's result, and notes for the history how it ended.
    pub async fn finish(&self, outcome: Result<Output>) -> Reply {
        self.note_any_failure(outcome.as_ref().err()).await;
        let mut reply = self.redact(outcome.unwrap_or_else(Output::from)).await;
        reply.charge_to(self.allowance());
        self.ticket().record_outcome(reply.error_kind());
        reply
    }

    /// For what the call reports on its way.
    pub async fn redact(&self, output: Output) -> Reply {
        self.0.shared.redact(output).await
    }

    pub fn caller(&self) -> &Arc<Caller> {
        &self.0.caller
    }

    pub fn policy(&self) -> &Policy {
        &self.0.policy
    }

    pub fn sender(&self) -> &Sender {
        &self.0.sender
    }

    pub fn ticket(&self) -> &Ticket {
        &self.0.ticket
    }

    pub fn allowance(&self) -> &Allowance {
        &self.0.allowance
    }

    /// What it takes to show a response to this call's caller.
    pub async fn viewer(&self) -> Viewer<'_> {
        Viewer { redactor: self.redactor().await, allowance: self.allowance() }
    }

    pub fn responses(&self) -> &Responses {
        &self.0.shared.responses
    }

    pub fn api_cache(&self) -> &ApiCache {
        &self.0.shared.api_cache
    }

    pub fn profile(&self, name: &str) -> Result<Arc<Profile>> {
        if !self.policy().may_use_profile(name) {
            let problem = format!("this key lacks the scope relay:{name}; make one with `http-mcp key create`");
            return Err(Kind::Blocked.because(problem));
        }
        if self.policy().takes_url_for_profile { self.profiles().get_or_make(name) } else { self.profiles().get(name) }
    }

    pub async fn forget_oauth_client(&self, profile: &str) -> Result<()> {
        self.profiles().forget_oauth_client(profile).await
    }

    pub async fn list_profiles(&self) -> Result<Vec<ListedProfile>> {
        let mut listed = self.profiles().list().await?;
        listed.retain(|profile| self.policy().may_use_profile(&profile.name));
        Ok(listed)
    }

    pub async fn redactor(&self) -> Redactor {
        self.profiles().redactor().await
    }

    pub fn is_token_endpoint_of_a_profile(&self, url: &url::Url) -> bool {
        self.profiles().share_token_endpoint(url)
    }

    pub(super) fn profiles(&self) -> &Arc<Profiles> {
        &self.0.shared.profiles
    }

    pub fn journal(&self) -> Option<Arc<dyn Journal>> {
        self.0.journal.clone()
    }

    pub(super) fn upload_fence(&self) -> Result<Fence> {
        Fence::new(&self.policy().upload_root, &self.0.shared.home)
    }

    pub fn download_fence(&self) -> Result<Fence> {
        Fence::new(&self.policy().download_root, &self.0.shared.home)
    }
}
