-- Times are RFC 3339 text in UTC. Ids are version 7 UUIDs, so their order is the order of submission.

CREATE TABLE jobs (
    id              TEXT PRIMARY KEY,
    parent          TEXT REFERENCES jobs ON DELETE CASCADE,
    -- The number of cases of a sweep. Any other job has none.
    cases           INTEGER,
    name            TEXT,
    priority        INTEGER NOT NULL,
    memory          INTEGER NOT NULL,
    time_limit      REAL,
    status          TEXT NOT NULL DEFAULT 'queued'
                    CHECK (status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')),
    -- Counts every start. A write on behalf of a worker must name the current turn.
    turn            INTEGER NOT NULL DEFAULT 0,
    -- Counts the starts that did not end in a pause, and those among them whose worker died.
    attempts        INTEGER NOT NULL DEFAULT 0,
    crashes         INTEGER NOT NULL DEFAULT 0,
    -- JSON. A job has a summary exactly when the chunks of its last turn hold a whole result.
    summary         TEXT,
    error           TEXT,
    idempotency_key TEXT,
    request_hash    BLOB,
    created_at      TEXT NOT NULL,
    started_at      TEXT,
    finished_at     TEXT
) STRICT, WITHOUT ROWID;

-- Each entry of an index ends with the id, so a page of any list is one short range.
CREATE INDEX jobs_by_status ON jobs (status);
CREATE INDEX jobs_by_name ON jobs (name) WHERE name IS NOT NULL;
CREATE INDEX jobs_by_name_and_status ON jobs (name, status) WHERE name IS NOT NULL;
CREATE INDEX jobs_by_parent ON jobs (parent, status) WHERE parent IS NOT NULL;
CREATE INDEX jobs_by_end ON jobs (finished_at) WHERE parent IS NULL AND finished_at IS NOT NULL;
CREATE UNIQUE INDEX jobs_by_key ON jobs (idempotency_key) WHERE idempotency_key IS NOT NULL;

-- The swept values of each case of a sweep, as JSON.
CREATE TABLE combinations (
    job         TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    combination TEXT NOT NULL
) STRICT;

CREATE TABLE iterations (
    job    TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (job, number)
) STRICT, WITHOUT ROWID;

-- Whatever can be large, in pieces of at most 1 MiB. The spec belongs to turn 0. A solution is
-- little-endian doubles, and the other parts are JSON.
CREATE TABLE chunks (
    job    TEXT NOT NULL,
    turn   INTEGER NOT NULL,
    part   TEXT NOT NULL,
    number INTEGER NOT NULL,
    bytes  BLOB NOT NULL,
    PRIMARY KEY (job, turn, part, number)
) STRICT;

-- Chunks that no job owns any more. Removing gigabytes at once would hold up every other write, so
-- they are listed here and removed a few at a time.
CREATE TABLE trash (
    job  TEXT NOT NULL,
    turn INTEGER NOT NULL,
    PRIMARY KEY (job, turn)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER trash_deleted_job AFTER DELETE ON jobs
BEGIN
    INSERT OR IGNORE INTO trash VALUES (old.id, 0), (old.id, old.turn);
END;

CREATE TRIGGER trash_unfinished_output AFTER UPDATE OF status ON jobs
WHEN old.status = 'running' AND old.turn > 0 AND new.summary IS NULL
BEGIN
    INSERT OR IGNORE INTO trash VALUES (old.id, old.turn);
END;
