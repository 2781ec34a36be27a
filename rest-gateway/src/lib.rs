//! The Iceberg REST API in front of a [`Metastore`].
//!
//! A request passes through `server` (connections), `routes` and `request` (what was asked), `gateway` (who
//! answers), and a module for its subject. Whatever moves a table's pointer goes through `commit`.

mod commit;
mod compute;
mod document;
mod edit;
mod error;
mod gateway;
mod hive_row;
mod idempotency;
mod listing;
mod metastore;
mod metrics;
mod names;
mod namespaces;
mod queue;
mod removal;
mod reply;
mod request;
mod routes;
mod server;
mod settings;
mod socket;
mod tables;
mod versions;

pub use commit::is_metadata_file;
pub use hive_row::TableEdit;
pub use metastore::{
    Abilities, Change, Entry, Kind, LockId, Metastore, MetastoreError, Page, PropertyEdits, Receipt, Revision,
    TableCommit, TableName,
};
pub use namespaces::DatabaseEdit;
pub use server::{Shutdown, serve};
pub use settings::Settings;
pub use versions::MAX_FILE_BYTES;
