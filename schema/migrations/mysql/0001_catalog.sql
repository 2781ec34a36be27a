-- Text is kept as bytes, so that it compares and sorts as in SQLite and in Rust. No collation that both MySQL and
-- MariaDB have does that. A key holds 3,072 bytes, which is more than any name that Skep accepts. A location can be
-- longer once its links are resolved, so its index covers the beginning.

CREATE TABLE counters (
    id BIGINT PRIMARY KEY,
    last_event BIGINT NOT NULL,
    last_object BIGINT NOT NULL,
    last_lock BIGINT NOT NULL,
    oldest_writer BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
INSERT INTO counters VALUES (1, 0, 0, 0, 1) ON DUPLICATE KEY UPDATE id = id;

CREATE TABLE catalog_databases (
    id BIGINT PRIMARY KEY,
    catalog_name VARBINARY(1024) NOT NULL,
    name VARBINARY(1024) NOT NULL,
    version BIGINT NOT NULL,
    location_key VARBINARY(8192),
    managed_location_key VARBINARY(8192),
    body LONGBLOB NOT NULL,
    UNIQUE (catalog_name, name),
    INDEX databases_by_location (location_key(2048)),
    INDEX databases_by_managed_location (managed_location_key(2048))
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE catalog_tables (
    id BIGINT PRIMARY KEY,
    database_id BIGINT NOT NULL,
    name VARBINARY(1024) NOT NULL,
    version BIGINT NOT NULL,
    kind INTEGER NOT NULL,
    location_key VARBINARY(8192),
    spelled_key VARBINARY(8192),
    summary LONGBLOB NOT NULL,
    body LONGBLOB NOT NULL,
    UNIQUE (database_id, name),
    INDEX tables_by_location (location_key(2048)),
    INDEX tables_by_spelling (spelled_key(2048))
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The default location of a table's partitions. It changes only when Skep itself moves the directory.
CREATE TABLE partition_bases (
    table_id BIGINT PRIMARY KEY,
    location LONGBLOB NOT NULL,
    location_key VARBINARY(8192) NOT NULL,
    INDEX partition_bases_by_location (location_key(2048))
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE partition_formats (
    table_id BIGINT NOT NULL,
    digest BIGINT NOT NULL,
    body LONGBLOB NOT NULL,
    PRIMARY KEY (table_id, digest)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE partitions (
    table_id BIGINT NOT NULL,
    name VARBINARY(2048) NOT NULL,
    id BIGINT NOT NULL,
    sort_key VARBINARY(512) NOT NULL,
    format BIGINT,
    location LONGBLOB,
    location_key VARBINARY(8192),
    body LONGBLOB NOT NULL,
    PRIMARY KEY (table_id, name),
    INDEX partitions_by_values (sort_key),
    INDEX partitions_by_location (location_key(2048))
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE column_statistics (
    table_id BIGINT NOT NULL,
    partition_id BIGINT NOT NULL,
    column_name VARBINARY(2048) NOT NULL,
    engine VARBINARY(1000) NOT NULL,
    analyzed_at BIGINT NOT NULL,
    body LONGBLOB NOT NULL,
    PRIMARY KEY (table_id, partition_id, column_name, engine)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE entries (
    owner_id BIGINT NOT NULL,
    kind INTEGER NOT NULL,
    name VARBINARY(3000) NOT NULL,
    related_id BIGINT,
    body LONGBLOB NOT NULL,
    PRIMARY KEY (owner_id, kind, name),
    INDEX entries_by_kind (kind),
    INDEX entries_by_related (related_id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE events (
    id BIGINT PRIMARY KEY,
    happened_at BIGINT NOT NULL,
    kind VARBINARY(255) NOT NULL,
    actor LONGBLOB NOT NULL,
    catalog_name LONGBLOB NOT NULL,
    database_name LONGBLOB NOT NULL,
    table_name LONGBLOB,
    object_id BIGINT NOT NULL,
    pointer_change BIGINT,
    old_body LONGBLOB,
    new_body LONGBLOB,
    table_version BIGINT,
    details LONGBLOB,
    INDEX events_by_pointer_change (pointer_change)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE event_tables (
    version BIGINT PRIMARY KEY,
    last_event BIGINT NOT NULL,
    body LONGBLOB NOT NULL,
    INDEX event_tables_by_last_event (last_event)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE locks (
    id BIGINT NOT NULL,
    part INTEGER NOT NULL,
    catalog_name VARBINARY(1024) NOT NULL,
    database_name VARBINARY(1024) NOT NULL,
    table_name VARBINARY(1024) NOT NULL,
    partition_name LONGBLOB NOT NULL,
    mode INTEGER NOT NULL,
    transaction_id BIGINT NOT NULL,
    acquired_at BIGINT,
    heartbeat_at BIGINT NOT NULL,
    lease BIGINT NOT NULL,
    user_name LONGBLOB NOT NULL,
    host_name LONGBLOB NOT NULL,
    agent LONGBLOB NOT NULL,
    PRIMARY KEY (id, part),
    INDEX locks_by_scope (database_name, table_name)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE receipts (
    request_key VARBINARY(3000) PRIMARY KEY,
    answer LONGBLOB NOT NULL,
    expires_at BIGINT NOT NULL,
    INDEX receipts_by_expiry (expires_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE jobs (
    id BIGINT PRIMARY KEY,
    kind INTEGER NOT NULL,
    started_at BIGINT NOT NULL,
    holder BIGINT NOT NULL,
    leased_until BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE job_parts (
    job_id BIGINT NOT NULL,
    part INTEGER NOT NULL,
    body LONGBLOB NOT NULL,
    PRIMARY KEY (job_id, part)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
