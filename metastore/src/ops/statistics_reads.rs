//! Reading column statistics.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::{
    AggrStats, ColumnStatistics, ColumnStatisticsData, ColumnStatisticsDesc, ColumnStatisticsObj, Table,
};

use super::Metastore;
use crate::clock::hive_seconds;
use crate::column_statistics;
use crate::error::Result;
use crate::name::{TableName, storable};
use crate::partition_name::{self, fold_keys};
use crate::store::Db;
use crate::store::partition_reads::{self, Parent};
use crate::store::statistics::{self, StoredStatistics, WHOLE_TABLE};
use crate::table_facts::TableFacts;

/// Some columns, as one engine sees them.
#[derive(Clone)]
pub(crate) struct ColumnChoice {
    columns: BTreeSet<String>,
    engine: String,
    sketches: bool,
}

impl ColumnChoice {
    pub(crate) fn new<'a>(columns: impl IntoIterator<Item = &'a FastStr>, engine: Option<&FastStr>) -> Self {
        Self {
            columns: columns.into_iter().map(|column| storable(&column.to_lowercase())).collect(),
            engine: engine_name(engine),
            sketches: false,
        }
    }

    pub(super) fn with_sketches(self, sketches: bool) -> Self {
        Self { sketches, ..self }
    }

    pub(super) fn all(table: &Table, engine: Option<&FastStr>) -> Self {
        Self::new(table.columns().iter().filter_map(|column| column.name.as_ref()), engine)
    }

    /// By name, for those of `(name, id)` that have any.
    pub(super) fn of_partitions(
        &self,
        db: &mut Db,
        parent: &Parent,
        partitions: Vec<(&str, i64)>,
    ) -> Result<BTreeMap<FastStr, ColumnStatistics>> {
        let mut found: HashMap<i64, Vec<_>> = HashMap::new();
        for row in self.load(db, parent.stored.id, &partitions.iter().map(|(_, id)| *id).collect::<Vec<_>>())? {
            found.entry(row.partition_id).or_default().push(row);
        }
        let describe = |(name, id)| {
            Some((FastStr::new(name), self.describe(&parent.stored.name, Some(name), found.remove(&id)?)?))
        };
        Ok(partitions.into_iter().filter_map(describe).collect())
    }

    pub(super) fn load(&self, db: &mut Db, table_id: i64, partitions: &[i64]) -> Result<Vec<StoredStatistics>> {
        statistics::load(
            db,
            table_id,
            partitions,
            &self.columns.iter().map(String::as_str).collect::<Vec<_>>(),
            &self.engine,
        )
    }

    fn describe(
        &self,
        table: &TableName,
        partition: Option<&str>,
        found: Vec<StoredStatistics>,
    ) -> Option<ColumnStatistics> {
        let stats_desc = ColumnStatisticsDesc {
            is_tbl_level: partition.is_none(),
            cat_name: Some(table.database().catalog().clone()),
            db_name: table.database().name().clone(),
            table_name: table.name().clone(),
            part_name: partition.map(FastStr::new),
            last_analyzed: Some(hive_seconds(found.iter().map(|row| row.analyzed_at).min()?).into()),
        };
        let stats_obj =
            found.into_iter().map(|row| if self.sketches { row.value } else { without_sketches(row.value) }).collect();
        Some(ColumnStatistics {
            stats_desc,
            stats_obj,
            is_stats_compliant: None,
            engine: Some(FastStr::new(&self.engine)),
        })
    }
}

/// Clients from before Hive 4 name no engine.
pub(super) fn engine_name(engine: Option<&FastStr>) -> String {
    storable(engine.map_or("hive", FastStr::as_str))
}

impl Metastore {
    pub(crate) async fn table_statistics(
        &self,
        _caller: &Caller,
        table: &TableName,
        choice: ColumnChoice,
    ) -> Result<Option<ColumnStatistics>> {
        let choice = choice.with_sketches(self.settings.return_sketches);
        self.read_partitioned(table, move |db, parent| {
            Ok(choice.describe(&parent.stored.name, None, choice.load(db, parent.stored.id, &[WHOLE_TABLE])?))
        })
        .await
    }

    /// By name, for those of the partitions that have any.
    pub(crate) async fn partition_statistics(
        &self,
        _caller: &Caller,
        table: &TableName,
        partitions: &[FastStr],
        choice: ColumnChoice,
    ) -> Result<BTreeMap<FastStr, ColumnStatistics>> {
        partitions.iter().try_for_each(|name| partition_name::check_not_empty(name))?;
        let names: Vec<String> = partitions.iter().map(|name| fold_keys(name)).collect();
        let choice = choice.with_sketches(self.settings.return_sketches);
        self.read_partitioned(table, move |db, parent| {
            let ids = partition_reads::ids(db, parent.stored.id, &names)?;
            choice.of_partitions(db, &parent, ids.iter().map(|(name, id)| (name.as_str(), *id)).collect())
        })
        .await
    }

    /// A table with one engine's statistics of all its columns.
    pub(crate) async fn table_with_statistics(
        &self,
        _caller: &Caller,
        table: &TableName,
        engine: Option<FastStr>,
    ) -> Result<Table> {
        let sketches = self.settings.return_sketches;
        self.read_partitioned(table, move |db, parent| {
            let choice = ColumnChoice::all(&parent.table, engine.as_ref()).with_sketches(sketches);
            let col_stats =
                choice.describe(&parent.stored.name, None, choice.load(db, parent.stored.id, &[WHOLE_TABLE])?);
            Ok(Table { col_stats, ..parent.table })
        })
        .await
    }

    pub(crate) async fn aggregate_statistics(
        &self,
        caller: &Caller,
        table: &TableName,
        partitions: &[FastStr],
        choice: ColumnChoice,
    ) -> Result<AggrStats> {
        let found = self.partition_statistics(caller, table, partitions, choice.clone()).await?;
        let mut seen = BTreeSet::new();
        let names = partitions.iter().map(|name| fold_keys(name)).filter(|name| seen.insert(name.clone()));
        let each: Vec<_> = names.map(|name| found.get(name.as_str())).collect();
        let aggregate = |column: &String| {
            let of_column =
                each.iter().map(|&statistics| statistics?.stats_obj.iter().find(|value| value.col_name == *column));
            column_statistics::aggregate(&of_column.collect::<Vec<_>>())
        };
        let complete = found.values().filter(|statistics| statistics.stats_obj.len() == choice.columns.len()).count();
        Ok(AggrStats {
            col_stats: choice.columns.iter().filter_map(aggregate).collect(),
            parts_found: complete as i64,
            is_stats_compliant: None,
        })
    }
}

/// Sketches are kept for merging. They are far larger than the rest, and few clients read them.
fn without_sketches(mut value: ColumnStatisticsObj) -> ColumnStatisticsObj {
    match &mut value.stats_data {
        ColumnStatisticsData::BooleanStats(data) => data.bit_vectors = None,
        ColumnStatisticsData::StringStats(data) => data.bit_vectors = None,
        ColumnStatisticsData::BinaryStats(data) => data.bit_vectors = None,
        ColumnStatisticsData::LongStats(data) => (data.bit_vectors, data.histogram) = (None, None),
        ColumnStatisticsData::DoubleStats(data) => (data.bit_vectors, data.histogram) = (None, None),
        ColumnStatisticsData::DecimalStats(data) => (data.bit_vectors, data.histogram) = (None, None),
        ColumnStatisticsData::DateStats(data) => (data.bit_vectors, data.histogram) = (None, None),
        ColumnStatisticsData::TimestampStats(data) => (data.bit_vectors, data.histogram) = (None, None),
    }
    value
}
