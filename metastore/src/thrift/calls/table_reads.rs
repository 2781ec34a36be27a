use skep_idl::FastStr;
use skep_idl::calls::*;
use skep_idl::hive::{GetTableResult, GetTablesResult, Table};

use super::{database, database_in, limit, request, split_catalog, table, table_in};
use crate::error::{Error, Result};
use crate::name::{DatabaseName, TableName, catalog_or_default};
use crate::pattern::Pattern;
use crate::thrift::dispatch::{Context, Routes};
use crate::thrift::message::Encoded;

pub(super) fn add(routes: &mut Routes) {
    routes.add(|cx, call: GetTable| async move { get(&cx, table(&call.dbname, &call.tbl_name)?).await });
    routes.add(|cx, call: GetTableReq| async move {
        let request = request(call.req)?;
        let table = get(&cx, table_in(&request.cat_name, &request.db_name, &request.tbl_name)?).await?;
        Ok(table.wrapped::<GetTableResult>())
    });
    routes.add(|cx, call: GetTableObjectsByName| async move {
        get_many(&cx, database(&call.dbname)?, call.tbl_names, None).await
    });
    routes.add(|cx, call: GetTableObjectsByNameReq| async move {
        let request = request(call.req)?;
        let database = database_in(&request.cat_name, &request.db_name)?;
        Ok(get_many(&cx, database, request.tbl_names, request.tables_pattern).await?.wrapped::<GetTablesResult>())
    });

    routes.add(|cx, call: GetAllTables| list(cx, call.db_name, None, None));
    routes.add(|cx, call: GetTables| list(cx, call.db_name, call.pattern, None));
    routes.add(|cx, call: GetTablesByType| list(cx, call.db_name, call.pattern, call.table_type));
    routes.add(|cx, call: GetTableMeta| async move {
        let (catalog, databases) = split_catalog(call.db_patterns.as_deref());
        let patterns = (Pattern::of_names(databases)?, Pattern::of_names(call.tbl_patterns.as_deref())?);
        let types = call.tbl_types.unwrap_or_default();
        cx.metastore.describe_tables(&cx.caller, catalog_or_default(catalog), patterns, types).await
    });
    routes.add(|cx, call: GetTableNamesByFilter| async move {
        let filter = call.filter.ok_or_else(|| Error::InvalidOperation("null cannot apply null filter".into()))?;
        let mut names =
            none_without_database(cx.metastore.filter_tables(&cx.caller, &database(&call.dbname)?, filter).await)?;
        names.truncate(limit(call.max_tables));
        Ok(names)
    });
}

async fn get(cx: &Context, name: TableName) -> Result<Encoded<Table>> {
    Ok(Encoded::new(cx.metastore.table(&cx.caller, &name).await?.body.clone()))
}

async fn get_many(
    cx: &Context,
    database: DatabaseName,
    names: Option<Vec<FastStr>>,
    pattern: Option<FastStr>,
) -> Result<Encoded<Vec<Table>>> {
    if names.is_none() && pattern.is_none() {
        return Err(Error::InvalidOperation(format!("{} cannot find null tables", database.name())));
    }
    let pattern = Pattern::of_names(pattern.as_deref())?;
    Ok(Encoded::list(cx.metastore.tables(&cx.caller, &database, names, pattern).await?))
}

async fn list(
    cx: Context,
    name: Option<FastStr>,
    pattern: Option<FastStr>,
    table_type: Option<FastStr>,
) -> Result<Vec<FastStr>> {
    let pattern = Pattern::of_names(pattern.as_deref())?;
    none_without_database(cx.metastore.find_tables(&cx.caller, &database(&name)?, pattern, table_type).await)
}

/// Hive lists a missing database as an empty one.
fn none_without_database(names: Result<Vec<FastStr>>) -> Result<Vec<FastStr>> {
    match names {
        Err(Error::NoSuchDatabase(_)) => Ok(Vec::new()),
        names => names,
    }
}
