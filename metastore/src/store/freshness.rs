//! Proves the cache fresh. One query for new events serves every read that was waiting when it was sent.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::cache::Cache;
use super::connection::connect;
use super::{DatabaseUrl, Db, events};
use crate::error::{Error, Result};

const QUEUE_LENGTH: usize = 16 * 1024;
const EVENTS_A_QUERY: i64 = 4096;
/// Further behind than this many queries, starting afresh is cheaper than catching up.
const MAX_QUERIES: usize = 8;

pub(super) struct Freshness {
    queue: mpsc::Sender<oneshot::Sender<Result<()>>>,
}

impl Freshness {
    /// Blocks while it connects.
    pub(super) fn start(url: DatabaseUrl, cache: Arc<Cache>) -> Result<Self> {
        let mut follower = Follower { url, db: None, cache };
        follower.catch_up()?;
        let (queue, mut waiting) = mpsc::channel::<oneshot::Sender<Result<()>>>(QUEUE_LENGTH);
        super::spawn_thread("store-freshness", move || {
            let mut readers = Vec::new();
            while waiting.blocking_recv_many(&mut readers, QUEUE_LENGTH) > 0 {
                let outcome = follower.catch_up();
                for reader in readers.drain(..) {
                    // Nobody to tell if the reader has gone.
                    let _ = reader.send(outcome.clone());
                }
            }
        })?;
        Ok(Self { queue })
    }

    /// Returns once the cache knows of every change that was committed before this call.
    pub(super) async fn catch_up(&self) -> Result<()> {
        let stopped = || Error::Unavailable("its cache has stopped".into());
        let (reply, outcome) = oneshot::channel();
        self.queue.send(reply).await.map_err(|_| stopped())?;
        outcome.await.unwrap_or_else(|_| Err(stopped()))
    }
}

struct Follower {
    url: DatabaseUrl,
    db: Option<Db>,
    cache: Arc<Cache>,
}

impl Follower {
    fn catch_up(&mut self) -> Result<()> {
        if let Some(db) = &mut self.db
            && follow(db, &self.cache).is_ok()
        {
            return Ok(());
        }
        // A new connection may lead to a restored or promoted database, whose log is not the one that was followed.
        self.db = None;
        let mut db = connect(&self.url)?;
        self.cache.restart_at(events::last_id(&mut db).map_err(super::unavailable)?);
        self.db = Some(db);
        Ok(())
    }
}

fn follow(db: &mut Db, cache: &Cache) -> Result<()> {
    for _ in 0..MAX_QUERIES {
        let known = cache.mark().event;
        let changes = events::changes_after(db, known, EVENTS_A_QUERY)?;
        // Retention always leaves the newest event, so any that it removed unseen show as a gap.
        if changes.first().is_some_and(|&(first, _)| first != known + 1) {
            break;
        }
        cache.follow(&changes);
        if changes.len() < EVENTS_A_QUERY as usize {
            return Ok(());
        }
    }
    cache.restart_at(events::last_id(db)?);
    Ok(())
}
