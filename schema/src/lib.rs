//! The store's tables as diesel sees them, and the migrations that make them in each database.

mod tables;

// Named only so that their bundled builds are linked.
use {libsqlite3_sys as _, pq_sys as _};

pub use tables::*;

/// One step from the format before it. Released steps never change.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Migration {
    /// The oldest format whose code can still use the store afterwards. An additive step repeats the previous value.
    pub oldest_reader: i64,
    pub sqlite: &'static str,
    pub postgres: &'static str,
    /// Statements that each end their line with a semicolon. MySQL commits them one by one, and a step that was cut
    /// short runs again. So each must be harmless the second time, or fail only because what it adds exists.
    pub mysql: &'static str,
}

/// A store of format N has had the first N of these applied.
pub const MIGRATIONS: &[Migration] = &[Migration {
    oldest_reader: 1,
    sqlite: include_str!("../migrations/sqlite/0001_catalog.sql"),
    postgres: include_str!("../migrations/postgres/0001_catalog.sql"),
    mysql: include_str!("../migrations/mysql/0001_catalog.sql"),
}];

/// Makes the table that records the format. It reads the same in every database, and never changes.
pub const CREATE_STORE_FORMAT: &str = "CREATE TABLE IF NOT EXISTS store_format (
    id BIGINT PRIMARY KEY,
    version BIGINT NOT NULL,
    oldest_reader BIGINT NOT NULL
)";
