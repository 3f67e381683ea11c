//! Opening the database: its checks and its migrations.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use http_mcp_proto::os;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::clock;
use crate::error::{Because, Kind, Result};

/// Entry `n` takes format `n` to `n + 1`. A released entry never changes.
const MIGRATIONS: &[&str] = &[include_str!("schema_1.sql"), include_str!("schema_2.sql")];

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("it is corrupt; the next daemon will set it aside and start a new one")]
    Corrupt,
    #[error("it was written by a newer release (format {0}); upgrade http-mcp, or move the file away")]
    Newer(usize),
    #[error("{0}; check that the file and its folder are yours and writable, and that the disk has room")]
    Unusable(String),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        if is_corrupt(&error) { Self::Corrupt } else { Self::Unusable(error.to_string()) }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Unusable(error.to_string())
    }
}

pub(super) fn open(path: &Path) -> Result<Connection> {
    let opened = match migrated(path) {
        Err(Fault::Corrupt) => set_aside(path).map_err(Fault::from).and_then(|()| migrated(path)),
        opened => opened,
    };
    opened.map_err(|fault| Kind::File.because(format!("cannot open {}: {fault}", path.display())))
}

/// Examines the database without changing it.
pub fn check(path: &Path) -> Result<()> {
    let examined = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(Fault::from);
    examined.and_then(|connection| sound_format(&connection)).map(drop).map_err(|fault| Kind::File.because(fault))
}

fn migrated(path: &Path) -> Result<Connection, Fault> {
    // SQLite gives its side files the mode of this one.
    os::private_file().append(true).create(true).open(path)?;
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(1))?;
    // Closing a corrupt database must not write to it.
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let format = sound_format(&connection)?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
         PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -1024;",
    )?;
    // On macOS a plain fsync leaves the data in the drive's cache.
    connection.execute_batch("PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON;")?;
    // A log that is soon reused is written in place, and flushing that spares the file system's own journal.
    connection.pragma_update(None, "wal_autocheckpoint", 128)?;
    for (from, sql) in MIGRATIONS.iter().enumerate().skip(format) {
        let transaction = connection.transaction()?;
        transaction.execute_batch(sql)?;
        transaction.pragma_update(None, "user_version", from as u32 + 1)?;
        transaction.commit()?;
    }
    Ok(connection)
}

fn sound_format(connection: &Connection) -> Result<usize, Fault> {
    let format = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    if format > MIGRATIONS.len() {
        return Err(Fault::Newer(format));
    }
    let verdict: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" { Ok(format) } else { Err(Fault::Corrupt) }
}

/// Renames a corrupt database and its side files, so that what they hold can still be recovered.
fn set_aside(path: &Path) -> io::Result<()> {
    let aside = format!("{}.corrupt-{}", path.display(), clock::now());
    tracing::error!("the database is corrupt: it is kept as {aside}, and a new one begins");
    for suffix in ["-wal", "-shm", ""] {
        match fs::rename(format!("{}{suffix}", path.display()), format!("{aside}{suffix}")) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn is_corrupt(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// Differs once the path no longer leads to the same file. Windows lets nobody delete an open one.
pub fn identity(path: &Path) -> Option<u64> {
    #[cfg(unix)]
    return fs::metadata(path).ok().map(|file| std::os::unix::fs::MetadataExt::ino(&file));
    #[cfg(windows)]
    return path.exists().then_some(0);
}
