//! Keys and other constraints. They are recorded for engines, and never enforced.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skep_access::Caller;
use skep_idl::hive::{FieldSchema, Table};

use super::Metastore;
use crate::constraint::{Constraint, ConstraintColumn, ConstraintKind, PlacedConstraint};
use crate::error::{Error, Result};
use crate::name::{self, TableName, fold};
use crate::partition_name::key_name;
use crate::store::entries::{self, Entry, Kind};
use crate::store::events::Event;
use crate::store::{Db, StoredTable, Tx, tables, undecodable};
use crate::table_facts::TableFacts;

/// The body of an entry, as JSON. The entry has the name, the table and the referenced table.
#[derive(Deserialize, Serialize)]
struct Stored {
    kind: ConstraintKind,
    columns: Vec<ConstraintColumn>,
}

impl Metastore {
    /// Adds all of the constraints or none.
    pub(crate) async fn add_constraints(&self, caller: &Caller, new: Vec<PlacedConstraint>) -> Result<()> {
        let caller = caller.clone();
        self.store.write(move |tx| add(tx, &caller, &new)).await
    }

    /// Drops a constraint of this table, or a foreign key that refers to it.
    pub(crate) async fn drop_constraint(&self, caller: &Caller, table: TableName, name: &str) -> Result<()> {
        let (caller, name) = (caller.clone(), fold(name));
        let drop = move |tx: &mut Tx| {
            let missing = || {
                Error::InvalidObject(format!("The constraint: {name} does not exist for the associated table: {table}"))
            };
            let (stored, _) = tables::find(tx.db(), &table)?.ok_or_else(missing)?;
            let entry =
                touching(tx.db(), stored.id)?.into_iter().find(|entry| name == entry.name).ok_or_else(missing)?;
            let details = serde_json::json!({"dbName": &**table.database().name(), "tableName": &**table.name(), "constraintName": &*name});
            tx.record(Event::about("DROP_CONSTRAINT", &caller, &stored).with_details(&details));
            entries::delete(tx, entry.owner_id, Kind::Constraint, &name)
        };
        self.store.write(drop).await
    }

    /// The constraints of a table, or with `referring`, the foreign keys that refer to it. A missing table has none.
    pub(crate) async fn constraints(
        &self,
        _caller: &Caller,
        table: TableName,
        referring: bool,
    ) -> Result<Vec<PlacedConstraint>> {
        let read = move |db: &mut Db| {
            let Some((stored, _)) = tables::find(db, &table)? else { return Ok(Vec::new()) };
            let found =
                if referring { entries::related_to } else { entries::of_owner }(db, stored.id, Kind::Constraint)?;
            found.iter().map(|entry| place(db, entry)).collect()
        };
        self.store.read(move |db| db.snapshot(&read)).await
    }
}

/// A foreign key comes after the keys that it may refer to.
pub(super) fn add(tx: &mut Tx, caller: &Caller, new: &[PlacedConstraint]) -> Result<()> {
    let mut added: BTreeMap<_, (StoredTable, Vec<PlacedConstraint>)> = BTreeMap::new();
    for placed in new {
        let (stored, table) = find_table(tx.db(), &placed.table)?;
        let Constraint { kind, columns, .. } = &placed.constraint;
        let mut columns = columns.clone();
        columns.sort_by_key(|column| column.sequence);
        let siblings = entries::of_owner(tx.db(), stored.id, Kind::Constraint)?;
        // A check of the whole row names no column.
        for column in columns.iter().filter(|column| *kind != ConstraintKind::Check || !column.name.is_empty()) {
            column_type(&table, &column.name)?;
        }
        if *kind == ConstraintKind::PrimaryKey && primary_key(&siblings)?.is_some() {
            return Err(Error::InvalidArgument(format!("Primary key already exists for: {}", placed.table)));
        }
        let related_id = placed
            .referenced
            .as_ref()
            .map(|referenced| check_reference(tx.db(), &table, &columns, referenced))
            .transpose()?;
        let name = match &placed.constraint.name {
            Some(name) => fold(name).to_string(),
            None => format!("{}_{}_{}", kind.abbreviation(), tx.next_object_id(), tx.now()),
        };
        name::check(&name, "constraint")?;
        if siblings.iter().any(|sibling| sibling.name == name) {
            return Err(Error::InvalidObject(format!("Constraint name already exists: {}.{name}", placed.table)));
        }
        let entry = Entry { owner_id: stored.id, name, related_id, body: encode(&Stored { kind: *kind, columns })? };
        entries::put(tx, Kind::Constraint, &entry)?;
        added.entry((*kind, stored.id)).or_insert_with(|| (stored, Vec::new())).1.push(place(tx.db(), &entry)?);
    }
    for ((kind, _), (stored, placed)) in added {
        let new_body = Some(crate::constraint::encoded_rows(kind, &placed).into());
        tx.record(Event { new_body, ..Event::about(kind.event(), caller, &stored) });
    }
    Ok(())
}

/// A constraint follows a column that is renamed in place, and goes with one that is removed.
pub(super) fn follow_columns(tx: &mut Tx, table_id: i64, old: &[FieldSchema], new: &[FieldSchema]) -> Result<()> {
    let has = |columns: &[FieldSchema], name: &str| columns.iter().any(|column| key_name(column) == name);
    let successor = |name: &str| match old.iter().position(|column| key_name(column) == name) {
        Some(position) if !has(new, name) => {
            new.get(position).map(key_name).filter(|name| !has(old, name)).map(String::from)
        }
        _ => Some(name.to_owned()),
    };
    for mut entry in touching(tx.db(), table_id)? {
        let mut stored = decode(&entry)?;
        let names = stored.columns.iter_mut().flat_map(|column| {
            let own = (entry.owner_id == table_id).then_some(&mut column.name);
            own.into_iter().chain(column.referenced.as_mut().filter(|_| entry.related_id == Some(table_id)))
        });
        if names.into_iter().all(|name| successor(name).map(|next| *name = next).is_some()) {
            entry.body = encode(&stored)?;
            entries::put(tx, Kind::Constraint, &entry)?;
        } else {
            entries::delete(tx, entry.owner_id, Kind::Constraint, &entry.name)?;
        }
    }
    Ok(())
}

/// Returns the id of the referenced table, if the columns match one of its keys.
fn check_reference(db: &mut Db, table: &Table, columns: &[ConstraintColumn], referenced: &TableName) -> Result<i64> {
    let (stored, target) = find_table(db, referenced)?;
    let mut keys =
        entries::of_owner(db, stored.id, Kind::Constraint)?.iter().map(decode).collect::<Result<Vec<_>>>()?;
    keys.retain(|key| matches!(key.kind, ConstraintKind::PrimaryKey | ConstraintKind::Unique));
    if keys.is_empty() {
        return Err(Error::InvalidArgument(
            "Trying to define foreign key but there are no primary keys or unique keys for referenced table".into(),
        ));
    }
    let wanted: Vec<&str> = columns.iter().map(|column| column.referenced.as_deref().unwrap_or_default()).collect();
    for (column, wanted) in columns.iter().zip(&wanted) {
        if !column_type(table, &column.name)?.eq_ignore_ascii_case(column_type(&target, wanted)?) {
            return Err(Error::InvalidArgument(format!(
                "The foreign key's column {} has another type than {wanted}",
                column.name
            )));
        }
    }
    match keys.iter().any(|key| key.columns.iter().map(|column| &column.name).eq(&wanted)) {
        true => Ok(stored.id),
        false => Err(Error::InvalidArgument(format!(
            "Foreign key references {wanted:?} but no corresponding primary key or unique key exists"
        ))),
    }
}

fn place(db: &mut Db, entry: &Entry) -> Result<PlacedConstraint> {
    let Stored { kind, columns } = decode(entry)?;
    let mut name_of =
        |id| tables::name_by_id(db, id)?.ok_or_else(|| Error::Internal("a constraint has lost its table".into()));
    let (table, referenced) = (name_of(entry.owner_id)?, entry.related_id.map(name_of).transpose()?);
    let keys = entry.related_id.map(|id| entries::of_owner(db, id, Kind::Constraint)).transpose()?;
    let is_referenced = |key: &Stored| {
        key.columns.iter().map(|column| Some(&column.name)).eq(columns.iter().map(|column| column.referenced.as_ref()))
    };
    let referenced_key =
        primary_key(&keys.unwrap_or_default())?.filter(|(_, key)| is_referenced(key)).map(|(name, _)| name);
    let constraint = Constraint { kind, name: Some(entry.name.clone().into()), columns };
    Ok(PlacedConstraint { table, referenced, referenced_key, constraint })
}

fn primary_key(constraints: &[Entry]) -> Result<Option<(String, Stored)>> {
    for entry in constraints {
        let stored = decode(entry)?;
        if stored.kind == ConstraintKind::PrimaryKey {
            return Ok(Some((entry.name.clone(), stored)));
        }
    }
    Ok(None)
}

/// A table's own constraints, then those of other tables that refer to it.
fn touching(db: &mut Db, table_id: i64) -> Result<Vec<Entry>> {
    let mut found = entries::of_owner(db, table_id, Kind::Constraint)?;
    found.extend(
        entries::related_to(db, table_id, Kind::Constraint)?.into_iter().filter(|entry| entry.owner_id != table_id),
    );
    Ok(found)
}

fn find_table(db: &mut Db, name: &TableName) -> Result<(StoredTable, Table)> {
    tables::find(db, name)?.ok_or_else(|| Error::InvalidObject(format!("Parent table not found: {name}")))
}

fn column_type<'a>(table: &'a Table, name: &str) -> Result<&'a str> {
    let column = table.columns().iter().chain(table.keys()).find(|column| key_name(column) == name);
    column
        .and_then(|column| column.r#type.as_deref())
        .ok_or_else(|| Error::InvalidObject(format!("Parent column not found: {name}")))
}

fn decode(entry: &Entry) -> Result<Stored> {
    serde_json::from_slice(&entry.body).map_err(undecodable)
}

fn encode(stored: &Stored) -> Result<Vec<u8>> {
    serde_json::to_vec(stored).map_err(|error| Error::Internal(error.to_string()))
}
