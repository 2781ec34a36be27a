use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant, SystemTime};

/// The database's time, in milliseconds since the epoch, so that replicas agree whatever their own clocks say. Tests
/// move it forward instead of sleeping.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clock {
    /// How far the database is ahead of this machine.
    skew: Arc<AtomicI64>,
    ahead: Arc<AtomicI64>,
}

/// A reading that took longer says too little about the moment at which it was made.
const SLOWEST_READING: Duration = Duration::from_secs(1);

impl Clock {
    /// An estimate, for reads. What a write decides rests on `Tx::now`.
    pub(crate) fn now(&self) -> i64 {
        self.at(local_time().saturating_add(self.skew.load(Ordering::Relaxed)))
    }

    /// The time when the database's clock shows `reading`.
    pub(crate) fn at(&self, reading: i64) -> i64 {
        reading.saturating_add(self.ahead.load(Ordering::Relaxed))
    }

    /// Sets the clock by a call that reads the database's.
    pub(crate) fn follow<E>(&self, read: impl FnOnce() -> Result<i64, E>) -> Result<(), E> {
        let started = Instant::now();
        let (reading, took) = (read()?, started.elapsed());
        if took < SLOWEST_READING {
            self.skew.store(reading.saturating_add(millis(took / 2)).saturating_sub(local_time()), Ordering::Relaxed);
        }
        Ok(())
    }

    #[cfg(test)]
    pub(crate) fn advance(&self, by: Duration) {
        self.ahead.fetch_add(millis(by), Ordering::Relaxed);
    }
}

fn local_time() -> i64 {
    millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

pub(crate) fn millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

/// Hive keeps times as 32-bit seconds.
pub(crate) fn hive_seconds(millis: i64) -> i32 {
    i32::try_from(millis / 1000).unwrap_or(i32::MAX)
}
