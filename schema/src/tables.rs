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
        /// `store_format.oldest_reader`, raised before its migration begins. Writers see it as they take the lock.
        oldest_writer -> BigInt,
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
        /// The key of the location as it is spelled, if a symbolic link makes that another.
        spelled_key -> Nullable<Text>,
        /// A `Table` with only the fields that listings and common filters read.
        summary -> Binary,
        body -> Binary,
    }
}

diesel::table! {
    /// The directory under which a table's partitions lie by default.
    partition_bases (table_id) {
        table_id -> BigInt,
        location -> Text,
        location_key -> Text,
    }
}

diesel::table! {
    /// Storage descriptors without a location, which a table's partitions share.
    partition_formats (table_id, digest) {
        table_id -> BigInt,
        /// The first 8 bytes of the body's SHA-256.
        digest -> BigInt,
        body -> Binary,
    }
}

diesel::table! {
    partitions (table_id, name) {
        table_id -> BigInt,
        name -> Text,
        id -> BigInt,
        /// The table's id and the typed values, in a form whose byte order is their order.
        sort_key -> Binary,
        /// Null without a storage descriptor.
        format -> Nullable<BigInt>,
        /// Null for the base followed by the name, and empty for none.
        location -> Nullable<Text>,
        location_key -> Nullable<Text>,
        /// A `Partition` without its descriptor and without the names of its table.
        body -> Binary,
    }
}

diesel::table! {
    column_statistics (table_id, partition_id, column_name, engine) {
        table_id -> BigInt,
        /// 0 for the table as a whole.
        partition_id -> BigInt,
        column_name -> Text,
        engine -> Text,
        analyzed_at -> BigInt,
        body -> Binary,
    }
}

diesel::table! {
    /// Small objects that are only ever found by owner and name: catalogs, functions, constraints, roles and so on.
    entries (owner_id, kind, name) {
        /// The database or table that it goes with, or 0.
        owner_id -> BigInt,
        kind -> Integer,
        name -> Text,
        /// A second object that it goes with, such as the table that a foreign key refers to.
        related_id -> Nullable<BigInt>,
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
        /// The database or table whose row changed; minus a table's id for a change to something in it; or 0.
        object_id -> BigInt,
        /// A hash of the table's id and its old and new `metadata_location`, by which a resent commit is known.
        pointer_change -> Nullable<BigInt>,
        old_body -> Nullable<Binary>,
        new_body -> Nullable<Binary>,
        /// The row of `event_tables`, where the bodies are a table's partitions or statistics.
        table_version -> Nullable<BigInt>,
        /// A JSON object of further members for the event's message.
        details -> Nullable<Text>,
    }
}

diesel::table! {
    /// States of tables that events refer to. Thousands of partitions' events may share one.
    event_tables (version) {
        version -> BigInt,
        last_event -> BigInt,
        body -> Binary,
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
    /// Work on storage that is not finished: directories to move back, or files to delete.
    jobs (id) {
        id -> BigInt,
        kind -> Integer,
        started_at -> BigInt,
        /// Changes when another server takes the job over.
        holder -> BigInt,
        leased_until -> BigInt,
    }
}

diesel::table! {
    /// What a job is to do, as JSON that is cut into parts.
    job_parts (job_id, part) {
        job_id -> BigInt,
        part -> Integer,
        body -> Binary,
    }
}

diesel::joinable!(catalog_tables -> catalog_databases (database_id));
diesel::allow_tables_to_appear_in_same_query!(catalog_databases, catalog_tables);
diesel::allow_tables_to_appear_in_same_query!(events, event_tables);
