//! The Iceberg table format, without I/O: table and view metadata, REST commits, and manifests.
//!
//! Metadata is lossless. Only what a commit inspects is typed; everything else stays the JSON it was read as, in its
//! order. Rules and messages follow Iceberg's Java library, because clients match on them.

mod avro;
mod commit;
mod error;
mod file;
mod hive;
mod json;
mod layout;
mod list;
mod manifest;
mod partition;
mod properties;
mod schema;
mod sort;
mod table;
mod transform;
mod view;

#[cfg(test)]
mod tests;

pub use error::{Error, Result};
pub use file::{MetadataFile, compress, decompress};
pub use hive::HiveColumn;
pub use manifest::{content_paths, manifest_paths};
pub use properties::Properties;
pub use table::{Committed, NewTable, SnapshotInfo, TableCommit, TableFiles, TableMetadata};
pub use view::{NewView, ViewCommit, ViewMetadata};
