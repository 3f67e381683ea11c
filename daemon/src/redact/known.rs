//! The secrets that are kept out of every reply, whichever profile its call used: what one call
//! stores on a server, another may read back.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use super::{Secret, Secrets};

/// How many of a profile's past secrets, such as expired tokens, are still redacted.
const MOST_FORMER: usize = 8;
/// As many as one pass can look for. Only the newest batch is prepared again when one is added.
const PASSING_A_BATCH: usize = 3;
const MOST_PASSING_BATCHES: usize = 22;
/// How many profiles that have left config.toml still have their secrets redacted.
const MOST_REMOVED_PROFILES: usize = 64;

/// Every secret that was known when it was made. Only [`KnownSecrets`] makes one, so a reply cannot be
/// "redacted" with some shorter list.
#[derive(Clone)]
pub struct Redactor(Secrets);

impl Redactor {
    /// For tokens that a provider has just issued to the caller itself.
    pub fn without(&self, exempt: &[SecretString]) -> Self {
        let is_exempt = |secret: &Secret| exempt.iter().any(|text| secret.is(text.expose_secret()));
        if exempt.is_empty() || !self.0.all().any(|secret| is_exempt(secret)) {
            return self.clone();
        }
        Self(self.0.all().filter(|secret| !is_exempt(secret)).cloned().collect())
    }
}

impl std::ops::Deref for Redactor {
    type Target = Secrets;

    fn deref(&self) -> &Secrets {
        &self.0
    }
}

#[derive(Default)]
pub struct KnownSecrets(Mutex<State>);

#[derive(Default)]
struct State {
    by_profile: BTreeMap<String, ProfileSecrets>,
    /// Each is made when it is next needed.
    lasting: Option<Secrets>,
    all: Option<Secrets>,
}

#[derive(Default)]
struct ProfileSecrets {
    fixed: Vec<Arc<Secret>>,
    /// The access token, and any refresh token.
    token: Vec<Arc<Secret>>,
    /// Oldest first.
    former: VecDeque<Arc<Secret>>,
    /// Those that were made for one request, oldest first.
    passing: VecDeque<Secrets>,
}

impl KnownSecrets {
    pub fn redactor(&self) -> Redactor {
        Redactor(self.0.lock().all().clone())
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
        state.forget_lasting();
    }

    pub fn set_token(&self, profile: &str, secrets: Vec<&SecretString>) {
        self.replace(profile, secrets, |known| &mut known.token);
    }

    pub fn add_passing(&self, profile: &str, text: &str) {
        let mut state = self.0.lock();
        let passing = &mut state.by_profile.entry(profile.to_owned()).or_default().passing;
        if passing.iter().flat_map(Secrets::all).any(|known| known.is(text)) {
            return;
        }
        let newest = passing.pop_back_if(|batch| batch.all().count() < PASSING_A_BATCH).unwrap_or_default();
        passing.push_back(newest.all().cloned().chain(Secret::new(text)).collect());
        passing.drain(..passing.len().saturating_sub(MOST_PASSING_BATCHES));
        state.all = None;
    }

    /// Forgets some of the profiles that are gone, once there are too many of them.
    pub fn make_room(&self, exists: impl Fn(&str) -> bool) {
        let mut state = self.0.lock();
        let removed: Vec<_> = state.by_profile.keys().filter(|name| !exists(name)).cloned().collect();
        for name in removed.iter().skip(MOST_REMOVED_PROFILES) {
            state.by_profile.remove(name);
        }
        state.forget_lasting();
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
        state.forget_lasting();
    }
}

impl State {
    fn all(&mut self) -> &Secrets {
        let profiles = || self.by_profile.values();
        self.all.get_or_insert_with(|| {
            let lasting =
                || profiles().flat_map(|it| it.fixed.iter().chain(&it.token).chain(&it.former)).cloned().collect();
            let lasting = &*self.lasting.get_or_insert_with(lasting);
            Secrets::joined(profiles().flat_map(|it| &it.passing).chain([lasting]))
        })
    }

    fn forget_lasting(&mut self) {
        self.lasting = None;
        self.all = None;
    }
}
