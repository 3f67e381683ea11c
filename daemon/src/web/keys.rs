//! Keys: who may use the listener, for what, and how much.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::Body;
use axum::response::Response;
use http::{HeaderMap, StatusCode, header};
use http_body_util::BodyExt;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::Refusal;
use crate::call::Access;
use crate::config::{Environment, WebConfig};
use crate::error::{Kind, Result, excerpt, invalid};
use crate::fetch::Window;
use crate::mcp::WebCaller;
use crate::store::{KeyRow, Store};
use crate::tool::Client;
use crate::{clock, ids};

const MOST_KEYS: usize = 1000;

pub struct Keys {
    store: Store,
    /// By fingerprint.
    keys: Mutex<HashMap<String, Arc<Key>>>,
}

pub struct Key {
    row: KeyRow,
    pub caller: WebCaller,
    /// Ends the streams that are open under it.
    pub revoked: CancellationToken,
    rate: Mutex<Option<Arc<Window>>>,
    open: AtomicUsize,
}

/// One open request.
pub struct Pass {
    pub key: Arc<Key>,
}

impl Key {
    fn new(row: KeyRow) -> Arc<Self> {
        let profiles = row.scopes.iter().filter_map(|scope| scope.strip_prefix("relay:")).map(Into::into).collect();
        let client = Client::new(Environment::default(), Access::Key { id: row.fingerprint.clone(), profiles });
        let caller = WebCaller { client: Arc::new(client), name: format!("key:{}", row.name).into() };
        Arc::new(Self { row, caller, revoked: CancellationToken::new(), rate: Mutex::default(), open: 0.into() })
    }

    fn is_expired(&self) -> bool {
        self.row.expires_at.is_some_and(|moment| moment <= clock::now())
    }
}

impl Keys {
    pub async fn load(store: Store) -> Result<Self> {
        let keys = store.keys().done().await?.into_iter().map(|row| (row.fingerprint.clone(), Key::new(row))).collect();
        Ok(Self { store, keys: Mutex::new(keys) })
    }

    /// Returns the key itself, which is stored nowhere.
    pub async fn create(&self, name: String, scopes: Vec<String>, ttl: Option<&str>) -> Result<String> {
        let is_scope = |scope: &&String| {
            ["mcp", "console"].contains(&scope.as_str())
                || scope.strip_prefix("relay:").is_some_and(|it| !it.is_empty())
        };
        if let Some(wrong) = scopes.iter().find(|scope| !is_scope(scope)) {
            return Err(invalid(format!("`{}` is no scope; use mcp, console or relay:PROFILE", excerpt(wrong))));
        }
        if name.is_empty() || name.len() > 64 || name.contains(char::is_control) {
            return Err(invalid("a key's name is 1 to 64 bytes of plain text"));
        }
        let ttl = ttl
            .map(|ttl| ttl.parse().map(std::time::Duration::from_secs).or_else(|_| humantime::parse_duration(ttl)))
            .transpose();
        let expires_at = ttl.map_err(|_| invalid("write --ttl as 30s, 15m, 8h or 90d"))?.map(clock::after);
        let secret = ids::random::<32>("hmk_");
        let row =
            KeyRow { fingerprint: ids::fingerprint([&secret]), name, scopes, created_at: clock::now(), expires_at };
        {
            let mut keys = self.keys.lock();
            for (expired, _) in keys.extract_if(|_, key| key.is_expired()) {
                self.store.delete_key(expired);
            }
            if keys.values().any(|key| key.row.name == row.name) {
                return Err(invalid(format!(
                    "a key named `{}` exists; revoke it first, or choose another name",
                    row.name
                )));
            }
            if keys.len() >= MOST_KEYS {
                return Err(Kind::Busy.because(format!("there are {MOST_KEYS} keys; revoke some")));
            }
            keys.insert(row.fingerprint.clone(), Key::new(row.clone()));
        }
        let fingerprint = row.fingerprint.clone();
        self.store
            .save_key(row)
            .done()
            .await
            .map(|()| secret)
            .inspect_err(|_| drop(self.keys.lock().remove(&fingerprint)))
    }

    pub async fn revoke(&self, name: &str) -> Result<()> {
        let found = self.keys.lock().extract_if(|_, key| key.row.name == name).next();
        let (fingerprint, key) =
            found.ok_or_else(|| Kind::NotFound.because("no key has this name; see `http-mcp key list`"))?;
        key.revoked.cancel();
        self.store.delete_key(fingerprint).done().await
    }

    pub fn list(&self) -> Vec<KeyRow> {
        let mut rows: Vec<_> =
            self.keys.lock().values().filter(|key| !key.is_expired()).map(|key| key.row.clone()).collect();
        rows.sort_by_key(|row| row.created_at);
        rows
    }

    pub(super) async fn admit(&self, headers: &HeaderMap, scope: &str, config: &WebConfig) -> Result<Pass, Refusal> {
        let presented = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let presented = presented
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, key)| ids::fingerprint([key.trim()]));
        let Some(key) = presented
            .and_then(|fingerprint| self.keys.lock().get(&fingerprint).cloned())
            .filter(|key| !key.is_expired())
        else {
            let message = "the key is missing, unknown or expired; send `Authorization: Bearer KEY` with one from `http-mcp key create` or `http-mcp open`";
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, Kind::Blocked, message));
        };
        if !key.row.scopes.iter().any(|granted| granted == scope) {
            return Err(Kind::Blocked
                .because(format!("this key lacks the scope `{}`; make one that has it", excerpt(scope)))
                .into());
        }
        let window = {
            let mut rate = key.rate.lock();
            rate.take_if(|window| window.rate != config.rate);
            Arc::clone(rate.get_or_insert_with(|| Arc::new(Window::new(config.rate))))
        };
        if !window.try_enter().await {
            return Err(Kind::Busy
                .because("this key is over its rate; slow down, or the user can raise `rate` under [web]")
                .into());
        }
        let (already_open, pass) = (key.open.fetch_add(1, Ordering::Relaxed), Pass { key });
        if already_open >= config.max_open {
            return Err(Kind::Busy
                .because("this key has too many requests open; the user can raise `max_open` under [web]")
                .into());
        }
        Ok(pass)
    }
}

impl Pass {
    /// The request stays open until its response's body ends.
    pub fn hold_during(self, response: Response) -> Response {
        response.map(|body| {
            Body::new(body.map_err(move |error| {
                let _held = &self;
                error
            }))
        })
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        self.key.open.fetch_sub(1, Ordering::Relaxed);
    }
}
