//! Keys: who may use the web listener, for what, and how much.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::call::NamedCaller;
use crate::call::{Access, Caller};
use crate::config::{Environment, WebConfig};
use crate::error::{Because, Kind, Result, invalid, quote_start};
use crate::fetch::RateLimiter;
use crate::store::{KeyRow, Store};
use crate::{clock, ids};

const MOST_KEYS: usize = 1000;
const LONGEST_NAME: usize = 64;

pub struct Keys {
    store: Store,
    by_fingerprint: Mutex<HashMap<String, Arc<Key>>>,
}

pub struct Key {
    row: KeyRow,
    pub holder: NamedCaller,
    /// Ends the streams that are open under it.
    pub revoked: CancellationToken,
    rate: Mutex<Option<Arc<RateLimiter>>>,
    open_requests: AtomicUsize,
}

/// One open request under a key.
pub struct Pass {
    pub key: Arc<Key>,
}

impl Keys {
    pub async fn load(store: Store) -> Result<Self> {
        let keys = store.keys().done().await?.into_iter().map(|row| (row.fingerprint.clone(), Key::new(row))).collect();
        Ok(Self { store, by_fingerprint: Mutex::new(keys) })
    }

    /// Returns the key itself, which is stored nowhere.
    pub async fn create(&self, name: String, scopes: Vec<String>, ttl: Option<&str>) -> Result<String> {
        if let Some(wrong) = scopes.iter().find(|scope| !is_scope(scope)) {
            return Err(invalid(format!("`{}` is no scope; use mcp, console or relay:PROFILE", quote_start(wrong))));
        }
        if name.is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
            return Err(invalid(format!("a key's name is 1 to {LONGEST_NAME} bytes of plain text")));
        }
        let expires_at = ttl.map(parse_ttl).transpose()?.map(clock::after);
        let secret = ids::random::<32>("hmk_");
        let fingerprint = ids::fingerprint([&secret]);
        let row = KeyRow { fingerprint: fingerprint.clone(), name, scopes, created_at: clock::now(), expires_at };
        self.insert(row.clone())?;
        if let Err(error) = self.store.save_key(row).done().await {
            self.by_fingerprint.lock().remove(&fingerprint);
            return Err(error);
        }
        Ok(secret)
    }

    fn insert(&self, row: KeyRow) -> Result<()> {
        let mut keys = self.by_fingerprint.lock();
        for (expired, _) in keys.extract_if(|_, key| key.is_expired()) {
            self.store.delete_key(expired);
        }
        if keys.values().any(|key| key.row.name == row.name) {
            return Err(invalid(format!("a key named `{}` exists; revoke it first, or choose another name", row.name)));
        }
        if keys.len() >= MOST_KEYS {
            return Err(Kind::Busy.because(format!("there are {MOST_KEYS} keys; revoke some")));
        }
        keys.insert(row.fingerprint.clone(), Key::new(row));
        Ok(())
    }

    pub async fn revoke(&self, name: &str) -> Result<()> {
        let Some((fingerprint, key)) = self.by_fingerprint.lock().extract_if(|_, key| key.row.name == name).next()
        else {
            return Err(Kind::NotFound.because("no key has this name; see `http-mcp key list`"));
        };
        key.revoked.cancel();
        self.store.delete_key(fingerprint).done().await
    }

    pub fn list(&self) -> Vec<KeyRow> {
        let keys = self.by_fingerprint.lock();
        let mut rows: Vec<_> = keys.values().filter(|key| !key.is_expired()).map(|key| key.row.clone()).collect();
        rows.sort_by_key(|row| row.created_at);
        rows
    }

    pub fn find(&self, secret: &str) -> Option<Arc<Key>> {
        self.by_fingerprint.lock().get(&ids::fingerprint([secret])).filter(|key| !key.is_expired()).cloned()
    }
}

impl Key {
    fn new(row: KeyRow) -> Arc<Self> {
        let profiles = row.scopes.iter().filter_map(|scope| scope.strip_prefix("relay:")).map(Into::into).collect();
        let caller = Caller::new(Environment::default(), Access::Key { id: row.fingerprint.clone(), profiles });
        let holder = NamedCaller { caller, name: format!("key:{}", row.name).into() };
        Arc::new(Self {
            row,
            holder,
            revoked: CancellationToken::new(),
            rate: Mutex::default(),
            open_requests: 0.into(),
        })
    }

    fn is_expired(&self) -> bool {
        self.row.expires_at.is_some_and(|moment| moment <= clock::now())
    }

    /// Lets one more request in, if the key has the scope and is within its limits.
    pub async fn admit(self: Arc<Self>, scope: &str, limits: &WebConfig) -> Result<Pass> {
        if !self.row.scopes.iter().any(|granted| granted == scope) {
            let problem = format!("this key lacks the scope `{}`; make one that has it", quote_start(scope));
            return Err(Kind::Blocked.because(problem));
        }
        if !self.rate_limiter(limits).try_enter().await {
            let problem = "this key is over its rate; slow down, or the user can raise `rate` under [web]";
            return Err(Kind::Busy.because(problem));
        }
        let already_open = self.open_requests.fetch_add(1, Ordering::Relaxed);
        let pass = Pass { key: self };
        if already_open >= limits.max_open {
            let problem = "this key has too many requests open; the user can raise `max_open` under [web]";
            return Err(Kind::Busy.because(problem));
        }
        Ok(pass)
    }

    fn rate_limiter(&self, limits: &WebConfig) -> Arc<RateLimiter> {
        let mut current = self.rate.lock();
        let limiter = RateLimiter::reuse_or_new(current.take(), limits.rate);
        Arc::clone(current.insert(limiter))
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        self.key.open_requests.fetch_sub(1, Ordering::Relaxed);
    }
}

fn is_scope(scope: &str) -> bool {
    matches!(scope, "mcp" | "console") || scope.strip_prefix("relay:").is_some_and(|profile| !profile.is_empty())
}

/// A bare number counts seconds.
fn parse_ttl(text: &str) -> Result<Duration> {
    let ttl = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    ttl.map_err(|_| invalid("write --ttl as 30s, 15m, 8h or 90d"))
}
