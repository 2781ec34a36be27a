//! Names, folded once on the way in. Any text can be looked up; only a valid name can be created.

use std::fmt;

use skep_idl::FastStr;

use crate::error::{Error, Result};

pub(crate) const DEFAULT_CATALOG: &str = "hive";
pub(crate) const DEFAULT_DATABASE: &str = "default";

/// The widest name that Hive stores, for a column. Three of them fit in an index key of each database.
pub(crate) const MAX_NAME_BYTES: usize = 767;

/// Trims and lowers a name, as Hive does.
pub(crate) fn fold(name: &str) -> FastStr {
    let name = name.trim_matches(' ');
    if name.bytes().any(|byte| byte.is_ascii_uppercase() || byte == 0) {
        storable(&name.to_ascii_lowercase()).into()
    } else {
        FastStr::new(name)
    }
}

/// PostgreSQL refuses NUL in text. No valid name has its replacement, so a look-up finds nothing.
pub(crate) fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

pub(crate) fn check(name: &str, what: &str) -> Result<()> {
    let allowed = |byte: u8| matches!(byte, b' '..=b'~') && byte != b'\\';
    if !name.is_empty() && name.len() <= MAX_NAME_BYTES && name.bytes().all(allowed) {
        return Ok(());
    }
    let shown: String = name.chars().take(MAX_NAME_BYTES).collect();
    Err(Error::InvalidObject(format!(
        "{shown} is not a valid {what} name: use 1 to {MAX_NAME_BYTES} printable ASCII characters, without a backslash"
    )))
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DatabaseName {
    catalog: FastStr,
    name: FastStr,
}

impl DatabaseName {
    /// A database of the default catalog.
    pub fn new(name: &str) -> Self {
        Self::in_catalog(None, name)
    }

    pub(crate) fn in_catalog(catalog: Option<&str>, name: &str) -> Self {
        Self { catalog: catalog_or_default(catalog), name: fold(name) }
    }

    pub(crate) fn catalog(&self) -> &FastStr {
        &self.catalog
    }

    pub fn name(&self) -> &FastStr {
        &self.name
    }

    pub fn table(&self, name: &str) -> TableName {
        TableName { database: self.clone(), name: fold(name) }
    }

    pub(crate) fn check(&self) -> Result<()> {
        check(&self.name, "database")
    }
}

pub(crate) fn catalog_or_default(catalog: Option<&str>) -> FastStr {
    catalog.filter(|catalog| !catalog.is_empty()).map_or(FastStr::from_static_str(DEFAULT_CATALOG), fold)
}

impl fmt::Display for DatabaseName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.catalog, self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableName {
    database: DatabaseName,
    name: FastStr,
}

impl TableName {
    pub fn database(&self) -> &DatabaseName {
        &self.database
    }

    pub fn name(&self) -> &FastStr {
        &self.name
    }

    pub(crate) fn check(&self) -> Result<()> {
        check(&self.name, "object")
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.database.name, self.name)
    }
}
