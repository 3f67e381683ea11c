//! What one call has been allowed, and what it has already done.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::matching::{Suspect, rules_for};
use super::{Approval, Approvals, Draft, PendingApproval, Standing, question};
use crate::actors::Scope;
use crate::call::{RequestSpec, Target};
use crate::config::{Config, ConfigFile, Rules};
use crate::error::{Because, Error, Kind, Result};
use crate::fetch::{Gate, Request};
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
    grant: Grant,
    draft: Draft,
    /// How many writes have gone out, and the last of them.
    written: Option<(usize, String)>,
}

/// What a background job takes along. A stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Grant {
    call: String,
    requests: HashSet<String>,
    boundary: Option<String>,
}

/// A request that a `confirm` rule matches.
pub struct Matter {
    fingerprint: String,
    pub(super) rule: String,
    pub(super) profile: Option<String>,
    pub(super) method: String,
    pub(super) url: String,
    /// The request as the person is to see it.
    pub(super) text: String,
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
            self.resume(Grant { call, ..Grant::default() });
        }
    }

    pub fn resume(&self, grant: Grant) {
        let mut draft = self.approvals.draft_of(&grant.call).unwrap_or_default();
        draft.boundary = grant.boundary.clone().or(draft.boundary);
        *self.state.lock() = State { grant, draft, written: None };
    }

    /// `None` where nothing could need approval.
    pub fn hand_over(&self) -> Option<Grant> {
        let state = self.state.lock();
        let call = Some(state.grant.call.clone()).filter(|call| !call.is_empty())?;
        if !state.draft.forms.is_empty() {
            let draft = state.draft.clone();
            self.approvals.add(Approval {
                shown: Default::default(),
                call,
                requests: HashSet::new(),
                draft,
                decision: Some(true),
            });
        }
        Some(Grant { boundary: state.draft.boundary.clone(), ..state.grant.clone() })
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

    /// Whether any of the rules that may bind a request to this target is such.
    pub fn has_rules(&self, target: &Target, are_such: impl Fn(&Rules) -> bool) -> bool {
        let Ok(config) = self.config.last_good() else { return false };
        let profile = if let Target::InProfile { profile, .. } = target { config.profiles.get(profile) } else { None };
        are_such(config.rules()) || profile.is_some_and(|profile| are_such(profile.rules()))
    }

    /// Fails if a rule denies it.
    pub async fn examine(&self, request: &Request) -> Result<Option<Matter>> {
        Ok(self.judge(request, &*self.config.last_good()?).await?.0)
    }

    /// Also says whether it is a write that counts against later approvals.
    async fn judge(&self, request: &Request, config: &Config) -> Result<(Option<Matter>, bool)> {
        let Some(suspect) = Suspect::of(request, config)? else { return Ok((None, request.is_write())) };
        let method = suspect.methods.join(" as ");
        let url = short_url::of(&request.url);
        if let Some(rule) = suspect.denied_by() {
            let problem = format!("the user's rule \"{}\" denies {method} {url}, so it was not sent", rule.written);
            return Err(self.with_what_was_sent(Kind::Blocked.because(problem)));
        }
        let Some(rule) = suspect.to_confirm_by() else { return Ok((None, suspect.is_write())) };
        // A tool's call has a new id each time that it is made.
        let body = match &suspect.tool {
            Some(tool) => json::text(&(&tool.name, &tool.arguments)),
            None => request.payload.sha256().await?,
        };
        let profile = request.rules.as_ref().map(|rules| rules.profile.clone());
        let identity = json::text(&(&method, &request.url, &profile, &request.session, &request.messages));
        let text = question::describe(request, &suspect, &self.known_secrets.redactor()).await?;
        let fingerprint = ids::fingerprint([identity, body]);
        Ok((Some(Matter { fingerprint, rule: rule.written.clone(), profile, method, url, text }), suspect.is_write()))
    }

    /// Lets these requests through if the person has approved them, and otherwise has the person asked.
    pub fn require(&self, matters: &[Matter]) -> Result<()> {
        let mut state = self.state.lock();
        let missing = matters.iter().map(|it| it.fingerprint.as_str()).filter(|it| !state.grant.requests.contains(*it));
        let missing: Vec<_> = missing.collect();
        let Some(first) = matters.first().filter(|_| !missing.is_empty()) else { return Ok(()) };
        if state.written.is_some() {
            drop(state);
            let Matter { method, url, rule, .. } = first;
            let problem = format!(
                "{method} {url} was not sent: it needs the user's approval by the rule \"{rule}\", which is never asked \
                 for after a write. Make it a call of its own"
            );
            return Err(self.with_what_was_sent(Kind::Blocked.because(problem)));
        }
        let id = match self.approvals.standing_of(&state.grant.call, &missing) {
            Some(Standing::Approved(requests)) => {
                state.grant.requests.extend(requests);
                return Ok(());
            }
            Some(Standing::Declined) => {
                return Err(
                    Kind::Declined.because("the user declined this, so it was not sent; do not try it another way")
                );
            }
            Some(Standing::Pending(id)) => id,
            None => self.approvals.add(Approval {
                shown: PendingApproval {
                    agent: Arc::clone(&self.agent),
                    profile: first.profile.clone(),
                    method: first.method.clone(),
                    url: first.url.clone(),
                    count: matters.len(),
                    text: question::text(&self.agent, matters),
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
        match &self.state.lock().written {
            None => error,
            Some((1, last)) => error.add_sentence(format!("{last} had already been sent: do not repeat that")),
            Some((count, last)) => {
                error.add_sentence(format!("{count} writes had already been sent, the last being {last}"))
            }
        }
    }
}

impl Gate for Consent {
    fn binds(&self, request: &Request) -> bool {
        self.config.last_good().is_ok_and(|config| rules_for(&config, request).iter().any(Option::is_some))
    }

    fn admit<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let config = self.config.last_good()?;
            if !config.has_rules() {
                return Ok(());
            }
            let (matter, is_write) = Box::pin(self.judge(request, &config)).await?;
            self.require(matter.as_slice())?;
            if is_write {
                let written = &mut self.state.lock().written;
                let count = written.as_ref().map_or(0, |(count, _)| *count);
                *written = Some((count + 1, format!("{} {}", request.method, short_url::of(&request.url))));
            }
            Ok(())
        })
    }
}
