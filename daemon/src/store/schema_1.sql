-- Times are milliseconds since the Unix epoch.

CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    owner      TEXT,              -- the web key that made it
    created_at INTEGER NOT NULL,
    last_used  INTEGER NOT NULL,
    ttl_ms     INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE cookies (
    session    TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    domain     TEXT NOT NULL,
    path       TEXT NOT NULL,
    name       BLOB NOT NULL,
    value      BLOB NOT NULL,
    host_only  INTEGER NOT NULL,
    secure     INTEGER NOT NULL,
    expires_at INTEGER,
    sequence   INTEGER NOT NULL,  -- order of creation within the session
    PRIMARY KEY (session, domain, path, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE tokens (
    key           TEXT PRIMARY KEY,  -- a fingerprint of how the token was asked for
    profile       TEXT,
    presented     TEXT,              -- a fingerprint of the refresh token that bought it
    access_token  TEXT NOT NULL,
    token_type    TEXT NOT NULL,
    scope         TEXT,
    refresh_token TEXT,
    expires_at    INTEGER NOT NULL,
    issued_by     TEXT,              -- the address that was dialled for it
    last_used     INTEGER NOT NULL
) STRICT;

-- The newest refresh token of each grant that has rotated, and fingerprints of the spent ones.
CREATE TABLE grants (
    id            TEXT PRIMARY KEY,
    refresh_token TEXT NOT NULL,
    last_used     INTEGER NOT NULL
) STRICT;

CREATE TABLE spent_tokens (
    fingerprint TEXT NOT NULL UNIQUE,
    grant_id    TEXT NOT NULL REFERENCES grants ON DELETE CASCADE
) STRICT;
CREATE INDEX spent_tokens_by_grant ON spent_tokens (grant_id);

CREATE TABLE pauses (
    key   TEXT PRIMARY KEY,
    until INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE jobs (
    id         TEXT PRIMARY KEY,
    owner      TEXT,
    agent      TEXT NOT NULL,
    method     TEXT NOT NULL,
    url        TEXT NOT NULL,      -- shortened as in the history
    state      TEXT NOT NULL,      -- waiting, running, done or failed
    repeatable INTEGER NOT NULL,   -- whether starting over cannot repeat a write
    attempts   INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    due_at     INTEGER NOT NULL,   -- once it has ended, when it did
    call       TEXT,               -- JSON: the arguments and their maker's settings, until it ends
    result     TEXT
) STRICT;
CREATE INDEX jobs_by_end ON jobs (due_at) WHERE result IS NOT NULL;

CREATE TABLE history (
    id          INTEGER PRIMARY KEY,
    time        INTEGER NOT NULL,
    agent       TEXT NOT NULL,
    method      TEXT NOT NULL,
    url         TEXT NOT NULL,
    status      INTEGER,
    error       TEXT,
    duration_ms INTEGER NOT NULL,
    bytes       INTEGER NOT NULL
) STRICT;

CREATE TABLE web_keys (
    fingerprint TEXT PRIMARY KEY,
    name        TEXT NOT NULL UNIQUE,
    scopes      TEXT NOT NULL,     -- separated by commas
    created_at  INTEGER NOT NULL,
    expires_at  INTEGER
) STRICT;
