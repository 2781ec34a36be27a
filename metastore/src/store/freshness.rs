//! Proves the cache fresh. One query for new events serves every read that was waiting when it was sent.

use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::Db;
use super::cache::Cache;
use super::events::{self, Change};
use super::link::{Link, Slot};
use crate::error::{Error, Result};

/// How often a query is put off because more reads keep arriving.
const MAX_YIELDS: usize = 4;
const EVENTS_A_QUERY: i64 = 4096;
/// Further behind than this many queries, starting afresh is cheaper than catching up.
const MAX_QUERIES: usize = 8;

type Reply = oneshot::Sender<Result<()>>;

pub(super) struct Freshness(Arc<Gathering>);

/// Waking a thread costs more than serving a cached read. So one task gathers the reads, asks the thread that queries
/// once for all of them, and answers them from within the runtime.
struct Gathering {
    link: Arc<Link>,
    thread: mpsc::Sender<Reply>,
    /// `None` while no task gathers.
    readers: Mutex<Option<Vec<Reply>>>,
}

impl Freshness {
    pub(super) fn start(link: Arc<Link>, cache: Arc<Cache>) -> Result<Self> {
        let ((thread, questions), shared) = (mpsc::channel::<Reply>(), link.clone());
        super::spawn_thread("store-freshness", move || {
            let (mut follower, mut slot) = (Follower { link: shared, cache, last: None }, Slot::default());
            // If this fails, the first reader's call tries again and reports it.
            let _ = follower.catch_up(&mut slot);
            for reply in questions {
                // Nobody to tell if the session has ended.
                let _ = reply.send(follower.catch_up(&mut slot));
            }
        })?;
        Ok(Self(Arc::new(Gathering { link, thread, readers: Mutex::default() })))
    }

    /// Returns once the cache knows of every change that was committed before this call.
    pub(super) async fn catch_up(&self) -> Result<()> {
        let (reply, outcome) = oneshot::channel();
        let is_first = {
            let mut readers = self.0.readers.lock();
            let is_first = readers.is_none();
            readers.get_or_insert_default().push(reply);
            is_first
        };
        if is_first {
            tokio::spawn(self.0.clone().serve());
        }
        outcome.await.unwrap_or_else(|_| Err(stopped()))
    }
}

impl Gathering {
    async fn serve(self: Arc<Self>) {
        while let Some(readers) = self.gather().await {
            let (reply, answer) = oneshot::channel();
            // If the thread has gone, the answer says so.
            let _ = self.thread.send(reply);
            let outcome = tokio::select! {
                biased;
                answer = answer => answer.unwrap_or_else(|_| Err(stopped())),
                cause = self.link.lost() => Err(cause),
            };
            // Nobody to tell if a reader has gone.
            readers.into_iter().for_each(|reader| drop(reader.send(outcome.clone())));
        }
    }

    /// Lets the requests that have already arrived join. Never waits for one.
    async fn gather(&self) -> Option<Vec<Reply>> {
        let count = || self.readers.lock().as_ref().map_or(0, Vec::len);
        for _ in 0..MAX_YIELDS {
            let before = count();
            tokio::task::yield_now().await;
            if count() == before {
                break;
            }
        }
        let mut readers = self.readers.lock();
        let gathered = readers.take().filter(|readers| !readers.is_empty())?;
        *readers = Some(Vec::with_capacity(gathered.len()));
        Some(gathered)
    }
}

fn stopped() -> Error {
    Error::Unavailable("its cache has stopped".into())
}

struct Follower {
    link: Arc<Link>,
    cache: Arc<Cache>,
    /// The newest event that the cache knows of.
    last: Option<Change>,
}

impl Follower {
    fn catch_up(&mut self, slot: &mut Slot) -> Result<()> {
        let link = self.link.clone();
        let limit = link.url.timeouts.step();
        if let Some(connection) = slot.reuse(&link)
            && link.within(limit, || self.follow(&mut connection.db)).is_ok()
        {
            return Ok(());
        }
        // A new connection may lead to a restored or promoted database, whose log is not the one that was followed.
        slot.close();
        let db = &mut slot.open(&link)?.db;
        link.within(limit, || self.restart(db)).map_err(super::unavailable).inspect_err(|_| slot.close())
    }

    fn follow(&mut self, db: &mut Db) -> Result<()> {
        for _ in 0..MAX_QUERIES {
            let Some(last) = self.last else { break };
            // Behind a pooler, even one connection may lead to another log. So the last event is asked for again, and
            // must be the same. If retention has removed it, others may have gone unseen.
            let changes = events::changes_from(db, last.event, EVENTS_A_QUERY)?;
            let Some((_, new)) = changes.split_first().filter(|(first, _)| **first == last) else { break };
            self.cache.follow(new);
            self.last = changes.last().copied();
            if changes.len() < EVENTS_A_QUERY as usize {
                return Ok(());
            }
        }
        self.restart(db)
    }

    fn restart(&mut self, db: &mut Db) -> Result<()> {
        self.last = events::last_change(db)?;
        self.cache.restart_at(self.last.map_or(0, |last| last.event));
        Ok(())
    }
}
