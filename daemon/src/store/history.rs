//! The record of past calls.

use std::sync::Arc;

use rusqlite::{named_params, params};
use serde::Serialize;
use serde_json::value::RawValue;

use super::{Pending, Store, execute, select};
use crate::clock::Millis;

#[derive(Clone, Debug, Serialize)]
pub struct HistoryRow {
    pub id: i64,
    pub time: Millis,
    pub agent: Arc<str>,
    pub method: String,
    pub url: String,
    pub status: Option<u16>,
    pub error: Option<String>,
    pub duration_ms: Millis,
    pub bytes: i64,
    /// A JSON object, which a row from format 1 lacks.
    #[serde(skip)]
    pub details: Option<Box<RawValue>>,
}

#[derive(Default)]
pub struct HistoryFilter {
    /// Each must be somewhere in the row, in any case.
    pub words: Vec<String>,
    pub since: Millis,
    pub only_failed: bool,
    pub only_writes: bool,
    pub id: Option<i64>,
    pub before_id: Option<i64>,
    pub most: u32,
}

impl Store {
    pub fn last_history_id(&self) -> Pending<i64> {
        self.run(|db| db.query_row("SELECT coalesce(max(id), 0) FROM history", [], |row| row.get(0)))
    }

    /// Adds or replaces `rows`.
    pub fn add_history(&self, rows: impl IntoIterator<Item = HistoryRow> + Send + 'static) -> Pending {
        self.run(move |db| {
            let mut insert =
                db.prepare_cached("INSERT OR REPLACE INTO history VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
            for HistoryRow { id, time, agent, method, url, status, error, duration_ms, bytes, details } in rows {
                let details = details.as_deref().map(RawValue::get);
                insert.execute(params![id, time, agent, method, url, status, error, duration_ms, bytes, details])?;
            }
            Ok(())
        })
    }

    /// Drops all but the newest `keep`, which takes reading them all.
    pub fn prune_history(&self, keep: u32) -> Pending {
        let sql = "DELETE FROM history WHERE id <= (SELECT id FROM history ORDER BY id DESC LIMIT 1 OFFSET ?)";
        self.run(move |db| execute(db, sql, [keep]))
    }

    /// Newest first.
    pub fn history(&self, filter: HistoryFilter) -> Pending<Vec<HistoryRow>> {
        self.run(move |db| {
            let sql = "
                SELECT id, time, agent, method, url, status, error, duration_ms, bytes, details FROM history
                WHERE time >= :since AND id = coalesce(:id, id) AND id < coalesce(:before, id + 1)
                  AND (NOT :failed OR error IS NOT NULL OR status >= 400)
                  AND (NOT :writes OR coalesce(details ->> 'is_write', method NOT IN ('GET', 'HEAD', 'OPTIONS')))
                  AND NOT EXISTS (
                      SELECT 1 FROM json_each(:words) WHERE NOT instr(lower(concat_ws(
                          ' ', agent, method, url, status, error, details ->> 'message', details ->> 'profile',
                          details ->> 'session', details ->> 'mcp', details ->> 'query_names', details ->> 'header_names')), lower(value)))
                ORDER BY history.id DESC LIMIT :most";
            let values = named_params! {
                ":since": filter.since, ":id": filter.id, ":before": filter.before_id, ":failed": filter.only_failed,
                ":writes": filter.only_writes, ":words": crate::json::text(&filter.words), ":most": filter.most,
            };
            select(db, sql, values, |row| {
                let (id, time, agent, method, url, status, error, duration_ms, bytes) = row.try_into()?;
                let details = row.get::<_, Option<String>>(9)?.and_then(|json| RawValue::from_string(json).ok());
                Ok(HistoryRow { id, time, agent, method, url, status, error, duration_ms, bytes, details })
            })
        })
    }
}
