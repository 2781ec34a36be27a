use skep_idl::FastStr;
use skep_idl::calls::*;
use skep_idl::hive::{
    AddPartitionsResult, AlterPartitionsResponse, DropPartitionsResult, EnvironmentContext, Partition,
    RenamePartitionResponse, RequestPartsSpec,
};

use super::server::whitelist;
use super::{as_meta, disposal, hints, partition_specs, request, table, table_in};
use crate::error::{Error, Result, required};
use crate::name::TableName;
use crate::ops::{AddOptions, Selection, Which, check_copies};
use crate::table_facts::columns_of;
use crate::thrift::dispatch::{Context, Routes};

type Environment = Option<EnvironmentContext>;

pub(super) fn add(routes: &mut Routes) {
    add_additions(routes);
    add_appends(routes);
    add_alters(routes);
    add_drops(routes);
}

fn add_additions(routes: &mut Routes) {
    routes.add(|cx, call: AddPartition| add_one(cx, call.new_part, None));
    routes.add(|cx, call: AddPartitionWithEnvironmentContext| add_one(cx, call.new_part, call.environment_context));
    routes.add(|cx, call: AddPartitions| async move {
        add_list(&cx, required(call.new_parts, "Partition list")?, &None).await.map(count)
    });
    routes.add(|cx, call: AddPartitionsPspec| async move {
        let specs = required(call.new_parts, "The list of specs")?;
        let Some(first) = specs.first() else { return Ok(0) };
        let table = own_table(&first.cat_name, &first.db_name, &first.table_name)?;
        let partitions = specs.into_iter().map(partition_specs::unpack).collect::<Result<Vec<_>>>()?.concat();
        cx.metastore.add_partitions(&cx.caller, &table, partitions, options(&cx, &None)?).await.map(count)
    });
    routes.add(|cx, call: AddPartitionsReq| async move {
        let req = request(call.request)?;
        if req.parts.is_empty() {
            return Ok(AddPartitionsResult::default());
        }
        let (table, use_table_columns) =
            (table_in(&req.cat_name, &req.db_name, &req.tbl_name)?, req.skip_column_schema_for_partition == Some(true));
        let options = AddOptions {
            if_not_exists: req.if_not_exists,
            use_table_columns,
            ..options(&cx, &req.environment_context)?
        };
        let mut added = cx.metastore.add_partitions(&cx.caller, &table, req.parts, options).await?;
        if req.need_result == Some(false) {
            return Ok(AddPartitionsResult::default());
        }
        let partition_col_schema =
            added.first().filter(|_| use_table_columns).map(|first| columns_of(&first.sd).to_vec());
        added
            .iter_mut()
            .filter_map(|partition| partition.sd.as_mut())
            .filter(|_| use_table_columns)
            .for_each(|sd| sd.cols = Some(Vec::new()));
        Ok(AddPartitionsResult { partitions: Some(added), partition_col_schema, is_stats_compliant: None })
    });
}

fn add_appends(routes: &mut Routes) {
    routes.add(|cx, call: AppendPartition| {
        append(cx, table(&call.db_name, &call.tbl_name), which(call.part_vals, None), None)
    });
    routes.add(|cx, call: AppendPartitionWithEnvironmentContext| {
        append(cx, table(&call.db_name, &call.tbl_name), which(call.part_vals, None), call.environment_context)
    });
    routes.add(|cx, call: AppendPartitionByName| {
        append(cx, table(&call.db_name, &call.tbl_name), which(None, call.part_name), None)
    });
    routes.add(|cx, call: AppendPartitionByNameWithEnvironmentContext| {
        append(cx, table(&call.db_name, &call.tbl_name), which(None, call.part_name), call.environment_context)
    });
    routes.add(|cx, call: AppendPartitionReq| async move {
        let req = request(call.append_partitions_req)?;
        append(
            cx,
            table_in(&req.catalog_name, &req.db_name, &req.table_name),
            which(req.part_vals, req.name),
            req.environment_context,
        )
        .await
    });
}

fn add_alters(routes: &mut Routes) {
    routes.add(|cx, call: AlterPartition| {
        alter(cx, table(&call.db_name, &call.tbl_name), call.new_part.map(|new| vec![new]), None)
    });
    routes.add(|cx, call: AlterPartitionWithEnvironmentContext| {
        alter(cx, table(&call.db_name, &call.tbl_name), call.new_part.map(|new| vec![new]), call.environment_context)
    });
    routes.add(|cx, call: AlterPartitions| alter(cx, table(&call.db_name, &call.tbl_name), call.new_parts, None));
    routes.add(|cx, call: AlterPartitionsWithEnvironmentContext| {
        alter(cx, table(&call.db_name, &call.tbl_name), call.new_parts, call.environment_context)
    });
    routes.add(|cx, call: AlterPartitionsReq| async move {
        let mut req = request(call.req)?;
        if let Some(columns) = req.partition_col_schema.filter(|_| req.skip_column_schema_for_partition == Some(true)) {
            check_copies(req.partitions.len(), &columns)?;
            req.partitions
                .iter_mut()
                .filter_map(|partition| partition.sd.as_mut())
                .for_each(|sd| sd.cols = Some(columns.clone()));
        }
        alter(
            cx,
            table_in(&req.cat_name, &req.db_name, &req.table_name),
            Some(req.partitions),
            req.environment_context,
        )
        .await?;
        Ok(AlterPartitionsResponse {})
    });

    routes.add(|cx, call: RenamePartition| async move {
        let change = (call.part_vals.unwrap_or_default(), required(call.new_part, "The new partition")?);
        cx.metastore
            .rename_partition(&cx.caller, &table(&call.db_name, &call.tbl_name)?, change, &whitelist(&cx)?)
            .await
    });
    routes.add(|cx, call: RenamePartitionReq| async move {
        let req = request(call.req)?;
        let table = table_in(&req.cat_name, &req.db_name, &req.table_name)?;
        cx.metastore.rename_partition(&cx.caller, &table, (req.part_vals, req.new_part), &whitelist(&cx)?).await?;
        Ok(RenamePartitionResponse {})
    });

    routes.add(|cx, call: ExchangePartitions| exchange(cx, call));
    routes.add(|cx, call: ExchangePartition| async move {
        let ExchangePartition { partition_specs, source_db, source_table_name, dest_db, dest_table_name } = call;
        exchange(cx, ExchangePartitions { partition_specs, source_db, source_table_name, dest_db, dest_table_name })
            .await?;
        // Several may have moved, so Hive answers with an empty one.
        Ok(Partition { create_time: Some(0), last_access_time: Some(0), write_id: None, ..Partition::default() })
    });
}

fn add_drops(routes: &mut Routes) {
    routes.add(|cx, call: DropPartition| {
        drop_one(cx, table(&call.db_name, &call.tbl_name), which(call.part_vals, None), call.delete_data, None)
    });
    routes.add(|cx, call: DropPartitionWithEnvironmentContext| {
        drop_one(
            cx,
            table(&call.db_name, &call.tbl_name),
            which(call.part_vals, None),
            call.delete_data,
            call.environment_context,
        )
    });
    routes.add(|cx, call: DropPartitionByName| {
        drop_one(cx, table(&call.db_name, &call.tbl_name), which(None, call.part_name), call.delete_data, None)
    });
    routes.add(|cx, call: DropPartitionByNameWithEnvironmentContext| {
        drop_one(
            cx,
            table(&call.db_name, &call.tbl_name),
            which(None, call.part_name),
            call.delete_data,
            call.environment_context,
        )
    });
    routes.add(|cx, call: DropPartitionReq| async move {
        let req = request(call.drop_partition_req)?;
        drop_one(
            cx,
            table_in(&req.cat_name, &req.db_name, &req.tbl_name),
            which(req.part_vals, req.part_name),
            req.delete_data,
            req.environment_context,
        )
        .await
    });
    routes.add(|cx, call: DropPartitionsReq| async move {
        let req = request(call.req)?;
        let RequestPartsSpec::Names(names) = req.parts else {
            return Err(Error::InvalidArgument(
                "Dropping partitions by expression is not supported: drop them by name".into(),
            ));
        };
        let (table, chosen) = (
            table_in(&req.cat_name, &req.db_name, &req.tbl_name)?,
            (Selection::Names(names), req.if_exists == Some(true)),
        );
        let dropped = cx
            .metastore
            .drop_partitions(&cx.caller, &table, chosen, disposal(req.delete_data, &req.environment_context))
            .await?;
        Ok(DropPartitionsResult { partitions: (req.need_result != Some(false)).then_some(dropped) })
    });
}

fn options(cx: &Context, environment: &Environment) -> Result<AddOptions> {
    Ok(AddOptions {
        if_not_exists: false,
        use_table_columns: false,
        whitelist: whitelist(cx)?,
        hints: hints(environment),
    })
}

fn which(values: Option<Vec<FastStr>>, name: Option<FastStr>) -> Which {
    values.filter(|values| !values.is_empty()).map_or_else(|| Which::Name(name.unwrap_or_default()), Which::Values)
}

fn own_table(catalog: &Option<FastStr>, database: &Option<FastStr>, name: &Option<FastStr>) -> Result<TableName> {
    let (database, name) = required(database.as_ref().zip(name.as_ref()), "The database and table name")?;
    table_in(catalog, database, name)
}

fn count(added: Vec<Partition>) -> i32 {
    added.len().try_into().unwrap_or(i32::MAX)
}

async fn add_one(cx: Context, partition: Option<Partition>, environment: Environment) -> Result<Option<Partition>> {
    Ok(add_list(&cx, vec![required(partition, "Partition")?], &environment).await?.pop())
}

/// The older methods take the table from the first partition.
async fn add_list(cx: &Context, partitions: Vec<Partition>, environment: &Environment) -> Result<Vec<Partition>> {
    let Some(first) = partitions.first() else { return Ok(Vec::new()) };
    let table = own_table(&first.cat_name, &first.db_name, &first.table_name)?;
    cx.metastore.add_partitions(&cx.caller, &table, partitions, options(cx, environment)?).await
}

async fn append(cx: Context, table: Result<TableName>, which: Which, environment: Environment) -> Result<Partition> {
    cx.metastore.append_partition(&cx.caller, &table?, which, options(&cx, &environment)?).await
}

async fn alter(
    cx: Context,
    table: Result<TableName>,
    partitions: Option<Vec<Partition>>,
    environment: Environment,
) -> Result<()> {
    cx.metastore
        .alter_partitions(&cx.caller, &table?, required(partitions, "The new partitions")?, hints(&environment))
        .await
}

async fn exchange(cx: Context, call: ExchangePartitions) -> Result<Vec<Partition>> {
    let tables = (table(&call.source_db, &call.source_table_name)?, table(&call.dest_db, &call.dest_table_name)?);
    cx.metastore
        .exchange_partitions(&cx.caller, &required(call.partition_specs, "The partition specs")?, tables)
        .await
        .map_err(as_meta)
}

async fn drop_one(
    cx: Context,
    table: Result<TableName>,
    which: Which,
    delete_data: Option<bool>,
    environment: Environment,
) -> Result<bool> {
    let chosen = (Selection::One(which), false);
    cx.metastore.drop_partitions(&cx.caller, &table?, chosen, disposal(delete_data, &environment)).await.map(|_| true)
}
