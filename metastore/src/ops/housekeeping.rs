//! Work that no request waits for. Every replica does it, and none is the leader.

use std::time::Duration;

use super::Metastore;
use crate::clock::millis;
use crate::error::Result;
use crate::store::{events, locks, receipts};

const TIDY_INTERVAL: Duration = Duration::from_secs(60);
const MIN_INTERVAL: Duration = Duration::from_millis(100);

impl Metastore {
    /// Takes over the jobs of dead servers and deletes what has expired. It never returns, and may be dropped at any
    /// point.
    pub async fn keep_house(&self) {
        let for_jobs = self.settings.job_lease / 4;
        let for_tidying = TIDY_INTERVAL.min(self.settings.event_retention).max(Duration::from_secs(1));
        // Apart, so that a long purge does not keep a directory from being moved back.
        tokio::join!(
            every(for_jobs, || self.undo_orphaned_moves()),
            every(for_jobs, || self.resume_sweeps()),
            every(for_jobs, || self.resume_purges()),
            every(for_tidying, || self.tidy()),
        );
    }

    pub(crate) async fn tidy(&self) -> Result<()> {
        self.store.write(|tx| Ok((locks::delete_expired(tx)?, receipts::delete_expired(tx)?))).await?;
        let cutoff = self.clock.now().saturating_sub(millis(self.settings.event_retention));
        while self.store.write(move |tx| events::trim(tx, cutoff)).await? > 0 {}
        Ok(())
    }
}

async fn every<F: Future<Output = Result<()>>>(interval: Duration, chore: impl Fn() -> F) {
    let mut was_failing = false;
    loop {
        tokio::time::sleep(interval.max(MIN_INTERVAL)).await;
        let failure = chore().await.err();
        if let Some(error) = failure.as_ref().filter(|_| !was_failing) {
            tracing::warn!(error = error.to_string(), "Housekeeping failed, and will be tried again");
        }
        was_failing = failure.is_some();
    }
}
