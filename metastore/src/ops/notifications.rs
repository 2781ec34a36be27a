//! Reading the event log, and adding the events that only an engine knows of.

use serde_json::json;
use skep_access::Caller;
use skep_idl::hive::{
    InsertEventRequestData, NotificationEvent, NotificationEventRequest, NotificationEventsCountRequest,
};
use skep_idl::{FastStr, Wire};

use super::Metastore;
use super::partition_reads::{Selection, Which};
use crate::error::Result;
use crate::messages;
use crate::name::{TableName, catalog_or_default, fold};
use crate::store::events::{self, Event, Heading};
use crate::store::{Db, Tx, partition_reads};

/// A reader that gets fewer events than there are asks again from the last one.
const MAX_EVENTS_A_REPLY: usize = 100_000;
const REPLY_BYTES: usize = 64 << 20;
const EVENTS_A_QUERY: usize = 32;

/// Something that happened to a table's files, or to those of the partition with these values.
#[derive(Clone)]
pub(crate) struct Firing {
    pub(crate) values: Option<Vec<FastStr>>,
    pub(crate) happening: Happening,
}

#[derive(Clone)]
pub(crate) enum Happening {
    Insert(InsertEventRequestData),
    Reload { is_refresh: bool },
}

impl Metastore {
    pub(crate) async fn last_event_id(&self, _caller: &Caller) -> Result<i64> {
        self.store.read(events::last_id).await
    }

    pub(crate) async fn events(
        &self,
        _caller: &Caller,
        request: NotificationEventRequest,
    ) -> Result<Vec<NotificationEvent>> {
        let limit = request.max_events.and_then(|most| usize::try_from(most).ok()).filter(|most| *most > 0);
        let (limit, gzip) = (limit.unwrap_or(usize::MAX).min(MAX_EVENTS_A_REPLY), self.settings.gzip_events);
        let read = move |db: &mut Db| {
            let is_listed =
                |kinds: &Option<Vec<FastStr>>, kind: &str| kinds.iter().flatten().any(|listed| listed == kind);
            let scope = Scope::new(request.cat_name.as_deref(), request.db_name.as_deref(), &request.table_names);
            let wanted = |heading: &Heading| {
                scope.holds(heading)
                    && !is_listed(&request.event_type_skip_list, &heading.kind)
                    && (request.event_type_list.as_ref().is_none_or(Vec::is_empty)
                        || is_listed(&request.event_type_list, &heading.kind))
            };
            let (mut found, mut bytes) = (Vec::new(), 0);
            for ids in events::find(db, (request.last_event, i64::MAX), limit, wanted)?.chunks(EVENTS_A_QUERY) {
                for stored in events::load(db, ids)? {
                    let event = messages::notification(stored, gzip)?;
                    bytes += event.message.len();
                    found.push(event);
                    if bytes > REPLY_BYTES {
                        return Ok(found);
                    }
                }
            }
            Ok(found)
        };
        self.store.read(move |db| db.snapshot(&read)).await
    }

    pub(crate) async fn count_events(
        &self,
        _caller: &Caller,
        request: NotificationEventsCountRequest,
    ) -> Result<usize> {
        let catalog = catalog_or_default(request.cat_name.as_deref());
        let scope = Scope::new(
            Some(&catalog),
            Some(request.db_name.as_str()).filter(|name| *name != "*"),
            &request.table_names,
        );
        let range = (request.from_event_id, request.to_event_id.unwrap_or(i64::MAX));
        let limit = request.limit.map_or(usize::MAX, |limit| limit.try_into().unwrap_or_default());
        self.store
            .read(move |db| db.snapshot(|db| Ok(events::find(db, range, limit, |heading| scope.holds(heading))?.len())))
            .await
    }

    /// Records all of the events or none, and returns their ids.
    pub(crate) async fn fire_events(
        &self,
        caller: &Caller,
        table: TableName,
        firings: Vec<Firing>,
    ) -> Result<Vec<i64>> {
        let caller = caller.clone();
        let fire = move |tx: &mut Tx| {
            let (parent, mut new) = (partition_reads::parent(tx.db(), &table)?, Vec::new());
            for Firing { values, happening } in &firings {
                let mut new_body = None;
                if let Some(values) = values.clone().filter(|values| !values.is_empty()) {
                    let names = Selection::One(Which::Values(values)).names(tx.db(), &parent, 1)?;
                    new_body = partition_reads::load(tx.db(), &parent, &names)?
                        .pop()
                        .map(|stored| stored.partition.to_bytes().into());
                }
                let (kind, details) = match happening {
                    // Before Hive 3, an insert always replaced.
                    Happening::Insert(data) => {
                        ("INSERT", json!({"replace": data.replace.unwrap_or(true).to_string(), "files": files(data)}))
                    }
                    Happening::Reload { is_refresh } => ("RELOAD", json!({"refreshEvent": is_refresh.to_string()})),
                };
                new.push(Event { new_body, ..Event::within(kind, &caller, &parent.stored) }.with_details(&details));
            }
            Ok(new.into_iter().map(|event| tx.record(event)).collect())
        };
        self.store.write(fire).await
    }
}

/// Hive's form is `file#checksum#root of kept copies#subdirectory`. No copies are kept, so the middle two are empty.
fn files(data: &InsertEventRequestData) -> Vec<String> {
    let subdirectory =
        |index| data.sub_directory_list.as_ref().and_then(|list| list.get(index)).map_or("", FastStr::as_str);
    data.files_added
        .iter()
        .flatten()
        .enumerate()
        .map(|(index, file)| format!("{file}###{}", subdirectory(index)))
        .collect()
}

struct Scope {
    catalog: Option<FastStr>,
    database: Option<FastStr>,
    tables: Vec<FastStr>,
}

impl Scope {
    fn new(catalog: Option<&str>, database: Option<&str>, tables: &Option<Vec<FastStr>>) -> Self {
        Self {
            catalog: catalog.map(fold),
            database: database.map(fold),
            tables: tables.iter().flatten().map(|name| fold(name)).collect(),
        }
    }

    fn holds(&self, heading: &Heading) -> bool {
        self.catalog.as_ref().is_none_or(|name| *name == heading.catalog_name)
            && self.database.as_ref().is_none_or(|name| *name == heading.database_name)
            && (self.tables.is_empty()
                || self.tables.iter().any(|name| Some(name.as_str()) == heading.table_name.as_deref()))
    }
}
