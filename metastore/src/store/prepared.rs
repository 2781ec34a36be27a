//! Literal SQL that is kept as a prepared statement. diesel prepares its own literals and every `UPDATE` anew, which
//! costs a round trip and a plan each time.

use std::marker::PhantomData;

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::expression::AsExpression;
use diesel::query_builder::{AstPass, Query, QueryFragment, QueryId};
use diesel::query_dsl::RunQueryDslSupport;
use diesel::{Column, Expression};

/// `Rest` holds the text and the values that follow the opening.
pub(super) struct Fixed<Row, Rest = ()>(&'static str, Rest, PhantomData<Row>);

impl<Row> Fixed<Row> {
    pub(super) fn new(sql: &'static str) -> Self {
        Self(sql, (), PhantomData)
    }
}

impl<Row, Rest> Fixed<Row, Rest> {
    /// Appends `sql`, and then `column = value`.
    pub(super) fn then<C, V>(self, sql: &'static str, _column: C, value: V) -> Fixed<Row, Pair<Rest, V::Expression>>
    where
        C: Column<SqlType: diesel::sql_types::SingleValue> + Expression,
        V: AsExpression<C::SqlType>,
    {
        Fixed(self.0, Pair { before: self.1, sql, column: C::NAME, value: value.as_expression() }, PhantomData)
    }
}

pub(super) struct Pair<Before, Value> {
    before: Before,
    sql: &'static str,
    column: &'static str,
    value: Value,
}

impl<Before: QueryFragment<DB>, Value: QueryFragment<DB>, DB: Backend> QueryFragment<DB> for Pair<Before, Value> {
    fn walk_ast<'b>(&'b self, mut pass: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        self.before.walk_ast(pass.reborrow())?;
        pass.push_sql(self.sql);
        pass.push_identifier(self.column)?;
        pass.push_sql(" = ");
        self.value.walk_ast(pass)
    }
}

impl<Row, Rest> QueryId for Fixed<Row, Rest> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl<Row, Rest> Query for Fixed<Row, Rest> {
    type SqlType = Row;
}

impl<Row, Rest: QueryFragment<DB>, DB: Backend> QueryFragment<DB> for Fixed<Row, Rest> {
    fn walk_ast<'b>(&'b self, mut pass: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        pass.push_sql(self.0);
        self.1.walk_ast(pass)
    }
}

impl<Row, Rest> RunQueryDslSupport for Fixed<Row, Rest> {}
