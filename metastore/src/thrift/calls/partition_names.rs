//! Partitions' names, values, counts and marks.

use std::collections::BTreeMap;

use skep_idl::FastStr;
use skep_idl::calls::*;
use skep_idl::hive::{GetPartitionNamesPsResponse, PartitionValuesResponse, PartitionValuesRow};

use super::partition_lists::{by_filter, by_values};
use super::server::whitelist;
use super::{as_meta, limit, request, table, table_in, texts};
use crate::error::{Error, Result, required};
use crate::name::TableName;
use crate::ops::{Selection, check_characters};
use crate::partition_name;
use crate::thrift::dispatch::{Context, Routes};

pub(super) fn add(routes: &mut Routes) {
    routes.add(|cx, call: GetPartitionNames| async move {
        all_names(&cx, table(&call.db_name, &call.tbl_name)?, limit(call.max_parts)).await
    });
    routes.add(|cx, call: FetchPartitionNamesReq| async move {
        let req = request(call.partition_req)?;
        all_names(&cx, table_in(&req.cat_name, &req.db_name, &req.tbl_name)?, limit(req.max_parts)).await
    });
    routes.add(|cx, call: GetPartitionNamesPs| async move {
        let table = table(&call.db_name, &call.tbl_name)?;
        cx.metastore
            .partition_names(&cx.caller, &table, by_values(call.part_vals)?, limit(call.max_parts))
            .await
            .map(texts)
    });
    routes.add(|cx, call: GetPartitionNamesPsReq| async move {
        let req = request(call.req)?;
        let table = table_in(&req.cat_name, &req.db_name, &req.tbl_name)?;
        let names =
            cx.metastore.partition_names(&cx.caller, &table, by_values(req.part_values)?, limit(req.max_parts)).await?;
        Ok(GetPartitionNamesPsResponse { names: texts(names) })
    });
    routes.add(|cx, call: GetNumPartitionsByFilter| async move {
        let table = table(&call.db_name, &call.tbl_name)?;
        let names = cx.metastore.partition_names(&cx.caller, &table, by_filter(call.filter), usize::MAX).await?;
        Ok(i32::try_from(names.len()).unwrap_or(i32::MAX))
    });
    routes.add(|cx, call: GetPartitionValues| async move {
        let req = request(call.request)?;
        let table = table_in(&req.cat_name, &req.db_name, &req.tbl_name)?;
        required(req.partition_keys.first(), "The first partition key")?;
        let rows = cx.metastore.partition_values(&cx.caller, &table, by_filter(req.filter), req.partition_keys).await;
        let mut rows = if is_unnamed(&table) { rows? } else { rows.map_err(as_meta)? };
        if req.apply_distinct != Some(false) {
            rows.sort();
            rows.dedup();
        }
        if req.ascending == Some(false) {
            rows.reverse();
        }
        let rows = rows.into_iter().take(limit(req.max_parts.filter(|most| *most > 0)));
        Ok(PartitionValuesResponse { partition_values: rows.map(|row| PartitionValuesRow { row }).collect() })
    });

    routes.add(|_, call: PartitionNameToVals| async move {
        Ok(partition_name::pairs(&required(call.part_name, "The name")?).map(|(_, value)| value).collect::<Vec<_>>())
    });
    routes.add(|_, call: PartitionNameToSpec| async move {
        Ok(partition_name::pairs(&required(call.part_name, "The name")?).collect::<BTreeMap<_, _>>())
    });
    routes.add(|cx, call: PartitionNameHasValidCharacters| async move {
        match check_characters(&required(call.part_vals, "The list of values")?, &whitelist(&cx)?) {
            Err(error) if call.throw_exception == Some(true) => Err(error),
            outcome => Ok(outcome.is_ok()),
        }
    });

    routes.add(|cx, call: MarkPartitionForEvent| async move {
        let table = table(&call.db_name, &call.tbl_name)?;
        cx.metastore.mark_partition(&cx.caller, table, call.part_vals.unwrap_or_default()).await
    });
    routes.add(|cx, call: IsPartitionMarkedForEvent| async move {
        let table = table(&call.db_name, &call.tbl_name)?;
        cx.metastore.is_partition_marked(&cx.caller, table, call.part_vals.unwrap_or_default()).await
    });
}

/// Hive lists a missing table as one without partitions. Versions also disagree on this method's exception ids.
async fn all_names(cx: &Context, table: TableName, limit: usize) -> Result<Vec<FastStr>> {
    match cx.metastore.partition_names(&cx.caller, &table, Selection::All, limit).await {
        Err(Error::NoSuchTable(_)) if !is_unnamed(&table) => Ok(Vec::new()),
        names => names.map(texts).map_err(as_meta),
    }
}

/// Hive reports an empty name apart from a missing table.
fn is_unnamed(table: &TableName) -> bool {
    table.name().is_empty() || table.database().name().is_empty()
}
