//! The many ways to fetch whole partitions.

use skep_idl::calls::*;
use skep_idl::hive::{
    GetPartitionResponse, GetPartitionsByNamesResult, GetPartitionsFilterSpec, GetPartitionsPsWithAuthResponse,
    GetPartitionsResponse, Partition, PartitionFilterMode, PartitionSpec, PartitionsResponse,
};
use skep_idl::{FastStr, Wire};

use super::{limit, partition_specs, request, table, table_in};
use crate::error::{Error, Result, required};
use crate::name::TableName;
use crate::ops::{Holder, Selection, Shape, Which};
use crate::projection::{ParameterChoice, Projection};
use crate::thrift::dispatch::{Context, Routes};
use crate::thrift::message::Encoded;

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
    Shape { holder: user.is_some().then(|| Holder { user, groups: groups.unwrap_or_default() }), ..Shape::default() }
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
        Ok(one(&cx, table, Which::Values(req.part_vals), Shape::default()).await?.wrapped::<GetPartitionResponse>())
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
        let (projection, shape) =
            (Projection::of_partitions(wanted.field_list)?, Shape { parameters, ..Shape::default() });
        let (table, found) = cx.metastore.partitions(&cx.caller, &name, selection, usize::MAX, shape).await?;
        let project = move |partition| match &projection {
            Some(projection) => projection.partition(partition),
            None => partition,
        };
        let specs = off_the_workers(move || {
            partition_specs::group(&table, found.decode().map(|partition| partition.map(&project)))
        });
        Ok(specs.await?.wrapped::<GetPartitionsResponse>())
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
    let (_, found) = cx.metastore.partitions(&cx.caller, &name, selection, limit, shape).await?;
    Ok(Encoded::list_in_pieces(found.count, found.pieces))
}

async fn one(cx: &Context, name: TableName, which: Which, shape: Shape) -> Result<Encoded<Partition>> {
    let (_, mut found) = cx.metastore.partitions(&cx.caller, &name, Selection::One(which), 1, shape).await?;
    required(found.pieces.pop(), "The partition")?.unpack().map(Encoded::new)
}

async fn specs(
    cx: &Context,
    name: TableName,
    selection: Selection,
    limit: usize,
) -> Result<Encoded<Vec<PartitionSpec>>> {
    let (table, found) = cx.metastore.partitions(&cx.caller, &name, selection, limit, Shape::default()).await?;
    off_the_workers(move || partition_specs::pack(&table, found.decode())).await
}

/// A long list takes seconds to decode and to encode again.
async fn off_the_workers(
    build: impl FnOnce() -> Result<Vec<PartitionSpec>> + Send + 'static,
) -> Result<Encoded<Vec<PartitionSpec>>> {
    let building = tokio::task::spawn_blocking(|| Ok(Encoded::new(build()?.to_bytes())));
    building.await.unwrap_or_else(|stopped| Err(Error::Internal(stopped.to_string())))
}
