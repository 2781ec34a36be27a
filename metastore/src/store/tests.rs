//! What must be the same on every database: migrations, time, snapshots, bytes and limits.

use std::time::Duration;

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use skep_idl::hive::{Partition, Table};
use skep_schema::{MIGRATIONS, Migration, counters};

use super::connection::Connection;
use super::entries::{self, Entry, Kind};
use super::partition_writes::NewPartition;
use super::*;
use crate::ops::AlterOptions;
use crate::testing::{Site, anyone, column, named, on_each_database, table};

on_each_database!(
    four_processes_migrate_at_once,
    an_older_server_keeps_serving_after_an_additive_step,
    an_older_server_stops_writing_at_a_step_that_is_not_additive,
    a_step_that_was_cut_short_is_finished,
    the_time_is_read_after_the_lock_is_got,
    a_snapshot_does_not_see_later_commits,
    an_update_counts_a_row_that_it_leaves_as_it_is,
    names_are_compared_and_sorted_as_bytes,
    the_longest_names_and_locations_fit,
    a_batch_may_be_larger_than_a_statement,
    a_member_that_breaks_the_connection_fails_alone,
);

/// This build's steps and one more.
fn with_step(oldest_reader: i64, sql: &'static str) -> Vec<Migration> {
    let mut step = MIGRATIONS[0];
    (step.oldest_reader, step.sqlite, step.postgres, step.mysql) = (oldest_reader, sql, sql, sql);
    [MIGRATIONS, &[step]].concat()
}

const NEXT_FORMAT: i64 = MIGRATIONS.len() as i64 + 1;
const ADDITIVE: &str = "ALTER TABLE catalog_tables ADD COLUMN rating BIGINT;
    CREATE INDEX tables_by_rating ON catalog_tables (rating);
    CREATE TABLE ratings (id BIGINT PRIMARY KEY);";

fn additive() -> Vec<Migration> {
    with_step(MIGRATIONS.last().unwrap().oldest_reader, ADDITIVE)
}

fn open(site: &Site) -> Store {
    Store::open(&site.url, &Settings::default(), Clock::default()).unwrap()
}

fn format_of(site: &Site) -> (i64, i64) {
    migrate::format(&mut Connection::open(&site.url).unwrap().db).unwrap()
}

async fn create(metastore: &crate::Metastore, table: Table) -> Result<()> {
    metastore.create_table(&anyone(), table, vec![], Default::default()).await
}

async fn four_processes_migrate_at_once(site: Site) {
    let (steps, start) = (additive(), std::sync::Barrier::new(4));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                start.wait();
                migrate::migrate(&site.url, &steps).unwrap();
            });
        }
    });
    assert_eq!(format_of(&site).0, NEXT_FORMAT);
    create(&*site.open().await, table("t")).await.unwrap();
}

async fn an_older_server_keeps_serving_after_an_additive_step(site: Site) {
    let older = site.open().await;
    create(&older, table("t0")).await.unwrap();
    let url = site.url.clone();
    let migration = std::thread::spawn(move || migrate::migrate(&url, &additive()));
    let (mut number, mut left) = (0, 3);
    while left > 0 {
        left -= i32::from(migration.is_finished());
        let (old, new) = (format!("t{number}"), format!("t{}", number + 1));
        older.alter_table(&anyone(), &named(&old), table(&new), AlterOptions::default()).await.unwrap();
        older.table(&anyone(), &named(&new)).await.unwrap();
        number += 1;
    }
    migration.join().unwrap().unwrap();
    assert_eq!(format_of(&site).0, NEXT_FORMAT);
    older.check_ready().await.unwrap();
    create(&*site.open().await, table("after_a_restart")).await.unwrap();
}

async fn an_older_server_stops_writing_at_a_step_that_is_not_additive(site: Site) {
    let older = site.open().await;
    create(&older, table("before")).await.unwrap();
    migrate::migrate(&site.url, &with_step(NEXT_FORMAT, "CREATE TABLE ratings (id BIGINT PRIMARY KEY);")).unwrap();

    let refusal = create(&older, table("after")).await.unwrap_err();
    assert!(matches!(&refusal, Error::Unavailable(why) if why.contains("needs a newer version")), "{refusal}");
    assert!(tables::find(&mut Connection::open(&site.url).unwrap().db, &named("after")).unwrap().is_none());
    let refusal = migrate::migrate(&site.url, MIGRATIONS).unwrap_err();
    assert!(refusal.to_string().contains("needs a newer version"), "{refusal}");
    assert_eq!(format_of(&site), (NEXT_FORMAT, NEXT_FORMAT));
}

async fn a_step_that_was_cut_short_is_finished(site: Site) {
    let cut = |sql: &str, statements: usize| -> &'static str {
        (sql.split_inclusive(";\n").take(statements).collect::<String>() + "SELECT nonsense").leak()
    };
    let mut first = MIGRATIONS[0];
    (first.sqlite, first.postgres, first.mysql) = (cut(first.sqlite, 5), cut(first.postgres, 5), cut(first.mysql, 5));
    migrate::migrate(&site.url, &[first]).unwrap_err();
    assert_eq!(format_of(&site), (0, 0));
    migrate::migrate(&site.url, &with_step(1, cut(ADDITIVE, 2))).unwrap_err();
    assert_eq!(format_of(&site).0, NEXT_FORMAT - 1);

    migrate::migrate(&site.url, &additive()).unwrap();
    Connection::open(&site.url).unwrap().db.batch_execute("SELECT rating FROM catalog_tables, ratings").unwrap();
    create(&*site.open().await, table("t")).await.unwrap();
}

#[cfg(feature = "mysql")]
#[test]
fn a_slow_statement_on_mysql_keeps_the_lock_and_runs_once() {
    let mut site = Site::on_mysql();
    migrate::migrate(&site.url, MIGRATIONS).unwrap();
    site.url.timeouts.answer = Duration::from_millis(600);
    assert!(site.url.timeouts.idle_transaction() < Duration::from_secs(4));
    // A second run would fail on the duplicate row.
    let slow = with_step(1, "INSERT INTO receipts VALUES ('once', '', 0);\nDO SLEEP(4);\n");
    migrate::migrate(&site.url, &slow).unwrap();
}

async fn the_time_is_read_after_the_lock_is_got(site: Site) {
    let store = open(&site);
    store.write(|_| Ok(())).await.unwrap();
    let mut holder = Connection::open(&site.url).unwrap();
    Tx::begin(&mut holder, &Clock::default()).unwrap();
    let waiter = tokio::spawn(async move { store.write(|tx| Ok(tx.now())).await });
    tokio::time::sleep(Duration::from_millis(300)).await;
    let released = holder.server_time().unwrap();
    holder.commit().unwrap();
    assert!(waiter.await.unwrap().unwrap() >= released);
}

async fn a_snapshot_does_not_see_later_commits(site: Site) {
    let (store, mut other) = (open(&site), Connection::open(&site.url).unwrap());
    let read = move |db: &mut Db| {
        let inside = db.snapshot(|db| {
            let before = events::last_id(db)?;
            diesel::update(counters::table).set(counters::last_event.eq(7)).execute(&mut other.db)?;
            Ok((before, events::last_id(db)?))
        })?;
        Ok((inside, events::last_id(db)?))
    };
    assert_eq!(store.read(read).await.unwrap(), ((0, 0), 7));
}

async fn an_update_counts_a_row_that_it_leaves_as_it_is(site: Site) {
    let same = |tx: &mut Tx| Ok(diesel::update(counters::table).set(counters::last_lock.eq(0)).execute(tx.change())?);
    assert_eq!(open(&site).write(same).await.unwrap(), 1);
}

async fn names_are_compared_and_sorted_as_bytes(site: Site) {
    let long = "x".repeat(1999);
    let mut names = ["a ", "e", "a", "é", "A", "a\t", "", "🐝", "Z"].map(String::from).to_vec();
    names.extend([format!("{long}b"), format!("{long}a")]);
    let (store, stored) = (open(&site), names.clone());
    let put = move |tx: &mut Tx| {
        stored.iter().try_for_each(|name| entries::put(tx, Kind::Function, &Entry::new(1, name, &0_i64)))
    };
    store.write(put).await.unwrap();
    let found = store.read(|db| entries::of_kind(db, Kind::Function)).await.unwrap();
    names.sort();
    assert_eq!(found.into_iter().map(|entry| entry.name).collect::<Vec<_>>(), names);
}

/// Text that PostgreSQL cannot compress into its index.
fn noise(bytes: usize) -> String {
    (0..bytes).map(|_| fastrand::choice(b"abcdefghijklmnopqrstuvwxyz0123456789").map_or('a', |c| *c as char)).collect()
}

async fn add_partitions(site: &Site, name: &str, new: Vec<NewPartition>) -> Vec<partition_reads::StoredPartition> {
    let partitioned = Table { partition_keys: Some(vec![column("k", "string")]), ..table(name) };
    let location = Some(site.location("warehouse/t").to_string().into());
    let sd = partitioned.sd.clone().map(|sd| skep_idl::hive::StorageDescriptor { location, ..sd });
    create(&*site.open().await, Table { sd, ..partitioned }).await.unwrap();
    let (store, name) = (open(site), named(name));
    let add = move |tx: &mut Tx| {
        let parent = partition_reads::parent(tx.db(), &name)?;
        partition_writes::insert(tx, &parent, (1..).zip(&new))?;
        let names = partition_reads::names(tx.db(), parent.stored.id, None, usize::MAX)?;
        partition_reads::load(tx.db(), &parent, &names)
    };
    store.write(add).await.unwrap()
}

async fn the_longest_names_and_locations_fit(site: Site) {
    let (stem, place) = (noise(crate::partition_name::MAX_BYTES - 3), noise(2048 - "s3://b/a".len()));
    let located = |end: &str| {
        let location = Some(format!("s3://b/{place}{end}").into());
        let sd = Some(skep_idl::hive::StorageDescriptor { location, ..Default::default() });
        NewPartition {
            name: format!("k={stem}{end}"),
            partition: Partition { sd, ..Partition::default() },
            place: None,
        }
    };
    let name = noise(crate::name::MAX_NAME_BYTES);
    let stored = add_partitions(&site, &name, vec![located("b"), located("a")]).await;
    assert_eq!(stored.iter().map(|each| each.name.clone()).collect::<Vec<_>>(), [located("a").name, located("b").name]);

    let key = skep_storage::Location::parse(&format!("s3://b/{place}a")).unwrap().key();
    let expected = vec![key.clone()];
    let users = open(&site).read(move |db| places::data_overlapping(db, &key, &places::Subject::Absent)).await;
    assert_eq!(users.unwrap(), expected);
}

/// Together they exceed MariaDB's default `max_allowed_packet`.
async fn a_batch_may_be_larger_than_a_statement(site: Site) {
    let parameters = Some([("note".into(), "n".repeat(1 << 20).into())].into());
    let partition = Partition { parameters, ..Partition::default() };
    let new =
        (0..18).map(|number| NewPartition { name: format!("k={number}"), partition: partition.clone(), place: None });
    let stored = add_partitions(&site, "t", new.collect()).await;
    assert_eq!(stored.iter().filter(|each| each.partition.parameters == partition.parameters).count(), 18);
}

async fn a_member_that_breaks_the_connection_fails_alone(site: Site) {
    let store = Arc::new(open(&site));
    let mut writes = tokio::task::JoinSet::new();
    for number in 0..12 {
        let work = move |tx: &mut Tx| {
            entries::put(tx, Kind::Function, &Entry::new(1, &number.to_string(), &0_i64))?;
            let fatal = match tx.db() {
                Db::Postgres(_) => "SELECT pg_terminate_backend(pg_backend_pid())",
                Db::Sqlite(_) => "ROLLBACK; SELECT nonsense",
                #[cfg(feature = "mysql")]
                Db::Mysql(_) => "KILL CONNECTION_ID()",
            };
            Ok(if number == 5 { tx.db().batch_execute(fatal) } else { Ok(()) }?)
        };
        let store = store.clone();
        writes.spawn(async move { (number, store.write(work).await) });
    }
    for (number, outcome) in writes.join_all().await {
        assert_eq!(outcome.is_err(), number == 5, "{number}: {outcome:?}");
    }
    assert_eq!(store.read(|db| entries::of_kind(db, Kind::Function)).await.unwrap().len(), 11);
}
