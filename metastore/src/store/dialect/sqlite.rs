use std::path::Path;
use std::time::Duration;

use diesel::connection::SimpleConnection;
use diesel::{Connection as _, SqliteConnection};

use super::{Dialect, Opened};
use crate::store::connection::{Connection, Db};

const SETUP: &str = "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;";
const SETUP_ATTEMPTS: usize = 50;

macro_rules! now {
    () => {
        "CAST(unixepoch('subsec') * 1000 AS INTEGER)"
    };
}

pub(in crate::store) fn connect(file: &Path) -> Opened {
    let file = std::path::absolute(file)?;
    if let Some(folder) = file.parent() {
        std::fs::create_dir_all(folder)?;
    }
    let mut connection = SqliteConnection::establish(&file.to_string_lossy())?;
    // Of several processes that turn a new file to WAL at once, all but one are refused without a wait.
    for attempt in 1..=SETUP_ATTEMPTS {
        match connection.batch_execute(SETUP) {
            Ok(()) => break,
            Err(error) if attempt == SETUP_ATTEMPTS || !crate::error::is_lock_timeout(&error) => Err(error)?,
            Err(_) => std::thread::sleep(Duration::from_millis(fastrand::u64(1..=20))),
        }
    }
    let dialect = Dialect {
        begin_write: "BEGIN IMMEDIATE".into(),
        begin_migration: "BEGIN IMMEDIATE".into(),
        commit: "COMMIT",
        rollback: "ROLLBACK",
        lock_counters: concat!("SELECT last_event, last_object, last_lock, oldest_writer, ", now!(), " FROM counters"),
        status: concat!("SELECT ", now!(), ", 0"),
        durability_risks: &[],
        max_statement: usize::MAX,
    };
    Ok(Connection { db: Db::Sqlite(connection), dialect })
}
