//! A metastore that is reached over Thrift.
//!
//! [`Client`] makes calls, and knows nothing of their meaning. [`Remote`] is the gateway's view through one: `skep`
//! has the calls for a Skep server and their other end, and `java` has Iceberg's protocol for any other server.

mod client;
mod java;
mod remote;
mod skep;

pub use client::{Address, CallError, Client, ClientSettings, Server, Session};
pub use remote::{Remote, RemoteSettings};
pub use skep::{answer_change, answer_question};

type Result<T, E = skep_rest_gateway::MetastoreError> = std::result::Result<T, E>;
