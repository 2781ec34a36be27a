//! Directories that are made or moved for a change, and put back if it fails.

use std::sync::Arc;

use skep_storage::Location;

use super::Metastore;
use crate::error::{Error, Result};
use crate::store::moves::{self, Move};
use crate::store::places::{self, Subject};
use crate::store::{Db, Tx};

impl Metastore {
    /// Makes `directories`, then awaits `change`. If that fails, those that were missing go again.
    pub(super) async fn with_directories<T>(
        &self,
        mut directories: Vec<Location>,
        subject: Subject,
        change: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let mut made = Vec::new();
        directories.retain(|directory| self.storage.serves(directory));
        let outcome = match self.storage.make_directories(directories, &mut made).await {
            Ok(()) => change.await,
            Err(error) => Err(error.into()),
        };
        if !matches!(outcome, Ok(_) | Err(Error::OutcomeUnknown(_))) {
            self.remove_unused_directories(made, &subject).await;
        }
        outcome
    }

    /// Moves directories from source to destination and commits `change`, both or neither, even across a crash.
    ///
    /// `change` is first called as a rehearsal, in which it must check everything and write nothing.
    pub(super) async fn with_moves(
        &self,
        wanted: Vec<(Location, Location)>,
        change: impl Fn(&mut Tx, bool) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        if wanted.is_empty() {
            return self.store.write(move |tx| change(tx, false)).await;
        }
        let change = Arc::new(change);
        let intents = self.record_intents(wanted, change.clone()).await?;
        let ids: Vec<i64> = intents.iter().map(|intent| intent.id).collect();
        let commit = move |tx: &mut Tx| {
            change(tx, false)?;
            for id in &ids {
                if !moves::complete(tx, *id)? {
                    return Err(Error::Unavailable("a server that started meanwhile undid the move".into()));
                }
            }
            Ok(())
        };
        let mut tried = 0;
        let outcome = async {
            for intent in &intents {
                tried += 1;
                self.storage.move_directory(&intent.source, &intent.destination).await?;
            }
            self.store.write(commit).await
        }
        .await;
        if let Err(error) = &outcome {
            let (tried, untried) = intents.split_at(tried);
            for intent in tried.iter().rev() {
                self.undo_move(intent, matches!(error, Error::OutcomeUnknown(_))).await;
            }
            let untried: Vec<i64> = untried.iter().map(|intent| intent.id).collect();
            // If this fails too, housekeeping finds them.
            let _ = self.store.write(move |tx| untried.iter().try_for_each(|id| moves::delete(tx, *id))).await;
        }
        outcome
    }

    pub(super) async fn undo_moves_started_by(&self, time: i64) -> Result<()> {
        for intent in self.store.read(move |db| moves::started_by(db, time)).await? {
            tracing::warn!(source = intent.source.as_str(), "Undoing a directory move that did not finish");
            self.undo_move(&intent, true).await;
        }
        Ok(())
    }

    async fn record_intents(
        &self,
        wanted: Vec<(Location, Location)>,
        change: Arc<impl Fn(&mut Tx, bool) -> Result<()> + Send + Sync + 'static>,
    ) -> Result<Vec<Move>> {
        let (mut needed, mut occupied) = (Vec::new(), None);
        for (source, destination) in wanted {
            if self.storage.exists(&destination).await? {
                occupied = Some(destination);
            } else if self.storage.exists(&source).await? {
                needed.push((source, destination));
            }
        }
        let record = move |tx: &mut Tx| {
            // The rehearsal's refusals come first, because clients know them by their text.
            change(tx, true)?;
            if let Some(destination) = &occupied {
                return Err(Error::InvalidOperation(format!(
                    "New location for this table already exists : {destination}"
                )));
            }
            let under_way = moves::started_by(tx.db(), i64::MAX)?;
            let busy: Vec<_> =
                under_way.iter().flat_map(|other| [other.source.key(), other.destination.key()]).collect();
            let mut ends = needed.iter().flat_map(|(source, destination)| [source, destination]);
            if let Some(end) =
                ends.find(|end| busy.iter().any(|busy| busy.contains(&end.key()) || end.key().contains(busy)))
            {
                return Err(Error::InvalidOperation(format!("{end} is being moved by another request. Try again")));
            }
            needed.iter().map(|(source, destination)| moves::insert(tx, source, destination)).collect()
        };
        self.store.write(record).await
    }

    /// Both ends of a move exist, so a writer has made one of them since. Returns whether to move the directory back.
    async fn clear_way_back(&self, Move { source, destination, .. }: &Move) -> Result<bool> {
        let place = self.storage.identity(destination).await?;
        let is_claimed =
            move |db: &mut Db| Ok(places::data_overlapping(db, &place, &Subject::Absent)?.contains(&place));
        if self.store.read(is_claimed).await? {
            return Ok(false);
        }
        for (end, move_back) in [(destination, false), (source, true)] {
            self.storage.prune_directories(end, Vec::new()).await?;
            if !self.storage.exists(end).await? {
                return Ok(move_back);
            }
        }
        Err(Error::Storage(format!(
            "both it and {destination} hold files. Move them all into the source, and remove the other"
        )))
    }

    /// Whatever fails here stays recorded, and is tried again later.
    async fn undo_move(&self, intent: &Move, may_have_committed: bool) {
        let Move { id, source, destination } = intent.clone();
        let undo = async {
            if may_have_committed && !self.store.write(move |tx| moves::abandon(tx, id)).await? {
                return Ok(());
            }
            if self.storage.exists(&destination).await?
                && (!self.storage.exists(&source).await? || self.clear_way_back(intent).await?)
            {
                self.storage.move_directory(&destination, &source).await?;
            }
            self.store.write(move |tx| moves::delete(tx, id)).await
        };
        if let Err(error) = undo.await {
            tracing::error!(source = source.as_str(), error = error.to_string(), "Cannot undo a directory move yet");
        }
    }
}
