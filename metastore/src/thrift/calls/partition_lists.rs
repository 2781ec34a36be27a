//! The many ways to fetch whole partitions.

use skep_idl::calls::*;
use skep_idl::hive::{
    GetPartitionResponse, GetPartitionsByNamesResult, GetPartitionsFilterSpec, GetPartitionsPsWithAuthResponse,
    GetPartitionsResponse, HiveObjectRef, HiveObjectType, Partition, PartitionFilterMode, PartitionSpec,
    PartitionsResponse, Table,
};
use skep_idl::{FastStr, Wire};

use super::{limit, partition_specs, request, table, table_in};
use crate::error::{Error, Result, required};
use crate::name::TableName;
use crate::ops::{ColumnChoice, Selection, Which};
use crate::partition_name;
use crate::projection::{ParameterChoice, Projection};
use crate::table_facts::{TableFacts, is_true};
use crate::thrift::dispatch::{Context, Routes};
use crate::thrift::message::Encoded;

/// What a client wants left out or added. With none of it, the stored bytes are the answer.
#[derive(Default)]
struct Shape {
    without_columns: bool,
    parameters: Option<ParameterChoice>,
    /// The user and groups whose privileges to add, where the table keeps them by partition.
    holder: Option<(FastStr, Vec<FastStr>)>,
    /// The engine whose column statistics to add.
    statistics: Option<FastStr>,
}

macro_rules! shape_of {
    ($request:expr) => {
        Shape {
            without_columns: $request.skip_column_schema_for_partition == Some(true),
            parameters: ParameterChoice::new(&$request.include_param_key_pattern, &$request.exclude_param_key_pattern)?,
            ..Shape::default()
        }
    };
}

fn with_privileges(user: Option<FastStr>, groups: Option<Vec<FastStr>>) -> Shape {
    Shape { holder: user.map(|user| (user, groups.unwrap_or_default())), ..Shape::default() }
}

pub(super) fn add(routes: &mut Routes) {
    add_single(routes);
    add_specs(routes);
    routes.add(|cx, call: GetPartitions| async move {
        fetch(&cx, table(&call.db_name, &call.tbl_name)?, Selection::All, limit(call.max_parts), Shape::default()).await
    });
    routes.add(|cx, call: GetPartitionsWithAuth| async move {
        let shape = with_privileges(call.user_name, call.group_names);
        fetch(&cx, table(&call.db_name, &call.tbl_name)?, Selection::All, limit(call.max_parts), shape).await
    });
    routes.add(|cx, call: GetPartitionsReq| async move {
        let req = request(call.req)?;
        let table = table_in(&req.cat_name, &req.db_name, &req.tbl_name)?;
        Ok(fetch(&cx, table, Selection::All, limit(req.max_parts), shape_of!(req))
            .await?
            .wrapped::<PartitionsResponse>())
    });

    routes.add(|cx, call: GetPartitionsPs| async move {
        fetch(
            &cx,
            table(&call.db_name, &call.tbl_name)?,
            by_values(call.part_vals)?,
            limit(call.max_parts),
            Shape::default(),
        )
        .await
    });
    routes.add(|cx, call: GetPartitionsPsWithAuth| async move {
        let shape = with_privileges(call.user_name, call.group_names);
        fetch(&cx, table(&call.db_name, &call.tbl_name)?, by_values(call.part_vals)?, limit(call.max_parts), shape)
            .await
    });
    routes.add(|cx, call: GetPartitionsPsWithAuthReq| async move {
        let req = request(call.req)?;
        let selection =
            req.part_names.map(Selection::Names).or(req.part_vals.map(Selection::Values)).unwrap_or(Selection::All);
        let shape = Shape { holder: with_privileges(req.user_name, req.group_names).holder, ..shape_of!(req) };
        let found =
            fetch(&cx, table_in(&req.cat_name, &req.db_name, &req.tbl_name)?, selection, limit(req.max_parts), shape)
                .await?;
        Ok(found.wrapped::<GetPartitionsPsWithAuthResponse>())
    });

    routes.add(|cx, call: GetPartitionsByFilter| async move {
        fetch(
            &cx,
            table(&call.db_name, &call.tbl_name)?,
            by_filter(call.filter),
            limit(call.max_parts),
            Shape::default(),
        )
        .await
    });
    routes.add(|cx, call: GetPartitionsByFilterReq| async move {
        let req = request(call.req)?;
        let (database, name) =
            required(req.db_name.as_ref().zip(req.tbl_name.as_ref()), "The database and table name")?;
        fetch(
            &cx,
            table_in(&req.cat_name, database, name)?,
            by_filter(req.filter),
            limit(req.max_parts),
            shape_of!(req),
        )
        .await
    });

    routes.add(|cx, call: GetPartitionsByNames| async move {
        let names = Selection::Names(required(call.names, "The list of names")?);
        fetch(&cx, table(&call.db_name, &call.tbl_name)?, names, usize::MAX, Shape::default()).await
    });
    routes.add(|cx, call: GetPartitionsByNamesReq| async move {
        let req = request(call.req)?;
        let shape = Shape { statistics: req.engine.filter(|_| req.get_col_stats == Some(true)), ..shape_of!(req) };
        let names = Selection::Names(required(req.names, "The list of names")?);
        Ok(fetch(&cx, table_in(&None, &req.db_name, &req.tbl_name)?, names, usize::MAX, shape)
            .await?
            .wrapped::<GetPartitionsByNamesResult>())
    });
}

fn add_single(routes: &mut Routes) {
    routes.add(|cx, call: GetPartition| async move {
        one(
            &cx,
            table(&call.db_name, &call.tbl_name)?,
            Which::Values(call.part_vals.unwrap_or_default()),
            Shape::default(),
        )
        .await
    });
    routes.add(|cx, call: GetPartitionWithAuth| async move {
        let shape = with_privileges(call.user_name, call.group_names);
        one(&cx, table(&call.db_name, &call.tbl_name)?, Which::Values(call.part_vals.unwrap_or_default()), shape).await
    });
    routes.add(|cx, call: GetPartitionByName| async move {
        one(
            &cx,
            table(&call.db_name, &call.tbl_name)?,
            Which::Name(call.part_name.unwrap_or_default()),
            Shape::default(),
        )
        .await
    });
    routes.add(|cx, call: GetPartitionReq| async move {
        let req = request(call.req)?;
        let table = table_in(&req.cat_name, &req.db_name, &req.tbl_name)?;
        Ok(GetPartitionResponse { partition: one(&cx, table, Which::Values(req.part_vals), Shape::default()).await? })
    });
}

fn add_specs(routes: &mut Routes) {
    routes.add(|cx, call: GetPartitionsPspec| async move {
        specs(&cx, table(&call.db_name, &call.tbl_name)?, Selection::All, limit(call.max_parts)).await
    });
    routes.add(|cx, call: GetPartSpecsByFilter| async move {
        specs(&cx, table(&call.db_name, &call.tbl_name)?, by_filter(call.filter), limit(call.max_parts)).await
    });
    routes.add(|cx, call: GetPartitionsWithSpecs| async move {
        let req = request(call.request)?;
        let (database, name) =
            required(req.db_name.as_ref().zip(req.tbl_name.as_ref()), "The database and table name")?;
        let wanted = req.projection_spec.unwrap_or_default();
        let parameters = ParameterChoice::new(&wanted.include_param_key_pattern, &wanted.exclude_param_key_pattern)?;
        let (name, selection) =
            (table_in(&req.cat_name, database, name)?, by_spec(req.filter_spec.unwrap_or_default())?);
        let (table, mut partitions) =
            decoded(&cx, name, selection, usize::MAX, Shape { parameters, ..Shape::default() }).await?;
        if let Some(projection) = Projection::of_partitions(wanted.field_list)? {
            partitions = partitions.into_iter().map(|partition| projection.partition(partition)).collect();
        }
        Ok(GetPartitionsResponse { partition_spec: Some(partition_specs::group(&table, partitions)) })
    });
}

pub(super) fn by_values(values: Option<Vec<FastStr>>) -> Result<Selection> {
    required(values, "The list of partition values").map(Selection::Values)
}

pub(super) fn by_filter(filter: Option<FastStr>) -> Selection {
    filter.map_or(Selection::All, Selection::Filter)
}

fn by_spec(spec: GetPartitionsFilterSpec) -> Result<Selection> {
    let filters = spec.filters.unwrap_or_default();
    match spec.filter_mode {
        None => Ok(Selection::All),
        Some(PartitionFilterMode::BY_NAMES) => Ok(Selection::Names(filters)),
        Some(PartitionFilterMode::BY_VALUES) => Ok(Selection::Values(filters)),
        Some(PartitionFilterMode::BY_EXPR) => Ok(Selection::Filter(
            filters.iter().map(|filter| format!("({filter})")).collect::<Vec<_>>().join(" AND ").into(),
        )),
        Some(other) => Err(Error::InvalidArgument(format!("Unsupported filter mode {}", other.inner()))),
    }
}

async fn fetch(
    cx: &Context,
    name: TableName,
    selection: Selection,
    limit: usize,
    shape: Shape,
) -> Result<Encoded<Vec<Partition>>> {
    let (table, found) = cx.metastore.partitions(&cx.caller, &name, selection, limit).await?;
    let count = found.count;
    if shape.statistics.is_some() || shape.holder.is_some() && keeps_privileges(&table) {
        let partitions = enrich(cx, &name, &table, found.decode().collect::<Result<_>>()?, &shape).await?;
        return Ok(Encoded::new(partitions.to_bytes()));
    }
    if !shape.without_columns && shape.parameters.is_none() {
        return Ok(Encoded::list_in_pieces(count, found.pieces));
    }
    let trim_all =
        move || found.decode().map(|partition| Ok(trim(partition?, &shape).to_bytes())).collect::<Result<_>>();
    Ok(Encoded::list(
        tokio::task::spawn_blocking(trim_all).await.map_err(|stopped| Error::Internal(stopped.to_string()))??,
    ))
}

async fn decoded(
    cx: &Context,
    name: TableName,
    selection: Selection,
    limit: usize,
    shape: Shape,
) -> Result<(Table, Vec<Partition>)> {
    let (table, found) = cx.metastore.partitions(&cx.caller, &name, selection, limit).await?;
    let partitions = enrich(cx, &name, &table, found.decode().collect::<Result<_>>()?, &shape).await?;
    Ok((table, partitions))
}

async fn one(cx: &Context, name: TableName, which: Which, shape: Shape) -> Result<Partition> {
    required(decoded(cx, name, Selection::One(which), 1, shape).await?.1.pop(), "The partition")
}

async fn specs(cx: &Context, name: TableName, selection: Selection, limit: usize) -> Result<Vec<PartitionSpec>> {
    let (table, partitions) = decoded(cx, name, selection, limit, Shape::default()).await?;
    Ok(partition_specs::pack(&table, partitions))
}

async fn enrich(
    cx: &Context,
    name: &TableName,
    table: &Table,
    mut partitions: Vec<Partition>,
    shape: &Shape,
) -> Result<Vec<Partition>> {
    if let Some(engine) = &shape.statistics {
        let name_of =
            |partition: &Partition| partition_name::make(table.keys(), partition.values.as_deref().unwrap_or_default());
        let names = super::texts(partitions.iter().map(name_of).collect::<Result<_>>()?);
        let choice = ColumnChoice::new(table.columns().iter().filter_map(|column| column.name.as_ref()), Some(engine));
        let mut found = cx.metastore.partition_statistics(&cx.caller, name, &names, choice).await?;
        partitions.iter_mut().zip(&names).for_each(|(partition, name)| partition.col_stats = found.remove(name));
    }
    if let Some((user, groups)) = shape.holder.clone().filter(|_| keeps_privileges(table)) {
        let reference = |partition: &Partition| HiveObjectRef {
            object_type: Some(HiveObjectType::PARTITION),
            cat_name: table.cat_name.clone(),
            db_name: table.db_name.clone(),
            object_name: table.table_name.clone(),
            part_values: partition.values.clone(),
            column_name: None,
        };
        let sets = cx
            .metastore
            .privilege_sets(&cx.caller, partitions.iter().map(reference).collect(), (Some(user), groups))
            .await?;
        partitions.iter_mut().zip(sets).for_each(|(partition, set)| partition.privileges = Some(set));
    }
    Ok(partitions.into_iter().map(|partition| trim(partition, shape)).collect())
}

fn trim(mut partition: Partition, shape: &Shape) -> Partition {
    if let Some(sd) = partition.sd.as_mut().filter(|_| shape.without_columns) {
        sd.cols = Some(Vec::new());
    }
    shape.parameters.iter().for_each(|choice| choice.apply(&mut partition));
    partition
}

fn keeps_privileges(table: &Table) -> bool {
    is_true(table.parameter("PARTITION_LEVEL_PRIVILEGE"))
}
