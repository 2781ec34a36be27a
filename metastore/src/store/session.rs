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
use crate::spool::{EncodedList, ReplyMemory};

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

    pub(super) async fn list_partitions(
        &self,
        name: &TableName,
        question: Option<String>,
        memory: &Arc<ReplyMemory>,
        mut read: impl FnMut(&mut Db, &StoredTable) -> Result<Option<EncodedList>> + Send + 'static,
    ) -> Result<Option<(Arc<StoredTable>, EncodedList)>> {
        // For the next call.
        let load_table = || async { self.table(name).await.map(|_| None) };
        let Some(entry) = self.cache.get(name) else { return load_table().await };
        let (table, question) = (entry.unconfirmed(), question.filter(|_| self.cache.keeps_answers()));
        if let Some(answer) = question.as_ref().and_then(|question| self.cache.answer(&table, question)) {
            self.freshness.catch_up().await?;
            if let Some((table, list)) = self.cache.confirm(entry.clone()).zip(self.cache.confirm_answer(answer)) {
                return Ok(Some((table, list.unpack(memory)?)));
            }
        }
        let (mark, is_kept) = (self.cache.mark(), question.is_some());
        let with_packed = move |list: EncodedList| (is_kept.then(|| list.pack()).flatten(), list);
        let Some(outcome) = self.readers.read(move |db| Ok(read(db, &table)?.map(with_packed))).await.transpose()
        else {
            return Ok(None);
        };
        self.freshness.catch_up().await?;
        let Some(table) = self.cache.confirm(entry) else { return load_table().await };
        let (packed, list) = outcome?;
        if let Some((question, packed)) = question.zip(packed) {
            self.cache.insert_answer(&table, question, packed, mark);
        }
        Ok(Some((table, list)))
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
