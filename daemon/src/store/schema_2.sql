-- Whether the provider or the profile's server has turned a person's login down for good.
ALTER TABLE tokens ADD COLUMN refused INTEGER NOT NULL DEFAULT 0;

-- The index of each profile's API document. It can always be made again.
CREATE TABLE api_indexes (
    profile TEXT PRIMARY KEY,
    source  TEXT NOT NULL,  -- a fingerprint of where the document is, and of the release that indexed it
    version TEXT NOT NULL,  -- JSON: how to tell whether the document has changed
    made_at INTEGER NOT NULL,
    json    TEXT NOT NULL
) STRICT;

-- What a profile has learnt of its MCP server's authorization server, and its client there.
CREATE TABLE oauth_clients (
    profile TEXT PRIMARY KEY,
    made_at INTEGER NOT NULL,
    json    TEXT NOT NULL
) STRICT;

-- JSON: the error's message, the profile, the session, the names in the request, and its hops.
ALTER TABLE history ADD COLUMN details TEXT;

-- What a session's name was relative to. The name itself is never stored.
ALTER TABLE sessions ADD COLUMN scope TEXT;

-- Apart from `jobs`, so that a listing need not read past each result.
CREATE TABLE job_outcomes (
    job         TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    http_status INTEGER,
    error       TEXT
) STRICT, WITHOUT ROWID;
