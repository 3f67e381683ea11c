//! What the session actor holds, and what it does with each message.

use std::time::Duration;

use hashlink::LinkedHashMap;
use http::HeaderValue;
use ractor::RpcReplyPort;
use url::Url;

use super::jar::Jar;
use super::{CookieJarId, Cookies, Created, ListedSession, Message, Scope};
use crate::actors::supervisor::{State, answer};
use crate::clock::{self, Alarm, Millis};
use crate::error::{Because, Error, Kind, Result};
use crate::ids;
use crate::store::{CookieChange, Pending, SessionRow, Store};

/// How stale a session's stored `last_used` may grow. A mere use never waits for the disk.
const USE_SAVED_WITHIN: Millis = 1000;

pub(super) struct SessionTable {
    store: Store,
    alarm: Alarm,
    most: usize,
    /// Least recently used first.
    sessions: LinkedHashMap<String, Session>,
    /// How many sessions have been made since it was loaded.
    made: u64,
}

struct Session {
    row: SessionRow,
    /// The `last_used` that is on disk.
    saved_use: Millis,
    life: u64,
    jar: Jar,
    name: Option<String>,
}

impl Session {
    fn expires_at(&self) -> Millis {
        self.row.last_used.saturating_add(self.row.ttl_ms)
    }

    /// `id_or_name` is what it has just been found by.
    fn note_name(&mut self, scope: &Scope, id_or_name: &str) {
        if self.name.is_none() && id_or_name != self.row.id {
            self.name = Some(shortened(id_or_name));
            self.row.scope = Some(scope.namespace.clone());
        }
    }

    fn is_expired(&self) -> bool {
        self.expires_at() <= clock::now()
    }

    /// SQLite writes no page for a row that is as it was, so a cookie costs only its own.
    fn save(&self, store: &Store, changes: Vec<CookieChange>) -> Pending {
        store.save_session(SessionRow { last_used: self.saved_use, ..self.row.clone() }, changes)
    }
}

impl State for SessionTable {
    type Message = Message;
    /// With the most sessions to keep.
    type Source = (Store, usize);

    async fn load((store, most): Self::Source, alarm: Alarm) -> Result<Self> {
        let mut sessions = LinkedHashMap::new();
        for (row, cookies) in store.sessions().done().await? {
            let session = Session { saved_use: row.last_used, row, life: 0, name: None, jar: Jar::restore(cookies) };
            sessions.insert(session.row.id.clone(), session);
        }
        let mut table = Self { store, alarm, most, sessions, made: 0 };
        table.erase_expired();
        table.evict_down_to(most);
        Ok(table)
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Create { scope, name, ttl, reply } => answer(reply, self.create(&scope, name.as_deref(), ttl)),
            Message::Close { scope, id_or_name, reply } => answer(reply, self.close(&scope, &id_or_name)),
            Message::List { scope, reply } => answer(reply, self.list(&scope)),
            Message::CookiesFor { scope, id_or_name, url, reply } => {
                answer(reply, self.cookies_for(&scope, &id_or_name, &url));
            }
            Message::Receive { jar, url, set_cookies, reply } => answer(reply, self.receive(&jar, &url, &set_cookies)),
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

impl SessionTable {
    fn create(&mut self, scope: &Scope, name: Option<&str>, ttl: Duration) -> (Created, Pending) {
        if let Some(id) = name.and_then(|name| self.find(scope, name)) {
            if let Some(session) = self.touch(&id) {
                session.note_name(scope, name.unwrap_or_default());
            }
            return (Created { id, created: false }, self.store.flush());
        }
        let id = name.map_or_else(|| ids::random::<12>("s_"), |name| scope.id_of(name));
        // An expired session of this name must not leave its cookies to the new one.
        if self.sessions.len() >= self.most || self.sessions.contains_key(&id) {
            self.erase_expired();
            self.evict_down_to(self.most - 1);
        }
        self.made += 1;
        let now = clock::now();
        let owner = scope.owner.clone();
        let row = SessionRow {
            id: id.clone(),
            owner,
            scope: Some(scope.namespace.clone()),
            created_at: now,
            last_used: now,
            ttl_ms: clock::millis(ttl),
        };
        let session = Session { row, saved_use: now, life: self.made, name: name.map(shortened), jar: Jar::default() };
        let saved = session.save(&self.store, Vec::new());
        self.alarm.ring_by(session.expires_at());
        self.sessions.insert(id.clone(), session);
        (Created { id, created: true }, saved)
    }

    /// The id of the live session that has this id or name.
    fn find(&self, scope: &Scope, id_or_name: &str) -> Option<String> {
        let usable = |id: &str| self.sessions.get(id).filter(|it| !it.is_expired() && scope.reaches(&it.row.owner));
        let session = usable(id_or_name).or_else(|| usable(&scope.id_of(id_or_name)))?;
        Some(session.row.id.clone())
    }

    fn close(&mut self, scope: &Scope, id_or_name: &str) -> Option<Pending> {
        let id = self.find(scope, id_or_name)?;
        Some(self.erase(vec![id]))
    }

    fn list(&mut self, scope: &Scope) -> Vec<ListedSession> {
        self.erase_expired();
        let since = |moment: Millis| (clock::now() - moment).max(0);
        let list = |Session { row, jar, name, .. }: &Session| ListedSession {
            scope: row.scope.clone(),
            hosts: jar.hosts(),
            name: Some(name.clone()),
            id: row.id.clone(),
            created_at: row.created_at,
            last_used: row.last_used,
            age_ms: since(row.created_at),
            idle_ms: since(row.last_used),
        };
        self.sessions.values().filter(|session| scope.reaches(&session.row.owner)).map(list).collect()
    }

    fn cookies_for(&mut self, scope: &Scope, id_or_name: &str, url: &Url) -> Result<Cookies> {
        let id = self.find(scope, id_or_name).ok_or_else(unknown)?;
        let session = self.touch(&id).ok_or_else(unknown)?;
        session.note_name(scope, id_or_name);
        let header = session.jar.header_for(url, clock::now());
        Ok(Cookies { jar: CookieJarId { session: id, life: session.life }, header })
    }

    fn receive(&mut self, jar: &CookieJarId, url: &Url, set_cookies: &[HeaderValue]) -> Option<Pending> {
        if self.sessions.get(&jar.session)?.life != jar.life {
            return None;
        }
        let store = self.store.clone();
        let session = self.touch(&jar.session)?;
        let changes = set_cookies.iter().flat_map(|header| session.jar.receive(url, header.as_bytes(), clock::now()));
        let changes = changes.collect();
        Some(session.save(&store, changes))
    }

    /// Counts a use.
    fn touch(&mut self, id: &str) -> Option<&mut Session> {
        let session = self.sessions.to_back(id)?;
        session.row.last_used = clock::now();
        let unsaved_for = (session.row.last_used - session.saved_use).abs();
        if unsaved_for > USE_SAVED_WITHIN.min(session.row.ttl_ms / 10) {
            session.saved_use = session.row.last_used;
            session.save(&self.store, Vec::new());
        }
        Some(session)
    }

    fn erase_expired(&mut self) {
        let expired: Vec<_> = self.sessions.values().filter(|it| it.is_expired()).map(|it| it.row.id.clone()).collect();
        if !expired.is_empty() {
            self.erase(expired);
        }
        if let Some(next) = self.sessions.values().map(Session::expires_at).min() {
            self.alarm.ring_by(next);
        }
    }

    /// Removes the least recently used.
    fn evict_down_to(&mut self, count: usize) {
        let excess = self.sessions.len().saturating_sub(count);
        if excess > 0 {
            self.erase(self.sessions.keys().take(excess).cloned().collect());
        }
    }

    fn erase(&mut self, ids: Vec<String>) -> Pending {
        for id in &ids {
            self.sessions.remove(id);
        }
        if self.sessions.is_empty() {
            self.alarm.unset();
        }
        self.store.erase_sessions(ids)
    }
}

fn shortened(name: &str) -> String {
    name.chars().take(80).collect()
}

fn unknown() -> Error {
    Kind::UnknownSession.because(
        "no such session: it was never made, was closed, or expired. Make it with action `session_create`. \
         A name reaches only this folder's sessions; from elsewhere, use the id",
    )
}
