//! The indexes of profiles' API documents.

use rusqlite::params;

use super::{Care, Pending, Store, execute, select};
use crate::clock;

/// Of all indexes together. The oldest give way.
const MOST_BYTES: i64 = 256 << 20;

pub struct ApiIndexRow {
    pub version: String,
    pub json: String,
}

impl Store {
    pub fn api_index(&self, profile: String, source: String) -> Pending<Option<ApiIndexRow>> {
        self.run(move |db| {
            let sql = "SELECT version, json FROM api_indexes WHERE profile = ? AND source = ?";
            let read = |row: &rusqlite::Row<'_>| Ok(ApiIndexRow { version: row.get(0)?, json: row.get(1)? });
            Ok(select(db, sql, [profile, source], read)?.pop())
        })
    }

    pub fn save_api_index(&self, profile: String, source: String, row: ApiIndexRow) -> Pending {
        self.enqueue(Care { erases: false, bytes: row.json.len() }, move |db| {
            let values = params![profile, source, row.version, clock::now(), row.json];
            execute(db, "INSERT OR REPLACE INTO api_indexes VALUES (?, ?, ?, ?, ?)", values)?;
            let sql = "DELETE FROM api_indexes WHERE profile IN (
                           SELECT profile FROM (
                               SELECT profile, sum(octet_length(json)) OVER (ORDER BY made_at DESC) AS total
                               FROM api_indexes
                           ) WHERE total > ?)";
            execute(db, sql, [MOST_BYTES])
        })
    }

    pub fn delete_api_index(&self, profile: String) -> Pending {
        self.run(move |db| execute(db, "DELETE FROM api_indexes WHERE profile = ?", [profile]))
    }
}
