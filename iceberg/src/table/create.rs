//! The first metadata of a table.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::builder::Builder;
use super::requirement::Requirement;
use super::update::Update;
use super::{DEFAULT_FORMAT_VERSION, MAX_FORMAT_VERSION, TableCommit, TableMetadata};
use crate::commit::CommonUpdate;
use crate::error::{ensure, invalid};
use crate::file::without_trailing_slash;
use crate::json::{self, Object};
use crate::partition::Spec;
use crate::schema::{Columns, Schema};
use crate::sort::SortOrder;
use crate::{Error, Properties, Result, properties};

/// These describe the metadata itself, and are not stored by a create.
const RESERVED_PROPERTIES: &[&str] = &[
    "format-version",
    "uuid",
    "snapshot-count",
    "current-snapshot-id",
    "current-snapshot-summary",
    "current-snapshot-timestamp-ms",
    "current-schema",
    "default-partition-spec",
    "default-sort-order",
];

const RETRY_PROPERTIES: &[&str] = &[
    "commit.retry.num-retries",
    "commit.retry.min-wait-ms",
    "commit.retry.max-wait-ms",
    "commit.retry.total-timeout-ms",
];

/// The REST `CreateTableRequest`, without its name and `stage-create`. It deserializes from JSON text only.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Box<RawValue>")]
pub struct NewTable {
    pub location: Option<String>,
    pub properties: Properties,
    schema: Arc<Schema>,
    spec: Spec,
    sort_order: SortOrder,
}

impl TryFrom<Box<RawValue>> for NewTable {
    type Error = Error;

    fn try_from(body: Box<RawValue>) -> Result<Self> {
        let text = json::request(&body)?;
        let request = Object::parse("table", &text)?;
        Ok(Self {
            location: request.optional("location")?,
            properties: request.or_default("properties")?,
            schema: Arc::new(Schema::from_request(request.raw("schema")?)?),
            spec: request.optional_raw("partition-spec").map(Spec::parse).transpose()?.unwrap_or_default(),
            sort_order: request.optional_raw("write-order").map(SortOrder::parse).transpose()?.unwrap_or_default(),
        })
    }
}

impl TableMetadata {
    /// A new table at `location`. Columns and partition fields are numbered afresh.
    pub fn create(request: &NewTable, location: &str, now_ms: i64) -> Result<Self> {
        let version = match request.properties.get("format-version") {
            Some(text) => text.parse().map_err(|_| invalid!("Invalid format-version: {text}"))?,
            None => DEFAULT_FORMAT_VERSION,
        };
        let mut builder = start(version, now_ms)?;
        let (schema, ids) = request.schema.with_fresh_ids()?;
        check_properties(&request.properties, version, &schema.columns)?;
        builder.add_schema(&Arc::new(schema))?;
        builder.add_spec(&request.spec.with_fresh_ids(&ids)?)?;
        builder.add_sort_order(&request.sort_order.with_fresh_ids(&ids)?)?;
        builder.table.default_sort_order_id = i32::from(request.sort_order.is_sorted());
        builder.table.location = without_trailing_slash(location)?.to_owned();

        let mut properties = request.properties.clone();
        properties.retain(|key, _| !RESERVED_PROPERTIES.contains(&key.as_str()));
        properties.entry("write.parquet.compression-codec".to_owned()).or_insert_with(|| "zstd".to_owned());
        builder.table.properties = Arc::new(properties);
        finish(builder)
    }

    /// The table that an `assert-create` commit describes. Ids are kept: the client has written files with them.
    pub fn create_from_commit(commit: &TableCommit, now_ms: i64) -> Result<Self> {
        ensure!(
            commit.requirements.iter().all(|requirement| matches!(requirement, Requirement::Create)),
            "Invalid create requirements: assert-create cannot be combined with others"
        );
        let version = commit.updates.iter().find_map(|update| match update {
            Update::Common(CommonUpdate::UpgradeFormatVersion(version)) => Some(*version),
            _ => None,
        });
        let mut builder = start(version.unwrap_or(DEFAULT_FORMAT_VERSION), now_ms)?;
        builder.apply_all(&commit.updates)?;
        ensure!(!builder.table.schemas.is_empty(), "Cannot create a table without a schema");
        ensure!(!builder.table.location.is_empty(), "Cannot create a table without a location");
        if builder.table.specs.is_empty() {
            builder.add_spec(&Spec::default())?;
        }
        if builder.table.default_sort_order().is_none() {
            builder.add_sort_order(&SortOrder::default())?;
        }
        finish(builder)
    }
}

fn start(version: u32, now_ms: i64) -> Result<Builder> {
    ensure!(
        (1..=MAX_FORMAT_VERSION).contains(&version),
        "Unsupported format version: v{version} (supported: v{MAX_FORMAT_VERSION})"
    );
    Ok(Builder::new(TableMetadata::empty(version), now_ms))
}

fn finish(mut builder: Builder) -> Result<TableMetadata> {
    builder.redefined = true;
    let table = builder.finish()?;
    // A bad value would otherwise fail every later commit.
    table.max_previous_files()?;
    Ok(table)
}

fn check_properties(properties: &Properties, format_version: u32, columns: &Columns) -> Result<()> {
    for key in RETRY_PROPERTIES {
        ensure!(
            properties::integer(properties, key, 0)? >= 0,
            "Table property {key} must have non negative integer value"
        );
    }
    for key in ["encryption.key-id", "encryption.data-key-length"] {
        ensure!(
            format_version >= 3 || !properties.contains_key(key),
            "Invalid properties for v{format_version}: [{key}]"
        );
    }

    // A struct inside a list or map may be named without `element` or `value`.
    let short = |name: &str| name.replace(".element.", ".").replace(".value.", ".");
    let mut names: Option<HashSet<String>> = None;
    for key in properties.keys() {
        if let Some(name) = key.strip_prefix("write.metadata.metrics.column.") {
            let names = names.get_or_insert_with(|| columns.iter().map(|column| short(&column.name)).collect());
            ensure!(
                names.contains(&short(name)),
                "Invalid metrics config, could not find column {name} from table prop {key} in schema"
            );
        }
    }
    Ok(())
}
