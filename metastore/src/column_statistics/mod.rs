//! The arithmetic of column statistics: storing, merging, and aggregating over partitions.

mod aggregation;
mod bias;
mod bound;
mod hyperloglog;
mod summary;
#[cfg(test)]
mod tests;

use bytes::Bytes;
use skep_idl::hive::ColumnStatisticsObj;

pub(crate) use aggregation::aggregate;
use bound::Bound;
use hyperloglog::HyperLogLog;
use summary::Summary;

/// What Hive's own tables hold in place of a missing sketch.
const NO_SKETCH: &[u8] = b"HL";

/// The form in which statistics are stored. Their kind stays as sent, whatever the column's type:
/// Trino describes timestamps with `longStats`.
pub(crate) fn as_stored(statistics: ColumnStatisticsObj) -> ColumnStatisticsObj {
    let mut summary = Summary::from(&statistics.stats_data);
    summary.low = summary.low.map(Bound::shortened);
    summary.high = summary.high.map(Bound::shortened);
    summary.sketch = summary.sketch.filter(|sketch| sketch != NO_SKETCH);
    summary.histogram = summary.histogram.filter(|histogram| !histogram.is_empty());
    ColumnStatisticsObj {
        col_name: statistics.col_name.to_lowercase().into(),
        col_type: statistics.col_type.to_lowercase().into(),
        stats_data: summary.into(),
    }
}

/// The statistics of the rows behind `old` and `new` together. Those of another kind replace the old ones.
///
/// The result has no histogram: either side's would describe only part of the rows.
pub(crate) fn merge(old: &ColumnStatisticsObj, new: ColumnStatisticsObj) -> ColumnStatisticsObj {
    let (stored, added) = (Summary::from(&old.stats_data), Summary::from(&new.stats_data));
    if stored.kind != added.kind {
        return new;
    }
    let (distinct, sketch) = merge_distinct(&stored, &added);
    ColumnStatisticsObj { stats_data: Summary { distinct, sketch, ..added.combine(&stored) }.into(), ..new }
}

fn merge_distinct(old: &Summary, new: &Summary) -> (i64, Option<Bytes>) {
    let sketch_of = |summary: &Summary| summary.sketch.clone().filter(|sketch| !sketch.is_empty());
    let (old_bytes, new_bytes) = (sketch_of(old), sketch_of(new));
    let old_sketch = old_bytes.as_deref().and_then(HyperLogLog::decode);
    let Some(new_bytes) = new_bytes else {
        return (new.distinct.max(old_sketch.map_or(old.distinct, |sketch| sketch.estimate())), old_bytes);
    };
    match old_sketch.zip(HyperLogLog::decode(&new_bytes)) {
        Some((old, new)) => {
            let union = old.union(new);
            (union.estimate(), Some(union.encode().into()))
        }
        None => (old.distinct.max(new.distinct), Some(new_bytes)),
    }
}
