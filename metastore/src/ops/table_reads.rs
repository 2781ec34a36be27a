//! Reading and listing tables.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::{Table, TableMeta};

use super::Metastore;
use crate::error::Result;
use crate::filter::tables::TableFilter;
use crate::name::{DatabaseName, TableName, fold};
use crate::pattern::Pattern;
use crate::spool::reply_too_large;
use crate::store::tables::{self, SUMMARY_PARAMETERS};
use crate::store::{Db, Page, StoredTable, TableKind, databases};
use crate::table_facts::TableFacts;

impl Metastore {
    pub async fn table(&self, _caller: &Caller, name: &TableName) -> Result<Arc<StoredTable>> {
        self.store.table(name).await
    }

    /// A page of the names of one kind of table.
    pub async fn table_names(
        &self,
        _caller: &Caller,
        database: &DatabaseName,
        kind: TableKind,
        page: Page,
    ) -> Result<Vec<String>> {
        self.read_database(database, move |db, id, _| tables::names(db, id, Some(kind), &page)).await
    }

    /// The encoded tables that exist among `names`, in that order and once each. Without names, all of them.
    /// The database may be a pattern.
    pub(crate) async fn tables(
        &self,
        _caller: &Caller,
        database: &DatabaseName,
        names: Option<Vec<FastStr>>,
        pattern: Pattern,
    ) -> Result<Vec<Bytes>> {
        let (database, max_bytes) = (database.clone(), self.settings.max_reply_size);
        let read = move |db: &mut Db| {
            let mut bodies: Vec<Bytes> = Vec::new();
            for id in databases_called(db, &database)? {
                let names: Vec<FastStr> = match &names {
                    Some(names) => names.iter().map(|name| fold(name)).collect(),
                    None => tables::names(db, id, None, &Page::ALL)?.into_iter().map(FastStr::from).collect(),
                };
                let mut seen = HashSet::new();
                let wanted =
                    names.iter().map(FastStr::as_str).filter(|name| pattern.matches(name) && seen.insert(*name));
                let wanted: Vec<&str> = wanted.collect();
                let room = max_bytes.saturating_sub(bodies.iter().map(Bytes::len).sum());
                let found = tables::bodies(db, id, &wanted, room)?
                    .ok_or_else(|| reply_too_large(max_bytes, "max_reply_size"))?;
                let mut found: HashMap<_, _> = found.into_iter().collect();
                bodies.extend(wanted.into_iter().filter_map(|name| found.remove(name)).map(Bytes::from));
            }
            Ok(bodies)
        };
        self.store.read(move |db| db.snapshot(&read)).await
    }

    pub(crate) async fn find_tables(
        &self,
        _caller: &Caller,
        database: &DatabaseName,
        pattern: Pattern,
        table_type: Option<FastStr>,
    ) -> Result<Vec<FastStr>> {
        self.read_database(database, move |db, id, _| {
            let mut names = match &table_type {
                Some(wanted) => names_where(db, id, |table| table.table_type.as_ref() == Some(wanted))?,
                None => tables::names(db, id, None, &Page::ALL)?.into_iter().map(FastStr::from).collect(),
            };
            names.retain(|name| pattern.matches(name));
            Ok(names)
        })
        .await
    }

    pub(crate) async fn filter_tables(
        &self,
        _caller: &Caller,
        database: &DatabaseName,
        filter: FastStr,
    ) -> Result<Vec<FastStr>> {
        self.read_database(database, move |db, id, database| {
            let filter = TableFilter::parse(&filter)?;
            if filter.parameters.iter().all(|key| SUMMARY_PARAMETERS.contains(&key.as_str())) {
                return names_where(db, id, |table| filter.accepts(table));
            }
            let mut names = Vec::new();
            tables::for_each(db, id, database, |stored, table| {
                names.extend(filter.accepts(&table).then(|| stored.name.name().clone()));
            })?;
            Ok(names)
        })
        .await
    }

    /// Describes the matching tables of the matching databases. No `types` means all.
    pub(crate) async fn describe_tables(
        &self,
        _caller: &Caller,
        catalog: FastStr,
        (database_pattern, table_pattern): (Pattern, Pattern),
        types: Vec<FastStr>,
    ) -> Result<Vec<TableMeta>> {
        let describe = move |db: &mut Db| {
            let mut found = Vec::new();
            for (id, database) in
                databases::ids(db, &catalog)?.into_iter().filter(|(_, name)| database_pattern.matches(name))
            {
                let database = FastStr::from(database);
                for table in tables::summaries(db, id)? {
                    let table = table?;
                    let meta = TableMeta {
                        comments: table.parameter("comment").cloned(),
                        cat_name: Some(catalog.clone()),
                        db_name: database.clone(),
                        table_name: table.table_name.unwrap_or_default(),
                        table_type: table.table_type.unwrap_or_default(),
                        owner_name: table.owner,
                        owner_type: table.owner_type,
                    };
                    if table_pattern.matches(&meta.table_name) && (types.is_empty() || types.contains(&meta.table_type))
                    {
                        found.push(meta);
                    }
                }
            }
            Ok(found)
        };
        self.store.read(move |db| db.snapshot(&describe)).await
    }

    /// Reads one snapshot of a database, which must exist.
    pub(super) async fn read_database<T: Send + 'static>(
        &self,
        database: &DatabaseName,
        read: impl Fn(&mut Db, i64, &DatabaseName) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let database = database.clone();
        let with_id = move |db: &mut Db| databases::id(db, &database).and_then(|id| read(db, id, &database));
        self.store.read(move |db| db.snapshot(&with_id)).await
    }
}

/// The id of the database of this name. If there is none, those that match it as a pattern.
fn databases_called(db: &mut Db, name: &DatabaseName) -> Result<Vec<i64>> {
    let missing = match databases::id(db, name) {
        Err(missing) if missing.is_absence() && name.name().contains(['*', '|']) => missing,
        found => return found.map(|id| vec![id]),
    };
    let pattern = Pattern::of_names(Some(name.name()))?;
    let matching = databases::ids(db, name.catalog())?.into_iter().filter(|(_, name)| pattern.matches(name));
    Some(matching.map(|(id, _)| id).collect::<Vec<_>>()).filter(|ids| !ids.is_empty()).ok_or(missing)
}

fn names_where(db: &mut Db, database_id: i64, accept: impl Fn(&Table) -> bool) -> Result<Vec<FastStr>> {
    let mut names = Vec::new();
    for table in tables::summaries(db, database_id)? {
        names.extend(Some(table?).filter(&accept).and_then(|table| table.table_name));
    }
    Ok(names)
}
