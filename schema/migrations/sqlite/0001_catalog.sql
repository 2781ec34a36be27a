CREATE TABLE counters (
    id INTEGER PRIMARY KEY,
    last_event BIGINT NOT NULL,
    last_object BIGINT NOT NULL,
    last_lock BIGINT NOT NULL
);
INSERT INTO counters VALUES (1, 0, 0, 0);

CREATE TABLE catalog_databases (
    id INTEGER PRIMARY KEY,
    catalog_name TEXT NOT NULL,
    name TEXT NOT NULL,
    version BIGINT NOT NULL,
    location_key TEXT,
    managed_location_key TEXT,
    body BLOB NOT NULL,
    UNIQUE (catalog_name, name)
);
CREATE INDEX databases_by_location ON catalog_databases (location_key);
CREATE INDEX databases_by_managed_location ON catalog_databases (managed_location_key);

CREATE TABLE catalog_tables (
    id INTEGER PRIMARY KEY,
    database_id BIGINT NOT NULL,
    name TEXT NOT NULL,
    version BIGINT NOT NULL,
    kind INTEGER NOT NULL,
    location_key TEXT,
    summary BLOB NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (database_id, name)
);
CREATE INDEX tables_by_location ON catalog_tables (location_key);

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    happened_at BIGINT NOT NULL,
    kind TEXT NOT NULL,
    actor TEXT NOT NULL,
    catalog_name TEXT NOT NULL,
    database_name TEXT NOT NULL,
    table_name TEXT,
    object_id BIGINT NOT NULL,
    pointer_change BIGINT,
    old_body BLOB,
    new_body BLOB
);
CREATE INDEX events_by_pointer_change ON events (pointer_change);

CREATE TABLE locks (
    id BIGINT NOT NULL,
    part INTEGER NOT NULL,
    catalog_name TEXT NOT NULL,
    database_name TEXT NOT NULL,
    table_name TEXT NOT NULL,
    partition_name TEXT NOT NULL,
    mode INTEGER NOT NULL,
    transaction_id BIGINT NOT NULL,
    acquired_at BIGINT,
    heartbeat_at BIGINT NOT NULL,
    lease BIGINT NOT NULL,
    user_name TEXT NOT NULL,
    host_name TEXT NOT NULL,
    agent TEXT NOT NULL,
    PRIMARY KEY (id, part)
);
CREATE INDEX locks_by_scope ON locks (database_name, table_name);

CREATE TABLE receipts (
    request_key TEXT PRIMARY KEY,
    answer BLOB NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX receipts_by_expiry ON receipts (expires_at);

CREATE TABLE directory_moves (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    destination TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    abandoned BOOLEAN NOT NULL
);

CREATE TABLE purges (
    id INTEGER PRIMARY KEY,
    root TEXT NOT NULL,
    files BLOB NOT NULL,
    started_at BIGINT NOT NULL
);
