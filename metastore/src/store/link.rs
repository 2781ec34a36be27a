//! What the threads of one session share: the way to connect, and the knowledge of whether that still leads anywhere.
//!
//! A thread that waits for a silent server cannot be woken, because diesel hides its socket. So callers wait for
//! [`Link::lost`] as well as for the thread, and the thread is left behind with its session.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::DatabaseUrl;
use super::connection::Connection;
use crate::error::{Error, Result};

pub(super) struct Link {
    pub(super) url: DatabaseUrl,
    cause: OnceLock<Error>,
    lost: CancellationToken,
    generation: AtomicU64,
    waits: Mutex<Waits>,
}

/// The time that is left to each blocking call. Only the watchdog counts it down, so a frozen process loses none.
#[derive(Default)]
struct Waits {
    last_id: u64,
    left: HashMap<u64, Duration>,
}

/// A place for a connection, which is opened at first use.
#[derive(Default)]
pub(super) struct Slot {
    connection: Option<Connection>,
    generation: u64,
}

impl Link {
    pub(super) fn new(url: DatabaseUrl) -> Self {
        let (cause, lost, generation, waits) = Default::default();
        Self { url, cause, lost, generation, waits }
    }

    /// Runs a blocking call. If it takes longer than `limit`, the watchdog ends the session.
    pub(super) fn within<T>(&self, limit: Duration, call: impl FnOnce() -> T) -> T {
        struct Wait<'a>(&'a Link, u64);
        impl Drop for Wait<'_> {
            fn drop(&mut self) {
                self.0.waits.lock().left.remove(&self.1);
            }
        }
        let _wait = {
            let mut waits = self.waits.lock();
            waits.last_id += 1;
            let id = waits.last_id;
            waits.left.insert(id, limit);
            Wait(self, id)
        };
        call()
    }

    /// Takes `elapsed` off every wait. Fails if one has run out.
    pub(super) fn count_down(&self, elapsed: Duration) -> Result<()> {
        let silent = || Error::Unavailable("a connection to the database has stopped answering".into());
        self.waits.lock().left.values_mut().try_for_each(|left| {
            *left = left.checked_sub(elapsed).ok_or_else(silent)?;
            Ok(())
        })
    }

    /// Has every connection replaced before its next use, since the address may lead to another server now.
    pub(super) fn renew(&self) {
        self.generation.fetch_add(1, SeqCst);
    }

    pub(super) fn lose(&self, cause: Error) {
        self.cause.get_or_init(|| cause);
        self.lost.cancel();
    }

    /// Fails once the session has ended.
    pub(super) fn check(&self) -> Result<()> {
        if self.lost.is_cancelled() { Err(self.cause()) } else { Ok(()) }
    }

    /// Returns, with the reason, when the session ends.
    pub(super) async fn lost(&self) -> Error {
        self.lost.cancelled().await;
        self.cause()
    }

    fn cause(&self) -> Error {
        self.cause.get().cloned().unwrap_or_else(|| Error::Unavailable("the database was lost".into()))
    }
}

impl Slot {
    /// The connection from an earlier use, if it is still to be trusted.
    pub(super) fn reuse(&mut self, link: &Link) -> Option<&mut Connection> {
        if self.generation != link.generation.load(SeqCst) {
            self.close();
        }
        self.connection.as_mut()
    }

    pub(super) fn open(&mut self, link: &Link) -> Result<&mut Connection> {
        link.check()?;
        self.reuse(link);
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => {
                self.generation = link.generation.load(SeqCst);
                link.within(link.url.timeouts.step(), || Connection::open(&link.url))?
            }
        };
        Ok(self.connection.insert(connection))
    }

    pub(super) fn close(&mut self) {
        self.connection = None;
    }
}
