//! The gateway's view of a metastore in another process, whichever kind answers.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use skep_access::Caller;
use skep_idl::hive::Database;
use skep_rest_gateway::{
    Abilities, Change, Entry, Kind, LockId, Metastore, MetastoreError, Page, Receipt, Revision, TableName,
};
use skep_storage::{Location, Storage};

use crate::java::{self, Java};
use crate::skep::Skep;
use crate::{Address, CallError, Client, ClientSettings, Result, Server};

/// `conf/skep.toml` describes each setting.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RemoteSettings {
    pub client: ClientSettings,
    pub trust_swap_condition: bool,
}

/// It looks at who answers for each operation, so the server may be replaced while it runs.
pub struct Remote {
    client: Arc<Client>,
    java: Java,
}

impl Remote {
    /// A drop or a rename waits up to `lock_wait` for a Java metastore's lock. Nothing is contacted yet.
    pub fn new(addresses: Vec<Address>, settings: RemoteSettings, storage: Storage, lock_wait: Duration) -> Self {
        let client = Arc::new(Client::new(addresses, settings.client, java::CONNECTION_OPTIONS));
        Self { java: Java::new(client.clone(), storage, settings.trust_swap_condition, lock_wait), client }
    }

    /// To await once no request is left. Hive would keep an abandoned lock for minutes.
    pub fn locks_released(&self) -> impl Future<Output = ()> + use<> {
        let (releases, settings) = (self.java.releases(), self.client.settings());
        let limit = settings.timeout.saturating_add(settings.connect_timeout);
        async move {
            releases.close();
            if tokio::time::timeout(limit, releases.wait()).await.is_err() {
                tracing::warn!(locks = releases.len(), "Stopping with Hive locks that stay until they expire");
            }
        }
    }

    async fn server(&self) -> Result<Arc<Server>> {
        let session = self.client.session().await?;
        let server = session.server().clone();
        session.release();
        Ok(server)
    }
}

/// For a call that changes nothing, or that did not run.
impl From<CallError> for MetastoreError {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Thrown(..) | CallError::Crashed(_) => Self::Failed(error.to_string()),
            _ => Self::Unavailable(error.to_string()),
        }
    }
}

/// Runs an operation in the way that suits the server. `Unavailable` means that nothing was changed, so the next server
/// gets its turn.
macro_rules! of_either {
    ($remote:expr, $($call:tt)+) => {{
        let mut others = 1..$remote.client.addresses().len();
        loop {
            let server = $remote.server().await?;
            let outcome = match server.skep_store().map(|store| Skep::new($remote.client.clone(), store)) {
                Some(skep) => Box::pin(skep.$($call)+).await,
                None => Box::pin($remote.java.$($call)+).await,
            };
            if !matches!(outcome, Err(MetastoreError::Unavailable(_))) {
                break outcome;
            }
            $remote.client.avoid(&server);
            if others.next().is_none() {
                break outcome;
            }
        }
    }};
}

impl Metastore for Remote {
    async fn abilities(&self) -> Result<Abilities> {
        of_either!(self, abilities())
    }

    async fn database(&self, caller: &Caller, name: &str) -> Result<Database> {
        of_either!(self, database(caller, name))
    }

    async fn database_names(&self, caller: &Caller, page: &Page) -> Result<Vec<String>> {
        of_either!(self, database_names(caller, page))
    }

    async fn entry(&self, caller: &Caller, name: &TableName) -> Result<Entry> {
        of_either!(self, entry(caller, name))
    }

    async fn table_names(&self, caller: &Caller, database: &str, kind: Kind, page: &Page) -> Result<Vec<String>> {
        of_either!(self, table_names(caller, database, kind, page))
    }

    async fn default_location(&self, caller: &Caller, name: &TableName) -> Result<Location> {
        of_either!(self, default_location(caller, name))
    }

    async fn apply(&self, caller: &Caller, change: Change, receipt: Option<Receipt>) -> Result<Vec<Revision>> {
        of_either!(self, apply(caller, change.clone(), receipt.clone()))
    }

    async fn receipt(&self, caller: &Caller, key: &str) -> Result<Option<Bytes>> {
        of_either!(self, receipt(caller, key))
    }

    async fn lock(&self, caller: &Caller, tables: &[TableName], wait: Duration) -> Result<LockId> {
        of_either!(self, lock(caller, tables, wait))
    }

    async fn unlock(&self, caller: &Caller, lock: LockId) -> Result<()> {
        // Its heartbeats must end even if no server answers now.
        if self.java.holds(lock) {
            return self.java.unlock(caller, lock).await;
        }
        of_either!(self, unlock(caller, lock))
    }

    async fn delete_obsolete_files(
        &self,
        caller: &Caller,
        table: &TableName,
        root: &Location,
        files: Vec<Location>,
    ) -> Result<()> {
        of_either!(self, delete_obsolete_files(caller, table, root, files.clone()))
    }

    async fn check_ready(&self) -> Result<()> {
        of_either!(self, check_ready())
    }
}
