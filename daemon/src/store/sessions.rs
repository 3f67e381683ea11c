//! Sessions and their cookies.

use rusqlite::params;

use super::{Pending, Store, execute, select};
use crate::clock::Millis;

#[derive(Clone, Debug)]
pub struct SessionRow {
    pub id: String,
    pub owner: Option<String>,
    pub scope: Option<String>,
    pub created_at: Millis,
    pub last_used: Millis,
    pub ttl_ms: Millis,
}

/// Names and values are bytes: a server must get back exactly what it set.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Cookie {
    pub domain: String,
    pub path: String,
    pub name: Vec<u8>,
    pub value: Vec<u8>,
    pub host_only: bool,
    pub secure: bool,
    pub expires_at: Option<Millis>,
    pub sequence: i64,
}

pub enum CookieChange {
    Set(Cookie),
    Removed(Cookie),
}

impl Store {
    /// Least recently used first.
    pub fn sessions(&self) -> Pending<Vec<(SessionRow, Vec<Cookie>)>> {
        self.run(|db| {
            let sql = "SELECT id, owner, created_at, last_used, ttl_ms, scope FROM sessions ORDER BY last_used";
            select(db, sql, [], |row| {
                let (id, owner, created_at, last_used, ttl_ms, scope): (String, _, _, _, _, _) = row.try_into()?;
                let sql = "SELECT domain, path, name, value, host_only, secure, expires_at, sequence
                           FROM cookies WHERE session = ? ORDER BY sequence";
                let cookies = select(db, sql, [&id], |row| {
                    let (domain, path, name, value, host_only, secure, expires_at, sequence) = row.try_into()?;
                    Ok(Cookie { domain, path, name, value, host_only, secure, expires_at, sequence })
                })?;
                Ok((SessionRow { id, owner, scope, created_at, last_used, ttl_ms }, cookies))
            })
        })
    }

    pub fn save_session(&self, session: SessionRow, changes: Vec<CookieChange>) -> Pending {
        self.run(move |db| {
            let SessionRow { id, owner, scope, created_at, last_used, ttl_ms } = session;
            let sql =
                "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET last_used = ?4, scope = ?6";
            execute(db, sql, params![id, owner, created_at, last_used, ttl_ms, scope])?;
            changes.into_iter().try_for_each(|change| match change {
                CookieChange::Set(Cookie { domain, path, name, value, host_only, secure, expires_at, sequence }) => {
                    let row = params![id, domain, path, name, value, host_only, secure, expires_at, sequence];
                    let sql = "INSERT INTO cookies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
                               ON CONFLICT DO UPDATE SET value = ?5, host_only = ?6, secure = ?7, expires_at = ?8, sequence = ?9";
                    execute(db, sql, row)
                }
                CookieChange::Removed(Cookie { domain, path, name, .. }) => {
                    let sql = "DELETE FROM cookies WHERE session = ? AND domain = ? AND path = ? AND name = ?";
                    execute(db, sql, params![id, domain, path, name])
                }
            })
        })
    }

    pub fn erase_sessions(&self, ids: Vec<String>) -> Pending {
        self.run_erasing(move |db| ids.iter().try_for_each(|id| execute(db, "DELETE FROM sessions WHERE id = ?", [id])))
    }
}
