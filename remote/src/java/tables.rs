//! Reads, creates, renames and drops rows.

use skep_idl::calls::{CreateTableWithEnvironmentContext, DropTable, GetTable, GetTableNamesByFilter, GetTableReq};
use skep_idl::hive::{ClientCapabilities, ClientCapability, EnvironmentContext, GetTableRequest, Table};
use skep_idl::{Exception, FastStr};
use skep_rest_gateway::{Kind, LockId, MetastoreError, Revision, TableName};
use skep_storage::Location;

use super::outcome::settle;
use super::swap::{Setback, Swap};
use super::{Java, names, rows};
use crate::{CallError, Result};

impl Java {
    pub(super) async fn row(&self, name: &TableName) -> Result<Table> {
        self.row_if_any(name).await?.ok_or_else(|| MetastoreError::NoSuchTable(name.clone()))
    }

    pub(super) async fn row_if_any(&self, name: &TableName) -> Result<Option<Table>> {
        let Ok((database, table)) = names::of_table(name) else { return Ok(None) };
        let request = GetTableRequest {
            db_name: database.clone(),
            tbl_name: table.clone(),
            // Without it, Hive throws at some of its own tables, whose names are taken all the same.
            capabilities: Some(ClientCapabilities { values: vec![ClientCapability::INSERT_ONLY_TABLES] }),
            ..GetTableRequest::default()
        };
        let row = match self.client.read(&GetTableReq { req: Some(request) }).await {
            Err(CallError::UnknownMethod(_)) => {
                self.client.read(&GetTable { dbname: Some(database), tbl_name: Some(table) }).await
            }
            result => result.map(|result| result.table),
        };
        match row {
            Err(CallError::Thrown(Exception::NoSuchObject, _)) => Ok(None),
            row => Ok(Some(row?)),
        }
    }

    async fn row_of_kind(&self, name: &TableName, kind: Kind) -> Result<Table> {
        let row = self.row_if_any(name).await?.filter(|row| rows::kind(row) == kind);
        row.ok_or_else(|| MetastoreError::NoSuchTable(name.clone()))
    }

    pub(super) async fn names_of_kind(&self, database: &str, kind: Kind) -> Result<Vec<FastStr>> {
        // Hive lists a missing database as an empty one.
        self.stored_database(database).await?;
        let mut found = Vec::new();
        // The filter minds case, and writers use both. Oracle cannot compare the column with `=`.
        for format in rows::format_of(kind).into_iter().flat_map(|format| [format.into(), format.to_lowercase()]) {
            let call = GetTableNamesByFilter {
                dbname: Some(names::of_database(database)?),
                filter: Some(format!("hive_filter_field_params__table_type like \"{format}\"").into()),
                max_tables: Some(-1),
            };
            found.extend(self.client.read(&call).await?);
        }
        Ok(found)
    }

    /// The lock keeps a writer of a dropped table of this name from overwriting the new one.
    pub(super) async fn create_table(&self, mut row: Table, holding: Option<LockId>) -> Result<Revision> {
        let text = |name: &Option<FastStr>| name.as_deref().unwrap_or_default().to_owned();
        let name = TableName { database: text(&row.db_name), table: text(&row.table_name) };
        (row.db_name, row.table_name) = (Some(names::folded(&name.database)?), Some(names::folded(&name.table)?));
        match holding {
            Some(_) => self.create_row(&name, row).await,
            None => self.locked(&name, |_| self.create_row(&name, row)).await,
        }
    }

    async fn create_row(&self, name: &TableName, mut row: Table) -> Result<Revision> {
        if !rows::is_view(&row) {
            rows::make_external(&mut row);
            // Hive would list the directory, and count metadata files as data. It takes the parameter off again.
            rows::set_parameter(&mut row, rows::DO_NOT_UPDATE_STATS, "true");
        }
        let (file, kind) = (rows::pointer(&row).unwrap_or_default(), rows::kind(&row));
        let uuid = rows::parameter(&row, "uuid").cloned();
        let context =
            EnvironmentContext { properties: Some([(rows::DO_NOT_UPDATE_STATS.into(), "true".into())].into()) };
        let call = CreateTableWithEnvironmentContext { tbl: Some(row), environment_context: Some(context) };
        if let Err(error) = self.client.write(&call).await {
            let refusal = match &error {
                CallError::Thrown(Exception::AlreadyExists, _) => Some(MetastoreError::TableExists(name.clone(), kind)),
                CallError::Thrown(..) => self.missing_database(&name.database).await,
                _ => None,
            };
            let was_taken = matches!(refusal, Some(MetastoreError::TableExists(..)));
            let is_applied = || async {
                match self.row_if_any(name).await? {
                    Some(other) if rows::parameter(&other, "uuid") != uuid.as_ref() => Ok(false),
                    None if !was_taken => Ok(false),
                    _ => self.fate(name, None, &file).await?.is_applied(),
                }
            };
            settle(&error, refusal, is_applied).await?;
        }
        let stored = self.row(name).await.ok().filter(|row| rows::pointer(row).as_ref() == Some(&file));
        Ok(stored.as_ref().map_or(Revision::Unknown, rows::revision))
    }

    /// Hive's rename writes the whole row, so without the lock it could undo a commit.
    pub(super) async fn rename_table(&self, from: &TableName, to: &TableName, kind: Kind) -> Result<()> {
        self.locked(from, |lock| self.rename_under(lock, from, to, kind)).await
    }

    async fn rename_under(&self, lock: LockId, from: &TableName, to: &TableName, kind: Kind) -> Result<()> {
        let old = self.row_of_kind(from, kind).await?;
        if let Some(obstacle) = self.obstacle_at(to).await {
            return Err(obstacle);
        }
        if !rows::is_view(&old) && !rows::is_external(&old) {
            return Err(MetastoreError::Unsupported(format!(
                "Cannot rename {}.{}: Hive takes it for a managed table and would move its files. First set its \
                 property EXTERNAL to TRUE",
                from.database, from.table
            )));
        }
        let mut new = old.clone();
        (new.db_name, new.table_name) = (Some(names::folded(&to.database)?), Some(names::folded(&to.table)?));
        // With this, Hive 4 lets the location follow the name.
        new.parameters.get_or_insert_default().remove("TRANSLATED_TO_EXTERNAL");
        let swap = Swap::new(from, &old, new, lock)?;
        let Some(Setback { error, .. }) = self.send(&swap).await? else { return Ok(()) };
        let refusal = match &error {
            CallError::Thrown(Exception::InvalidOperation, _) => self.obstacle_at(to).await,
            _ => None,
        };
        let is_applied = || async {
            let has_arrived = self.row_if_any(to).await?.is_some_and(|row| is_same_table(&row, &old));
            Ok(has_arrived && self.is_gone(from, &old).await?)
        };
        settle(&error, refusal.or_else(|| swap.refusal(&error)), is_applied).await
    }

    async fn obstacle_at(&self, name: &TableName) -> Option<MetastoreError> {
        match self.row_if_any(name).await {
            Ok(Some(row)) => Some(MetastoreError::TableExists(name.clone(), rows::kind(&row))),
            _ => self.missing_database(&name.database).await,
        }
    }

    pub(super) async fn drop_table(
        &self,
        name: &TableName,
        kind: Kind,
        expected: Option<FastStr>,
        purge: Vec<Location>,
    ) -> Result<()> {
        let row = self.row_of_kind(name, kind).await?;
        let root = if purge.is_empty() { None } else { self.purge_root(&row).await? };
        let drop = |lock| async move {
            let row = self.row_of_kind(name, kind).await?;
            if expected.is_some() && rows::pointer(&row) != expected {
                return Err(MetastoreError::Modified(name.clone()));
            }
            self.locks.confirm(lock, name).await?;
            self.drop_row(name, &row, expected.is_some()).await
        };
        self.locked(name, drop).await?;
        match root {
            Some(root) => self.purge(&root, purge).await,
            None => Ok(()),
        }
    }

    /// Leaves the files. With `must_be_sure`, it is not enough that the row is gone.
    async fn drop_row(&self, name: &TableName, row: &Table, must_be_sure: bool) -> Result<()> {
        let (database, table) = names::of_table(name)?;
        let call = DropTable { dbname: Some(database), name: Some(table), delete_data: Some(false) };
        let error = match self.client.write(&call).await {
            Ok(()) => return Ok(()),
            Err(CallError::Thrown(Exception::NoSuchObject, _)) => {
                return Err(MetastoreError::NoSuchTable(name.clone()));
            }
            Err(error) => error,
        };
        settle(&error, None, || self.is_gone(name, row)).await?;
        if !must_be_sure {
            return Ok(());
        }
        // Other writers rename without the lock, and the files would then be a live table's.
        Err(MetastoreError::Unfinished(format!(
            "The table is gone, but it may have been renamed and not dropped, so its files stay. {error}"
        )))
    }

    async fn is_gone(&self, name: &TableName, row: &Table) -> Result<bool> {
        Ok(self.row_if_any(name).await?.is_none_or(|current| !is_same_table(&current, row)))
    }
}

fn is_same_table(one: &Table, other: &Table) -> bool {
    let uuids = rows::parameter(one, "uuid").zip(rows::parameter(other, "uuid"));
    (one.id, one.create_time) == (other.id, other.create_time) && uuids.is_none_or(|(one, other)| one == other)
}
