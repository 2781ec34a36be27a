//! The Hive Metastore's Thrift types, and a codec for Thrift's strict binary protocol that trusts no input.
//!
//! The types are generated from `thrift/*.thrift`, the union of Hive 2.3, 3.1, 4.0 and 4.2.

mod error;
mod header;
mod kind;
mod reader;
mod scanner;
mod wire;
mod write;

pub use error::DecodeError;
pub use header::MessageHeader;
pub use pilota::FastStr;
pub use reader::Reader;
pub use scanner::Scanner;
pub use wire::{Call, Wire};

/// How deep structs and containers may nest. Hive's own types stay under 16.
const MAX_DEPTH: usize = 64;

include!(concat!(env!("OUT_DIR"), "/exception.rs"));

/// Every struct, union and enum of the IDL.
#[allow(clippy::all)]
pub mod hive {
    use crate::generated::*;

    include!(concat!(env!("OUT_DIR"), "/hive.rs"));
}

/// One struct for each method, holding its arguments. A Java client leaves out those that are null.
#[allow(clippy::all)]
pub mod calls {
    use crate::generated::*;
    use crate::{Call, Exception};

    include!(concat!(env!("OUT_DIR"), "/calls.rs"));
}

/// The names that generated code uses.
mod generated {
    pub(crate) use bytes::BytesMut;

    pub(crate) use crate::reader::{Field, Shape};
    pub(crate) use crate::{DecodeError, Reader, Wire, kind, write};
}
