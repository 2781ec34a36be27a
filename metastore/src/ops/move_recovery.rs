//! Puts directories back when the change that moved them was not committed.

use std::collections::HashSet;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;
use std::time::{Duration, Instant};

use skep_storage::{Location, LocationKey};

use super::Metastore;
use super::leases::{Lease, lost_lease};
use super::moves::{Move, Moves, name_digest};
use crate::clock::millis;
use crate::error::{Error, Result};
use crate::store::jobs::{self, Fate, Kind};
use crate::store::places::{self, Subject};
use crate::store::{Db, Tx};

const POLL_AT_START: Duration = Duration::from_millis(50);
/// For another server that is undoing this one's moves.
const LEASES_TO_WAIT: u32 = 3;

impl Metastore {
    /// Undoes the moves whose lease has ended.
    pub(super) async fn undo_orphaned_moves(&self) -> Result<()> {
        while let Some((lease, moves)) = self.adopt::<Moves>().await? {
            tracing::warn!(source = first_source(&moves), "Undoing a directory move that did not finish");
            report(&moves, self.finish(&lease, self.undo(&lease, &moves)).await);
        }
        Ok(())
    }

    /// Waits until each move that is under way has been undone or has shown that its server lives. Otherwise a server
    /// that restarts after a crash would serve a table whose directory is elsewhere.
    pub(super) async fn settle_moves(&self) -> Result<()> {
        let leases = async || self.store.read(|db| jobs::leases(db, Kind::Moves)).await;
        let mut silent = leases().await?;
        let horizon = self.clock.now().saturating_add(millis(self.settings.job_lease));
        silent.retain(|(_, end)| *end <= horizon);
        if !silent.is_empty() {
            tracing::info!("Waiting for up to jobs.lease to learn whether a directory move still has a server");
        }
        while !silent.is_empty() {
            tokio::time::sleep(POLL_AT_START).await;
            self.undo_orphaned_moves().await?;
            let current = leases().await?;
            silent.retain(|lease| current.contains(lease));
        }
        Ok(())
    }

    /// Undoes the moves that a failed request tried. Whatever fails here stays recorded, and is tried again later.
    pub(super) async fn undo_own_moves(&self, mut lease: Lease, tried: Moves, may_have_committed: bool) {
        let undo = async {
            if may_have_committed || self.confirm(&lease).await.is_err() {
                let Some(regained) = self.regain(&lease, &tried, may_have_committed).await? else { return Ok(()) };
                lease = regained;
            }
            self.finish(&lease, self.undo(&lease, &tried)).await
        };
        report(&tried, undo.await);
    }

    /// Makes sure that the moves cannot be committed any more. Returns `None` if they must stay as they are.
    async fn regain(&self, lease: &Lease, tried: &Moves, may_have_committed: bool) -> Result<Option<Lease>> {
        let mut destinations = Vec::new();
        for each in &tried.directories {
            destinations.push(self.storage.identity(&each.destination).await?);
        }
        let (job, length, tried) = (lease.job, self.settings.job_lease, Arc::new((tried.clone(), destinations)));
        let started = Instant::now();
        while started.elapsed() < length * LEASES_TO_WAIT {
            let tried = tried.clone();
            let regain = move |tx: &mut Tx| match jobs::take_back(tx, job, millis(length))? {
                Fate::Regained(job) => Ok(Break(Some(Lease::on(job)))),
                Fate::Taken => Ok(Continue(())),
                Fate::Ended if may_have_committed => Ok(Break(None)),
                Fate::Ended => record_again(tx, &tried.0, &tried.1, length).map(Break),
            };
            if let Break(regained) = self.store.write(regain).await? {
                return Ok(regained);
            }
            tokio::time::sleep(length / 10).await;
        }
        Err(lost_lease())
    }

    async fn undo(&self, lease: &Lease, moves: &Moves) -> Result<()> {
        let mut outcome = Ok(());
        for each in moves.directories.iter().rev() {
            self.confirm(lease).await?;
            outcome = outcome.and(match &each.copies {
                Some(copies) => self.unless_lapsed(lease, self.delete_copies(each, copies, moves.to_table)).await,
                None => self.move_back(each, moves.to_table).await,
            });
        }
        outcome
    }

    async fn delete_copies(&self, Move { destination, .. }: &Move, copies: &[u64], table: i64) -> Result<()> {
        let ((_, users), copies) = (self.place_and_users(destination, table).await?, HashSet::<_>::from_iter(copies));
        let present = self.storage.list_files(destination, users.clone()).await?.into_iter().map(|file| file.location);
        let files = present.filter(|file| copies.contains(&name_digest(file, destination))).collect();
        self.storage.delete_files(destination, files, users.clone()).await?;
        Ok(self.storage.prune_directories(destination, users).await?)
    }

    async fn move_back(&self, each: &Move, table: i64) -> Result<()> {
        if self.storage.exists(&each.destination).await?
            && (!self.storage.exists(&each.source).await? || self.clear_way_back(each, table).await?)
        {
            self.storage.move_directory(&each.destination, &each.source).await?;
        }
        Ok(())
    }

    /// Both ends of a move exist, so a writer has made one of them since. Returns whether to move the directory back.
    async fn clear_way_back(&self, Move { source, destination, .. }: &Move, table: i64) -> Result<bool> {
        let (place, users) = self.place_and_users(destination, table).await?;
        if users.contains(&place) {
            return Ok(false);
        }
        for (end, move_back) in [(destination, false), (source, true)] {
            self.storage.prune_directories(end, Vec::new()).await?;
            if !self.storage.exists(end).await? {
                return Ok(move_back);
            }
        }
        Err(Error::Storage(format!(
            "both {source} and {destination} hold files. Move them all into the first, and remove the second"
        )))
    }

    async fn place_and_users(&self, location: &Location, table: i64) -> Result<(LocationKey, Vec<LocationKey>)> {
        let place = self.storage.identity(location).await?;
        self.store.read(move |db| Ok((place.clone(), db.snapshot(|db| users_of(db, &place, table))?))).await
    }
}

/// Another server has undone the job, maybe before this one had moved anything. The client may have tried again since.
fn record_again(tx: &mut Tx, tried: &Moves, destinations: &[LocationKey], length: Duration) -> Result<Option<Lease>> {
    for place in destinations {
        if users_of(tx.db(), place, tried.to_table)?.contains(place) {
            return Ok(None);
        }
    }
    tried.check_alone(tx.db())?;
    Lease::on_new_job(tx, tried, length).map(Some)
}

/// The tables and partitions at, below or above `place`. That it lies in `table` does not count.
fn users_of(db: &mut Db, place: &LocationKey, table: i64) -> Result<Vec<LocationKey>> {
    places::data_overlapping(db, place, &Subject::Partitions(table, Arc::default()))
}

fn first_source(moves: &Moves) -> Option<&str> {
    moves.directories.first().map(|each| each.source.as_str())
}

fn report(moves: &Moves, outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::error!(source = first_source(moves), error = error.to_string(), "Cannot undo a directory move yet");
    }
}
