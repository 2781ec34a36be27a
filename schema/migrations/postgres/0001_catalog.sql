-- Text that is searched or ordered is COLLATE "C", so that it sorts by bytes as in SQLite and in Rust.

CREATE TABLE counters (
    id BIGINT PRIMARY KEY,
    last_event BIGINT NOT NULL,
    last_object BIGINT NOT NULL,
    last_lock BIGINT NOT NULL,
    oldest_writer BIGINT NOT NULL
);
INSERT INTO counters VALUES (1, 0, 0, 0, 1);

CREATE TABLE catalog_databases (
    id BIGINT PRIMARY KEY,
    catalog_name TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    version BIGINT NOT NULL,
    location_key TEXT COLLATE "C",
    managed_location_key TEXT COLLATE "C",
    body BYTEA NOT NULL,
    UNIQUE (catalog_name, name)
);
CREATE INDEX databases_by_location ON catalog_databases (location_key);
CREATE INDEX databases_by_managed_location ON catalog_databases (managed_location_key);

CREATE TABLE catalog_tables (
    id BIGINT PRIMARY KEY,
    database_id BIGINT NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    version BIGINT NOT NULL,
    kind INTEGER NOT NULL,
    location_key TEXT COLLATE "C",
    spelled_key TEXT COLLATE "C",
    summary BYTEA NOT NULL,
    body BYTEA NOT NULL,
    UNIQUE (database_id, name)
);
CREATE INDEX tables_by_location ON catalog_tables (location_key);
CREATE INDEX tables_by_spelling ON catalog_tables (spelled_key) WHERE spelled_key IS NOT NULL;

-- The default location of a table's partitions. It changes only when Skep itself moves the directory.
CREATE TABLE partition_bases (
    table_id BIGINT PRIMARY KEY,
    location TEXT NOT NULL,
    location_key TEXT COLLATE "C" NOT NULL
);
CREATE INDEX partition_bases_by_location ON partition_bases (location_key);

CREATE TABLE partition_formats (
    table_id BIGINT NOT NULL,
    digest BIGINT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (table_id, digest)
);

CREATE TABLE partitions (
    table_id BIGINT NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    id BIGINT NOT NULL,
    sort_key BYTEA NOT NULL,
    format BIGINT,
    location TEXT,
    location_key TEXT COLLATE "C",
    body BYTEA NOT NULL,
    PRIMARY KEY (table_id, name)
);
CREATE INDEX partitions_by_values ON partitions (sort_key);
CREATE INDEX partitions_by_location ON partitions (location_key) WHERE location_key IS NOT NULL;

CREATE TABLE column_statistics (
    table_id BIGINT NOT NULL,
    partition_id BIGINT NOT NULL,
    column_name TEXT COLLATE "C" NOT NULL,
    engine TEXT COLLATE "C" NOT NULL,
    analyzed_at BIGINT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (table_id, partition_id, column_name, engine)
);

CREATE TABLE entries (
    owner_id BIGINT NOT NULL,
    kind INTEGER NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    related_id BIGINT,
    body BYTEA NOT NULL,
    PRIMARY KEY (owner_id, kind, name)
);
CREATE INDEX entries_by_kind ON entries (kind);
CREATE INDEX entries_by_related ON entries (related_id) WHERE related_id IS NOT NULL;

CREATE TABLE events (
    id BIGINT PRIMARY KEY,
    happened_at BIGINT NOT NULL,
    kind TEXT COLLATE "C" NOT NULL,
    actor TEXT COLLATE "C" NOT NULL,
    catalog_name TEXT COLLATE "C" NOT NULL,
    database_name TEXT COLLATE "C" NOT NULL,
    table_name TEXT COLLATE "C",
    object_id BIGINT NOT NULL,
    pointer_change BIGINT,
    old_body BYTEA,
    new_body BYTEA,
    table_version BIGINT,
    details TEXT
);
CREATE INDEX events_by_pointer_change ON events (pointer_change);

CREATE TABLE event_tables (
    version BIGINT PRIMARY KEY,
    last_event BIGINT NOT NULL,
    body BYTEA NOT NULL
);
CREATE INDEX event_tables_by_last_event ON event_tables (last_event);

CREATE TABLE locks (
    id BIGINT NOT NULL,
    part INTEGER NOT NULL,
    catalog_name TEXT COLLATE "C" NOT NULL,
    database_name TEXT COLLATE "C" NOT NULL,
    table_name TEXT COLLATE "C" NOT NULL,
    partition_name TEXT COLLATE "C" NOT NULL,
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
    request_key TEXT COLLATE "C" PRIMARY KEY,
    answer BYTEA NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX receipts_by_expiry ON receipts (expires_at);

CREATE TABLE jobs (
    id BIGINT PRIMARY KEY,
    kind INTEGER NOT NULL,
    started_at BIGINT NOT NULL,
    holder BIGINT NOT NULL,
    leased_until BIGINT NOT NULL
);

CREATE TABLE job_parts (
    job_id BIGINT NOT NULL,
    part INTEGER NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (job_id, part)
);
