//! The catalog's operations. Hive's rules live here, once, whichever protocol asks.

mod catalogs;
mod column_types;
mod commits;
mod connectors;
mod constraints;
mod databases;
mod deletion;
mod descriptors;
mod directories;
mod fence;
mod fields;
mod file_statistics;
mod functions;
mod grant_targets;
mod housekeeping;
#[cfg(test)]
mod job_tests;
mod leases;
mod lock_conflicts;
mod locks;
mod move_recovery;
mod moves;
mod notifications;
mod partition_add;
mod partition_alter;
mod partition_drop;
mod partition_marks;
mod partition_reads;
mod partition_shape;
mod privileges;
mod purge;
mod roles;
mod schema_change;
mod statistics_reads;
mod statistics_writes;
mod sweep;
mod table_alter;
mod table_create;
mod table_drop;
mod table_reads;
#[cfg(test)]
mod tests;
mod truncate;
mod warehouse;

use std::sync::Arc;

use bytes::Bytes;
use skep_access::Caller;
use skep_idl::FastStr;
use skep_storage::{Location, LocationKey, Storage};

pub(crate) use self::column_types::base_type;
pub use self::commits::TableChange;
pub(crate) use self::databases::DatabaseDrop;
pub(crate) use self::deletion::Disposal;
pub(crate) use self::file_statistics::{DO_NOT_UPDATE, StatisticsHints};
pub(crate) use self::notifications::{Firing, Happening};
pub(crate) use self::partition_add::{AddOptions, check_characters, check_copies};
pub(crate) use self::partition_reads::{Selection, Which};
pub(crate) use self::partition_shape::Shape;
pub(crate) use self::privileges::Holder;
pub(crate) use self::roles::Principal;
pub(crate) use self::statistics_reads::ColumnChoice;
pub(crate) use self::table_alter::AlterOptions;
pub use self::table_drop::IcebergDrop;
use self::warehouse::Warehouse;
use crate::Settings;
use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::spool::ReplyMemory;
use crate::store::{DatabaseUrl, Receipt, Store, Tx, receipts};

/// A catalog on one store. An operation that writes should be awaited to its end, or its directories wait for
/// [`Self::keep_house`].
pub struct Metastore {
    store: Store,
    storage: Storage,
    warehouse: Warehouse,
    /// The warehouses, the trash and the store's own files, which no deletion may include.
    protected: Vec<LocationKey>,
    /// Those of them in which not even a listed file may be deleted.
    untouchable: Vec<LocationKey>,
    reply_memory: Arc<ReplyMemory>,
    settings: Settings,
    clock: Clock,
}

impl Metastore {
    /// Opens the store, migrating or making it as needed, and undoes the directory moves that a crash left half done.
    pub async fn open(url: DatabaseUrl, warehouse: Location, storage: Storage, settings: Settings) -> Result<Self> {
        let clock = Clock::default();
        let opening = tokio::task::spawn_blocking({
            let (url, settings, clock) = (url.clone(), settings.clone(), clock.clone());
            move || Store::open(&url, &settings, clock)
        });
        let store = opening.await.map_err(|stopped| Error::Internal(stopped.to_string()))??;
        let (mut protected, mut untouchable) = (Vec::new(), Vec::new());
        for file in url.files() {
            untouchable.push(storage.identity(&Location::parse(&file)?).await?);
        }
        if let Some(trash) = &settings.trash {
            untouchable.push(storage.identity(trash).await?);
        }
        for root in [&warehouse].into_iter().chain(&settings.external_warehouse).chain(storage.mount_targets()) {
            protected.push(storage.identity(root).await?);
        }
        protected.extend(untouchable.iter().cloned());
        let external =
            settings.external_warehouse.as_ref().map(|external| external.qualified_by(&warehouse)).transpose()?;
        let warehouse = Warehouse { root: warehouse.qualified_by(&warehouse)?, external };
        let reply_memory = ReplyMemory::new(&settings);
        let metastore = Self { store, storage, warehouse, protected, untouchable, reply_memory, settings, clock };
        metastore.create_defaults().await?;
        metastore.settle_moves().await?;
        Ok(metastore)
    }

    /// Succeeds if the store answers.
    pub async fn check_ready(&self) -> Result<()> {
        self.store.check_reachable().await
    }

    /// The answer that is stored under an idempotency key.
    pub async fn receipt(&self, _caller: &Caller, key: &str) -> Result<Option<Bytes>> {
        let (key, now) = (key.to_owned(), self.clock.now());
        self.store.read(move |db| receipts::find(db, &key, now)).await
    }

    /// Stores the answer to a request that changed nothing.
    pub async fn store_receipt(&self, _caller: &Caller, receipt: Receipt) -> Result<()> {
        self.write(Some(receipt), |_| Ok(())).await
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn warehouse(&self) -> &Warehouse {
        &self.warehouse
    }

    /// Runs `work` and stores `receipt`, both or neither.
    async fn write<T: Send + 'static>(
        &self,
        receipt: Option<Receipt>,
        mut work: impl FnMut(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.store.write(move |tx| with_receipt(tx, receipt.as_ref(), &mut work)).await
    }

    async fn place_of(&self, location: Option<&Location>) -> Result<Option<LocationKey>> {
        match location {
            Some(location) => Ok(Some(self.storage.identity(location).await?)),
            None => Ok(None),
        }
    }
}

fn with_receipt<T>(tx: &mut Tx, receipt: Option<&Receipt>, work: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
    let Some(receipt) = receipt else { return work(tx) };
    let now = tx.now();
    if receipts::find(tx.db(), &receipt.key, now)?.is_some() {
        return Err(Error::ReceiptExists);
    }
    let outcome = work(tx)?;
    receipts::insert(tx, receipt)?;
    Ok(outcome)
}

fn text_of(location: &Location) -> FastStr {
    FastStr::new(location.as_str())
}

/// A name for an entry that has none of its own. They sort in the order of their making.
fn serial_name(tx: &mut Tx) -> String {
    format!("{:019}", tx.next_object_id())
}
