//! The secrets that are kept out of every reply, whichever profile its call used: what one call
//! stores on a server, another may read back.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use crate::redact::{Redactor, Secret};
use crate::store::Token;

/// How many of a profile's past secrets, such as expired tokens, are still redacted.
const MOST_FORMER: usize = 8;
/// How many profiles that have left config.toml still have their secrets redacted.
const MOST_REMOVED_PROFILES: usize = 64;

#[derive(Default)]
pub struct KnownSecrets(Mutex<State>);

#[derive(Default)]
struct State {
    by_profile: BTreeMap<String, ProfileSecrets>,
    /// All of them.
    redactor: Redactor,
}

#[derive(Default)]
struct ProfileSecrets {
    fixed: Vec<Arc<Secret>>,
    /// The access token, and any refresh token.
    token: Vec<Arc<Secret>>,
    /// Oldest first.
    former: VecDeque<Arc<Secret>>,
}

impl KnownSecrets {
    pub fn redactor(&self) -> Redactor {
        self.0.lock().redactor.clone()
    }

    pub fn set_fixed(&self, profile: &str, secrets: &[SecretString]) {
        self.replace(profile, secrets.iter().collect(), |known| &mut known.fixed);
    }

    /// For secrets that may not be all of the profile's fixed ones.
    pub fn add_fixed(&self, profile: &str, secrets: &[SecretString]) {
        let mut state = self.0.lock();
        let fixed = &mut state.by_profile.entry(profile.to_owned()).or_default().fixed;
        for text in secrets.iter().map(ExposeSecret::expose_secret) {
            fixed.retain(|known| !known.is(text));
            fixed.extend(Secret::new(text));
        }
        fixed.drain(..fixed.len().saturating_sub(secrets.len() + 4 * MOST_FORMER));
        state.rebuild();
    }

    pub fn set_token(&self, profile: &str, token: &Token) {
        let secrets = token.refresh_token.iter().chain([&token.access_token]).collect();
        self.replace(profile, secrets, |known| &mut known.token);
    }

    /// Forgets some of the profiles that are gone, once there are too many of them.
    pub fn make_room(&self, exists: impl Fn(&str) -> bool) {
        let mut state = self.0.lock();
        let removed: Vec<_> = state.by_profile.keys().filter(|name| !exists(name)).cloned().collect();
        for name in removed.iter().skip(MOST_REMOVED_PROFILES) {
            state.by_profile.remove(name);
        }
        state.rebuild();
    }

    fn replace(&self, profile: &str, new: Vec<&SecretString>, slot: fn(&mut ProfileSecrets) -> &mut Vec<Arc<Secret>>) {
        let new: Vec<_> = new.into_iter().map(ExposeSecret::expose_secret).filter(|it| Secret::counts(it)).collect();
        let mut state = self.0.lock();
        let known = state.by_profile.entry(profile.to_owned()).or_default();
        let current = slot(known);
        if current.len() == new.len() && current.iter().zip(&new).all(|(secret, text)| secret.is(text)) {
            return;
        }
        let old = std::mem::replace(current, new.iter().filter_map(|text| Secret::new(text)).collect());
        known.former.extend(old.into_iter().filter(|secret| !new.iter().any(|text| secret.is(text))));
        known.former.drain(..known.former.len().saturating_sub(MOST_FORMER));
        state.rebuild();
    }
}

impl State {
    fn rebuild(&mut self) {
        let all =
            self.by_profile.values().flat_map(|known| known.fixed.iter().chain(&known.token).chain(&known.former));
        self.redactor = all.cloned().collect();
    }
}
