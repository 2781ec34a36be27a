//! What a client wants left out of partitions, or added to them.

use skep_idl::hive::{HiveObjectType, Table};
use skep_idl::{FastStr, Wire};

use super::grant_targets::Target;
use super::{ColumnChoice, Holder};
use crate::error::Result;
use crate::projection::ParameterChoice;
use crate::spool::Spool;
use crate::store::Db;
use crate::store::partition_reads::{self, Parent, StoredPartition};
use crate::table_facts::{TableFacts, is_true};

const DECODED_AT_ONCE: usize = 1000;

/// By default, nothing: the stored bytes are then the answer.
#[derive(Default)]
pub(crate) struct Shape {
    pub(crate) without_columns: bool,
    pub(crate) parameters: Option<ParameterChoice>,
    /// Whose privileges to add, where the table keeps them by partition.
    pub(crate) holder: Option<Holder>,
    /// The engine whose column statistics to add.
    pub(crate) statistics: Option<FastStr>,
}

impl Shape {
    /// Whether the stored bytes are the answer.
    pub(super) fn is_plain(&self, table: &Table) -> bool {
        self.leaves_all_but_privileges() && self.holder(table).is_none()
    }

    pub(super) fn leaves_all_but_privileges(&self) -> bool {
        !self.without_columns && self.parameters.is_none() && self.statistics.is_none()
    }

    fn holder(&self, table: &Table) -> Option<&Holder> {
        self.holder.as_ref().filter(|_| is_true(table.parameter("PARTITION_LEVEL_PRIVILEGE")))
    }

    pub(super) fn encode(
        &self,
        db: &mut Db,
        parent: &Parent,
        names: &[String],
        with_sketches: bool,
        spool: &mut Spool,
    ) -> Result<()> {
        if self.is_plain(&parent.table) {
            return partition_reads::encode(db, parent, names, spool);
        }
        let principals = self.holder(&parent.table).map(|holder| holder.principals(db)).transpose()?;
        for names in names.chunks(DECODED_AT_ONCE) {
            let batch = partition_reads::load(db, parent, names)?;
            let mut statistics = Default::default();
            if let Some(engine) = &self.statistics {
                let ids = batch.iter().map(|stored| (stored.name.as_str(), stored.id)).collect();
                statistics = ColumnChoice::all(&parent.table, Some(engine))
                    .with_sketches(with_sketches)
                    .of_partitions(db, parent, ids)?;
            }
            for StoredPartition { id, name, mut partition, .. } in batch {
                partition.col_stats = statistics.remove(name.as_str());
                if let Some(principals) = &principals {
                    let target =
                        Target { partition_id: Some(id), ..Target::whole(HiveObjectType::PARTITION, parent.stored.id) };
                    partition.privileges = Some(principals.set_of(&target.grants(db, None)?));
                }
                if let Some(sd) = partition.sd.as_mut().filter(|_| self.without_columns) {
                    sd.cols = Some(Vec::new());
                }
                self.parameters.iter().for_each(|choice| choice.apply(&mut partition));
                spool.add(0, |out| {
                    partition.write(out);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}
