//! Who works on a job. Its server renews a lease while it lives, and any server takes over a job whose lease has ended.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Metastore;
use crate::clock::millis;
use crate::error::{Error, Result};
use crate::store::Tx;
use crate::store::jobs::{self, Job, Work};

/// A job that keeps failing waits as long as it has existed before the next try, but no longer than this.
const MAX_RETRY_PAUSE: Duration = Duration::from_secs(60);

pub(super) struct Lease {
    pub(super) job: Job,
    /// `None` once it is known to be lost.
    renewed: Mutex<Option<Instant>>,
}

impl Lease {
    /// Records a new job, which is this server's for `length`.
    pub(super) fn on_new_job(tx: &mut Tx, work: &impl Work, length: Duration) -> Result<Self> {
        jobs::insert(tx, work, millis(length)).map(Self::on)
    }

    /// To be called in the transaction that gave the job its holder.
    pub(super) fn on(job: Job) -> Self {
        Self { job, renewed: Mutex::new(Some(Instant::now())) }
    }

    /// Ends a little early, for the requests that are on their way to storage by then.
    fn time_left(&self, length: Duration) -> Option<Duration> {
        (length / 10 * 9).checked_sub(self.renewed.lock().as_ref()?.elapsed())
    }

    pub(super) fn forget_renewal(&self) {
        *self.renewed.lock() = None;
    }
}

pub(super) fn lost_lease() -> Error {
    Error::Unavailable("it was silent for longer than jobs.lease, so its work on storage was taken over".into())
}

impl Metastore {
    /// Awaits `work`, and renews the lease meanwhile.
    pub(super) async fn holding<T>(&self, lease: &Lease, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            let renewal = async {
                tokio::time::sleep(self.settings.job_lease / 3).await;
                // The work learns of a lost lease where that matters: from `confirm`, or when it ends its job.
                let _ = self.renew(lease).await;
            };
            tokio::select! {
                outcome = &mut work => return outcome,
                () = renewal => {}
            }
        }
    }

    /// Awaits `work`, but drops it before another server can take the job over. For work that harms if two do it.
    pub(super) async fn unless_lapsed<T>(&self, lease: &Lease, work: impl Future<Output = Result<T>>) -> Result<T> {
        let lapse = async {
            while let Some(left) = lease.time_left(self.settings.job_lease) {
                tokio::time::sleep(left).await;
            }
        };
        tokio::select! {
            biased;
            () = lapse => Err(lost_lease()),
            outcome = work => outcome,
        }
    }

    /// Fails unless the job is still this server's. The store is asked only when the lease is near its end.
    pub(super) async fn confirm(&self, lease: &Lease) -> Result<()> {
        if lease.time_left(self.settings.job_lease).is_some() { Ok(()) } else { self.renew(lease).await }
    }

    async fn renew(&self, lease: &Lease) -> Result<()> {
        let (job, length, asked) = (lease.job, millis(self.settings.job_lease), Instant::now());
        if !self.store.write(move |tx| jobs::renew(tx, job, length)).await? {
            lease.forget_renewal();
            return Err(lost_lease());
        }
        *lease.renewed.lock() = Some(asked);
        Ok(())
    }

    /// Does the work of a job and ends it. If the work fails, the job stays for another try.
    pub(super) async fn finish(&self, lease: &Lease, work: impl Future<Output = Result<()>>) -> Result<()> {
        let job = lease.job;
        let outcome = self.holding(lease, work).await;
        let pause = (self.clock.now() - job.started_at).min(millis(MAX_RETRY_PAUSE));
        let (is_done, pause) = (outcome.is_ok(), pause.max(millis(self.settings.job_lease)));
        let recorded =
            self.store.write(move |tx| if is_done { jobs::end(tx, job) } else { jobs::renew(tx, job, pause) });
        let recorded = recorded.await.map(drop);
        outcome.and(recorded)
    }

    /// Takes over one job whose lease has ended, if there is one.
    pub(super) async fn adopt<W: Work>(&self) -> Result<Option<(Lease, W)>> {
        let (now, length) = (self.clock.now(), millis(self.settings.job_lease));
        let leases = self.store.read(|db| jobs::leases(db, W::KIND)).await?;
        for (id, _) in leases.into_iter().filter(|(_, end)| *end <= now) {
            let taken = self.store.write(move |tx| Ok(jobs::take_over(tx, id, length)?.map(Lease::on)));
            let Some(lease) = taken.await? else { continue };
            let job = lease.job;
            if let Some(work) = self.store.read(move |db| jobs::work(db, job)).await? {
                return Ok(Some((lease, work)));
            }
        }
        Ok(None)
    }
}
