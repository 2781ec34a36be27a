//! What differs between the databases.
//!
//! Distributed engines that speak PostgreSQL's or MySQL's protocol must be able to run all of it. So there are no
//! advisory locks, notifications, triggers, sequences or foreign keys, and a setting that is refused is left out.

#[cfg(feature = "mysql")]
pub(super) mod mysql;
pub(super) mod postgres;
pub(super) mod sqlite;

use std::marker::PhantomData;

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::query_builder::{AstPass, Query, QueryFragment, QueryId};
use diesel::query_dsl::RunQueryDslSupport;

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

/// Literal SQL. Unlike diesel's own, it is kept as a prepared statement.
pub(super) struct Fixed<Row>(&'static str, PhantomData<Row>);

impl<Row> Fixed<Row> {
    pub(super) fn new(sql: &'static str) -> Self {
        Self(sql, PhantomData)
    }
}

impl<Row> QueryId for Fixed<Row> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl<Row> Query for Fixed<Row> {
    type SqlType = Row;
}

impl<Row, DB: Backend> QueryFragment<DB> for Fixed<Row> {
    fn walk_ast<'b>(&'b self, mut pass: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        pass.push_sql(self.0);
        Ok(())
    }
}

impl<Row> RunQueryDslSupport for Fixed<Row> {}

#[cfg(test)]
mod tests {
    #[test]
    fn a_refused_setting_is_left_out() {
        let statements = ["SET a", "SET jit", "SET b"].map(String::from);
        assert_eq!(super::accepted(&statements, |sql| !sql.contains("jit")), "SET a;SET b;");
    }
}
