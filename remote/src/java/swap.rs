//! Replaces a row under its lock, on the condition that its pointer has not moved.

use skep_idl::calls::AlterTableWithEnvironmentContext;
use skep_idl::hive::{EnvironmentContext, Table};
use skep_idl::{Exception, FastStr};
use skep_rest_gateway::{LockId, MetastoreError, Revision, TableEdit, TableName};

use super::lineage::Fate;
use super::outcome::settle;
use super::{Java, names, rows};
use crate::{CallError, Result, Server};

/// HIVE-26882 brought the condition, and HIVE-28121 made it hold on MySQL. 2.3.10 has both, but does not say its version.
const FIRST_WITH_CONDITION: [u32; 3] = [4, 0, 1];

pub(super) struct Swap<'a> {
    name: &'a TableName,
    call: AlterTableWithEnvironmentContext,
    lock: LockId,
    /// Whether the lock would not keep it from undoing another writer's commit.
    needs_condition: bool,
}

/// An alter that was sent and did not succeed.
pub(super) struct Setback {
    pub(super) error: CallError,
    was_conditional: bool,
}

impl<'a> Swap<'a> {
    pub(super) fn new(name: &'a TableName, old: &Table, new: Table, lock: LockId) -> Result<Self> {
        let (database, table) = names::of_table(name)?;
        let mut context = vec![(rows::DO_NOT_UPDATE_STATS, FastStr::from("true"))];
        if let Some(pointer) = rows::pointer(old) {
            context.extend([("expected_parameter_key", rows::POINTER.into()), ("expected_parameter_value", pointer)]);
        }
        let properties = Some(context.into_iter().map(|(key, value)| (key.into(), value)).collect());
        let call = AlterTableWithEnvironmentContext {
            dbname: Some(database),
            tbl_name: Some(table),
            new_tbl: Some(new),
            environment_context: Some(EnvironmentContext { properties }),
        };
        Ok(Self { name, call, lock, needs_condition: rows::is_lock_free(old) })
    }

    pub(super) fn refusal(&self, error: &CallError) -> Option<MetastoreError> {
        match error {
            CallError::Thrown(Exception::Meta, text) if text.contains("The table has been modified") => {
                Some(MetastoreError::Modified(self.name.clone()))
            }
            _ => None,
        }
    }
}

impl Java {
    pub(super) async fn update_table(
        &self,
        name: &TableName,
        base: &FastStr,
        edit: Option<&TableEdit>,
        lock: LockId,
    ) -> Result<Revision> {
        let old = self.row(name).await?;
        if rows::pointer(&old).as_ref() != Some(base) {
            return Err(MetastoreError::Modified(name.clone()));
        }
        let Some(edit) = edit else { return Ok(rows::revision(&old)) };
        let mut new = old.clone();
        edit.apply_to(&mut new);
        if rows::is_external(&old) {
            rows::make_external(&mut new);
        }
        let (revision, file) = (rows::revision(&new), rows::pointer(&new).unwrap_or_default());
        self.move_pointer(Swap::new(name, &old, new, lock)?, base, &file).await.map(|()| revision)
    }

    async fn move_pointer(&self, mut swap: Swap<'_>, base: &str, file: &str) -> Result<()> {
        let Some(Setback { error, was_conditional }) = self.send(&swap).await? else { return Ok(()) };
        let name = swap.name;
        let is_applied = || async { self.fate(name, Some(base), file).await?.is_applied() };
        let doubt = match settle(&error, swap.refusal(&error), is_applied).await {
            Err(doubt @ MetastoreError::OutcomeUnknown(_)) if matches!(error, CallError::Lost(_)) => doubt,
            outcome => return outcome,
        };
        if !was_conditional {
            self.locks.prolong(swap.lock);
            return Err(doubt);
        }
        // Of two copies with one condition at most one lands, and neither once the pointer has moved.
        swap.needs_condition = true;
        if let Ok(None) = self.send(&swap).await {
            return Ok(());
        }
        match self.fate(name, Some(base), file).await {
            Ok(Fate::Applied) => Ok(()),
            Ok(Fate::Overtaken) => Err(MetastoreError::Modified(name.clone())),
            // The next holder of the lock may send no condition, and would overwrite a copy that lands under it.
            Ok(Fate::Pending | Fate::Unseen) | Err(_) => {
                self.locks.prolong(swap.lock);
                Err(doubt)
            }
        }
    }

    /// An error means that nothing was sent.
    pub(super) async fn send(&self, swap: &Swap<'_>) -> Result<Option<Setback>> {
        self.locks.confirm(swap.lock, swap.name).await?;
        let session = self.client.session().await?;
        let was_conditional = self.checks_condition(session.server());
        if swap.needs_condition && !was_conditional {
            session.release();
            return Err(MetastoreError::Unsupported(format!(
                "Cannot change {}.{}: it has engine.hive.lock-enabled=false, and this metastore may ignore the condition \
                 that protects such a table. Use Hive 4.0.1 or later, or remove the property through an engine. If the \
                 metastore has HIVE-26882 and HIVE-28121, as 2.3.10 does, set gateway.trust_swap_condition",
                swap.name.database, swap.name.table
            )));
        }
        Ok(session.call(&swap.call).await.err().map(|error| Setback { error, was_conditional }))
    }

    fn checks_condition(&self, server: &Server) -> bool {
        self.trust_swap_condition || has_condition(server.version())
    }
}

fn has_condition(version: &str) -> bool {
    let numbers: Vec<u32> = version.split(['.', '-']).take(3).map_while(|number| number.parse().ok()).collect();
    numbers.as_slice() >= FIRST_WITH_CONDITION.as_slice()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_in_doubt_has_no_condition() {
        let trusted = ["4.0.1", "4.1.0-SNAPSHOT", "4.2", "10.0.0"];
        let doubted = ["3.0", "3.1.3000.7.1.9", "4.0", "4.0.0", "4.0.0-beta-1", "Unknown", ""];
        assert_eq!(trusted.map(has_condition), [true; 4]);
        assert_eq!(doubted.map(has_condition), [false; 7]);
    }
}
