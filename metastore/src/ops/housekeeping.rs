//! Work that no request waits for.

use std::time::Duration;

use super::Metastore;
use crate::clock::millis;
use crate::error::Result;
use crate::store::{events, locks, receipts};

const INTERVAL: Duration = Duration::from_secs(60);
/// A move or a purge this old is taken to have lost its server.
const ORPHANED_AFTER: Duration = Duration::from_secs(600);

impl Metastore {
    /// Resumes interrupted purges and deletes what has expired. It never returns, and may be dropped at any point.
    pub async fn keep_house(&self) {
        let mut outcome = self.resume_purges_started_by(self.clock.now()).await;
        loop {
            if let Err(error) = outcome {
                tracing::warn!(error = error.to_string(), "Housekeeping failed, and will be tried again");
            }
            tokio::time::sleep(INTERVAL.min(self.settings.event_retention).max(Duration::from_secs(1))).await;
            outcome = self.tidy().await;
        }
    }

    pub(crate) async fn tidy(&self) -> Result<()> {
        let now = self.clock.now();
        self.store.write(|tx| Ok((locks::delete_expired(tx)?, receipts::delete_expired(tx)?))).await?;
        let cutoff = now.saturating_sub(millis(self.settings.event_retention));
        while self.store.write(move |tx| events::trim(tx, cutoff)).await? > 0 {}
        self.undo_moves_started_by(now - millis(ORPHANED_AFTER)).await?;
        self.resume_purges_started_by(now - millis(ORPHANED_AFTER)).await
    }
}
