//! The memory of rotated refresh tokens. Providers revoke a whole grant when a spent token comes
//! back, so each spent token leads here to the newest one of its grant.

use std::collections::HashMap;

use hashlink::LinkedHashMap;
use secrecy::{ExposeSecret, SecretString};

use crate::ids;
use crate::store::{RotationRow, TokenChange};

const MOST_GRANTS: usize = 4096;
/// Besides the first, which is the one most likely to be written down somewhere.
const MOST_SPENT_PER_GRANT: usize = 1024;
const MOST_SPENT: usize = 65_536;

#[derive(Default)]
pub struct Rotations {
    /// Least recently rotated first.
    grants: LinkedHashMap<String, RotationRow>,
    /// From the fingerprint of each token, spent or current, to its grant's id.
    members: HashMap<String, String>,
}

/// A refresh token, and the origin of the provider that it is for.
#[derive(Clone)]
pub struct RefreshToken {
    pub provider: String,
    pub secret: SecretString,
}

impl RefreshToken {
    pub fn fingerprint(&self) -> String {
        member(&self.provider_id(), &self.secret)
    }

    fn provider_id(&self) -> String {
        ids::fingerprint([&self.provider])[..PROVIDER_ID].to_owned()
    }
}

/// Fingerprints start with their provider's, so that a spent token shown to another provider leads nowhere.
const PROVIDER_ID: usize = 32;

fn member(sibling: &str, token: &SecretString) -> String {
    format!("{}{}", sibling.get(..PROVIDER_ID).unwrap_or(sibling), ids::fingerprint([token.expose_secret()]))
}

impl Rotations {
    pub fn restore(stored: Vec<RotationRow>) -> Self {
        let mut grants = Self::default();
        for grant in stored {
            let members = grant.spent.iter().cloned().chain([member(&grant.id, &grant.refresh_token)]);
            grants.members.extend(members.map(|fingerprint| (fingerprint, grant.id.clone())));
            grants.grants.insert(grant.id.clone(), grant);
        }
        grants
    }

    /// The id of the token's grant, and the token to send in its place.
    pub fn newest(&self, presented: &RefreshToken) -> (String, RefreshToken) {
        let fingerprint = presented.fingerprint();
        match self.members.get(&fingerprint).and_then(|id| self.grants.get(id)) {
            Some(grant) => {
                (grant.id.clone(), RefreshToken { secret: grant.refresh_token.clone(), ..presented.clone() })
            }
            None => (fingerprint, presented.clone()),
        }
    }

    /// Records that the provider took `sent` and issued `next`.
    pub fn rotate(&mut self, sent: &RefreshToken, next: &SecretString, changes: &mut Vec<TokenChange>) {
        if sent.secret.expose_secret() == next.expose_secret() {
            return;
        }
        let ((id, _), spent) = (self.newest(sent), sent.fingerprint());
        let mut history = self.grants.remove(&id).map(|grant| grant.spent).unwrap_or_default();
        history.push(spent.clone());
        self.members.extend([(spent.clone(), id.clone()), (member(&id, next), id.clone())]);
        changes.push(TokenChange::Rotated { grant: id.clone(), spent, next: next.clone() });
        if history.len() > 1 + MOST_SPENT_PER_GRANT {
            let forgotten = history.remove(1);
            self.members.remove(&forgotten);
            changes.push(TokenChange::ForgotSpent(forgotten));
        }
        self.grants.insert(id.clone(), RotationRow { id, refresh_token: next.clone(), spent: history });

        while (self.grants.len() > MOST_GRANTS || self.members.len() > MOST_SPENT)
            && let Some((id, grant)) = self.grants.pop_front()
        {
            for fingerprint in grant.spent.iter().chain([&member(&id, &grant.refresh_token)]) {
                self.members.remove(fingerprint);
            }
            changes.push(TokenChange::ForgotGrant(id));
        }
    }
}
