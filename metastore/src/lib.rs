//! The catalog: its operations, the store under them, and the Thrift server in front of them.

mod accuracy;
mod clock;
mod column_statistics;
mod constraint;
mod error;
mod filter;
mod messages;
mod name;
mod ops;
mod partition_name;
mod partition_value;
mod pattern;
mod projection;
mod serde_columns;
mod settings;
mod spool;
mod store;
mod table_facts;
#[cfg(test)]
mod testing;
mod thrift;

pub use error::Error;
pub use name::{DatabaseName, TableName};
pub use ops::{IcebergDrop, Metastore, TableChange};
pub use settings::{Settings, ThriftSettings};
pub use store::{DatabaseUrl, Page, Receipt, StoredTable, TableKind};
pub use thrift::{Answering, GatewayCalls, serve_thrift};

/// The stack that every thread needs to decode the deepest input within the limits, in a debug build too.
pub const STACK_SIZE: usize = 8 << 20;
