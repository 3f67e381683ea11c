//! The session actor: cookie jars that go by idle time and least recent use.

use std::time::Duration;

use hashlink::LinkedHashMap;
use http::HeaderValue;
use serde::Serialize;
use url::Url;

use super::jar::Jar;
use super::supervisor::Durable;
use crate::clock::{self, Millis};
use crate::error::{Error, Kind, Result};
use crate::ids;
use crate::store::{CookieChange, Pending, SessionRow, Store};

/// How stale a session's stored `last_used` may grow. A mere use never waits for the disk.
const USE_SAVED_WITHIN: Millis = 1000;

/// What a caller may reach, and what its session names mean.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub names: String,
    /// A web key reaches only the sessions that it made. Local callers have none, and reach all.
    pub owner: Option<String>,
}

impl Scope {
    fn id_of(&self, name: &str) -> String {
        format!("u_{}", &ids::fingerprint([&self.names, name])[..24])
    }

    pub fn reaches(&self, owner: &Option<String>) -> bool {
        self.owner.is_none() || self.owner == *owner
    }
}

#[derive(Serialize)]
pub struct Listed {
    pub id: String,
    created_at: Millis,
    last_used: Millis,
    age_ms: Millis,
    idle_ms: Millis,
}

pub struct Sessions {
    store: Store,
    most: usize,
    /// Least recently used first.
    sessions: LinkedHashMap<String, Session>,
}

struct Session {
    row: SessionRow,
    saved_at: Millis,
    jar: Jar,
}

impl Session {
    fn is_expired(&self) -> bool {
        clock::now() - self.row.last_used > self.row.ttl_ms
    }

    /// SQLite writes no page for a row that is as it was, so a cookie costs only its own.
    fn save(&self, store: &Store, changes: Vec<CookieChange>) -> Pending {
        store.save_session(SessionRow { last_used: self.saved_at, ..self.row.clone() }, changes)
    }
}

impl Durable for Sessions {
    type Source = (Store, usize);

    async fn load((store, most): Self::Source) -> Result<Self> {
        let restore = |(row, cookies): (SessionRow, _)| {
            (row.id.clone(), Session { saved_at: row.last_used, row, jar: Jar::restore(cookies) })
        };
        let sessions = store.sessions().done().await?.into_iter().map(restore).collect();
        let mut loaded = Self { store, most, sessions };
        loaded.sweep(most);
        Ok(loaded)
    }
}

impl Sessions {
    /// Creates a session, or joins the one of that name. Returns its id and whether it is new.
    pub fn create(&mut self, scope: &Scope, name: Option<&str>, ttl: Duration) -> (String, bool, Pending) {
        if let Some(id) = name.and_then(|name| self.find(scope, name).ok()) {
            let _ = self.touch(&id);
            return (id, false, self.store.flush());
        }
        self.sweep(self.most - 1);
        let id = name.map_or_else(|| ids::random::<12>("s_"), |name| scope.id_of(name));
        let now = clock::now();
        let row = SessionRow {
            id: id.clone(),
            owner: scope.owner.clone(),
            created_at: now,
            last_used: now,
            ttl_ms: clock::millis(ttl),
        };
        let session = Session { row, saved_at: now, jar: Jar::default() };
        let saved = session.save(&self.store, Vec::new());
        self.sessions.insert(id.clone(), session);
        (id, true, saved)
    }

    /// The id of the live session that has this id or name.
    pub fn find(&self, scope: &Scope, id_or_name: &str) -> Result<String> {
        let usable = |id: &str| self.sessions.get(id).filter(|it| !it.is_expired() && scope.reaches(&it.row.owner));
        let session = usable(id_or_name).or_else(|| usable(&scope.id_of(id_or_name)));
        session.map(|session| session.row.id.clone()).ok_or_else(unknown)
    }

    pub fn close(&mut self, scope: &Scope, id_or_name: &str) -> Option<Pending> {
        let id = self.find(scope, id_or_name).ok()?;
        Some(self.remove(id, true))
    }

    pub fn list(&mut self, scope: &Scope) -> Vec<Listed> {
        self.sweep(self.most);
        let now = clock::now();
        let rows = self.sessions.values().map(|session| &session.row).filter(|row| scope.reaches(&row.owner));
        let since = |moment: Millis| (now - moment).max(0);
        rows.map(|&SessionRow { ref id, created_at, last_used, .. }| Listed {
            id: id.clone(),
            created_at,
            last_used,
            age_ms: since(created_at),
            idle_ms: since(last_used),
        })
        .collect()
    }

    /// The session's id, and its `Cookie` header for `url`.
    pub fn cookies_for(&mut self, scope: &Scope, id_or_name: &str, url: &Url) -> Result<(String, Option<HeaderValue>)> {
        let id = self.find(scope, id_or_name)?;
        let header = self.touch(&id)?.jar.header_for(url, clock::now());
        Ok((id, header))
    }

    /// Takes in a response's `Set-Cookie` headers. A session that was closed meanwhile stays closed.
    pub fn receive(&mut self, id: &str, url: &Url, headers: &[HeaderValue]) -> Option<Pending> {
        let store = self.store.clone();
        let session = self.touch(id).ok()?;
        let changes =
            headers.iter().flat_map(|header| session.jar.receive(url, header.as_bytes(), clock::now())).collect();
        Some(session.save(&store, changes))
    }

    fn touch(&mut self, id: &str) -> Result<&mut Session> {
        let session = self.sessions.to_back(id).ok_or_else(unknown)?;
        session.row.last_used = clock::now();
        if (session.row.last_used - session.saved_at).abs() > USE_SAVED_WITHIN.min(session.row.ttl_ms / 10) {
            session.saved_at = session.row.last_used;
            session.save(&self.store, Vec::new());
        }
        Ok(session)
    }

    /// Removes the expired, then the least recently used until `keep` are left.
    fn sweep(&mut self, keep: usize) {
        let expired: Vec<_> = self.sessions.values().filter(|it| it.is_expired()).map(|it| it.row.id.clone()).collect();
        for id in expired {
            self.remove(id, false);
        }
        while let Some(oldest) = self.sessions.keys().next().filter(|_| self.sessions.len() > keep) {
            self.remove(oldest.clone(), false);
        }
    }

    fn remove(&mut self, id: String, erase: bool) -> Pending {
        self.sessions.remove(&id);
        self.store.delete_session(id, erase)
    }
}

fn unknown() -> Error {
    Kind::UnknownSession.because(
        "no such session: it was never made, was closed, or expired. Make it with action `session_create`. \
         A name reaches only this folder's sessions; from elsewhere, use the id",
    )
}
