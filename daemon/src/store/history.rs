//! The record of past calls.

use std::sync::Arc;

use rusqlite::params;
use serde::Serialize;

use super::{Pending, Store, execute, select};
use crate::clock::Millis;

#[derive(Clone, Debug, Serialize)]
pub struct HistoryRow {
    pub time: Millis,
    pub agent: Arc<str>,
    pub method: String,
    pub url: String,
    pub status: Option<u16>,
    pub error: Option<String>,
    pub duration_ms: Millis,
    pub bytes: i64,
}

impl Store {
    /// Appends `rows`, then drops all but the newest `keep`.
    pub fn add_history(&self, rows: impl IntoIterator<Item = HistoryRow> + Send + 'static, keep: u32) -> Pending {
        self.run(move |db| {
            let mut insert = db.prepare_cached("INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)")?;
            for HistoryRow { time, agent, method, url, status, error, duration_ms, bytes } in rows {
                insert.execute(params![time, agent, method, url, status, error, duration_ms, bytes])?;
            }
            execute(db, "DELETE FROM history WHERE id <= (SELECT max(id) FROM history) - ?", [keep])
        })
    }

    /// Newest first.
    pub fn history(&self, count: u32) -> Pending<Vec<HistoryRow>> {
        self.run(move |db| {
            let sql = "SELECT time, agent, method, url, status, error, duration_ms, bytes FROM history ORDER BY id DESC LIMIT ?";
            select(db, sql, [count], |row| {
                let (time, agent, method, url, status, error, duration_ms, bytes) = row.try_into()?;
                Ok(HistoryRow { time, agent, method, url, status, error, duration_ms, bytes })
            })
        })
    }
}
