//! What one call has been allowed, and what it has already done.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::matching::{RuledRequest, rules_for};
use super::pending::{Approval, ApprovalState, Approvals, Draft, PendingApproval};
use super::question::{self, GuardedRequest};
use crate::actors::Scope;
use crate::call::{RequestSpec, Target};
use crate::config::{Config, ConfigFile, Rules};
use crate::error::{Because, Error, Kind, Result};
use crate::fetch::{Admission, Gate, Request};
use crate::redact::KnownSecrets;
use crate::{ids, json, short_url};

const MOST_DRAFT_BYTES: usize = 2 << 20;

pub struct Consent {
    approvals: Arc<Approvals>,
    config: Arc<ConfigFile>,
    known_secrets: Arc<KnownSecrets>,
    agent: Arc<str>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    grant: ApprovedRequests,
    draft: Draft,
    writes: usize,
    last_write: String,
}

struct Judgement {
    guarded: Option<GuardedRequest>,
    is_write: bool,
}

/// What a background job takes along. A stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ApprovedRequests {
    call: String,
    requests: HashSet<String>,
    boundary: Option<String>,
}

impl Consent {
    pub fn new(
        approvals: Arc<Approvals>,
        config: Arc<ConfigFile>,
        known_secrets: Arc<KnownSecrets>,
        agent: Arc<str>,
    ) -> Self {
        Self { approvals, config, known_secrets, agent, state: Mutex::default() }
    }

    /// Says which call this is. An approval serves only a call with the same `arguments`.
    pub fn bind(&self, scope: &Scope, arguments: &impl Serialize) {
        if self.config.last_good().is_ok_and(|config| config.may_ask()) {
            let call = ids::fingerprint([&scope.namespace, &json::text(arguments)]);
            let draft = self.approvals.draft_of(&call).unwrap_or_default();
            *self.state.lock() =
                State { grant: ApprovedRequests { call, ..ApprovedRequests::default() }, draft, ..State::default() };
        }
    }

    /// For a background job, with what [`Self::hand_over`] gave.
    pub fn resume(&self, grant: ApprovedRequests) {
        let mut draft = self.approvals.take_for_job(&grant.call).unwrap_or_default();
        draft.boundary = grant.boundary.clone().or(draft.boundary);
        *self.state.lock() = State { grant, draft, ..State::default() };
    }

    /// `None` where nothing could need approval.
    pub fn hand_over(&self) -> Option<ApprovedRequests> {
        let state = self.state.lock();
        if state.grant.call.is_empty() {
            return None;
        }
        if !state.draft.forms.is_empty() {
            self.approvals.keep_for_job(state.grant.call.clone(), state.draft.clone());
        }
        Some(ApprovedRequests { boundary: state.draft.boundary.clone(), ..state.grant.clone() })
    }

    /// For the call's multipart bodies.
    pub fn boundary(&self) -> String {
        self.state.lock().draft.boundary.get_or_insert_with(|| ids::random::<16>("http-mcp-")).clone()
    }

    pub fn filled_form(&self, item: usize) -> Option<RequestSpec> {
        self.state.lock().draft.forms.get(&item).cloned()
    }

    pub fn keep_form(&self, item: usize, filled: &RequestSpec) {
        let draft = &mut self.state.lock().draft;
        draft.bytes += filled.content.bytes_held();
        if draft.bytes <= MOST_DRAFT_BYTES {
            draft.forms.insert(item, filled.clone());
        }
    }

    pub fn forget_form(&self, item: usize) {
        let draft = &mut self.state.lock().draft;
        if let Some(filled) = draft.forms.remove(&item) {
            draft.bytes -= filled.content.bytes_held();
        }
    }

    /// Whether any of the rules that may bind a request to this target is such.
    pub fn has_rules(&self, target: &Target, are_such: impl Fn(&Rules) -> bool) -> bool {
        let Ok(config) = self.config.last_good() else { return false };
        let profile = if let Target::InProfile { profile, .. } = target { config.profiles.get(profile) } else { None };
        are_such(config.rules()) || profile.is_some_and(|profile| are_such(profile.rules()))
    }

    /// Fails if a rule denies it.
    pub async fn examine(&self, request: &Request) -> Result<Option<GuardedRequest>> {
        Ok(self.judge(request, &*self.config.last_good()?).await?.guarded)
    }

    async fn judge(&self, request: &Request, config: &Config) -> Result<Judgement> {
        let Some(ruled) = RuledRequest::of(request, config)? else {
            return Ok(Judgement { guarded: None, is_write: request.is_write() });
        };
        let is_write = ruled.is_write();
        let method = question::method(&ruled);
        let url = short_url::of(&request.url);
        if let Some(rule) = ruled.denied_by() {
            let problem = format!("the user's rule \"{}\" denies {method} {url}, so it was not sent", rule.written);
            return Err(self.with_what_was_sent(Kind::Blocked.because(problem)));
        }
        let Some(rule) = ruled.to_confirm_by() else { return Ok(Judgement { guarded: None, is_write }) };
        // A tool's call has a new id each time that it is made.
        let body = match ruled.only_tool() {
            Some(tool) => json::text(&(&tool.name, &tool.arguments)),
            None => request.payload.sha256().await?,
        };
        let profile = request.rules.as_ref().map(|rules| rules.profile.clone());
        let identity = json::text(&(&ruled.methods, &request.url, &profile, &request.session, &request.messages));
        let text = question::describe(request, &ruled, &self.known_secrets.redactor()).await?;
        let fingerprint = ids::fingerprint([identity, body]);
        let guarded = Some(GuardedRequest { fingerprint, rule: rule.written.clone(), profile, method, url, text });
        Ok(Judgement { guarded, is_write })
    }

    /// Lets these requests through if the person has approved them, and otherwise has the person asked.
    pub fn require(&self, guarded: &[GuardedRequest]) -> Result<()> {
        let mut state = self.state.lock();
        let missing = guarded.iter().map(|it| it.fingerprint.as_str()).filter(|it| !state.grant.requests.contains(*it));
        let missing: Vec<_> = missing.collect();
        let Some(first) = guarded.first().filter(|_| !missing.is_empty()) else { return Ok(()) };
        if state.writes > 0 {
            drop(state);
            let GuardedRequest { method, url, rule, .. } = first;
            let problem = format!(
                "{method} {url} was not sent: it needs the user's approval by the rule \"{rule}\", which is never asked \
                 for after a write. Make it a call of its own"
            );
            return Err(self.with_what_was_sent(Kind::Blocked.because(problem)));
        }
        let id = match self.approvals.state_of(&state.grant.call, &missing) {
            Some(ApprovalState::Approved(requests)) => {
                state.grant.requests.extend(requests);
                return Ok(());
            }
            Some(ApprovalState::Declined) => {
                return Err(
                    Kind::Declined.because("the user declined this, so it was not sent; do not try it another way")
                );
            }
            Some(ApprovalState::Pending(id)) => id,
            None => self.approvals.add(Approval {
                shown: PendingApproval {
                    agent: Arc::clone(&self.agent),
                    profile: first.profile.clone(),
                    method: first.method.clone(),
                    url: first.url.clone(),
                    count: guarded.len(),
                    text: question::text(&self.agent, guarded),
                    ..PendingApproval::default()
                },
                call: state.grant.call.clone(),
                // With the reads that were approved on the way here, which the repeated call must pass again.
                requests: missing.into_iter().map(str::to_owned).chain(state.grant.requests.clone()).collect(),
                draft: state.draft.clone(),
                decision: None,
            }),
        };
        let problem = format!(
            "the user's rule \"{}\" wants their approval, so nothing was written. Ask them to run `http-mcp approve {id}` \
             or to use the console; then make the very same call again within ten minutes",
            first.rule
        );
        Err(Kind::ApprovalRequired.because(problem).with(|details| details.approval_id = Some(id)))
    }

    fn with_what_was_sent(&self, error: Error) -> Error {
        let State { writes, last_write: last, .. } = &*self.state.lock();
        match writes {
            0 => error,
            1 => error.add_sentence(format!("{last} had already been sent: do not repeat that")),
            count => error.add_sentence(format!("{count} writes had already been sent, the last being {last}")),
        }
    }
}

impl Gate for Consent {
    fn binds(&self, request: &Request) -> bool {
        self.config.last_good().is_ok_and(|config| rules_for(&config, request).iter().any(Option::is_some))
    }

    fn admit<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Result<Admission>> {
        Box::pin(async move {
            let config = self.config.last_good()?;
            if !config.has_rules() {
                return Ok(Admission::Free);
            }
            let Judgement { guarded, is_write } = Box::pin(self.judge(request, &config)).await?;
            self.require(guarded.as_slice())?;
            if is_write {
                let mut state = self.state.lock();
                state.writes += 1;
                state.last_write = format!("{} {}", request.method, short_url::of(&request.url));
            }
            Ok(if guarded.is_some() { Admission::Approved } else { Admission::Free })
        })
    }
}
