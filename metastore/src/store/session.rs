//! The connections, threads and cache that serve from one outage of the database to the next.

use std::sync::Arc;

use super::cache::Cache;
use super::freshness::Freshness;
use super::link::Link;
use super::readers::Readers;
use super::writer::Writer;
use super::{DatabaseUrl, Db, StoredTable, tables};
use crate::Settings;
use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::name::TableName;

pub(super) struct Session {
    pub(super) link: Arc<Link>,
    pub(super) readers: Readers,
    pub(super) writer: Writer,
    pub(super) freshness: Freshness,
    cache: Arc<Cache>,
}

impl Session {
    /// Does not block: each part connects on its own thread.
    pub(super) fn start(url: &DatabaseUrl, settings: &Settings, clock: &Clock) -> Result<Arc<Self>> {
        let link = Arc::new(Link::new(url.clone()));
        let cache = Arc::new(Cache::new(settings.cache_size, url.pooled));
        Ok(Arc::new(Self {
            readers: Readers::new(link.clone(), settings.connections),
            writer: Writer::start(link.clone(), cache.clone(), clock.clone())?,
            freshness: Freshness::start(link.clone(), cache.clone())?,
            link,
            cache,
        }))
    }

    /// Fails every call that waits. A thread that never returns then holds little memory.
    pub(super) fn end(&self, cause: Error) {
        self.link.lose(cause);
        self.cache.clear();
    }

    pub(super) async fn read_with_table<T: Send + 'static>(
        &self,
        name: &TableName,
        mut read: impl FnMut(&mut Db, &StoredTable) -> Result<Option<T>> + Send + 'static,
    ) -> Result<Option<T>> {
        if let Some(entry) = self.cache.get(name) {
            let table = entry.unconfirmed();
            let outcome = self.readers.read(move |db| read(db, &table)).await;
            if matches!(outcome, Ok(None)) {
                return outcome;
            }
            self.freshness.catch_up().await?;
            if self.cache.confirm(entry).is_some() {
                return outcome;
            }
        }
        // For the next call.
        self.table(name).await.map(|_| None)
    }

    pub(super) async fn table(&self, name: &TableName) -> Result<Arc<StoredTable>> {
        if let Some(entry) = self.cache.get(name) {
            self.freshness.catch_up().await?;
            // The write that outdated the entry may have put in its successor.
            if let Some(table) = self.cache.confirm(entry).or_else(|| self.cache.confirm(self.cache.get(name)?)) {
                return Ok(table);
            }
        } else if self.link.url.pooled {
            // The cache then takes only rows whose events it has followed.
            self.freshness.catch_up().await?;
        }
        let (mark, name) = (self.cache.mark(), name.clone());
        let table = Arc::new(self.readers.read(move |db| Ok(tables::get(db, &name)?.0)).await?);
        self.cache.insert(table.clone(), mark);
        Ok(table)
    }
}
