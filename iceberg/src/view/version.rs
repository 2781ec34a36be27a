//! View versions, and the log of which was current.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use serde::Deserialize;

use crate::error::ensure;
use crate::json::{self, Object};
use crate::list::Item;
use crate::{Properties, Result};

#[derive(Debug)]
pub(super) struct Version {
    pub(super) id: i32,
    pub(super) timestamp_ms: i64,
    pub(super) schema_id: i32,
    summary: Properties,
    default_catalog: Option<String>,
    default_namespace: Vec<String>,
    representations: Vec<Representation>,
}

#[derive(Debug, PartialEq)]
enum Representation {
    Sql {
        dialect: String,
        sql: String,
    },
    /// The JSON of a kind that this crate does not know.
    Other(String),
}

impl Representation {
    fn parse(text: &str) -> Result<Self> {
        let object = Object::parse("view representation", text)?;
        Ok(if object.get::<String>("type")?.eq_ignore_ascii_case("sql") {
            Self::Sql { dialect: object.get("dialect")?, sql: object.get("sql")? }
        } else {
            Self::Other(text.to_owned())
        })
    }
}

impl Version {
    pub(super) fn read(text: &str) -> Result<Item<Arc<Self>>> {
        let object = Object::parse("view version", text)?;
        let version = Self {
            id: object.get("version-id")?,
            timestamp_ms: object.get("timestamp-ms")?,
            schema_id: object.get("schema-id")?,
            summary: object.or_default("summary")?,
            default_catalog: object.optional("default-catalog")?,
            default_namespace: object.or_default("default-namespace")?,
            representations: object.items("representations", Representation::parse)?,
        };
        Ok(Item::new(Arc::new(version), text))
    }

    /// Also insists on the members without which Java could not read the file.
    pub(super) fn from_request(text: &str) -> Result<Item<Arc<Self>>> {
        let object = Object::parse("view version", text)?;
        object.raw("summary")?;
        object.raw("default-namespace")?;
        let item = Self::read(&object.without_nulls(&["default-catalog"]).to_json())?;
        let mut dialects = HashSet::new();
        for (dialect, _) in item.value.queries() {
            ensure!(
                dialects.insert(dialect.clone()),
                "Invalid view version: Cannot add multiple queries for dialect {dialect}"
            );
        }
        Ok(item)
    }

    pub(super) fn with_member(item: &Item<Arc<Self>>, name: &str, value: i64) -> Result<Item<Arc<Self>>> {
        Self::read(&Object::parse("view version", &item.json)?.with(name, &value).to_json())
    }

    pub(super) fn has_representations(&self) -> bool {
        !self.representations.is_empty()
    }

    /// Each SQL text, after its dialect in lower case.
    pub(super) fn queries(&self) -> impl Iterator<Item = (String, &str)> {
        self.representations.iter().filter_map(|representation| match representation {
            Representation::Sql { dialect, sql } => Some((dialect.to_lowercase(), sql.as_str())),
            Representation::Other(_) => None,
        })
    }

    pub(super) fn dialects(&self) -> BTreeSet<String> {
        self.queries().map(|(dialect, _)| dialect).collect()
    }

    /// Equal but for the id and the time.
    pub(super) fn same_as(&self, other: &Self) -> bool {
        self.schema_id == other.schema_id
            && self.representations == other.representations
            && self.default_catalog == other.default_catalog
            && self.default_namespace == other.default_namespace
            && self.summary == other.summary
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct LogEntry {
    #[serde(rename = "version-id")]
    pub(super) version_id: i32,
}

impl LogEntry {
    pub(super) fn read(text: &str) -> Result<Item<Self>> {
        Ok(Item::new(json::parse_struct("version log entry", text)?, text))
    }

    pub(super) fn item(timestamp_ms: i64, version_id: i32) -> Item<Self> {
        let json = Object::default().with("timestamp-ms", &timestamp_ms).with("version-id", &version_id).to_json();
        Item::new(Self { version_id }, &json)
    }
}
