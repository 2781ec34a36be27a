//! Times are milliseconds since the epoch. Bodies are Thrift structs in the binary protocol, as clients get them.

diesel::table! {
    /// One row: the format that the store has, and the oldest format whose code can use it.
    store_format (id) {
        id -> BigInt,
        version -> BigInt,
        oldest_reader -> BigInt,
    }
}

diesel::table! {
    /// One row. Every writing transaction locks it first, which puts all writes in one order.
    counters (id) {
        id -> BigInt,
        last_event -> BigInt,
        last_object -> BigInt,
        last_lock -> BigInt,
    }
}

diesel::table! {
    catalog_databases (id) {
        id -> BigInt,
        catalog_name -> Text,
        name -> Text,
        /// The id of the event that last changed the row.
        version -> BigInt,
        location_key -> Nullable<Text>,
        managed_location_key -> Nullable<Text>,
        body -> Binary,
    }
}

diesel::table! {
    catalog_tables (id) {
        id -> BigInt,
        database_id -> BigInt,
        name -> Text,
        /// The id of the event that last changed the row.
        version -> BigInt,
        /// 1 for an Iceberg table, 2 for an Iceberg view, 0 for anything else.
        kind -> Integer,
        location_key -> Nullable<Text>,
        /// A `Table` with only the fields that listings and common filters read.
        summary -> Binary,
        body -> Binary,
    }
}

diesel::table! {
    /// Every change, with consecutive ids. Caches learn from it what to forget.
    events (id) {
        id -> BigInt,
        happened_at -> BigInt,
        /// Hive's name for it, such as `ALTER_TABLE`.
        kind -> Text,
        actor -> Text,
        catalog_name -> Text,
        database_name -> Text,
        table_name -> Nullable<Text>,
        object_id -> BigInt,
        /// A hash of the table's id and its old and new `metadata_location`, by which a resent commit is known.
        pointer_change -> Nullable<BigInt>,
        old_body -> Nullable<Binary>,
        new_body -> Nullable<Binary>,
    }
}

diesel::table! {
    /// One row for each part of a lock. An empty table or partition name means the whole of the level above.
    locks (id, part) {
        id -> BigInt,
        part -> Integer,
        catalog_name -> Text,
        database_name -> Text,
        table_name -> Text,
        partition_name -> Text,
        /// Hive's `LockType`.
        mode -> Integer,
        /// 0 outside a transaction.
        transaction_id -> BigInt,
        /// Null while it waits.
        acquired_at -> Nullable<BigInt>,
        heartbeat_at -> BigInt,
        /// How long it lives after a heartbeat.
        lease -> BigInt,
        user_name -> Text,
        host_name -> Text,
        agent -> Text,
    }
}

diesel::table! {
    /// Answers to requests that carried an idempotency key.
    receipts (request_key) {
        request_key -> Text,
        answer -> Binary,
        expires_at -> BigInt,
    }
}

diesel::table! {
    /// Directories that may have moved while the catalog still names their source.
    directory_moves (id) {
        id -> BigInt,
        source -> Text,
        destination -> Text,
        started_at -> BigInt,
        /// Set before the move is undone, so that its rename can no longer commit.
        abandoned -> Bool,
    }
}

diesel::table! {
    /// Files of dropped tables that may not be deleted yet.
    purges (id) {
        id -> BigInt,
        root -> Text,
        /// Locations, separated by NUL.
        files -> Binary,
        started_at -> BigInt,
    }
}

diesel::joinable!(catalog_tables -> catalog_databases (database_id));
diesel::allow_tables_to_appear_in_same_query!(catalog_databases, catalog_tables);
