//! Names that are safe to hand to Hive, which judges the rest.

use skep_idl::FastStr;
use skep_rest_gateway::{MetastoreError, TableName};

use crate::Result;

/// The widest column that Hive keeps a name in.
const MAX_NAME_BYTES: usize = 256;

/// A name as Hive stores it. Hive reads a leading `@` as a catalog, and pastes the names of a lock into SQL.
pub(super) fn folded(name: &str) -> Result<FastStr> {
    let name = name.trim_matches(' ');
    let is_allowed = |byte: u8| matches!(byte, b' '..=b'~') && !b"'\\".contains(&byte);
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_allowed) && !name.starts_with('@') {
        return Ok(name.to_ascii_lowercase().into());
    }
    Err(MetastoreError::Invalid(format!(
        "{name:?} is not a valid name: use 1 to {MAX_NAME_BYTES} printable ASCII characters, without a backslash, \
         an apostrophe or a leading @"
    )))
}

pub(super) fn of_database(name: &str) -> Result<FastStr> {
    folded(name).map_err(|_| MetastoreError::NoSuchDatabase(name.into()))
}

pub(super) fn of_table(name: &TableName) -> Result<(FastStr, FastStr)> {
    let names = folded(&name.database).ok().zip(folded(&name.table).ok());
    names.ok_or_else(|| MetastoreError::NoSuchTable(name.clone()))
}
