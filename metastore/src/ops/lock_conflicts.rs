//! Which locks keep each other out.

use std::collections::HashMap;

use skep_idl::hive::LockType;

use crate::store::locks::LockRow;

/// A database, a table in it and a partition of that. An empty name stands for the whole of the level above.
type Scope<'a> = (&'a str, &'a str, &'a str);

/// Finds what a part waits for without comparing it with every other: a query may lock thousands of partitions.
///
/// Of the parts of one mode in one scope, only the oldest can matter.
#[derive(Default)]
pub(super) struct Queue<'a> {
    exactly_on: HashMap<(Scope<'a>, i32), &'a LockRow>,
    below: HashMap<(Scope<'a>, i32), &'a LockRow>,
}

impl<'a> Queue<'a> {
    pub(super) fn of(parts: &'a [LockRow]) -> Self {
        let mut queue = Self::default();
        for part in parts {
            let keep_oldest = |index: &mut HashMap<_, &'a LockRow>, scope| {
                let oldest = index.entry((scope, part.mode)).or_insert(part);
                *oldest = std::cmp::min_by_key(*oldest, part, |part| (part.id, part.part));
            };
            keep_oldest(&mut queue.exactly_on, scope(part));
            above(part).for_each(|scope| keep_oldest(&mut queue.below, scope));
        }
        queue
    }

    /// The oldest part of an earlier lock that `part` conflicts with.
    pub(super) fn blocker(&self, part: &'a LockRow) -> Option<&'a LockRow> {
        let modes = LockType::SHARED_READ.inner()..=LockType::EXCL_WRITE.inner();
        let overlapping = modes.flat_map(|mode| {
            let enclosing =
                above(part).chain([scope(part)]).filter_map(move |scope| self.exactly_on.get(&(scope, mode)));
            enclosing.chain(self.below.get(&(scope(part), mode)))
        });
        overlapping
            .copied()
            .filter(|other| other.id < part.id && conflict(part, other))
            .min_by_key(|other| (other.id, other.part))
    }
}

fn scope(part: &LockRow) -> Scope<'_> {
    (&part.database_name, &part.table_name, if part.table_name.is_empty() { "" } else { &part.partition_name })
}

fn above(part: &LockRow) -> impl Iterator<Item = Scope<'_>> {
    let own @ (database, table, _) = scope(part);
    [(database, "", ""), (database, table, "")].into_iter().take_while(move |scope| *scope != own)
}

pub(super) fn conflict(one: &LockRow, other: &LockRow) -> bool {
    let meet = |one: &str, other: &str| one.is_empty() || other.is_empty() || one == other;
    let overlap = (&one.catalog_name, &one.database_name) == (&other.catalog_name, &other.database_name)
        && meet(&one.table_name, &other.table_name)
        && meet(&one.partition_name, &other.partition_name);
    let excludes = |strong: &LockRow, weak: &LockRow| match (LockType::from(strong.mode), LockType::from(weak.mode)) {
        // Reading a database only keeps it from being dropped.
        (LockType::EXCLUSIVE, LockType::SHARED_READ) => !weak.table_name.is_empty() || strong.table_name.is_empty(),
        (LockType::EXCLUSIVE, _) => true,
        (LockType::EXCL_WRITE, weak) => weak != LockType::SHARED_READ,
        _ => false,
    };
    overlap && (excludes(one, other) || excludes(other, one))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_queue_finds_what_comparing_every_pair_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let part = |id| {
                let (table, partition) =
                    [("", ""), ("a", ""), ("b", ""), ("a", "p=1"), ("a", "p=2")][random.usize(..5)];
                let (table_name, partition_name) = (table.into(), partition.into());
                LockRow { id, table_name, partition_name, mode: random.i32(1..=4), ..LockRow::default() }
            };
            let parts: Vec<LockRow> = (1..8).map(part).collect();
            let queue = Queue::of(&parts);
            for part in &parts {
                let expected = parts.iter().find(|other| other.id < part.id && conflict(part, other));
                assert_eq!(queue.blocker(part).map(|other| other.id), expected.map(|other| other.id));
            }
        }
    }
}
