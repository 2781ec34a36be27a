//! Iceberg commits: check the locks, compare the pointers and merge into the current rows, in one transaction.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::Table;
use skep_storage::LocationKey;

use super::file_statistics::StatisticsHints;
use super::table_create::NewTable;
use super::warehouse::Warehouse;
use super::{Metastore, descriptors, fence, locks, with_receipt};
use crate::error::{Error, Result};
use crate::name::TableName;
use crate::store::places::Subject;
use crate::store::tables::{self, Position};
use crate::store::{Receipt, StoredTable, Tx};
use crate::table_facts::{POINTER, TableFacts};

type Merge = Arc<dyn Fn(&mut Table) + Send + Sync>;

/// One table's part in a commit.
#[non_exhaustive]
pub enum TableChange {
    Create(Box<Table>),
    /// Requires the stored pointer to be `expected`. Without `merge` that is all it does.
    Update {
        name: TableName,
        expected: FastStr,
        merge: Option<Merge>,
    },
}

enum Step {
    Create(Box<NewTable>),
    Update { name: TableName, expected: FastStr, merge: Option<Merge> },
}

impl Step {
    fn name(&self) -> &TableName {
        match self {
            Self::Create(new) => &new.name,
            Self::Update { name, .. } => name,
        }
    }
}

/// A step that has passed its checks.
enum Checked<'a> {
    Create(&'a NewTable, i64),
    Replace(StoredTable, Box<Table>, Option<LocationKey>),
    Keep(StoredTable),
}

enum Outcome {
    Committed(Vec<i64>),
    /// Nothing was written: a table moves to this location, and resolving it takes storage I/O.
    Unresolved(FastStr),
}

type Places = HashMap<FastStr, Option<LocationKey>>;

impl Metastore {
    /// Makes all of the changes or none, and returns each table's version. A held lock other than `holding` stops it.
    pub async fn commit(
        &self,
        caller: &Caller,
        changes: Vec<TableChange>,
        holding: Option<i64>,
        receipt: Option<Receipt>,
    ) -> Result<Vec<i64>> {
        let (mut steps, mut directories) = (Vec::new(), Vec::new());
        for change in changes {
            steps.push(match change {
                TableChange::Create(table) => {
                    let new = self.prepare_table(caller, *table, StatisticsHints::default()).await?;
                    directories.extend(new.directory.clone());
                    Step::Create(Box::new(new))
                }
                TableChange::Update { name, expected, merge } => Step::Update { name, expected, merge },
            });
        }
        let mut names = HashSet::new();
        if let Some(twice) = steps.iter().map(Step::name).find(|name| !names.insert(*name)) {
            return Err(Error::InvalidArgument(format!("{twice} appears twice in one commit")));
        }
        self.with_directories(directories, Subject::Absent, self.commit_steps(caller, steps.into(), holding, receipt))
            .await
    }

    async fn commit_steps(
        &self,
        caller: &Caller,
        steps: Arc<[Step]>,
        holding: Option<i64>,
        receipt: Option<Receipt>,
    ) -> Result<Vec<i64>> {
        let mut places = Places::new();
        for _ in 0..=steps.len() {
            let (caller, steps, known, receipt) = (caller.clone(), steps.clone(), places.clone(), receipt.clone());
            let warehouse = self.warehouse.clone();
            match self
                .store
                .write(move |tx| attempt(tx, &caller, &steps, holding, (&warehouse, &known), receipt.as_ref()))
                .await?
            {
                Outcome::Committed(versions) => return Ok(versions),
                Outcome::Unresolved(location) => {
                    let place = self.place_of(self.warehouse.qualify(Some(&location))?.as_ref()).await?;
                    places.insert(location, place);
                }
            }
        }
        Err(Error::Internal("a commit keeps changing its tables' locations".into()))
    }
}

fn attempt(
    tx: &mut Tx,
    caller: &Caller,
    steps: &[Step],
    holding: Option<i64>,
    (warehouse, places): (&Warehouse, &Places),
    receipt: Option<&Receipt>,
) -> Result<Outcome> {
    let mut checked = Vec::new();
    for step in steps {
        locks::check_not_held(tx, step.name(), holding)?;
        checked.push(match step {
            Step::Create(new) => Checked::Create(new, new.check(tx)?),
            Step::Update { name, expected, merge } => {
                let (stored, mut table) = tables::get(tx.db(), name)?;
                if stored.pointer() != Some(expected) {
                    return Err(fence::modified(&stored, POINTER, stored.pointer(), Some(expected), ""));
                }
                let Some(merge) = merge else {
                    checked.push(Checked::Keep(stored));
                    continue;
                };
                let old_location = table.location().cloned();
                merge(&mut table);
                warehouse.qualify_table(&mut table)?;
                descriptors::complete_table(&mut table, name, tx.now());
                let place = match table.location().filter(|location| Some(*location) != old_location.as_ref()) {
                    None => stored.place.clone(),
                    Some(location) => match places.get(location) {
                        Some(place) => place.clone(),
                        None => return Ok(Outcome::Unresolved(location.clone())),
                    },
                };
                Checked::Replace(stored, Box::new(table), place)
            }
        });
    }
    let apply = |tx: &mut Tx, step| match step {
        Checked::Create(new, database_id) => Ok(new.insert(tx, caller, database_id)?.version),
        Checked::Replace(old, table, place) => {
            let position = Position { database_id: old.database_id, name: old.name.clone(), place };
            Ok(tables::put(tx, caller, Some(&old), position, *table)?.version)
        }
        Checked::Keep(stored) => Ok(stored.version),
    };
    with_receipt(tx, receipt, |tx| checked.into_iter().map(|step| apply(tx, step)).collect()).map(Outcome::Committed)
}
