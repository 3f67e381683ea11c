//! The clients that profiles have at the authorization servers which their MCP servers named.

use rusqlite::params;

use super::{Pending, Store, execute, select};
use crate::clock;

const MOST_CLIENTS: u32 = 1000;

impl Store {
    pub fn oauth_client(&self, profile: String) -> Pending<Option<String>> {
        self.run(move |db| {
            Ok(select(db, "SELECT json FROM oauth_clients WHERE profile = ?", [profile], |row| row.get(0))?.pop())
        })
    }

    pub fn save_oauth_client(&self, profile: String, json: String) -> Pending {
        self.run_erasing(move |db| {
            execute(db, "INSERT OR REPLACE INTO oauth_clients VALUES (?, ?, ?)", params![profile, clock::now(), json])?;
            let sql = "DELETE FROM oauth_clients WHERE profile IN
                       (SELECT profile FROM oauth_clients ORDER BY made_at DESC LIMIT -1 OFFSET ?)";
            execute(db, sql, [MOST_CLIENTS])
        })
    }

    pub fn erase_oauth_client(&self, profile: String) -> Pending {
        self.run_erasing(move |db| execute(db, "DELETE FROM oauth_clients WHERE profile = ?", [profile]))
    }
}
