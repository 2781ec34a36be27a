//! Lines up the changes to each table, so that this process's own writers never race one another.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Mutex as Line, OwnedMutexGuard};

use crate::metastore::TableName;
use crate::names::folded;

type Key = (String, String);

/// A line exists only while somebody is in it.
#[derive(Default)]
pub(crate) struct Queues(Mutex<HashMap<Key, Arc<Line<()>>>>);

/// A place in one line, which is given up on drop.
pub(crate) struct Place<'a> {
    queues: &'a Queues,
    key: Key,
    line: Option<Arc<Line<()>>>,
    at_the_front: Option<OwnedMutexGuard<()>>,
}

impl Queues {
    /// Waits to be first for all of `names`. Lines are joined in one order, so two callers cannot deadlock.
    pub(crate) async fn turn(&self, names: &[TableName]) -> Vec<Place<'_>> {
        let mut places = Vec::with_capacity(names.len());
        for key in names.iter().map(folded).collect::<BTreeSet<_>>() {
            let line = self.0.lock().entry(key.clone()).or_default().clone();
            let mut place = Place { queues: self, key, line: Some(line.clone()), at_the_front: None };
            place.at_the_front = Some(line.lock_owned().await);
            places.push(place);
        }
        places
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut lines = self.queues.0.lock();
        (self.at_the_front, self.line) = (None, None);
        if lines.get(&self.key).is_some_and(|line| Arc::strong_count(line) == 1) {
            lines.remove(&self.key);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::time::timeout;

    use super::*;

    fn named(tables: &[&str]) -> Vec<TableName> {
        tables.iter().map(|table| TableName { database: "d".into(), table: (*table).into() }).collect()
    }

    #[tokio::test]
    async fn a_name_has_one_holder_and_leaves_nothing_behind() {
        let queues = Queues::default();
        let held = queues.turn(&named(&["b"])).await;
        assert!(timeout(Duration::ZERO, queues.turn(&named(&["a", "B"]))).await.is_err());
        assert!(timeout(Duration::ZERO, queues.turn(&named(&["a"]))).await.is_ok());
        drop(held);
        assert!(queues.0.lock().is_empty());
    }
}
