//! MySQL and MariaDB, through MariaDB's client library.

use diesel::connection::SimpleConnection;
use diesel::sql_types::BigInt;
use diesel::{Connection as _, MysqlConnection, RunQueryDsl};

use super::{Dialect, Opened, accepted};
use crate::store::connection::{Connection, Db};
use crate::store::prepared::Fixed;
use crate::store::timeouts::Timeouts;
use crate::store::url::Address;

pub(in crate::store) const BEGIN_SNAPSHOT: &str =
    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION WITH CONSISTENT SNAPSHOT";

/// A server's defaults may cut a value in silence, store an empty string as null, keep a read's snapshot open, or
/// show rows that are not committed.
const SETUP: &str = "SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', autocommit = 1; \
                     SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED";

const OPTIONS: [&str; 5] = ["ssl_mode", "ssl_ca", "ssl_cert", "ssl_key", "unix_socket"];
const SSL_MODES: [&str; 5] = ["disabled", "preferred", "required", "verify_ca", "verify_identity"];

/// `NOW` is the time at which the statement began, before it waited for a lock.
macro_rules! now {
    () => {
        "CAST(UNIX_TIMESTAMP(SYSDATE(3)) * 1000 AS SIGNED)"
    };
}

const LOCK_COUNTERS: &str = concat!(
    "SELECT last_event, last_object, last_lock, oldest_writer, ",
    now!(),
    " FROM counters WHERE id = 1 FOR UPDATE"
);

/// Aurora marks its readers with the second variable.
const STATUS: &str = concat!(
    "SELECT ",
    now!(),
    ", CAST(CAST(@@read_only AS CHAR) NOT IN ('0', 'OFF') OR CAST(@@innodb_read_only AS CHAR) NOT IN ('0', 'OFF') \
     AS SIGNED)"
);

/// diesel ignores an option that it does not know, so a misspelled demand for TLS would connect without it.
pub(in crate::store) fn check(address: &Address) -> Result<(), &'static str> {
    let is_known = |option: &String| option.split_once('=').is_some_and(|(name, _)| OPTIONS.contains(&name));
    if !address.options.iter().all(is_known) {
        return Err("use only the options ssl_mode, ssl_ca, ssl_cert, ssl_key, unix_socket, answer_timeout and \
                    pool_mode, and percent-encode the password");
    }
    if address.option("ssl_mode").is_some_and(|mode| !SSL_MODES.contains(&mode.to_lowercase().as_str())) {
        return Err("set ssl_mode to disabled, preferred, required, verify_ca or verify_identity");
    }
    match address.place.split_once('/') {
        Some((_, database)) if !database.is_empty() && !address.place.contains('#') && !database.contains('/') => {
            Ok(())
        }
        _ => Err("use mysql://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode the password"),
    }
}

pub(in crate::store) fn connect(address: &Address, timeouts: Timeouts) -> Opened {
    let mut connection = MysqlConnection::establish(&library_url(address))?;
    connection.batch_execute(SETUP)?;
    let lock = timeouts.lock().as_secs();
    let tuning = [
        format!("SET SESSION innodb_lock_wait_timeout = {lock}"),
        format!("SET SESSION lock_wait_timeout = {lock}"),
        // By default a sort looks at only the first 1,024 bytes of a name.
        "SET SESSION max_sort_length = 3072".into(),
        // A server's defaults may also begin a transaction at the end of each, cut results short, or refuse a delete.
        "SET SESSION completion_type = 'NO_CHAIN'".into(),
        format!("SET SESSION sql_select_limit = {}", u64::MAX),
        "SET SESSION sql_safe_updates = 0".into(),
    ];
    accepted(&tuning, |sql| connection.batch_execute(sql).is_ok());
    let packet: i64 =
        Fixed::<BigInt>::new("SELECT CAST(@@max_allowed_packet AS SIGNED)").get_result(&mut connection)?;
    // MySQL has no limit for idle transactions alone, so the one for idle sessions is lowered while one is open.
    let begin = format!(
        "SET SESSION wait_timeout = {}; SET TRANSACTION ISOLATION LEVEL READ COMMITTED; START TRANSACTION",
        timeouts.idle_transaction().as_secs()
    );
    let dialect = Dialect {
        begin_write: begin.clone(),
        begin_migration: begin,
        commit: "COMMIT; SET SESSION wait_timeout = DEFAULT",
        rollback: "ROLLBACK; SET SESSION wait_timeout = DEFAULT",
        lock_counters: LOCK_COUNTERS,
        status: STATUS,
        durability_risks: &[(
            "innodb_flush_log_at_trx_commit = 0 or 2",
            "SELECT CAST(@@innodb_flush_log_at_trx_commit IN (0, 2) AS SIGNED)",
        )],
        max_statement: packet.try_into()?,
    };
    Ok(Connection { db: Db::Mysql(connection), dialect })
}

fn library_url(address: &Address) -> String {
    let (user, host) = address.place.split_at(address.place.rfind('@').map_or(0, |at| at + 1));
    // The library takes exactly this spelling as an order to ignore the port and use its default Unix socket.
    let host = match host.strip_prefix("localhost") {
        Some(rest) if rest.starts_with([':', '/']) && address.option("unix_socket").is_none() => {
            format!("LOCALHOST{rest}")
        }
        _ => host.into(),
    };
    // Given only a CA, the library would check nothing, and do without TLS if the server offers none.
    let mode = if address.option("ssl_ca").is_some() { "verify_identity" } else { "preferred" };
    let defaults = format!("mysql://{user}{host}?local_infile=false&ssl_mode={mode}");
    address.options.iter().fold(defaults, |url, option| format!("{url}&{option}"))
}

#[cfg(test)]
mod tests {
    use crate::DatabaseUrl;

    #[test]
    fn a_url_that_would_be_misread_is_refused() {
        for (url, remedy) in [
            ("mysql://me@db/skep?sslmode=require", "only the options"),
            ("mysql://me@db/skep?useSSL=true", "only the options"),
            ("mysql://me@db/skep?ssl_mode=require", "set ssl_mode to"),
            ("mysql://me:a/b@db/skep", "percent-encode"),
            ("mysql://me:a#b@db/skep", "percent-encode"),
            ("mariadb://me@db", "/DATABASE"),
        ] {
            assert!(url.parse::<DatabaseUrl>().unwrap_err().contains(remedy), "{url}");
        }
    }
}
