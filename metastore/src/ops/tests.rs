//! What only a test inside the crate can reach: groups, the clock and the roots.

use std::time::Duration;

use skep_idl::hive::{LockComponent, LockLevel, LockRequest, LockState, LockType};

use super::*;
use crate::store::places::Subject;
use crate::store::{events, tables};
use crate::table_facts::TableFacts;
use crate::testing::{Site, anyone, named, on_each_database, table};

on_each_database!(
    members_of_a_group_fail_alone,
    racing_increments_on_two_servers_all_count,
    a_second_server_never_reads_a_stale_table,
    a_cache_that_missed_trimmed_events_starts_afresh,
    a_lock_lives_only_while_it_heartbeats,
    receipts_expire,
    roots_are_never_deleted,
);

fn plain() -> AlterOptions {
    AlterOptions::default()
}

async fn read(metastore: &Metastore, name: &str) -> Result<skep_idl::hive::Table> {
    metastore.table(&anyone(), &named(name)).await?.decode()
}

async fn set(metastore: &Metastore, name: &str, value: usize, options: AlterOptions) -> Result<()> {
    let mut changed = read(metastore, name).await?;
    changed.parameters = Some([("n".into(), value.to_string().into())].into());
    metastore.alter_table(&anyone(), &named(name), changed, options).await
}

async fn number(metastore: &Metastore, name: &str) -> usize {
    read(metastore, name).await.unwrap().parameter("n").unwrap().parse().unwrap()
}

async fn members_of_a_group_fail_alone(site: Site) {
    let metastore = site.open().await;
    for number in 0..40 {
        metastore.create_table(&anyone(), table(&format!("t{number}")), vec![], Default::default()).await.unwrap();
    }
    let before = metastore.store.read(events::last_id).await.unwrap();
    let mut drops = tokio::task::JoinSet::new();
    for number in 0..40 {
        let metastore = metastore.clone();
        let work = move |tx: &mut Tx| {
            let (stored, _) = tables::get(tx.db(), &named(&format!("t{number}")))?;
            tables::delete(tx, &anyone(), &stored)?;
            match number % 4 {
                1 => Err(Error::InvalidObject("after writing".into())),
                2 => Ok(diesel::connection::SimpleConnection::batch_execute(tx.db(), "SELECT nonsense")?),
                _ => Ok(()),
            }
        };
        drops.spawn(async move { (number, metastore.store.write(work).await) });
    }
    for (number, outcome) in drops.join_all().await {
        let fails = matches!(number % 4, 1 | 2);
        assert_eq!(outcome.is_err(), fails, "{number}");
        assert_eq!(read(&metastore, &format!("t{number}")).await.is_ok(), fails, "{number}");
    }
    let logged = metastore.store.read(move |db| events::changes_after(db, before, 100)).await.unwrap();
    assert_eq!(logged.iter().map(|(id, _)| id - before).collect::<Vec<_>>(), (1..=20).collect::<Vec<_>>());
}

async fn racing_increments_on_two_servers_all_count(site: Site) {
    let servers = [site.open().await, site.open().await];
    servers[0].create_table(&anyone(), table("t"), vec![], Default::default()).await.unwrap();
    set(&servers[0], "t", 0, plain()).await.unwrap();
    let mut workers = tokio::task::JoinSet::new();
    for server in servers.iter().cycle().take(6) {
        let server = server.clone();
        workers.spawn(async move {
            let mut applied = 0;
            for _ in 0..20 {
                let seen = number(&server, "t").await;
                let options = AlterOptions { condition: Some(("n".into(), seen.to_string().into())), ..plain() };
                match set(&server, "t", seen + 1, options).await {
                    Ok(()) => applied += 1,
                    Err(error) => assert!(matches!(error, Error::Modified { .. }), "{error}"),
                }
            }
            applied
        });
    }
    let applied: usize = workers.join_all().await.into_iter().sum();
    assert!(applied >= 20);
    assert_eq!(number(&servers[1], "t").await, applied);
}

async fn a_second_server_never_reads_a_stale_table(site: Site) {
    let (writer, reader) = (site.open().await, site.open().await);
    writer.create_table(&anyone(), table("t"), vec![], Default::default()).await.unwrap();
    for value in 0..20 {
        set(&writer, "t", value, plain()).await.unwrap();
        assert_eq!((number(&reader, "t").await, number(&reader, "t").await), (value, value));
    }
    writer.alter_table(&anyone(), &named("t"), table("u"), plain()).await.unwrap();
    assert!(matches!(read(&reader, "t").await, Err(Error::NoSuchTable(_))));
    read(&reader, "u").await.unwrap();
    writer.drop_table(&anyone(), &named("u"), Disposal::Trash).await.unwrap();
    assert!(matches!(read(&reader, "u").await, Err(Error::NoSuchTable(_))));
}

async fn a_cache_that_missed_trimmed_events_starts_afresh(site: Site) {
    let (writer, reader) = (site.open().await, site.open().await);
    writer.create_table(&anyone(), table("t"), vec![], Default::default()).await.unwrap();
    set(&writer, "t", 1, plain()).await.unwrap();
    assert_eq!((number(&reader, "t").await, number(&reader, "t").await), (1, 1));
    set(&writer, "t", 2, plain()).await.unwrap();
    writer.create_table(&anyone(), table("other"), vec![], Default::default()).await.unwrap();

    writer.clock.advance(Duration::from_secs(25 * 3600));
    writer.tidy().await.unwrap();
    assert_eq!(writer.store.read(|db| events::changes_after(db, 0, 100)).await.unwrap().len(), 1);
    assert_eq!(number(&reader, "t").await, 2);
}

async fn a_lock_lives_only_while_it_heartbeats(site: Site) {
    let metastore = site.open().await;
    let component = LockComponent {
        r#type: LockType::EXCLUSIVE,
        level: LockLevel::TABLE,
        dbname: "default".into(),
        tablename: Some("t".into()),
        ..LockComponent::default()
    };
    let request = LockRequest { component: vec![component], ..LockRequest::default() };
    let holder = metastore.lock(&anyone(), request.clone()).await.unwrap().lockid;
    let waiter = metastore.lock(&anyone(), request).await.unwrap().lockid;
    let later = async || {
        metastore.clock.advance(Duration::from_secs(200));
        metastore.check_lock(&anyone(), waiter).await.unwrap().state
    };
    for _ in 0..3 {
        assert_eq!(later().await, LockState::WAITING);
        metastore.heartbeat(&anyone(), Some(holder), None).await.unwrap();
    }
    assert_eq!((later().await, later().await), (LockState::WAITING, LockState::ACQUIRED));
    assert!(matches!(metastore.heartbeat(&anyone(), Some(holder), None).await, Err(Error::NoSuchLock(_))));
}

async fn receipts_expire(site: Site) {
    let metastore = site.open().await;
    let receipt = |answer| Receipt::new("key".into(), Bytes::from_static(answer), Duration::from_secs(60));
    metastore.store_receipt(&anyone(), receipt(b"first")).await.unwrap();
    assert!(matches!(metastore.store_receipt(&anyone(), receipt(b"second")).await, Err(Error::ReceiptExists)));
    assert_eq!(metastore.receipt(&anyone(), "key").await.unwrap().unwrap(), "first");
    metastore.clock.advance(Duration::from_secs(61));
    assert_eq!(metastore.receipt(&anyone(), "key").await.unwrap(), None);
    metastore.store_receipt(&anyone(), receipt(b"third")).await.unwrap();
}

/// Only the guard's answer is looked at, so that a fault in it cannot harm the machine.
async fn roots_are_never_deleted(site: Site) {
    let metastore = site.open().await;
    let roots = ["file:/", "/", "file:///tmp/..", "s3://bucket", "s3a://bucket/", "hdfs://host:8020/"];
    let roots = roots.map(|root| Location::parse(root).unwrap());
    for root in roots.into_iter().chain([site.location("warehouse"), site.location("")]) {
        assert_eq!(metastore.neighbours(&root, &Subject::Absent).await.unwrap().spared_by_table(), None, "{root}");
        assert_eq!(metastore.neighbours(&root, &Subject::Absent).await.unwrap().spared_by_database(), None, "{root}");
    }
    assert_eq!(
        metastore.neighbours(&site.location("warehouse/t"), &Subject::Absent).await.unwrap().spared_by_table(),
        Some(vec![])
    );
}
