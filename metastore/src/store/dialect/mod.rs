//! What differs between the databases.
//!
//! Distributed engines that speak PostgreSQL's or MySQL's protocol must be able to run all of it. So there are no
//! advisory locks, notifications, triggers, sequences or foreign keys, and a setting that is refused is left out.

#[cfg(feature = "mysql")]
pub(super) mod mysql;
pub(super) mod postgres;
pub(super) mod sqlite;

type Opened = Result<super::connection::Connection, Box<dyn std::error::Error>>;

/// What one server was found to accept. Times are in milliseconds since the epoch.
pub(super) struct Dialect {
    pub(super) begin_write: String,
    /// As `begin_write`, with no limit on the whole transaction's time.
    pub(super) begin_migration: String,
    pub(super) commit: &'static str,
    pub(super) rollback: &'static str,
    /// Locks the row of counters. Gives its three counters, `oldest_writer`, and the time once the lock is held.
    pub(super) lock_counters: &'static str,
    /// Gives the time, and 1 if the server is read-only.
    pub(super) status: &'static str,
    /// A setting as an operator would write it, and a query that gives 1 if the server has it.
    pub(super) durability_risks: &'static [(&'static str, &'static str)],
    /// The server closes the connection on a statement of more bytes.
    pub(super) max_statement: usize,
}

/// Those of `statements` that the server accepts, each followed by a semicolon.
fn accepted(statements: &[String], mut accepts: impl FnMut(&str) -> bool) -> String {
    let statements = statements.iter().map(|statement| format!("{statement};"));
    let all: String = statements.clone().collect();
    if accepts(&all) { all } else { statements.filter(|statement| accepts(statement)).collect() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_refused_setting_is_left_out() {
        let statements = ["SET a", "SET jit", "SET b"].map(String::from);
        assert_eq!(super::accepted(&statements, |sql| !sql.contains("jit")), "SET a;SET b;");
    }
}
