//! What the token actor holds, and what it does with each message.

use std::collections::HashMap;
use std::sync::Arc;

use hashlink::LinkedHashMap;
use ractor::RpcReplyPort;
use secrecy::ExposeSecret;
use tokio::sync::watch;

use super::lease::{Outcome, Slot};
use super::rotations::Rotations;
use super::{Lease, ListedToken, Message, RefreshToken, TokenAnswer, TokenRequest, Wait};
use crate::actors::supervisor::{State, answer};
use crate::clock::{self, Alarm, Millis};
use crate::error::Result;
use crate::ids;
use crate::store::{Pending, Store, Token, TokenChange, TokenRow};

const MOST_TOKENS: usize = 512;
const REUSED_UNTIL_LEFT: Millis = 30_000;
const USE_SAVED_WITHIN: Millis = 60_000;

pub(super) struct TokenCache {
    store: Store,
    alarm: Alarm,
    /// Least recently used first.
    rows: LinkedHashMap<String, TokenRow>,
    rotations: Rotations,
    /// By grant for refreshes, since two scopes must not spend one token at once; else by key.
    exchanges: HashMap<String, watch::Receiver<Outcome>>,
}

impl State for TokenCache {
    type Message = Message;
    type Source = Store;

    async fn load(store: Store, alarm: Alarm) -> Result<Self> {
        let (rows, grants) = store.tokens().done().await?;
        let rows = rows.into_iter().map(|row| (row.key.clone(), row)).collect();
        let mut cache = Self { store, alarm, rows, rotations: Rotations::restore(grants), exchanges: HashMap::new() };
        cache.erase_expired();
        Ok(cache)
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Request { request, reply } => answer(reply, self.request(request)),
            Message::Fill { slot, token, reply } => answer(reply, self.fill(slot, token)),
            Message::MarkRefused { key, token, reply } => answer(reply, self.mark_refused(&key, &token)),
            Message::OfProfile { profile, reply } => answer(reply, self.of_profile(&profile)),
            Message::HasLogin { key, reply } => answer(reply, self.has_login(&key)),
            Message::Clear { profile, reply } => answer(reply, self.clear(profile)),
            Message::List(reply) => answer(reply, self.rows.values().map(listed).collect()),
            Message::EraseExpired(reply) => {
                self.erase_expired();
                answer(reply, ());
            }
        }
    }

    fn alarm_message(handled: RpcReplyPort<()>) -> Message {
        Message::EraseExpired(handled)
    }
}

impl TokenCache {
    fn request(&mut self, request: TokenRequest) -> TokenAnswer {
        let (grant, newest) = request.refresh_token.as_ref().map(|token| self.rotations.newest(token)).unzip();
        let key = match &grant {
            Some(grant) => ids::fingerprint([&request.key, grant]),
            None => request.key.clone(),
        };
        let held = if request.bypass_cache { None } else { self.rows.to_back(&key) };
        let mut previous = None;
        if let Some(row) = held.filter(|row| !row.is_refused) {
            if satisfies(row, &request, newest.as_ref()) {
                note_use(row, &self.store);
                return TokenAnswer::Cached(with_refresh_token(&row.token, newest));
            }
            previous = row.token.refresh_token.is_some().then(|| Arc::clone(&row.token));
        }

        let turn = grant.unwrap_or_else(|| key.clone());
        self.exchanges.retain(|_, outcome| outcome.has_changed().is_ok());
        if let Some(outcome) = self.exchanges.get(&turn) {
            return TokenAnswer::Wait(Wait { key, outcome: outcome.clone() });
        }
        let (outcome, for_waiters) = watch::channel(None);
        self.exchanges.insert(turn, for_waiters);
        let TokenRequest { profile, bypass_cache, .. } = request;
        let slot = Slot { key, profile, bypass_cache, refresh_token: newest, previous };
        TokenAnswer::Lease(Lease { slot, outcome })
    }

    fn fill(&mut self, slot: Slot, token: Arc<Token>) -> Pending {
        let mut changes = Vec::new();
        if let (Some(sent), Some(next)) = (&slot.refresh_token, &token.refresh_token) {
            self.rotations.rotate(sent, next, &mut changes);
        }
        let held = self.rows.get(&slot.key);
        // A logout or a new login while the exchange ran has the last word.
        let is_overtaken = slot.profile.is_some()
            && slot.previous.is_some_and(|previous| held.is_none_or(|row| !is_same(&row.token, &previous)));
        // Even a caller who bypasses the cache must not leave an older token there.
        let belongs_in_cache = !slot.bypass_cache || held.is_some();
        if belongs_in_cache && !is_overtaken {
            let presented = slot.refresh_token.map(|token| token.fingerprint());
            let row = TokenRow {
                key: slot.key,
                profile: slot.profile,
                presented,
                token,
                last_used: clock::now(),
                is_refused: false,
            };
            self.insert(row, &mut changes);
        }
        self.store.change_tokens(changes)
    }

    fn mark_refused(&mut self, key: &str, token: &Token) -> Pending {
        let mut changes = Vec::new();
        if let Some(row) = self.rows.get_mut(key).filter(|row| is_same(&row.token, token)) {
            row.is_refused = true;
            changes.push(TokenChange::Cached(row.clone()));
        }
        self.store.change_tokens(changes)
    }

    fn of_profile(&self, name: &str) -> Option<Arc<Token>> {
        let row = self.rows.values().find(|row| row.profile.as_deref() == Some(name))?;
        Some(Arc::clone(&row.token))
    }

    fn has_login(&self, key: &str) -> bool {
        self.rows
            .get(key)
            .is_some_and(|row| !row.is_refused && (is_fresh(&row.token) || row.token.refresh_token.is_some()))
    }

    fn clear(&mut self, profile: Option<String>) -> (usize, Pending) {
        let keys = self.remove_where(|row| row.profile == profile);
        (keys.len(), self.store.erase_tokens(keys))
    }

    fn erase_expired(&mut self) {
        let keys = self.remove_where(|row| useless_from(row).is_some_and(|moment| moment <= clock::now()));
        if !keys.is_empty() {
            self.store.erase_tokens(keys);
        }
    }

    /// Gives the keys that it removed.
    fn remove_where(&mut self, is_doomed: impl Fn(&TokenRow) -> bool) -> Vec<String> {
        let keys: Vec<_> = self.rows.values().filter(|row| is_doomed(row)).map(|row| row.key.clone()).collect();
        for key in &keys {
            self.rows.remove(key);
        }
        self.alarm.unset();
        if let Some(next) = self.rows.values().filter_map(useless_from).min() {
            self.alarm.ring_by(next);
        }
        keys
    }

    fn insert(&mut self, row: TokenRow, changes: &mut Vec<TokenChange>) {
        self.rows.remove(&row.key);
        // A profile has one login: this one replaces any from before its config changed.
        let room = if row.profile.is_some() { 1 } else { MOST_TOKENS };
        let rivals = || self.rows.values().filter(|other| other.profile == row.profile);
        if rivals().count() >= room
            && let Some(evicted) = rivals().find(|other| !is_fresh(&other.token)).or_else(|| rivals().next())
        {
            let key = evicted.key.clone();
            self.rows.remove(&key);
            changes.push(TokenChange::Evicted(key));
        }
        if let Some(moment) = useless_from(&row) {
            self.alarm.ring_by(moment);
        }
        changes.push(TokenChange::Cached(row.clone()));
        self.rows.insert(row.key.clone(), row);
    }
}

/// Whether a cached token will do. `newest` is the newest refresh token of the request's grant.
fn satisfies(row: &TokenRow, request: &TokenRequest, newest: Option<&RefreshToken>) -> bool {
    let presented = request.refresh_token.as_ref().map(RefreshToken::fingerprint);
    // Whoever shows a rotating grant's unspent token wants it spent.
    let wants_newer = presented != row.presented && presented == newest.map(RefreshToken::fingerprint);
    let was_rejected = request.rejected.as_ref().is_some_and(|rejected| is_same(rejected, &row.token));
    is_fresh(&row.token) && !wants_newer && !was_rejected
}

fn note_use(row: &mut TokenRow, store: &Store) {
    if (clock::now() - row.last_used).abs() > USE_SAVED_WITHIN {
        row.last_used = clock::now();
        store.change_tokens(vec![TokenChange::Used(row.key.clone())]);
    }
}

fn with_refresh_token(token: &Arc<Token>, newest: Option<RefreshToken>) -> Arc<Token> {
    match newest {
        Some(newest) => Arc::new(Token { refresh_token: Some(newest.secret), ..Token::clone(token) }),
        None => Arc::clone(token),
    }
}

/// `None` for a profile's login that can be refreshed, which outlives its access token.
fn useless_from(row: &TokenRow) -> Option<Millis> {
    let is_renewable = row.profile.is_some() && row.token.refresh_token.is_some();
    (!is_renewable).then_some(row.token.expires_at)
}

fn is_same(one: &Token, other: &Token) -> bool {
    one.access_token.expose_secret() == other.access_token.expose_secret()
}

fn is_fresh(token: &Token) -> bool {
    token.expires_at.saturating_sub(clock::now()) > REUSED_UNTIL_LEFT
}

fn listed(row: &TokenRow) -> ListedToken {
    ListedToken {
        key: row.key.chars().take(16).collect(),
        expires_in_s: row.token.expires_in_s(),
        token_type: row.token.token_type.clone(),
        scope: row.token.scope.clone(),
        has_refresh: row.token.refresh_token.is_some(),
        profile: row.profile.clone(),
    }
}
