//! The approvals that wait for the user's word, and those decided but not yet used.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;

use crate::call::RequestSpec;
use crate::clock::{self, Millis};
use crate::ids;

const LIFETIME: Duration = Duration::from_secs(600);
const MOST_APPROVALS: usize = 64;

#[derive(Default)]
pub struct Approvals {
    all: Mutex<VecDeque<Approval>>,
    /// Each on its way from a call to its background job, by that call's fingerprint.
    job_drafts: Mutex<VecDeque<(String, Draft)>>,
}

pub(super) struct Approval {
    pub(super) shown: PendingApproval,
    /// A fingerprint of the call's arguments.
    pub(super) call: String,
    /// Fingerprints of the requests that it lets through.
    pub(super) requests: HashSet<String>,
    pub(super) draft: Draft,
    pub(super) decision: Option<bool>,
}

#[derive(Clone, Default, Serialize)]
pub struct PendingApproval {
    pub(super) id: String,
    pub(super) agent: Arc<str>,
    pub(super) profile: Option<String>,
    /// Of its first request.
    pub(super) method: String,
    pub(super) url: String,
    pub(super) count: usize,
    pub(super) created_at: Millis,
    pub(super) expires_at: Millis,
    /// The whole question.
    pub(super) text: String,
    #[serde(skip)]
    pub(super) ticket: String,
}

/// What would differ each time that a call is made, and must not: what is sent has to be what was shown.
#[derive(Clone, Default)]
pub(super) struct Draft {
    pub(super) boundary: Option<String>,
    /// By the number of their item.
    pub(super) forms: HashMap<usize, RequestSpec>,
    pub(super) bytes: usize,
}

pub(super) enum ApprovalState {
    Approved(HashSet<String>),
    Declined,
    Pending(String),
}

impl Approvals {
    pub fn pending(&self) -> Vec<PendingApproval> {
        self.current().iter().filter(|it| it.decision.is_none()).map(|it| it.shown.clone()).collect()
    }

    /// Also gives the ticket under which a host may answer it. A model knows the id, but never sees that.
    pub fn question(&self, id: &str) -> Option<(String, String)> {
        self.current().iter().find(|it| it.shown.id == id).map(|it| (it.shown.text.clone(), it.shown.ticket.clone()))
    }

    pub fn id_asked_under(&self, ticket: &str) -> Option<String> {
        self.current().iter().find(|it| it.shown.ticket == ticket).map(|it| it.shown.id.clone())
    }

    /// Says whether it was still waiting. A refusal also takes back an approval that has not been used.
    pub fn decide(&self, id: &str, approves: bool) -> bool {
        let mut all = self.current();
        let is_open = |it: &&mut Approval| it.decision.is_none() || (it.decision == Some(true) && !approves);
        let Some(approval) = all.iter_mut().filter(is_open).find(|it| it.shown.id == id) else { return false };
        approval.decision = Some(approves);
        approval.shown.expires_at = clock::after(LIFETIME);
        true
    }

    /// A decision is told once, and then forgotten.
    pub(super) fn state_of(&self, call: &str, requests: &[&str]) -> Option<ApprovalState> {
        let mut all = self.current();
        let covers = |it: &Approval| it.call == call && requests.iter().all(|request| it.requests.contains(*request));
        let position = all.iter().position(covers)?;
        Some(match all[position].decision {
            None => ApprovalState::Pending(all[position].shown.id.clone()),
            Some(true) => ApprovalState::Approved(all.remove(position)?.requests),
            Some(false) => all.remove(position).map(|_| ApprovalState::Declined)?,
        })
    }

    /// Gives its id.
    pub(super) fn add(&self, mut approval: Approval) -> String {
        let id = ids::random::<6>("a_");
        approval.shown = PendingApproval {
            id: id.clone(),
            ticket: ids::random::<16>(""),
            created_at: clock::now(),
            expires_at: clock::after(LIFETIME),
            ..approval.shown
        };
        let mut all = self.current();
        if all.len() >= MOST_APPROVALS {
            // An agent that floods the list pushes out its own first.
            let own = all.iter().position(|it| it.shown.agent == approval.shown.agent && it.decision.is_none());
            all.remove(own.unwrap_or(0));
        }
        all.push_back(approval);
        id
    }

    pub(super) fn draft_of(&self, call: &str) -> Option<Draft> {
        self.current().iter().rev().find(|it| it.call == call).map(|it| it.draft.clone())
    }

    pub(super) fn keep_for_job(&self, call: String, draft: Draft) {
        let mut drafts = self.job_drafts.lock();
        drafts.truncate(MOST_APPROVALS - 1);
        drafts.push_front((call, draft));
    }

    pub(super) fn take_for_job(&self, call: &str) -> Option<Draft> {
        let mut drafts = self.job_drafts.lock();
        let position = drafts.iter().position(|(kept_for, _)| kept_for == call)?;
        drafts.remove(position).map(|(_, draft)| draft)
    }

    fn current(&self) -> parking_lot::MutexGuard<'_, VecDeque<Approval>> {
        let mut all = self.all.lock();
        all.retain(|it| it.shown.expires_at > clock::now());
        all
    }
}
