//! The stretches of an index that a filter can match. They may hold more than its matches, never less.

use super::Filter;
use crate::partition_value::AFTER_ALL;

/// Each range costs a query. Beyond this many, one wide range is cheaper.
const MAX_RANGES: usize = 1000;

/// Both ends are included.
pub(crate) type Range = (Vec<u8>, Vec<u8>);

/// The ranges of one key, ascending and apart. `None` is everything, for a condition too.
pub(super) fn of<Condition>(
    filter: &Filter<Condition>,
    bounds: &impl Fn(&Condition) -> Option<Range>,
) -> Option<Vec<Range>> {
    match filter {
        Filter::Is(condition) => bounds(condition).map(|range| vec![range]),
        Filter::All(parts) => parts.iter().filter_map(|part| of(part, bounds)).reduce(intersection),
        Filter::Any(parts) => {
            Some(union(parts.iter().map(|part| of(part, bounds)).collect::<Option<Vec<_>>>()?.concat()))
        }
    }
}

/// Joins the ranges of each key. A key narrows the search only while those before it have single values.
pub(super) fn of_tuple(mut keys: impl Iterator<Item = Option<Vec<Range>>>) -> Option<Vec<Range>> {
    let mut ranges = keys.next()??;
    while ranges.iter().all(|(low, high)| low == high)
        && let Some(next) = keys.next().flatten().filter(|next| next.len() * ranges.len() <= MAX_RANGES)
    {
        let extend = |(start, _): &Range| {
            next.iter().map(|(low, high)| ([&start[..], low].concat(), [&start[..], high].concat())).collect::<Vec<_>>()
        };
        ranges = ranges.iter().flat_map(extend).collect();
    }
    // The keys that follow may have any value.
    ranges.iter_mut().for_each(|(_, high)| high.push(AFTER_ALL));
    Some(ranges)
}

fn intersection(one: Vec<Range>, other: Vec<Range>) -> Vec<Range> {
    let (mut one, mut other) = (one.into_iter().peekable(), other.into_iter().peekable());
    let mut common = Vec::new();
    while let (Some(first), Some(second)) = (one.peek(), other.peek()) {
        let (low, high) = ((&first.0).max(&second.0), (&first.1).min(&second.1));
        if low <= high {
            common.push((low.clone(), high.clone()));
        }
        if first.1 < second.1 {
            one.next()
        } else {
            other.next()
        };
    }
    common
}

fn union(mut ranges: Vec<Range>) -> Vec<Range> {
    ranges.sort();
    let as_one = ranges.len() > MAX_RANGES;
    let mut joined: Vec<Range> = Vec::new();
    for (low, high) in ranges {
        match joined.last_mut() {
            Some((_, end)) if as_one || low <= *end => *end = high.max(std::mem::take(end)),
            _ => joined.push((low, high)),
        }
    }
    joined
}
