//! View metadata: reading, writing, and what callers may ask of it.

mod builder;
mod request;
mod version;

use std::sync::Arc;

pub use request::{NewView, ViewCommit};

use self::version::{LogEntry, Version};
use crate::error::{ensure, invalid};
use crate::json::{self, Object, text};
use crate::layout::{Layout, when};
use crate::list::List;
use crate::schema::Schemas;
use crate::{HiveColumn, MetadataFile, Properties, Result, properties};

const FORMAT_VERSION: u32 = 1;

/// The content of a view's metadata file. Clones share nearly all of their memory.
#[derive(Clone, Debug)]
pub struct ViewMetadata {
    layout: Layout,
    format_version: u32,
    uuid: String,
    location: String,
    properties: Arc<Properties>,
    schemas: Schemas,
    current_version_id: i32,
    versions: List<Arc<Version>>,
    version_log: List<LogEntry>,
}

impl ViewMetadata {
    /// Reads uncompressed metadata. Success means that all of `json` is one well-formed JSON object.
    pub fn parse(json: &[u8]) -> Result<Self> {
        json::file(json).and_then(|text| Self::from_text(&text)).map_err(|error| error.in_file("view metadata"))
    }

    fn from_text(text: &str) -> Result<Self> {
        let file = Object::parse("the file", text)?;
        let view = Self {
            layout: Layout::of(&file, &["properties", "schemas", "versions", "version-log"]),
            uuid: file.get("view-uuid")?,
            format_version: file.get("format-version")?,
            location: file.get("location")?,
            properties: file.or_default("properties")?,
            schemas: Schemas::parse(&file)?,
            current_version_id: file.get("current-version-id")?,
            versions: file.items("versions", Version::read)?,
            version_log: file.optional_items("version-log", LogEntry::read)?,
        };
        ensure!(view.format_version > 0, "Unsupported format version: 0");
        view.schemas.get(view.current_version()?.schema_id)?;
        Ok(view)
    }

    /// Compact JSON. Members keep the order of the file that was read, and new ones take Java's.
    pub fn to_json(&self) -> String {
        let has_properties = !self.properties.is_empty() || self.layout.has("properties");
        self.layout.write(&[
            ("view-uuid", Some(&text(&self.uuid))),
            ("format-version", Some(&text(&self.format_version))),
            ("location", Some(&text(&self.location))),
            ("properties", when(has_properties, &text(&self.properties))),
            ("schemas", Some(&self.schemas)),
            ("current-version-id", Some(&text(&self.current_version_id))),
            ("versions", Some(&self.versions)),
            ("version-log", Some(&self.version_log)),
        ])
    }

    pub fn uuid(&self) -> &str {
        &self.uuid
    }

    pub fn location(&self) -> &str {
        &self.location
    }

    pub fn properties(&self) -> &Properties {
        &self.properties
    }

    /// A new name under which to write this metadata, as the successor of the file at `previous_location`.
    pub fn next_file(&self, previous_location: Option<&str>) -> Result<MetadataFile> {
        MetadataFile::next(&self.location, &self.properties, "gzip", previous_location)
    }

    pub fn hive_columns(&self) -> Vec<HiveColumn> {
        self.current_version().map(|version| self.schemas.hive_columns(version.schema_id)).unwrap_or_default()
    }

    /// The current schema, as Java prints it.
    pub fn schema_json(&self) -> String {
        self.current_version().map(|version| self.schemas.printed(version.schema_id)).unwrap_or_default()
    }

    /// The current query in the dialect `hive`, or else the first.
    pub fn sql(&self) -> Option<String> {
        let version = self.current_version().ok()?;
        let query = version.queries().find(|(dialect, _)| dialect == "hive").or_else(|| version.queries().next());
        query.map(|(_, sql)| sql.to_owned())
    }

    /// An estimate of the memory held, for weighing cache entries.
    pub fn heap_size(&self) -> usize {
        size_of::<Self>()
            + self.layout.heap_size()
            + properties::heap_size(&self.properties)
            + self.schemas.heap_size()
            + 2 * self.versions.heap_size()
            + self.version_log.heap_size()
    }

    fn version(&self, id: i32) -> Option<&Version> {
        self.versions.find(|version| version.id == id).map(|item| &*item.value)
    }

    fn current_version(&self) -> Result<&Version> {
        let id = self.current_version_id;
        self.version(id).ok_or_else(|| invalid!("Cannot find current version {id} in view versions"))
    }
}
