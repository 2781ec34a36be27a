use diesel::connection::SimpleConnection;
use diesel::{Connection as _, PgConnection};

use super::{Dialect, Opened, accepted};
use crate::store::connection::{Connection, Db};
use crate::store::timeouts::Timeouts;
use crate::store::url::Address;

pub(in crate::store) const BEGIN_SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

/// Every query is meant for an index. A plan that was prepared while a table was small would go on scanning it.
/// And the default compression of long values would take most of a write's time.
const TUNING: [&str; 4] =
    ["SET enable_seqscan = off", "SET enable_bitmapscan = off", "SET jit = off", "SET default_toast_compression = lz4"];

macro_rules! now {
    () => {
        "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)"
    };
}

/// The inner query's columns are computed before it waits for the lock, so the clock is read outside it.
const LOCK_COUNTERS: &str = concat!(
    "SELECT last_event, last_object, last_lock, oldest_writer, ",
    now!(),
    " FROM (SELECT last_event, last_object, last_lock, oldest_writer FROM counters WHERE id = 1 FOR UPDATE) AS locked"
);

macro_rules! is_set {
    ($name:literal, $value:literal) => {
        concat!("CAST(CASE WHEN current_setting('", $name, "') = '", $value, "' THEN 1 ELSE 0 END AS BIGINT)")
    };
}

pub(in crate::store) fn connect(address: &Address, timeouts: Timeouts, pooled: bool) -> Opened {
    let mut connection = PgConnection::establish(&library_url(address, timeouts))?;
    // Behind a pooler these would reach other clients. No plan is kept there, so none is needed.
    if !pooled {
        let idle = format!("SET idle_in_transaction_session_timeout = {}", timeouts.work().as_millis());
        let tuning: Vec<String> = TUNING.map(String::from).into_iter().chain([idle]).collect();
        accepted(&tuning, |sql| connection.batch_execute(sql).is_ok());
    }
    let has_transaction_timeout = connection.version().is_ok_and(|version| version.major() >= 17);
    let mut local = |limits: &[(&str, std::time::Duration)]| {
        let set = limits.iter().map(|(name, limit)| format!("SET LOCAL {name} = {}", limit.as_millis()));
        accepted(&set.collect::<Vec<_>>(), |sql| {
            let outcome = connection.batch_execute(&format!("BEGIN;{sql}"));
            connection.batch_execute("ROLLBACK").and(outcome).is_ok()
        })
    };
    let limits = local(&[
        ("lock_timeout", timeouts.lock()),
        ("idle_in_transaction_session_timeout", timeouts.idle_transaction()),
        // A server that is sending to a frozen replica does not count as idle.
        ("tcp_user_timeout", timeouts.idle_transaction()),
    ]);
    // Nor does one that has received half of a statement.
    let whole =
        if has_transaction_timeout { local(&[("transaction_timeout", timeouts.work())]) } else { String::new() };
    let begin_migration = format!("BEGIN ISOLATION LEVEL READ COMMITTED;{limits}");
    let dialect = Dialect {
        begin_write: format!("{begin_migration}{whole}"),
        begin_migration,
        commit: "COMMIT",
        rollback: "ROLLBACK",
        lock_counters: LOCK_COUNTERS,
        status: concat!("SELECT ", now!(), ", ", is_set!("transaction_read_only", "on")),
        durability_risks: &[
            ("fsync = off", concat!("SELECT ", is_set!("fsync", "off"))),
            ("synchronous_commit = off", concat!("SELECT ", is_set!("synchronous_commit", "off"))),
        ],
        max_statement: usize::MAX,
    };
    Ok(Connection { db: Db::Postgres(connection), dialect })
}

/// The limits free a thread that waits for a vanished host. A value in the URL comes later, and wins.
fn library_url(Address { place, options }: &Address, timeouts: Timeouts) -> String {
    let defaults = format!(
        "connect_timeout={}&tcp_user_timeout={}&keepalives_idle=10&application_name=skep",
        timeouts.answer.as_secs(),
        timeouts.idle_transaction().as_millis()
    );
    options.iter().fold(format!("postgres://{place}?{defaults}"), |url, option| format!("{url}&{option}"))
}
