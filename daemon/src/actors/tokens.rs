//! The token actor: the cache, and who may do an exchange. It answers with a token, a wait or a
//! lease, and never touches the network itself.

use std::collections::HashMap;
use std::sync::Arc;

use hashlink::LinkedHashMap;
use secrecy::ExposeSecret;
use serde::Serialize;
use tokio::sync::watch;

use super::grants::{Grants, RefreshToken};
use super::supervisor::Durable;
use crate::clock::{self, Millis};
use crate::error::Result;
use crate::ids;
use crate::store::{Pending, Store, Token, TokenChange, TokenRow};

const MOST_TOKENS: usize = 512;
const REUSED_UNTIL_LEFT: Millis = 30_000;
const USE_SAVED_WITHIN: Millis = 60_000;

#[derive(Clone, Default)]
pub struct TokenRequest {
    /// A fingerprint of everything that shapes the token, but for a refresh token.
    pub key: String,
    pub refresh_token: Option<RefreshToken>,
    /// A profile's login is neither evicted nor cleared.
    pub profile: Option<String>,
    pub bypass_cache: bool,
    /// A token that a server has just turned down.
    pub rejected: Option<Arc<Token>>,
}

pub enum Answer {
    Token(Arc<Token>),
    Wait(Wait),
    Lease(Lease),
}

/// The key that an exchange was for, and how it ended.
type Outcome = Option<(String, Result<Arc<Token>>)>;

/// Somebody else's exchange, which must end before ours may start.
pub struct Wait {
    key: String,
    outcome: watch::Receiver<Outcome>,
}

impl Wait {
    /// Their outcome, if it answers our request too. Otherwise, ask again.
    pub async fn shared(mut self) -> Option<Result<Arc<Token>>> {
        let outcome = self.outcome.wait_for(Option::is_some).await.ok()?.clone();
        outcome.filter(|(key, _)| *key == self.key).map(|(_, result)| result)
    }
}

/// The sole right to do one exchange. Dropping it passes the right to the next waiter.
pub struct Lease {
    pub slot: Slot,
    outcome: watch::Sender<Outcome>,
}

/// Where a lease's token will go.
#[derive(Clone)]
pub struct Slot {
    key: String,
    profile: Option<String>,
    bypass_cache: bool,
    /// The newest token of the grant that the caller named.
    pub refresh_token: Option<RefreshToken>,
    /// The token that is there now.
    pub previous: Option<Arc<Token>>,
}

impl Lease {
    pub fn share(self, outcome: Result<Arc<Token>>) {
        self.outcome.send_replace(Some((self.slot.key, outcome)));
    }
}

#[derive(Serialize)]
pub struct Listed {
    key: String,
    expires_in_s: i64,
    token_type: String,
    scope: Option<String>,
    has_refresh: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
}

impl Token {
    pub fn expires_in_s(&self) -> i64 {
        (clock::millis(clock::until(self.expires_at)).saturating_add(500)) / 1000
    }

    fn is(&self, other: &Self) -> bool {
        self.access_token.expose_secret() == other.access_token.expose_secret()
    }

    fn is_fresh(&self) -> bool {
        self.expires_at.saturating_sub(clock::now()) > REUSED_UNTIL_LEFT
    }
}

pub struct Tokens {
    store: Store,
    /// Least recently used first.
    cache: LinkedHashMap<String, TokenRow>,
    grants: Grants,
    /// By grant for refreshes, since two scopes must not spend one token at once; else by key.
    exchanges: HashMap<String, watch::Receiver<Outcome>>,
}

impl Durable for Tokens {
    type Source = Store;

    async fn load(store: Store) -> Result<Self> {
        let (rows, grants) = store.tokens().done().await?;
        let cache = rows.into_iter().map(|row| (row.key.clone(), row)).collect();
        Ok(Self { store, cache, grants: Grants::restore(grants), exchanges: HashMap::new() })
    }
}

impl Tokens {
    pub fn request(&mut self, request: TokenRequest) -> Answer {
        let TokenRequest { key, refresh_token: presented, profile, bypass_cache, rejected } = request;
        let (grant, current) = presented.as_ref().map(|token| self.grants.current(token)).unzip();
        let key = grant.as_ref().map_or_else(|| key.clone(), |grant| ids::fingerprint([&key, grant]));
        let turn = grant.unwrap_or_else(|| key.clone());

        let mut previous = None;
        if let Some(row) = self.cache.to_back(&key).filter(|_| !bypass_cache) {
            // Whoever shows a rotating grant's unspent token wants it spent.
            let presented = presented.map(|token| token.fingerprint());
            let wants_newer =
                presented != row.presented && presented == current.as_ref().map(RefreshToken::fingerprint);
            let is_rejected = rejected.is_some_and(|rejected| rejected.is(&row.token));
            if row.token.is_fresh() && !wants_newer && !is_rejected {
                if (clock::now() - row.last_used).abs() > USE_SAVED_WITHIN {
                    row.last_used = clock::now();
                    self.store.change_tokens(vec![TokenChange::Used(key)]);
                }
                return Answer::Token(match current {
                    Some(current) => {
                        Arc::new(Token { refresh_token: Some(current.secret), ..Token::clone(&row.token) })
                    }
                    None => Arc::clone(&row.token),
                });
            }
            previous = Some(Arc::clone(&row.token));
        }

        self.exchanges.retain(|_, outcome| outcome.has_changed().is_ok());
        if let Some(outcome) = self.exchanges.get(&turn) {
            return Answer::Wait(Wait { key, outcome: outcome.clone() });
        }
        let (outcome, waiters) = watch::channel(None);
        self.exchanges.insert(turn, waiters);
        Answer::Lease(Lease { slot: Slot { key, profile, bypass_cache, refresh_token: current, previous }, outcome })
    }

    /// Keeps what a lease's exchange brought.
    pub fn fill(&mut self, slot: Slot, token: Arc<Token>) -> Pending {
        let mut changes = Vec::new();
        if let Some((sent, next)) = slot.refresh_token.as_ref().zip(token.refresh_token.as_ref()) {
            self.grants.rotate(sent, next, &mut changes);
        }
        let held = self.cache.get(&slot.key);
        // A logout or a new login while the exchange ran has the last word.
        let is_overtaken = slot.profile.is_some()
            && slot.previous.is_some_and(|previous| held.is_none_or(|row| !row.token.is(&previous)));
        // Even a caller who bypasses the cache must not leave an older token there.
        if !is_overtaken && (!slot.bypass_cache || held.is_some()) {
            let presented = slot.refresh_token.map(|token| token.fingerprint());
            self.insert(
                TokenRow { key: slot.key, profile: slot.profile, presented, token, last_used: clock::now() },
                &mut changes,
            );
        }
        self.store.change_tokens(changes)
    }

    /// Keeps a person's login.
    pub fn log_in(&mut self, key: String, profile: String, token: Arc<Token>) -> Pending {
        self.fill(Slot { key, profile: Some(profile), bypass_cache: false, refresh_token: None, previous: None }, token)
    }

    pub fn of_profile(&self, name: &str) -> Option<Arc<Token>> {
        self.cache.values().find(|row| row.profile.as_deref() == Some(name)).map(|row| Arc::clone(&row.token))
    }

    /// Whether the key has a token that works or can be refreshed.
    pub fn has_login(&self, key: &str) -> bool {
        self.cache.get(key).is_some_and(|row| row.token.is_fresh() || row.token.refresh_token.is_some())
    }

    /// Forgets one profile's login or, given `None`, every token that is no profile's.
    pub fn clear(&mut self, profile: Option<&str>) -> (usize, Pending) {
        let doomed = self.cache.values().filter(|row| row.profile.as_deref() == profile);
        let keys: Vec<_> = doomed.map(|row| row.key.clone()).collect();
        self.cache.retain(|_, row| row.profile.as_deref() != profile);
        (keys.len(), self.store.erase_tokens(keys))
    }

    pub fn list(&mut self) -> Vec<Listed> {
        let list = |TokenRow { key, profile, token, .. }: &TokenRow| Listed {
            key: key.chars().take(16).collect(),
            expires_in_s: token.expires_in_s(),
            token_type: token.token_type.clone(),
            scope: token.scope.clone(),
            has_refresh: token.refresh_token.is_some(),
            profile: profile.clone(),
        };
        self.cache.values().map(list).collect()
    }

    fn insert(&mut self, row: TokenRow, changes: &mut Vec<TokenChange>) {
        self.cache.remove(&row.key);
        // A profile has one login: this one replaces any from before its config changed.
        let rivals = || self.cache.values().filter(|other| other.profile == row.profile);
        let room = if row.profile.is_some() { 1 } else { MOST_TOKENS };
        let evicted = rivals().find(|other| !other.token.is_fresh()).or_else(|| rivals().next());
        if let Some(key) = evicted.filter(|_| rivals().count() >= room).map(|other| other.key.clone()) {
            self.cache.remove(&key);
            changes.push(TokenChange::Evicted(key));
        }
        changes.push(TokenChange::Cached(row.clone()));
        self.cache.insert(row.key.clone(), row);
    }
}
