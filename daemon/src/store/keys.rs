//! The web listener's keys. Only their fingerprints are stored.

use rusqlite::params;
use serde::Serialize;

use super::{Pending, Store, execute, select};
use crate::clock::Millis;

#[derive(Clone, Debug, Serialize)]
pub struct KeyRow {
    #[serde(skip)]
    pub fingerprint: String,
    pub name: String,
    pub scopes: Vec<String>,
    pub created_at: Millis,
    pub expires_at: Option<Millis>,
}

impl Store {
    pub fn keys(&self) -> Pending<Vec<KeyRow>> {
        self.run(|db| {
            select(db, "SELECT fingerprint, name, scopes, created_at, expires_at FROM web_keys", [], |row| {
                let (fingerprint, name, scopes, created_at, expires_at): (_, _, String, _, _) = row.try_into()?;
                Ok(KeyRow {
                    fingerprint,
                    name,
                    scopes: scopes.split(',').map(Into::into).collect(),
                    created_at,
                    expires_at,
                })
            })
        })
    }

    pub fn save_key(&self, key: KeyRow) -> Pending {
        self.run(move |db| {
            let row = params![key.fingerprint, key.name, key.scopes.join(","), key.created_at, key.expires_at];
            execute(db, "INSERT OR REPLACE INTO web_keys VALUES (?, ?, ?, ?, ?)", row)
        })
    }

    pub fn delete_key(&self, fingerprint: String) -> Pending {
        self.run(move |db| execute(db, "DELETE FROM web_keys WHERE fingerprint = ?", [fingerprint]))
    }
}
