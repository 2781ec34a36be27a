use skep_idl::calls::*;
use skep_idl::hive::{
    FieldSchema, GetFieldsResponse, GetProjectionsSpec, GetSchemaResponse, GetTableRequest, GetTableResult,
    GetTablesResult, Table,
};
use skep_idl::{FastStr, Wire};

use super::{database, database_in, limit, none_without_database, request, split_catalog, table, table_in};
use crate::error::{Error, Result};
use crate::name::{DatabaseName, TableName, catalog_or_default};
use crate::pattern::Pattern;
use crate::projection::Projection;
use crate::store::decode;
use crate::thrift::dispatch::{Context, Routes};
use crate::thrift::message::Encoded;

pub(super) fn add(routes: &mut Routes) {
    add_listings(routes);
    add_fields(routes);
    routes.add(|cx, call: GetTable| async move {
        Ok(Encoded::new(cx.metastore.table(&cx.caller, &table(&call.dbname, &call.tbl_name)?).await?.body.clone()))
    });
    routes.add(
        |cx, call: GetTableReq| async move { Ok(get(&cx, request(call.req)?).await?.wrapped::<GetTableResult>()) },
    );
    routes.add(|cx, call: GetTableObjectsByName| async move {
        get_many(&cx, named_database(database(&call.dbname))?, (call.tbl_names, None), None).await
    });
    routes.add(|cx, call: GetTableObjectsByNameReq| async move {
        let request = request(call.req)?;
        let (database, choice) =
            (database_in(&request.cat_name, &request.db_name)?, (request.tbl_names, request.tables_pattern));
        Ok(get_many(&cx, database, choice, request.projection_spec).await?.wrapped::<GetTablesResult>())
    });
}

fn add_listings(routes: &mut Routes) {
    routes.add(|cx, call: GetAllTables| list(cx, call.db_name, None, None));
    routes.add(|cx, call: GetTables| list(cx, call.db_name, call.pattern, None));
    routes.add(|cx, call: GetTablesByType| list(cx, call.db_name, call.pattern, call.table_type));
    routes.add(|cx, call: GetTableMeta| async move {
        let (catalog, databases) = split_catalog(call.db_patterns.as_deref());
        let patterns = (Pattern::of_names(databases)?, Pattern::of_names(call.tbl_patterns.as_deref())?);
        cx.metastore
            .describe_tables(&cx.caller, catalog_or_default(catalog), patterns, call.tbl_types.unwrap_or_default())
            .await
    });
    routes.add(|cx, call: GetTableNamesByFilter| async move {
        let database = named_database(database(&call.dbname.filter(|name| !name.starts_with("@#"))))?;
        let filter = call.filter.ok_or_else(|| Error::InvalidOperation("null cannot apply null filter".into()))?;
        let mut names = none_without_database(cx.metastore.filter_tables(&cx.caller, &database, filter).await)?;
        names.truncate(limit(call.max_tables));
        Ok(names)
    });
    routes.add(|cx, call: GetMaterializedViewsForRewriting| async move {
        let (database, kind) = (database(&call.db_name)?, Some("MATERIALIZED_VIEW".into()));
        let names = none_without_database(cx.metastore.find_tables(&cx.caller, &database, Pattern::ANY, kind).await)?;
        let views = none_without_database(cx.metastore.tables(&cx.caller, &database, Some(names), Pattern::ANY).await)?;
        let views = views.into_iter().map(decode).collect::<Result<Vec<Table>>>()?;
        Ok(views
            .into_iter()
            .filter(|view| view.rewrite_enabled == Some(true))
            .filter_map(|view| view.table_name)
            .collect::<Vec<_>>())
    });
}

fn add_fields(routes: &mut Routes) {
    routes.add(|cx, call: GetFields| fields(cx, table(&call.db_name, &call.table_name), false));
    routes.add(|cx, call: GetFieldsWithEnvironmentContext| fields(cx, table(&call.db_name, &call.table_name), false));
    routes.add(|cx, call: GetFieldsReq| async move {
        let req = request(call.req)?;
        Ok(GetFieldsResponse { fields: fields(cx, table_in(&req.cat_name, &req.db_name, &req.tbl_name), false).await? })
    });
    routes.add(|cx, call: GetSchema| fields(cx, table(&call.db_name, &call.table_name), true));
    routes.add(|cx, call: GetSchemaWithEnvironmentContext| fields(cx, table(&call.db_name, &call.table_name), true));
    routes.add(|cx, call: GetSchemaReq| async move {
        let req = request(call.req)?;
        Ok(GetSchemaResponse { fields: fields(cx, table_in(&req.cat_name, &req.db_name, &req.tbl_name), true).await? })
    });
}

async fn get(cx: &Context, request: GetTableRequest) -> Result<Encoded<Table>> {
    let name = table_in(&request.cat_name, &request.db_name, &request.tbl_name)?;
    Ok(Encoded::new(match request.get_column_stats {
        Some(true) => cx.metastore.table_with_statistics(&cx.caller, &name, request.engine).await?.to_bytes(),
        _ => cx.metastore.table(&cx.caller, &name).await?.body.clone(),
    }))
}

async fn get_many(
    cx: &Context,
    database: DatabaseName,
    (names, pattern): (Option<Vec<FastStr>>, Option<FastStr>),
    wanted: Option<GetProjectionsSpec>,
) -> Result<Encoded<Vec<Table>>> {
    if names.is_none() && pattern.is_none() {
        return Err(Error::InvalidOperation(format!("{} cannot find null tables", database.name())));
    }
    let wanted = wanted.unwrap_or_default();
    if wanted.field_list.is_none() && wanted.include_param_key_pattern.or(wanted.exclude_param_key_pattern).is_some() {
        return Err(Error::InvalidOperation("Include and Exclude Param key are not supported.".into()));
    }
    let mut tables = cx.metastore.tables(&cx.caller, &database, names, Pattern::of_names(pattern.as_deref())?).await?;
    if let Some(projection) = Projection::of_tables(wanted.field_list)? {
        tables =
            tables.into_iter().map(|body| Ok(projection.table(decode(body)?).to_bytes())).collect::<Result<_>>()?;
    }
    Ok(Encoded::list(tables))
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

async fn fields(cx: Context, name: Result<TableName>, with_keys: bool) -> Result<Vec<FieldSchema>> {
    cx.metastore.fields(&cx.caller, &name?, with_keys).await
}

/// Two methods report a null or empty database or catalog name as an unknown database.
fn named_database(name: Result<DatabaseName>) -> Result<DatabaseName> {
    name.ok().filter(|name| !name.name().is_empty()).ok_or_else(|| Error::NoSuchDatabase(DatabaseName::new("")))
}
