//! Directories that move with a change, both or neither, even across a crash.
//!
//! The moves are recorded as a job, made, and committed together with the job's end. An object store has no rename:
//! there the files are copied, and the source is swept after the commit, so readers always find a whole directory.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_storage::{Location, LocationKey};

use super::Metastore;
use super::leases::{Lease, lost_lease};
use super::sweep::{Inventory, Owner, Sweep};
use crate::error::{Error, Result};
use crate::store::jobs::{self, Kind, Work, location_text};
use crate::store::{Db, Tx};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Move {
    #[serde(with = "location_text")]
    pub(super) source: Location,
    #[serde(with = "location_text")]
    pub(super) destination: Location,
    pub(super) by_copy: bool,
}

/// A job that is left is undone, because its change was not committed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Moves {
    /// The id of the table that the destinations are for.
    pub(super) to_table: i64,
    pub(super) directories: Vec<Move>,
}

impl Work for Moves {
    const KIND: Kind = Kind::Moves;
}

impl Moves {
    fn ends(&self) -> impl Iterator<Item = &Location> {
        self.directories.iter().flat_map(|each| [&each.source, &each.destination])
    }

    /// Fails if a move that is under way touches any of these directories.
    pub(super) fn check_alone(&self, db: &mut Db) -> Result<()> {
        let busy: Vec<LocationKey> = ends_under_way(db)?.iter().map(Location::key).collect();
        match self.ends().find(|end| busy.iter().any(|busy| busy.contains(&end.key()) || end.key().contains(busy))) {
            Some(end) => Err(Error::InvalidOperation(format!("{end} is being moved by another request. Try again"))),
            None => Ok(()),
        }
    }
}

/// The sources and destinations of the moves that are under way.
pub(super) fn ends_under_way(db: &mut Db) -> Result<Vec<Location>> {
    Ok(jobs::all::<Moves>(db)?.iter().flat_map(Moves::ends).cloned().collect())
}

impl Metastore {
    /// Moves directories from source to destination and commits `change`. The ids are those of the tables that own
    /// them before and after.
    ///
    /// `change` is first called as a rehearsal, in which it must check everything and write nothing.
    pub(super) async fn with_moves(
        &self,
        wanted: Vec<(Location, Location)>,
        (from_table, to_table): (i64, i64),
        change: impl Fn(&mut Tx, bool) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        let (directories, occupied) = self.needed_moves(wanted).await?;
        if directories.is_empty() && occupied.is_none() {
            return self.store.write(move |tx| change(tx, false)).await;
        }
        let (moves, change) = (Arc::new(Moves { to_table, directories }), Arc::new(change));
        let length = self.settings.job_lease;
        let record = {
            let (moves, change) = (moves.clone(), change.clone());
            move |tx: &mut Tx| {
                // The rehearsal's refusals come first, because clients know them by their text.
                change(tx, true)?;
                if let Some(destination) = &occupied {
                    return Err(Error::InvalidOperation(format!(
                        "New location for this table already exists : {destination}"
                    )));
                }
                moves.check_alone(tx.db())?;
                Lease::on_new_job(tx, &*moves, length)
            }
        };
        let lease = self.store.write(record).await?;

        let (job, mut tried) = (lease.job, Moves { to_table, directories: Vec::new() });
        let carry_out = async {
            let mut copied = Vec::new();
            for each in &moves.directories {
                self.confirm(&lease).await?;
                tried.directories.push(each.clone());
                copied.extend(self.move_one(each, from_table).await?);
            }
            let sweep = Sweep { directories: copied, to_trash: false };
            let commit = move |tx: &mut Tx| {
                if !jobs::end(tx, job)? {
                    return Err(lost_lease());
                }
                change(tx, false)?;
                Ok(sweep.record(tx, length)?.map(|lease| (lease, sweep.clone())))
            };
            self.store.write(commit).await
        };
        match self.holding(&lease, carry_out).await {
            Ok(Some((lease, sweep))) => self.sweep_recorded(&lease, &sweep).await,
            Ok(None) => {}
            Err(error) => {
                self.undo_own_moves(lease, tried, matches!(error, Error::OutcomeUnknown(_))).await;
                return Err(error);
            }
        }
        Ok(())
    }

    /// Returns the moves whose source exists, and a destination that is taken.
    async fn needed_moves(&self, wanted: Vec<(Location, Location)>) -> Result<(Vec<Move>, Option<Location>)> {
        let (mut needed, mut occupied) = (Vec::new(), None);
        for (source, destination) in wanted {
            if self.storage.exists(&destination).await? {
                occupied = Some(destination);
            } else if self.storage.exists(&source).await? {
                needed.push(Move { by_copy: self.storage.moves_by_copy(&source, &destination), source, destination });
            }
        }
        Ok((needed, occupied))
    }

    /// Returns what a copy leaves at the source.
    async fn move_one(&self, Move { source, destination, by_copy }: &Move, table: i64) -> Result<Option<Inventory>> {
        if !by_copy {
            self.storage.move_directory(source, destination).await?;
            return Ok(None);
        }
        let files = self.storage.list_files(source, Vec::new()).await?;
        let locations: Vec<Location> = files.iter().map(|file| file.location.clone()).collect();
        self.storage.copy_files(source, destination, &locations).await?;
        Ok(Some(Inventory::new(source.clone(), Owner::PartitionsOf(table), &files)))
    }
}
