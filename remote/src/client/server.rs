//! What a server says of itself when a connection opens.

use std::collections::HashSet;

use parking_lot::Mutex;
use skep_idl::FastStr;
use skep_idl::calls::{GetMetastoreDbUuid, GetName, GetVersion, SetMetaConf};

use super::CallError;
use super::connection::Connection;

/// The server at the other end of a connection.
#[derive(Debug)]
pub struct Server {
    /// Hive 2 and 3 all say "3.0".
    version: FastStr,
    /// The identity of its store, if it is Skep.
    skep_store: Option<FastStr>,
    /// The methods that it was found to lack.
    pub(super) missing: Mutex<HashSet<&'static str>>,
}

impl Server {
    /// Asks who is there, and sets those of the connection's `options` that the server knows.
    pub(super) async fn greet(connection: &mut Connection, options: &[(&str, &str)]) -> Result<Self, CallError> {
        let is_skep = unless_refused(connection.call(&GetName {}).await)?.is_some_and(|name| name == "skep");
        let version = unless_refused(connection.call(&GetVersion {}).await)?.unwrap_or_default();
        let skep_store = if is_skep { Some(connection.call(&GetMetastoreDbUuid {}).await?) } else { None };
        for (key, value) in options {
            let option = SetMetaConf { key: Some(FastStr::new(key)), value: Some(FastStr::new(value)) };
            unless_refused(connection.call(&option).await)?;
        }
        Ok(Self { version, skep_store, missing: Mutex::default() })
    }

    pub fn version(&self) -> &str {
        &self.version
    }

    pub fn skep_store(&self) -> Option<&str> {
        self.skep_store.as_deref()
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        (&self.version, &self.skep_store) == (&other.version, &other.skep_store)
    }
}

fn unless_refused<T>(outcome: Result<T, CallError>) -> Result<Option<T>, CallError> {
    match outcome {
        Err(error) if error.is_of_the_link() => Err(error),
        outcome => Ok(outcome.ok()),
    }
}
