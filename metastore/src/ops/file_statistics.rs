//! Hive's "fast" statistics: the number and size of files, which the server counts itself.

use skep_idl::hive::Table;
use skep_storage::Location;

use super::Metastore;
use crate::accuracy;
use crate::error::Result;
use crate::table_facts::{POINTER, Parameters, TableFacts, is_true};

pub(crate) const DO_NOT_UPDATE: &str = "DO_NOT_UPDATE_STATS";

/// What a request's context says about the statistics that it brings.
#[derive(Clone, Copy, Default)]
pub(crate) struct StatisticsHints {
    pub(crate) leave_alone: bool,
    pub(crate) do_not_count: bool,
    /// The job that wrote the files counted their rows.
    pub(crate) from_task: bool,
    pub(crate) from_user: bool,
}

impl Metastore {
    /// Counts an unpartitioned table's files. A new table keeps counts that it brings, and one without a directory
    /// gets none.
    pub(super) async fn count_table_files(
        &self,
        table: &mut Table,
        is_new: bool,
        hints: StatisticsHints,
    ) -> Result<()> {
        let Some(location) =
            self.warehouse.qualify(table.location())?.filter(|_| !hints.leave_alone && !table.is_view())
        else {
            return Ok(());
        };
        let is_partitioned = !table.keys().is_empty();
        // Its counts are those of its snapshot. Its directory also holds metadata and older data.
        let is_iceberg = table.parameter(POINTER).is_some();
        let parameters = table.parameters.get_or_insert_default();
        if is_partitioned && !is_new {
            return Ok(());
        }
        let is_declined = is_true(parameters.remove(DO_NOT_UPDATE).as_ref());
        if is_declined
            || is_iceberg
            || is_partitioned
            || is_new && accuracy::has_file_statistics(parameters)
            || !self.storage.serves(&location)
        {
            return Ok(());
        }
        if is_new || !hints.do_not_count {
            let usage = self.storage.usage(&[location]).await?.pop().flatten();
            if is_new && usage.is_none() {
                return Ok(());
            }
            if !hints.do_not_count {
                accuracy::set_file_statistics(parameters, usage.unwrap_or_default());
            }
        }
        accuracy::set_basic(parameters, hints.from_task);
        Ok(())
    }

    /// Counts the files of partitions, and returns the directories that exist. New ones without one get no counts.
    pub(super) async fn count_partition_files(
        &self,
        partitions: Vec<(Location, &mut Parameters)>,
        are_new: bool,
        hints: StatisticsHints,
    ) -> Result<Vec<Location>> {
        let (locations, parameters): (Vec<_>, Vec<_>) = partitions.into_iter().unzip();
        let (usages, mut existing) = (self.storage.usage(&locations).await?, Vec::new());
        for ((usage, parameters), location) in usages.into_iter().zip(parameters).zip(locations) {
            if usage.is_some() || !are_new && self.storage.serves(&location) {
                accuracy::set_file_statistics(parameters, usage.unwrap_or_default());
                accuracy::set_basic(parameters, hints.from_task);
            }
            existing.extend(usage.map(|_| location));
        }
        Ok(existing)
    }
}
