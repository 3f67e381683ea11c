//! Cached tokens, and the memory of rotated refresh tokens.

use std::net::IpAddr;
use std::sync::Arc;

use rusqlite::{Connection, params};
use secrecy::{ExposeSecret, SecretString};

use super::{Pending, Store, execute, select};
use crate::clock::{self, Millis};

#[derive(Clone, Debug)]
pub struct Token {
    pub access_token: SecretString,
    pub token_type: String,
    pub scope: Option<String>,
    pub refresh_token: Option<SecretString>,
    pub expires_at: Millis,
    /// Lets a stricter client's guard judge a token that a laxer one fetched.
    pub issued_by: Option<IpAddr>,
}

impl Token {
    pub fn secrets(&self) -> Vec<&SecretString> {
        self.refresh_token.iter().chain([&self.access_token]).collect()
    }

    pub fn expires_in_s(&self) -> i64 {
        clock::millis(clock::until(self.expires_at)).saturating_add(500) / 1000
    }
}

#[derive(Clone, Debug)]
pub struct TokenRow {
    pub key: String,
    pub profile: Option<String>,
    /// The fingerprint of the refresh token that bought it.
    pub presented: Option<String>,
    pub token: Arc<Token>,
    pub last_used: Millis,
    /// A person's login that has stopped working. It is kept so that its tokens are still redacted.
    pub is_refused: bool,
}

#[derive(Debug)]
pub struct RotationRow {
    pub id: String,
    pub refresh_token: SecretString,
    /// Fingerprints, oldest first.
    pub spent: Vec<String>,
}

pub enum TokenChange {
    Cached(TokenRow),
    Used(String),
    Evicted(String),
    Rotated { grant: String, spent: String, next: SecretString },
    ForgotSpent(String),
    ForgotGrant(String),
}

impl Store {
    /// Each list is least recently used first.
    pub fn tokens(&self) -> Pending<(Vec<TokenRow>, Vec<RotationRow>)> {
        self.run(|db| {
            let sql = "SELECT key, profile, presented, access_token, token_type, scope, refresh_token, expires_at,
                              issued_by, last_used, refused FROM tokens ORDER BY last_used";
            let tokens = select(db, sql, [], |row| {
                let token = Token {
                    access_token: row.get::<_, String>(3)?.into(),
                    token_type: row.get(4)?,
                    scope: row.get(5)?,
                    refresh_token: row.get::<_, Option<String>>(6)?.map(Into::into),
                    expires_at: row.get(7)?,
                    issued_by: row.get::<_, Option<String>>(8)?.and_then(|address| address.parse().ok()),
                };
                let (key, profile, presented) = row.try_into()?;
                Ok(TokenRow {
                    key,
                    profile,
                    presented,
                    token: Arc::new(token),
                    last_used: row.get(9)?,
                    is_refused: row.get(10)?,
                })
            })?;
            let grants = select(db, "SELECT id, refresh_token FROM grants ORDER BY last_used", [], |row| {
                let (id, refresh_token): (String, String) = row.try_into()?;
                let sql = "SELECT fingerprint FROM spent_tokens WHERE grant_id = ? ORDER BY rowid";
                let spent = select(db, sql, [&id], |row| row.get(0))?;
                Ok(RotationRow { id, refresh_token: refresh_token.into(), spent })
            })?;
            Ok((tokens, grants))
        })
    }

    pub fn change_tokens(&self, changes: Vec<TokenChange>) -> Pending {
        self.run(move |db| changes.into_iter().try_for_each(|change| apply(db, change)))
    }

    pub fn erase_tokens(&self, keys: Vec<String>) -> Pending {
        self.run_erasing(move |db| keys.into_iter().try_for_each(|key| apply(db, TokenChange::Evicted(key))))
    }
}

fn apply(db: &Connection, change: TokenChange) -> rusqlite::Result<()> {
    match change {
        TokenChange::Cached(TokenRow { key, profile, presented, token, last_used, is_refused }) => {
            let (access, refresh) =
                (token.access_token.expose_secret(), token.refresh_token.as_ref().map(|it| it.expose_secret()));
            let issued_by = token.issued_by.map(|address| address.to_string());
            let Token { token_type, scope, expires_at, .. } = &*token;
            let row = params![
                key, profile, presented, access, token_type, scope, refresh, expires_at, issued_by, last_used,
                is_refused
            ];
            execute(db, "INSERT OR REPLACE INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        }
        TokenChange::Used(key) => {
            execute(db, "UPDATE tokens SET last_used = ? WHERE key = ?", params![clock::now(), key])
        }
        TokenChange::Evicted(key) => execute(db, "DELETE FROM tokens WHERE key = ?", [key]),
        TokenChange::Rotated { grant, spent, next } => {
            let sql =
                "INSERT INTO grants VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET refresh_token = ?2, last_used = ?3";
            execute(db, sql, params![grant, next.expose_secret(), clock::now()])?;
            execute(db, "INSERT OR REPLACE INTO spent_tokens VALUES (?, ?)", [spent, grant])
        }
        TokenChange::ForgotSpent(spent) => execute(db, "DELETE FROM spent_tokens WHERE fingerprint = ?", [spent]),
        TokenChange::ForgotGrant(grant) => execute(db, "DELETE FROM grants WHERE id = ?", [grant]),
    }
}
