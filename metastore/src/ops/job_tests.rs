//! Jobs whose server dies or pauses at a chosen point.

use std::time::Duration;

use super::leases::Lease;
use super::moves::{Move, Moves};
use super::purge::Purge;
use super::sweep::{Doomed, Owner};
use super::*;
use crate::store::jobs::{self, Kind, Work};
use crate::store::places::Subject;
use crate::testing::{Site, anyone, named, on_each_database, table};

on_each_database!(
    an_interrupted_move_is_undone_at_start,
    a_move_whose_server_lives_is_left_alone,
    a_paused_server_undoes_the_move_that_it_made_late,
    a_paused_server_leaves_a_move_that_was_repeated_elsewhere,
    work_that_two_must_not_do_ends_before_its_lease,
    a_resumed_purge_deletes_only_recorded_files,
    a_resumed_drop_spares_a_successors_files_of_the_same_name,
    a_job_of_several_parts_comes_back_whole,
);

const OVER: Duration = Duration::ZERO;

async fn record(metastore: &Metastore, work: impl Work, length: Duration) -> Lease {
    metastore.store.write(move |tx| Lease::on_new_job(tx, &work, length)).await.unwrap()
}

async fn count(metastore: &Metastore, kind: Kind) -> usize {
    metastore.store.read(move |db| jobs::leases(db, kind)).await.unwrap().len()
}

fn put(site: &Site, files: &[&str]) {
    for file in files.iter().map(|file| site.path(file)) {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, "rows").unwrap();
    }
}

/// A table `t` with one file, and the move to `u`.
async fn table_to_move(site: &Site, metastore: &Metastore) -> Moves {
    metastore.create_table(&anyone(), table("t"), vec![], Default::default()).await.unwrap();
    put(site, &["warehouse/t/data"]);
    let (source, destination) = (site.location("warehouse/t"), site.location("warehouse/u"));
    let to_table = metastore.table(&anyone(), &named("t")).await.unwrap().id;
    Moves { to_table, directories: vec![Move { source, destination, copies: None }] }
}

fn make_move(site: &Site) {
    std::fs::rename(site.path("warehouse/t"), site.path("warehouse/u")).unwrap();
}

fn holder_of_data(site: &Site) -> Vec<&'static str> {
    ["t", "u"].into_iter().filter(|name| site.path(&format!("warehouse/{name}/data")).exists()).collect()
}

async fn rename(metastore: &Metastore) -> Result<()> {
    metastore.alter_table(&anyone(), &named("t"), table("u"), AlterOptions::default()).await
}

async fn an_interrupted_move_is_undone_at_start(site: Site) {
    let metastore = site.open().await;
    record(&metastore, table_to_move(&site, &metastore).await, Duration::from_millis(500)).await;
    make_move(&site);

    let restarted = site.open().await;
    assert_eq!(holder_of_data(&site), ["t"]);
    rename(&restarted).await.unwrap();
    site.open().await;
    assert_eq!(holder_of_data(&site), ["u"]);
}

async fn a_move_whose_server_lives_is_left_alone(site: Site) {
    let metastore = site.open().await;
    let lease = record(&metastore, table_to_move(&site, &metastore).await, metastore.settings.job_lease).await;
    make_move(&site);

    let second = metastore.holding(&lease, site.open()).await;
    second.undo_orphaned_moves().await.unwrap();
    assert_eq!(holder_of_data(&site), ["u"]);
    assert!(metastore.store.write(move |tx| jobs::end(tx, lease.job)).await.unwrap());
}

/// A server whose move another has undone before it was made, and its lease.
async fn overtaken(site: &Site, metastore: &Metastore) -> (Lease, Moves) {
    let moves = table_to_move(site, metastore).await;
    let lease = record(metastore, moves.clone(), OVER).await;
    site.open().await;
    assert_eq!(count(metastore, Kind::Moves).await, 0);
    lease.forget_renewal();
    (lease, moves)
}

async fn a_paused_server_undoes_the_move_that_it_made_late(site: Site) {
    let metastore = site.open().await;
    let (lease, moves) = overtaken(&site, &metastore).await;
    make_move(&site);
    metastore.undo_own_moves(lease, moves, false).await;
    assert_eq!((holder_of_data(&site), count(&metastore, Kind::Moves).await), (vec!["t"], 0));
}

async fn a_paused_server_leaves_a_move_that_was_repeated_elsewhere(site: Site) {
    let metastore = site.open().await;
    let (lease, moves) = overtaken(&site, &metastore).await;
    rename(&*site.open().await).await.unwrap();
    metastore.undo_own_moves(lease, moves, false).await;
    assert_eq!((holder_of_data(&site), count(&metastore, Kind::Moves).await), (vec!["u"], 0));
}

async fn work_that_two_must_not_do_ends_before_its_lease(site: Site) {
    let metastore = site.open().await;
    let lease = record(&metastore, table_to_move(&site, &metastore).await, OVER).await;
    assert!(metastore.unless_lapsed(&lease, async { Ok(()) }).await.is_ok());

    metastore.clock.advance(Duration::from_secs(1));
    let (successor, _) = metastore.adopt::<Moves>().await.unwrap().unwrap();
    let endless = metastore.unless_lapsed(&lease, std::future::pending::<Result<()>>());
    lease.forget_renewal();
    assert!(endless.await.is_err() && metastore.confirm(&lease).await.is_err());
    let job = lease.job;
    assert!(matches!(metastore.store.write(move |tx| jobs::take_back(tx, job, 1)).await.unwrap(), jobs::Fate::Taken));
    assert!(metastore.store.write(move |tx| jobs::end(tx, successor.job)).await.unwrap());
}

async fn a_resumed_purge_deletes_only_recorded_files(site: Site) {
    let metastore = site.open().await;
    let files = ["warehouse/t/old", "warehouse/t/successor", "warehouse/outside"];
    put(&site, &files);
    let recorded = ["warehouse/t/old", "warehouse/outside"].map(|file| site.location(file));
    record(&metastore, Purge::new(site.location("warehouse/t"), &recorded), Duration::from_secs(600)).await;

    metastore.resume_purges().await.unwrap();
    assert_eq!(files.map(|file| site.path(file).exists()), [true, true, true]);
    metastore.clock.advance(Duration::from_secs(601));
    metastore.resume_purges().await.unwrap();
    assert_eq!(files.map(|file| site.path(file).exists()), [false, true, true]);
    assert_eq!(count(&metastore, Kind::Purge).await, 0);
}

async fn a_resumed_drop_spares_a_successors_files_of_the_same_name(site: Site) {
    let metastore = site.open().await;
    put(&site, &["warehouse/t/p=1/000000_0", "warehouse/t/p=2/000000_0", "warehouse/t/.hidden"]);
    let directory = site.location("warehouse/t");
    let doomed = move || Doomed::new(Disposal::Purge).with(vec![directory.clone()], Owner::Table, &Subject::Absent);
    let stock = metastore.take_stock(&doomed()).await.unwrap();
    metastore.store.write(move |tx| stock.record(tx, doomed()).map(drop)).await.unwrap();
    std::fs::write(site.path("warehouse/t/p=2/000000_0"), "the successor's rows").unwrap();
    put(&site, &["warehouse/t/new"]);
    metastore.create_table(&anyone(), table("t"), vec![], Default::default()).await.unwrap();

    metastore.clock.advance(Duration::from_secs(11));
    metastore.resume_sweeps().await.unwrap();
    let left =
        ["p=1/000000_0", ".hidden", "p=2/000000_0", "new"].map(|file| site.path("warehouse/t").join(file).exists());
    assert_eq!((left, count(&metastore, Kind::Sweep).await), ([false, false, true, true], 0));
}

async fn a_job_of_several_parts_comes_back_whole(site: Site) {
    let metastore = site.open().await;
    let files: Vec<_> = (0..2000).map(|number| site.location(&format!("t/{}{number}", "é".repeat(700)))).collect();
    let purge = || Purge::new(site.location("t"), &files);
    record(&metastore, purge(), OVER).await;
    metastore.clock.advance(Duration::from_secs(1));
    let (_, resumed) = metastore.adopt::<Purge>().await.unwrap().unwrap();
    assert_eq!(serde_json::to_string(&resumed).unwrap(), serde_json::to_string(&purge()).unwrap());
    assert!(metastore.adopt::<Purge>().await.unwrap().is_none());
}
