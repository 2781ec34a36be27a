use skep_idl::FastStr;
use skep_idl::calls::*;
use skep_idl::hive::{
    ColumnStatistics, PartitionsStatsResult, SetPartitionsStatsRequest, SetPartitionsStatsResponse, TableStatsResult,
};

use super::{request, table, table_in};
use crate::error::{Error, Result, required};
use crate::ops::ColumnChoice;
use crate::thrift::dispatch::{Context, Routes};

pub(super) fn add(routes: &mut Routes) {
    add_reads(routes);
    routes.add(|cx, call: UpdateTableColumnStatistics| set_one(cx, call.stats_obj, true));
    routes.add(|cx, call: UpdatePartitionColumnStatistics| set_one(cx, call.stats_obj, false));
    routes.add(|cx, call: UpdateTableColumnStatisticsReq| set_requested(cx, call.req, true));
    routes.add(|cx, call: UpdatePartitionColumnStatisticsReq| set_requested(cx, call.req, false));
    routes.add(|cx, call: SetAggrStatsFor| async move {
        let request = request(call.request)?;
        let merge = request.need_merge == Some(true);
        cx.metastore.set_statistics(&cx.caller, with_engine(request), merge).await.map(|()| true)
    });

    routes.add(|cx, call: DeleteTableColumnStatistics| async move {
        let choice = (Vec::from_iter(call.col_name), call.engine);
        cx.metastore
            .delete_statistics(&cx.caller, table(&call.db_name, &call.tbl_name)?, None, choice)
            .await
            .map(|()| true)
    });
    routes.add(|cx, call: DeletePartitionColumnStatistics| async move {
        let (partitions, choice) = (
            Some(vec![required(call.part_name, "The partition's name")?]),
            (Vec::from_iter(call.col_name), call.engine),
        );
        cx.metastore
            .delete_statistics(&cx.caller, table(&call.db_name, &call.tbl_name)?, partitions, choice)
            .await
            .map(|()| true)
    });
    routes.add(|cx, call: DeleteColumnStatisticsReq| async move {
        let request = request(call.req)?;
        let table = table_in(&request.cat_name, &request.db_name, &request.tbl_name)?;
        let mut partitions = request.part_names.filter(|names| !names.is_empty());
        if request.table_level == Some(true) {
            partitions = None;
        } else if partitions.is_none() {
            let all = cx.metastore.partition_names(&cx.caller, &table, crate::ops::Selection::All, usize::MAX).await?;
            partitions = Some(super::texts(all)).filter(|names| !names.is_empty());
        }
        let choice = (request.col_names.unwrap_or_default(), request.engine);
        cx.metastore.delete_statistics(&cx.caller, table, partitions, choice).await.map(|()| true)
    });
}

fn add_reads(routes: &mut Routes) {
    routes.add(|cx, call: GetTableColumnStatistics| async move {
        cx.metastore
            .table_statistics(&cx.caller, &table(&call.db_name, &call.tbl_name)?, one_column(call.col_name)?)
            .await
    });
    routes.add(|cx, call: GetTableStatisticsReq| async move {
        let request = request(call.request)?;
        let (table, choice) = (
            table_in(&request.cat_name, &request.db_name, &request.tbl_name)?,
            ColumnChoice::new(&request.col_names, request.engine.as_ref()),
        );
        let found = cx.metastore.table_statistics(&cx.caller, &table, choice).await?;
        Ok(TableStatsResult {
            table_stats: found.map(|found| found.stats_obj).unwrap_or_default(),
            is_stats_compliant: None,
        })
    });
    routes.add(|cx, call: GetPartitionColumnStatistics| async move {
        let (table, partitions) =
            (table(&call.db_name, &call.tbl_name)?, [required(call.part_name, "The partition's name")?]);
        Ok(cx
            .metastore
            .partition_statistics(&cx.caller, &table, &partitions, one_column(call.col_name)?)
            .await?
            .into_values()
            .next())
    });
    routes.add(|cx, call: GetPartitionsStatisticsReq| async move {
        let request = request(call.request)?;
        let (table, choice) = (
            table_in(&request.cat_name, &request.db_name, &request.tbl_name)?,
            ColumnChoice::new(&request.col_names, request.engine.as_ref()),
        );
        let found = cx.metastore.partition_statistics(&cx.caller, &table, &request.part_names, choice).await?;
        Ok(PartitionsStatsResult {
            part_stats: found.into_iter().map(|(name, found)| (name, found.stats_obj)).collect(),
            is_stats_compliant: None,
        })
    });
    routes.add(|cx, call: GetAggrStatsFor| async move {
        let request = request(call.request)?;
        let (table, choice) = (
            table_in(&request.cat_name, &request.db_name, &request.tbl_name)?,
            ColumnChoice::new(&request.col_names, request.engine.as_ref()),
        );
        cx.metastore.aggregate_statistics(&cx.caller, &table, &request.part_names, choice).await
    });
}

fn one_column(name: Option<FastStr>) -> Result<ColumnChoice> {
    Ok(ColumnChoice::new([&required(name, "The column's name")?], None))
}

/// The method says whether they are a table's, whatever their own flag says.
async fn set_one(cx: Context, statistics: Option<ColumnStatistics>, of_table: bool) -> Result<bool> {
    let mut statistics = required(statistics, "The statistics")?;
    statistics.stats_desc.is_tbl_level = of_table;
    match cx.metastore.set_statistics(&cx.caller, vec![statistics], false).await {
        Err(missing @ Error::NoSuchTable(_)) if !of_table => Err(Error::InvalidObject(missing.to_string())),
        outcome => outcome.map(|()| true),
    }
}

async fn set_requested(
    cx: Context,
    given: Option<SetPartitionsStatsRequest>,
    of_table: bool,
) -> Result<SetPartitionsStatsResponse> {
    let given = request(given)?;
    if given.col_stats.len() != 1 || given.need_merge == Some(true) {
        return Err(Error::InvalidInput("Only one stats object expected, and no merge".into()));
    }
    Ok(SetPartitionsStatsResponse { result: set_one(cx, with_engine(given).pop(), of_table).await? })
}

/// The engine may be named by the request, by each of its statistics, or by both. Unnamed, it is Hive.
fn with_engine(request: SetPartitionsStatsRequest) -> Vec<ColumnStatistics> {
    let named = |statistics: ColumnStatistics| ColumnStatistics {
        engine: statistics.engine.clone().filter(|engine| engine != "hive").or(request.engine.clone()),
        ..statistics
    };
    request.col_stats.into_iter().map(named).collect()
}
