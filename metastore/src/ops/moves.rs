//! Directories that move with a change, both or neither, even across a crash.
//!
//! The moves are recorded as a job, made, and committed together with the job's end. An object store has no rename:
//! there the files are copied, and the source is swept after the commit, so readers always find a whole directory.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_storage::{ListedFile, Location, LocationKey};

use super::Metastore;
use super::leases::{Lease, lost_lease};
use super::sweep::{Inventory, MAX_RECORDED_FILES, Owner, Sweep, digest};
use crate::error::{Error, Result};
use crate::store::jobs::{self, Kind, Work, location_text};
use crate::store::{Db, Tx};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Move {
    #[serde(with = "location_text")]
    pub(super) source: Location,
    #[serde(with = "location_text")]
    pub(super) destination: Location,
    /// On an object store, the `name_digest` of each file that is copied.
    pub(super) copies: Option<Vec<u64>>,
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
        refuse_overlap(self.ends(), &ends_under_way(db)?)
    }
}

fn refuse_overlap<'a>(wanted: impl IntoIterator<Item = &'a Location>, busy: &[Location]) -> Result<()> {
    let busy: Vec<LocationKey> = busy.iter().map(Location::key).collect();
    let overlaps = |key: LocationKey| busy.iter().any(|busy| busy.contains(&key) || key.contains(busy));
    match wanted.into_iter().find(|directory| overlaps(directory.key())) {
        Some(end) => Err(Error::InvalidOperation(format!("{end} is being moved by another request. Try again"))),
        None => Ok(()),
    }
}

/// A copy takes long, and would miss what is added or dropped at either of its ends meanwhile.
pub(super) fn check_not_being_copied(db: &mut Db, directories: &[Location]) -> Result<()> {
    let copies =
        jobs::all::<Moves>(db)?.into_iter().flat_map(|job| job.directories).filter(|each| each.copies.is_some());
    refuse_overlap(directories, &copies.flat_map(|each| [each.source, each.destination]).collect::<Vec<_>>())
}

/// Stands for a file's name within `directory`.
pub(super) fn name_digest(file: &Location, directory: &Location) -> u64 {
    digest(0, file.as_str().strip_prefix(directory.as_str()).unwrap_or(file.as_str()))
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
        let (needed, occupied) = self.needed_moves(wanted).await?;
        let (directories, listings): (Vec<_>, Vec<_>) = needed.into_iter().unzip();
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
            for (each, files) in moves.directories.iter().zip(&listings) {
                self.confirm(&lease).await?;
                tried.directories.push(each.clone());
                self.move_one(&lease, each, files).await?;
            }
            let mut copied = Vec::new();
            for (each, files) in moves.directories.iter().zip(&listings).filter(|(each, _)| each.copies.is_some()) {
                copied.push(self.unchanged_source(&each.source, files, from_table).await?);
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

    /// Returns the moves whose source exists, each with the files to copy, and a destination that is taken.
    async fn needed_moves(&self, wanted: Vec<(Location, Location)>) -> Result<(Vec<Listed>, Option<Location>)> {
        let (mut needed, mut occupied, mut count) = (Vec::new(), None, 0);
        for (source, destination) in wanted {
            let (source, destination) = (source.qualified_by(&source)?, destination.qualified_by(&destination)?);
            if self.storage.exists(&destination).await? {
                occupied = Some(destination);
            } else if self.storage.exists(&source).await? {
                let by_copy = self.storage.moves_by_copy(&source, &destination);
                let files = if by_copy { self.storage.list_files(&source, Vec::new()).await? } else { Vec::new() };
                count += files.len();
                if count > MAX_RECORDED_FILES {
                    return Err(Error::InvalidOperation(format!(
                        "Moving {source} would copy more than {MAX_RECORDED_FILES} files. An external table is renamed \
                         without its files"
                    )));
                }
                let copies = by_copy.then(|| files.iter().map(|file| name_digest(&file.location, &source)).collect());
                needed.push((Move { source, destination, copies }, files));
            }
        }
        Ok((needed, occupied))
    }

    async fn move_one(&self, lease: &Lease, each: &Move, files: &[ListedFile]) -> Result<()> {
        let Move { source, destination, copies } = each;
        if copies.is_none() {
            return Ok(self.storage.move_directory(source, destination).await?);
        }
        let files: Vec<Location> = files.iter().map(|file| file.location.clone()).collect();
        self.unless_lapsed(lease, async { Ok(self.storage.copy_files(source, destination, &files).await?) }).await
    }

    /// What a copy leaves at its source. Fails if an engine has written there meanwhile.
    async fn unchanged_source(&self, source: &Location, copied: &[ListedFile], table: i64) -> Result<Inventory> {
        let inventory = |files| Inventory::new(source.clone(), Owner::PartitionsOf(table), files);
        let now = self.storage.list_files(source, Vec::new()).await?;
        let changed = || Error::InvalidOperation(format!("{source} was changed while it was copied. Try again"));
        Some(inventory(&now)).filter(|now| *now == inventory(copied)).ok_or_else(changed)
    }
}

type Listed = (Move, Vec<ListedFile>);
