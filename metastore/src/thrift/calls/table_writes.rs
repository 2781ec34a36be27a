use skep_idl::FastStr;
use skep_idl::calls::*;
use skep_idl::hive::{AlterTableResponse, EnvironmentContext, Table};

use super::server::{CHECK_COLUMN_TYPES, option};
use super::{property, request, table, table_in};
use crate::error::{Error, Result, required};
use crate::name::TableName;
use crate::ops::AlterOptions;
use crate::table_facts::is_true;
use crate::thrift::dispatch::{Context, Routes};

pub(super) fn add(routes: &mut Routes) {
    routes.add(|cx, call: CreateTable| create(cx, call.tbl));
    routes.add(|cx, call: CreateTableWithEnvironmentContext| create(cx, call.tbl));
    routes.add(|cx, call: CreateTableReq| async move {
        let request = request(call.request)?;
        let counts = [
            request.primary_keys.map(|list| list.len()),
            request.foreign_keys.map(|list| list.len()),
            request.unique_constraints.map(|list| list.len()),
            request.not_null_constraints.map(|list| list.len()),
            request.default_constraints.map(|list| list.len()),
            request.check_constraints.map(|list| list.len()),
        ];
        if counts.into_iter().flatten().any(|count| count > 0) {
            return Err(Error::InvalidArgument("Constraints are not supported".into()));
        }
        create(cx, Some(request.table)).await
    });

    routes.add(|cx, call: AlterTable| async move {
        alter(&cx, table(&call.dbname, &call.tbl_name)?, call.new_tbl, None, None).await
    });
    routes.add(|cx, call: AlterTableWithEnvironmentContext| async move {
        alter(&cx, table(&call.dbname, &call.tbl_name)?, call.new_tbl, call.environment_context, None).await
    });
    routes.add(|cx, call: AlterTableReq| async move {
        let request = request(call.req)?;
        let name = table_in(&request.cat_name, &request.db_name, &request.table_name)?;
        let condition = request.expected_parameter_key.zip(request.expected_parameter_value);
        alter(&cx, name, Some(request.table), request.environment_context, condition).await?;
        Ok(AlterTableResponse {})
    });

    routes
        .add(|cx, call: DropTable| async move { drop(&cx, table(&call.dbname, &call.name)?, call.delete_data).await });
    routes.add(|cx, call: DropTableWithEnvironmentContext| async move {
        drop(&cx, table(&call.dbname, &call.name)?, call.delete_data).await
    });
    routes.add(|cx, call: DropTableReq| async move {
        let request = request(call.drop_table_req)?;
        drop(&cx, table_in(&request.catalog_name, &request.db_name, &request.table_name)?, request.delete_data).await
    });
}

async fn create(cx: Context, table: Option<Table>) -> Result<()> {
    match cx.metastore.create_table(&cx.caller, required(table, "The table")?).await {
        Err(error @ Error::NoSuchDatabase(_)) => Err(Error::InvalidObject(error.to_string())),
        outcome => outcome,
    }
}

async fn alter(
    cx: &Context,
    name: TableName,
    new: Option<Table>,
    context: Option<EnvironmentContext>,
    condition: Option<(FastStr, FastStr)>,
) -> Result<()> {
    let given = |key| property(&context, key).cloned();
    let is_manual =
        given("MANUAL_ICEBERG_METADATA_LOCATION_CHANGE").is_some_and(|flag| !flag.eq_ignore_ascii_case("false"));
    let options = AlterOptions {
        condition: condition.or(given("expected_parameter_key").zip(given("expected_parameter_value"))),
        fenced: cx.metastore.settings().pointer_fence && !is_manual,
        check_column_types: is_true(Some(&option(cx, CHECK_COLUMN_TYPES)?)),
    };
    cx.metastore.alter_table(&cx.caller, &name, required(new, "The new table")?, options).await
}

async fn drop(cx: &Context, name: TableName, delete_data: Option<bool>) -> Result<()> {
    cx.metastore.drop_table(&cx.caller, &name, delete_data == Some(true)).await
}
