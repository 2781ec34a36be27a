//! How long each kind of wait for a database server may take. All follow from the URL's `answer_timeout`.

use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Timeouts {
    /// For the answer to a trivial query. A server that is silent for longer counts as lost.
    pub(super) answer: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self { answer: Duration::from_secs(3) }
    }
}

impl Timeouts {
    /// The server ends a writing transaction whose replica says nothing for this long.
    pub(super) fn idle_transaction(self) -> Duration {
        self.answer * 5
    }

    /// Outlasts a frozen holder of the lock.
    pub(super) fn lock(self) -> Duration {
        self.idle_transaction() + self.answer * 2
    }

    /// For a step that does little work but may wait: connecting, `BEGIN`, `COMMIT`, following the log.
    pub(super) fn step(self) -> Duration {
        self.lock() + self.answer
    }

    /// For a whole read or group of writes, which may cover millions of rows.
    pub(super) fn work(self) -> Duration {
        self.answer * 100
    }
}
