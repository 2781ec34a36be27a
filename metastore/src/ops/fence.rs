//! Stops a stale Thrift writer from undoing another's commit, and recognises a commit that is sent twice.

use skep_idl::FastStr;
use skep_idl::hive::Table;

use super::AlterOptions;
use crate::error::{Error, Result};
use crate::store::{StoredTable, Tx, decode, events};
use crate::table_facts::{DDL_TIME, POINTER, PREVIOUS_POINTER, TableFacts};

const HOW_TO_REPOINT: &str = ". To repoint the table on purpose, set 'previous_metadata_location' to the stored \
    value, or put MANUAL_ICEBERG_METADATA_LOCATION_CHANGE=true in the environment context";

#[derive(PartialEq, Eq)]
pub(super) enum Verdict {
    Apply,
    AlreadyApplied,
}

/// Decides whether `new` may replace `current`, which `stored` holds.
pub(super) fn judge(
    tx: &mut Tx,
    stored: &StoredTable,
    current: &Table,
    new: &Table,
    options: &AlterOptions,
) -> Result<Verdict> {
    let (pointer, previous) = (new.parameter(POINTER), new.parameter(PREVIOUS_POINTER));
    if let Some((key, expected)) = &options.condition
        && current.parameter(key) != Some(expected)
    {
        // Hive's client resends after a lost reply. "Modified" would make it delete the files of a live commit.
        if key == POINTER
            && let Some((pointer, previous)) = pointer.zip(previous)
            && (stored.pointer() == Some(pointer) && current.parameter(PREVIOUS_POINTER) == Some(previous)
                || same_file(previous, expected)
                    && events::table_after_move(tx, stored.id, expected, pointer)?.is_some())
        {
            return Ok(Verdict::AlreadyApplied);
        }
        return Err(modified(stored, key, current.parameter(key), Some(expected), ""));
    }
    if let Some((key, _)) = options.condition.as_ref().filter(|(key, _)| new.parameter(key).is_none()) {
        return Err(Error::InvalidArgument(format!("New value for expected key {key} is not set")));
    }
    let Some(stored_pointer) = stored.pointer().filter(|_| options.fenced) else { return Ok(Verdict::Apply) };
    if pointer == Some(stored_pointer) || previous.is_some_and(|previous| same_file(previous, stored_pointer)) {
        return Ok(Verdict::Apply);
    }
    if let Some((pointer, previous)) = pointer.zip(previous)
        && let Some(applied) = events::table_after_move(tx, stored.id, previous, pointer)?
        && same_change(&decode(applied)?, new)
    {
        return Err(Error::Superseded(stored.name.clone()));
    }
    Err(modified(stored, POINTER, Some(stored_pointer), previous, HOW_TO_REPOINT))
}

pub(super) fn modified(
    table: &StoredTable,
    key: &str,
    stored: Option<&FastStr>,
    expected: Option<&FastStr>,
    advice: &'static str,
) -> Error {
    let shown = |value: Option<&FastStr>| value.map_or("null", FastStr::as_str).to_owned();
    Error::Modified {
        table: Box::new(table.name.clone()),
        key: key.into(),
        stored: shown(stored),
        expected: shown(expected),
        advice,
    }
}

/// Trino repairs the doubled slash that it once wrote, in the previous pointer too.
fn same_file(one: &str, other: &str) -> bool {
    one == other || one.replace("//metadata/", "/metadata/") == other.replace("//metadata/", "/metadata/")
}

/// Tells a resent commit from a rename or a property edit that carries the same two pointers.
fn same_change(applied: &Table, new: &Table) -> bool {
    let parameters = |table: &Table| {
        let mut parameters = table.parameters.clone().unwrap_or_default();
        parameters.remove(DDL_TIME);
        parameters
    };
    (&applied.db_name, &applied.table_name, &applied.owner, &applied.sd)
        == (&new.db_name, &new.table_name, &new.owner, &new.sd)
        && parameters(applied) == parameters(new)
}
