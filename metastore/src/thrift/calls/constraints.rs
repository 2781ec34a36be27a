use skep_idl::FastStr;
use skep_idl::calls::*;
use skep_idl::hive::{
    AllTableConstraintsResponse, CheckConstraintsResponse, DefaultConstraintsResponse, ForeignKeysRequest,
    ForeignKeysResponse, NotNullConstraintsResponse, PrimaryKeysResponse, SqlAllTableConstraints, SqlForeignKey,
    UniqueConstraintsResponse,
};

use super::{request, table_in};
use crate::constraint::{ConstraintRow, PlacedConstraint, from_rows, rows};
use crate::error::{Error, Result};
use crate::name::fold;
use crate::thrift::dispatch::{Context, Routes};
use crate::thrift::exceptions::Misfit::Application;

pub(super) fn add(routes: &mut Routes) {
    routes.add_with(Application, |cx, call: AddPrimaryKey| add_rows(cx, call.req.map(|req| req.primary_key_cols)));
    routes.add_with(Application, |cx, call: AddForeignKey| add_rows(cx, call.req.map(|req| req.foreign_key_cols)));
    routes.add_with(Application, |cx, call: AddUniqueConstraint| {
        add_rows(cx, call.req.map(|req| req.unique_constraint_cols))
    });
    routes.add_with(Application, |cx, call: AddNotNullConstraint| {
        add_rows(cx, call.req.map(|req| req.not_null_constraint_cols))
    });
    routes.add_with(Application, |cx, call: AddDefaultConstraint| {
        add_rows(cx, call.req.map(|req| req.default_constraint_cols))
    });
    routes.add_with(Application, |cx, call: AddCheckConstraint| {
        add_rows(cx, call.req.map(|req| req.check_constraint_cols))
    });
    routes.add_with(Application, |cx, call: DropConstraint| async move {
        let request = request(call.req)?;
        let table = table_in(&request.cat_name, &request.dbname, &request.tablename)?;
        cx.metastore.drop_constraint(&cx.caller, table, &request.constraintname).await
    });

    routes.add(|cx, call: GetPrimaryKeys| async move {
        let req = request(call.request)?;
        Ok(PrimaryKeysResponse { primary_keys: rows(&of_table(&cx, req.cat_name, &req.db_name, &req.tbl_name).await?) })
    });
    routes.add(|cx, call: GetUniqueConstraints| async move {
        let req = request(call.request)?;
        Ok(UniqueConstraintsResponse {
            unique_constraints: rows(&of_table(&cx, Some(req.cat_name), &req.db_name, &req.tbl_name).await?),
        })
    });
    routes.add(|cx, call: GetNotNullConstraints| async move {
        let req = request(call.request)?;
        Ok(NotNullConstraintsResponse {
            not_null_constraints: rows(&of_table(&cx, Some(req.cat_name), &req.db_name, &req.tbl_name).await?),
        })
    });
    routes.add(|cx, call: GetDefaultConstraints| async move {
        let req = request(call.request)?;
        Ok(DefaultConstraintsResponse {
            default_constraints: rows(&of_table(&cx, Some(req.cat_name), &req.db_name, &req.tbl_name).await?),
        })
    });
    routes.add(|cx, call: GetCheckConstraints| async move {
        let req = request(call.request)?;
        Ok(CheckConstraintsResponse {
            check_constraints: rows(&of_table(&cx, Some(req.cat_name), &req.db_name, &req.tbl_name).await?),
        })
    });
    routes.add(|cx, call: GetForeignKeys| async move {
        Ok(ForeignKeysResponse { foreign_keys: foreign_keys(&cx, request(call.request)?).await? })
    });
    routes.add(|cx, call: GetAllTableConstraints| async move {
        let req = request(call.request)?;
        let all = of_table(&cx, Some(req.cat_name), &req.db_name, &req.tbl_name).await?;
        let all_table_constraints = SqlAllTableConstraints {
            primary_keys: Some(rows(&all)),
            foreign_keys: Some(rows(&all)),
            unique_constraints: Some(rows(&all)),
            not_null_constraints: Some(rows(&all)),
            default_constraints: Some(rows(&all)),
            check_constraints: Some(rows(&all)),
        };
        Ok(AllTableConstraintsResponse { all_table_constraints })
    });
}

/// The constraints that come with a new table, keys before the foreign keys that may refer to them.
pub(super) fn of_new_table(all: SqlAllTableConstraints, catalog: Option<&str>) -> Result<Vec<PlacedConstraint>> {
    let kinds = [
        from_rows(all.primary_keys, catalog)?,
        from_rows(all.unique_constraints, catalog)?,
        from_rows(all.foreign_keys, catalog)?,
        from_rows(all.not_null_constraints, catalog)?,
        from_rows(all.default_constraints, catalog)?,
        from_rows(all.check_constraints, catalog)?,
    ];
    Ok(kinds.concat())
}

async fn add_rows(cx: Context, rows: Option<Vec<impl ConstraintRow>>) -> Result<()> {
    let constraints = from_rows(Some(request(rows)?), None)?;
    cx.metastore.add_constraints(&cx.caller, constraints).await
}

async fn of_table(
    cx: &Context,
    catalog: Option<FastStr>,
    database: &str,
    table: &str,
) -> Result<Vec<PlacedConstraint>> {
    cx.metastore.constraints(&cx.caller, table_in(&catalog, database, table)?, false).await
}

async fn foreign_keys(cx: &Context, request: ForeignKeysRequest) -> Result<Vec<SqlForeignKey>> {
    let ForeignKeysRequest { parent_db_name, parent_tbl_name, foreign_db_name, foreign_tbl_name, cat_name, .. } =
        &request;
    let (own, referenced) = (
        foreign_db_name.as_ref().zip(foreign_tbl_name.as_ref()),
        parent_db_name.as_ref().zip(parent_tbl_name.as_ref()),
    );
    let (database, table) = own
        .or(referenced)
        .ok_or_else(|| Error::InvalidArgument("Name the referring or the referenced table".into()))?;
    let mut keys: Vec<SqlForeignKey> =
        rows(&cx.metastore.constraints(&cx.caller, table_in(cat_name, database, table)?, own.is_none()).await?);
    let fits =
        |wanted: &Option<FastStr>, name: &Option<FastStr>| wanted.is_none() || wanted.as_deref().map(fold) == *name;
    keys.retain(|key| {
        fits(parent_db_name, &key.pktable_db)
            && fits(parent_tbl_name, &key.pktable_name)
            && fits(foreign_db_name, &key.fktable_db)
            && fits(foreign_tbl_name, &key.fktable_name)
    });
    Ok(keys)
}
