//! Proves the cache fresh. One query for new events serves every read that was waiting when it was sent.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::Db;
use super::cache::Cache;
use super::events::{self, Change};
use super::link::{Link, Slot};
use crate::error::{Error, Result};

const QUEUE_LENGTH: usize = 16 * 1024;
const EVENTS_A_QUERY: i64 = 4096;
/// Further behind than this many queries, starting afresh is cheaper than catching up.
const MAX_QUERIES: usize = 8;

pub(super) struct Freshness {
    link: Arc<Link>,
    queue: mpsc::Sender<oneshot::Sender<Result<()>>>,
}

impl Freshness {
    pub(super) fn start(link: Arc<Link>, cache: Arc<Cache>) -> Result<Self> {
        let (queue, mut waiting) = mpsc::channel::<oneshot::Sender<Result<()>>>(QUEUE_LENGTH);
        let shared = link.clone();
        super::spawn_thread("store-freshness", move || {
            let (mut follower, mut slot) = (Follower { link: shared, cache, last: None }, Slot::default());
            // If this fails, the first reader's call tries again and reports it.
            let _ = follower.catch_up(&mut slot);
            let mut readers = Vec::new();
            while waiting.blocking_recv_many(&mut readers, QUEUE_LENGTH) > 0 {
                let outcome = follower.catch_up(&mut slot);
                for reader in readers.drain(..) {
                    // Nobody to tell if the reader has gone.
                    let _ = reader.send(outcome.clone());
                }
            }
        })?;
        Ok(Self { link, queue })
    }

    /// Returns once the cache knows of every change that was committed before this call.
    pub(super) async fn catch_up(&self) -> Result<()> {
        let asking = async {
            let stopped = || Error::Unavailable("its cache has stopped".into());
            let (reply, outcome) = oneshot::channel();
            self.queue.send(reply).await.map_err(|_| stopped())?;
            outcome.await.unwrap_or_else(|_| Err(stopped()))
        };
        tokio::select! {
            biased;
            outcome = asking => outcome,
            cause = self.link.lost() => Err(cause),
        }
    }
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
