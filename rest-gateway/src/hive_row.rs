//! The Hive row that stands for an Iceberg table or view: the one that Iceberg's HiveCatalog writes.

use std::collections::BTreeMap;

use skep_iceberg::{Properties, TableMetadata};
use skep_idl::FastStr;
use skep_idl::hive::{FieldSchema, SerDeInfo, StorageDescriptor, Table};

use crate::document::Document;
use crate::metastore::{PropertyEdits, TableName};

/// HiveCatalog leaves out a JSON parameter that is longer, in Java's characters.
const MAX_JSON_PARAMETER: usize = 32_672;
const OWNER_PROPERTY: &str = "hive.metastore.table.owner";
const EXTERNAL: &str = "EXTERNAL";

struct Formats {
    input: &'static str,
    output: &'static str,
    serde: &'static str,
    storage_handler: Option<&'static str>,
}

const PLACEHOLDER_FORMATS: Formats = Formats {
    input: "org.apache.hadoop.mapred.FileInputFormat",
    output: "org.apache.hadoop.mapred.FileOutputFormat",
    serde: "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
    storage_handler: None,
};

const HIVE_ENGINE_FORMATS: Formats = Formats {
    input: "org.apache.iceberg.mr.hive.HiveIcebergInputFormat",
    output: "org.apache.iceberg.mr.hive.HiveIcebergOutputFormat",
    serde: "org.apache.iceberg.mr.hive.HiveIcebergSerDe",
    storage_handler: Some("org.apache.iceberg.mr.hive.HiveIcebergStorageHandler"),
};

/// What a commit writes into a row. The rest of the row belongs to others, and stays.
#[derive(Clone, Debug)]
pub struct TableEdit {
    pub storage: StorageDescriptor,
    pub parameters: PropertyEdits,
    pub view_text: Option<FastStr>,
}

/// The state that a commit replaces.
#[derive(Clone, Copy)]
pub(crate) struct Previous<'a> {
    pub(crate) file: &'a str,
    /// Unknown when the file cannot be read.
    pub(crate) properties: Option<&'a Properties>,
}

impl TableEdit {
    pub(crate) fn new(document: &Document, file: &str, previous: Option<Previous<'_>>) -> Self {
        let mut update = Self { storage: storage_descriptor(document), parameters: BTreeMap::new(), view_text: None };
        // Removals come first, so those properties that remain are set again. Without EXTERNAL, Hive would take the
        // table for a managed one, and delete its files on a drop.
        let former_keys = previous.and_then(|previous| previous.properties).into_iter().flat_map(Properties::keys);
        for key in former_keys.filter(|key| *key != EXTERNAL) {
            update.set(parameter_for(document, key), None);
        }
        for (key, value) in document.properties().iter().filter(|(key, _)| !key.eq_ignore_ascii_case(OWNER_PROPERTY)) {
            update.set(parameter_for(document, key), Some(value));
        }
        if let Some(uuid) = document.uuid() {
            update.set("uuid", Some(uuid));
        }
        update.set("metadata_location", Some(file));
        update.set("previous_metadata_location", previous.map(|previous| previous.file));
        update.set_json("current-schema", Some(document.schema_json()));
        match document {
            Document::Table(table) => {
                update.set("table_type", Some("ICEBERG"));
                update.set("storage_handler", formats(document).storage_handler);
                // Hive takes this one off a new table, and leaves it on an altered one.
                update.set("DO_NOT_UPDATE_STATS", previous.map(|_| "true"));
                update.describe_table(table);
            }
            Document::View(view) => {
                update.set("table_type", Some("ICEBERG-VIEW"));
                update.view_text = view.sql().map(FastStr::from);
            }
        }
        update
    }

    fn describe_table(&mut self, table: &TableMetadata) {
        let snapshot = table.current_snapshot();
        let summary = snapshot.as_ref().and_then(|snapshot| snapshot.summary.as_ref());
        let totals =
            [("numFiles", "total-data-files"), ("numRows", "total-records"), ("totalSize", "total-files-size")];
        for (parameter, total) in totals {
            if let Some(value) = summary.and_then(|summary| summary.get(total)) {
                self.set(parameter, Some(value));
            }
        }
        self.set_json("snapshot-count", Some(table.snapshot_count().to_string()));
        self.set_json("current-snapshot-id", snapshot.as_ref().map(|snapshot| snapshot.id.to_string()));
        let timestamp = snapshot.as_ref().map(|snapshot| snapshot.timestamp_ms.to_string());
        self.set_json("current-snapshot-timestamp-ms", timestamp);
        self.set_json("current-snapshot-summary", summary.and_then(|summary| serde_json::to_string(summary).ok()));
        self.set_json("default-partition-spec", table.spec_json());
        self.set_json("default-sort-order", table.sort_order_json());
        self.set("COLUMN_STATS_ACCURATE", None);
        // This hashes an encrypted table's metadata as Java would print it again, which only Java can tell. A wrong
        // hash locks Java's readers out; without one they compare the key id.
        self.set("metadata_hash", None);
    }

    fn set(&mut self, key: &str, value: Option<&str>) {
        self.parameters.insert(FastStr::new(key), value.map(FastStr::new));
    }

    fn set_json(&mut self, key: &str, json: Option<String>) {
        let fits = |json: &&str| json.len() <= MAX_JSON_PARAMETER || json.encode_utf16().count() <= MAX_JSON_PARAMETER;
        self.set(key, json.as_deref().filter(fits));
    }

    pub fn apply_to(&self, row: &mut Table) {
        row.sd = Some(self.storage.clone());
        let parameters = row.parameters.get_or_insert_default();
        for (key, value) in &self.parameters {
            match value {
                Some(value) => parameters.insert(key.clone(), value.clone()),
                None => parameters.remove(key),
            };
        }
        if self.view_text.is_some() {
            row.view_original_text = self.view_text.clone();
            row.view_expanded_text = self.view_text.clone();
        }
    }
}

pub(crate) fn new_row(name: &TableName, document: &Document, file: &str, user: &str, now_ms: i64) -> Table {
    let now = i32::try_from(now_ms / 1000).unwrap_or(i32::MAX);
    let (table_type, parameters) = match document {
        Document::Table(_) => ("EXTERNAL_TABLE", BTreeMap::from([(EXTERNAL.into(), "TRUE".into())])),
        Document::View(_) => ("VIRTUAL_VIEW", BTreeMap::new()),
    };
    let mut row = Table {
        db_name: Some(FastStr::new(&name.database)),
        table_name: Some(FastStr::new(&name.table)),
        owner: Some(FastStr::new(document.properties().get(OWNER_PROPERTY).map_or(user, String::as_str))),
        create_time: Some(now),
        last_access_time: Some(now),
        retention: Some(i32::MAX),
        partition_keys: Some(Vec::new()),
        table_type: Some(table_type.into()),
        parameters: Some(parameters),
        ..Table::default()
    };
    TableEdit::new(document, file, None).apply_to(&mut row);
    row
}

fn parameter_for<'a>(document: &Document, property: &'a str) -> &'a str {
    match (document, property) {
        (Document::Table(_), "gc.enabled") => "external.table.purge",
        _ => property,
    }
}

fn formats(document: &Document) -> Formats {
    match (document, document.properties().get("engine.hive.enabled")) {
        (Document::Table(_), Some(enabled)) if enabled.eq_ignore_ascii_case("true") => HIVE_ENGINE_FORMATS,
        _ => PLACEHOLDER_FORMATS,
    }
}

fn storage_descriptor(document: &Document) -> StorageDescriptor {
    let formats = formats(document);
    let columns = document.hive_columns().into_iter().map(|column| FieldSchema {
        name: Some(column.name.into()),
        r#type: Some(column.hive_type.into()),
        comment: column.comment.map(FastStr::from),
    });
    StorageDescriptor {
        cols: Some(columns.collect()),
        location: Some(FastStr::new(document.location())),
        input_format: Some(formats.input.into()),
        output_format: Some(formats.output.into()),
        compressed: Some(false),
        num_buckets: Some(0),
        serde_info: Some(SerDeInfo {
            serialization_lib: Some(formats.serde.into()),
            parameters: Some(BTreeMap::new()),
            ..SerDeInfo::default()
        }),
        ..StorageDescriptor::default()
    }
}
