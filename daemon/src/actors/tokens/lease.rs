//! Taking turns at an exchange: one caller holds the lease, and the others wait for its outcome.

use std::sync::Arc;

use tokio::sync::watch;

use super::RefreshToken;
use crate::error::Result;
use crate::store::Token;

/// Once an exchange has ended: the key that it was for, and how it went.
pub(super) type Outcome = Option<(String, Result<Arc<Token>>)>;

/// Somebody else's exchange, which must end before ours may start.
pub struct Wait {
    pub(super) key: String,
    pub(super) outcome: watch::Receiver<Outcome>,
}

impl Wait {
    /// Their outcome, if it answers our request too. Otherwise, ask again.
    pub async fn shared_outcome(mut self) -> Option<Result<Arc<Token>>> {
        let (their_key, outcome) = self.outcome.wait_for(Option::is_some).await.ok()?.clone()?;
        (their_key == self.key).then_some(outcome)
    }
}

/// The sole right to do one exchange. Dropping it passes the right to the next waiter.
pub struct Lease {
    pub(super) slot: Slot,
    pub(super) outcome: watch::Sender<Outcome>,
}

/// Where a lease's token will go.
#[derive(Clone, Default)]
pub(in crate::actors) struct Slot {
    pub key: String,
    pub profile: Option<String>,
    pub bypass_cache: bool,
    pub refresh_token: Option<RefreshToken>,
    pub previous: Option<Arc<Token>>,
}

impl Lease {
    /// The newest refresh token of the grant that the caller named.
    pub fn refresh_token(&self) -> Option<&RefreshToken> {
        self.slot.refresh_token.as_ref()
    }

    /// The token that is to be replaced, if it can be refreshed.
    pub fn previous(&self) -> Option<Arc<Token>> {
        self.slot.previous.clone()
    }

    /// Tells those who wait how the exchange went.
    pub fn share(self, outcome: Result<Arc<Token>>) {
        self.outcome.send_replace(Some((self.slot.key, outcome)));
    }
}
