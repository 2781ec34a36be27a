//! Iceberg's names as Hive's. A namespace is its levels joined as in a URL; no database has a name of several levels.

use std::fmt;

use serde::Deserialize;

use crate::error::{Failure, Result};
use crate::metastore::{Kind, TableName};

const LEVEL_SEPARATOR: &str = "\u{1f}";

/// What a route deals in. Tables and views share one set of names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    Table,
    View,
}

impl Subject {
    pub(crate) fn kind(self) -> Kind {
        match self {
            Self::Table => Kind::IcebergTable,
            Self::View => Kind::IcebergView,
        }
    }

    /// What to call a row that is in the way.
    pub(crate) fn holding(kind: Kind) -> Self {
        match kind {
            Kind::IcebergView => Self::View,
            Kind::IcebergTable | Kind::Other => Self::Table,
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Table => "Table",
            Self::View => "View",
        })
    }
}

/// A name in a request's body.
#[derive(Deserialize)]
pub(crate) struct Identifier {
    namespace: Vec<String>,
    name: String,
}

impl From<Identifier> for TableName {
    fn from(identifier: Identifier) -> Self {
        Self { database: identifier.namespace.join(LEVEL_SEPARATOR), table: identifier.name }
    }
}

pub(crate) fn dotted(name: &TableName) -> String {
    format!("{}.{}", with_dots(&name.database), name.table)
}

pub(crate) fn with_dots(namespace: &str) -> String {
    namespace.replace(LEVEL_SEPARATOR, ".")
}

/// One spelling for all that the metastore takes as the same name.
pub(crate) fn folded(name: &TableName) -> (String, String) {
    let fold = |part: &str| part.trim_matches(' ').to_ascii_lowercase();
    (fold(&name.database), fold(&name.table))
}

/// Refuses the new names that Hive allows but a URL cannot carry: clients resolve dot segments before they send.
pub(crate) fn check_reachable(name: &str) -> Result<()> {
    match name.trim_matches(' ') {
        "." | ".." => Err(Failure::BadRequest.because(format!("{name:?} is not a valid name: no URL can reach it"))),
        _ => Ok(()),
    }
}
