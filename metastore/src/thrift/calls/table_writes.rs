use skep_idl::FastStr;
use skep_idl::calls::*;
use skep_idl::hive::{AlterTableResponse, EnvironmentContext, SqlAllTableConstraints, Table, TruncateTableResponse};

use super::server::{CHECK_COLUMN_TYPES, option};
use super::{constraints, disposal, hints, property, request, table, table_in};
use crate::error::{Error, Result, required};
use crate::name::TableName;
use crate::ops::AlterOptions;
use crate::table_facts::is_true;
use crate::thrift::dispatch::{Context, Routes};
use crate::thrift::exceptions::Misfit;

type Environment = Option<EnvironmentContext>;

macro_rules! constraints_of {
    ($request:expr) => {
        SqlAllTableConstraints {
            primary_keys: $request.primary_keys,
            foreign_keys: $request.foreign_keys,
            unique_constraints: $request.unique_constraints,
            not_null_constraints: $request.not_null_constraints,
            default_constraints: $request.default_constraints,
            check_constraints: $request.check_constraints,
        }
    };
}

pub(super) fn add(routes: &mut Routes) {
    routes.add(|cx, call: CreateTable| create(cx, call.tbl, SqlAllTableConstraints::default(), None));
    routes.add(|cx, call: CreateTableWithEnvironmentContext| {
        create(cx, call.tbl, SqlAllTableConstraints::default(), call.environment_context)
    });
    routes.add(|cx, call: CreateTableWithConstraints| create(cx, call.tbl, constraints_of!(call), None));
    routes.add(|cx, call: CreateTableReq| async move {
        let request = request(call.request)?;
        create(cx, Some(request.table), constraints_of!(request), request.env_context).await
    });
    routes.add(|cx, call: TranslateTableDryrun| async move {
        cx.metastore.translate(&cx.caller, request(call.request)?.table).await
    });

    routes.add(|cx, call: AlterTable| async move {
        alter(&cx, table(&call.dbname, &call.tbl_name)?, call.new_tbl, alter_options(&cx, &None)?).await
    });
    routes.add(|cx, call: AlterTableWithCascade| async move {
        let options = AlterOptions { cascade: call.cascade == Some(true), ..alter_options(&cx, &None)? };
        alter(&cx, table(&call.dbname, &call.tbl_name)?, call.new_tbl, options).await
    });
    routes.add(|cx, call: AlterTableWithEnvironmentContext| async move {
        alter(&cx, table(&call.dbname, &call.tbl_name)?, call.new_tbl, alter_options(&cx, &call.environment_context)?)
            .await
    });
    routes.add(|cx, call: AlterTableReq| async move {
        let request = request(call.req)?;
        let mut options = alter_options(&cx, &request.environment_context)?;
        options.condition = request.expected_parameter_key.zip(request.expected_parameter_value).or(options.condition);
        alter(&cx, table_in(&request.cat_name, &request.db_name, &request.table_name)?, Some(request.table), options)
            .await?;
        Ok(AlterTableResponse {})
    });
    routes.add(|cx, call: UpdateCreationMetadata| async move {
        let (database, name) = required(call.dbname.zip(call.tbl_name), "The database and table name")?;
        let metadata = required(call.creation_metadata, "The creation metadata")?;
        cx.metastore.set_creation_metadata(&cx.caller, table_in(&call.cat_name, &database, &name)?, metadata).await
    });

    routes.add_with(Misfit::Application, |cx, call: TruncateTable| async move {
        truncate(&cx, table(&call.db_name, &call.table_name)?, call.part_names, &None).await
    });
    routes.add_with(Misfit::Application, |cx, call: TruncateTableReq| async move {
        let request = request(call.req)?;
        truncate(
            &cx,
            table_in(&None, &request.db_name, &request.table_name)?,
            request.part_names,
            &request.environment_context,
        )
        .await?;
        Ok(TruncateTableResponse {})
    });

    routes.add(|cx, call: DropTable| drop(cx, table(&call.dbname, &call.name), call.delete_data, None));
    routes.add(|cx, call: DropTableWithEnvironmentContext| {
        drop(cx, table(&call.dbname, &call.name), call.delete_data, call.environment_context)
    });
    routes.add(|cx, call: DropTableReq| async move {
        let request = request(call.drop_table_req)?;
        drop(
            cx,
            table_in(&request.catalog_name, &request.db_name, &request.table_name),
            request.delete_data,
            request.env_context,
        )
        .await
    });
}

async fn create(
    cx: Context,
    table: Option<Table>,
    constraints: SqlAllTableConstraints,
    environment: Environment,
) -> Result<()> {
    let table = required(table, "The table")?;
    let constraints = constraints::of_new_table(constraints, table.cat_name.as_deref())?;
    match cx.metastore.create_table(&cx.caller, table, constraints, hints(&environment)).await {
        Err(error @ Error::NoSuchDatabase(_)) => Err(Error::InvalidObject(error.to_string())),
        outcome => outcome,
    }
}

fn alter_options(cx: &Context, environment: &Environment) -> Result<AlterOptions> {
    let given = |key| property(environment, key).cloned();
    let is_manual =
        given("MANUAL_ICEBERG_METADATA_LOCATION_CHANGE").is_some_and(|flag| !flag.eq_ignore_ascii_case("false"));
    Ok(AlterOptions {
        condition: given("expected_parameter_key").zip(given("expected_parameter_value")),
        fenced: cx.metastore.settings().pointer_fence && !is_manual,
        check_column_types: is_true(Some(&option(cx, CHECK_COLUMN_TYPES)?)),
        allow_new_keys: is_true(property(environment, "allow_partition_key_change")),
        cascade: is_true(property(environment, "CASCADE")),
        hints: hints(environment),
    })
}

async fn alter(cx: &Context, name: TableName, new: Option<Table>, options: AlterOptions) -> Result<()> {
    cx.metastore.alter_table(&cx.caller, &name, required(new, "The new table")?, options).await
}

async fn truncate(
    cx: &Context,
    name: TableName,
    partitions: Option<Vec<FastStr>>,
    environment: &Environment,
) -> Result<()> {
    let delete_files = !is_true(property(environment, "truncateSkipDataDeletion"));
    match cx.metastore.truncate(&cx.caller, &name, partitions, delete_files).await {
        Err(Error::InvalidOperation(reason)) => Err(Error::InvalidArgument(reason)),
        outcome => outcome,
    }
}

async fn drop(cx: Context, name: Result<TableName>, delete_data: Option<bool>, environment: Environment) -> Result<()> {
    cx.metastore.drop_table(&cx.caller, &name?, disposal(delete_data, &environment)).await
}
