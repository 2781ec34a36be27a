//! One column's statistics over many partitions, as Hive computes them on its default settings: without sketches.

use skep_idl::hive::ColumnStatisticsObj;

use super::bound::Bound;
use super::summary::Summary;

/// Takes one entry for each requested partition, in the request's order, which the extrapolation follows.
/// Statistics of another kind than the first count as missing.
pub(crate) fn aggregate(partitions: &[Option<&ColumnStatisticsObj>]) -> Option<ColumnStatisticsObj> {
    let first = partitions.iter().flatten().next()?;
    let kind = Summary::from(&first.stats_data).kind;
    let known: Vec<(usize, Summary)> = partitions
        .iter()
        .enumerate()
        .filter_map(|(position, statistics)| Some((position, Summary::from(&(*statistics)?.stats_data))))
        .filter(|(_, summary)| summary.kind == kind)
        .collect();

    let mut total = known.iter().fold(Summary { kind, ..Summary::default() }, |total, (_, next)| total.combine(next));
    if (2..partitions.len()).contains(&known.len()) {
        total = Sample { known: &known, partitions: partitions.len() }.extrapolate(total);
    }
    if let (Some(Bound::Integer(low)), Some(Bound::Integer(high))) = (&total.low, &total.high)
        && low <= high
    {
        total.distinct = total.distinct.min(high.saturating_sub(*low).saturating_add(1));
    }
    Some(ColumnStatisticsObj {
        col_name: first.col_name.clone(),
        col_type: first.col_type.clone(),
        stats_data: total.into(),
    })
}

/// The partitions that have statistics, by position, out of a larger number.
struct Sample<'a> {
    known: &'a [(usize, Summary)],
    partitions: usize,
}

#[derive(Clone, Copy)]
enum Extreme {
    Lowest,
    Highest,
}

impl Sample<'_> {
    fn extrapolate(&self, total: Summary) -> Summary {
        // Hive divides first, and so rounds down to a multiple of the number of partitions.
        let scaled = |sum: i64| (sum / self.known.len() as i64).saturating_mul(self.partitions as i64);
        let highest = |field: fn(&Summary) -> i64| {
            self.extreme(Extreme::Highest, |summary| Some(Bound::Integer(field(summary))))?.integer()
        };
        Summary {
            low: self.extreme(Extreme::Lowest, |summary| summary.low.clone()),
            high: self.extreme(Extreme::Highest, |summary| summary.high.clone()),
            nulls: scaled(total.nulls),
            trues: scaled(total.trues),
            falses: scaled(total.falses),
            distinct: highest(|summary| summary.distinct).unwrap_or(total.distinct),
            max_length: highest(|summary| summary.max_length).unwrap_or(total.max_length),
            average_length: self
                .extreme(Extreme::Highest, |summary| Some(Bound::Double(summary.average_length)))
                .map_or(total.average_length, |length| length.to_f64()),
            ..total
        }
    }

    /// Draws a line through a field's least and greatest values, and follows it to the first or last partition.
    /// None if any partition lacks the field.
    fn extreme(&self, extreme: Extreme, field: impl Fn(&Summary) -> Option<Bound>) -> Option<Bound> {
        let points: Vec<(usize, Bound)> =
            self.known.iter().map(|(position, summary)| Some((*position, field(summary)?))).collect::<Option<_>>()?;
        let least = points.iter().min_by(|left, right| left.1.compare(&right.1))?;
        let greatest = points.iter().max_by(|left, right| left.1.compare(&right.1))?;
        let ((start, from), (end, through)) = match extreme {
            Extreme::Lowest => (greatest, least),
            Extreme::Highest => (least, greatest),
        };
        let reach = if start < end { self.partitions - 1 - start } else { *start };
        Some(extend(from, through, start.abs_diff(*end), reach).unwrap_or_else(|| through.clone()))
    }
}

/// The value `reach` steps after `from`, on a line that meets `through` after `steps`. None if it does not fit.
fn extend(from: &Bound, through: &Bound, steps: usize, reach: usize) -> Option<Bound> {
    if let (Bound::Integer(from), Bound::Integer(through)) = (from, through) {
        let rise = (i128::from(*through) - i128::from(*from)).checked_mul(reach as i128)?.checked_div(steps as i128)?;
        return i64::try_from(rise.checked_add((*from).into())?).ok().map(Bound::Integer);
    }
    let value = from.to_f64() + (through.to_f64() - from.to_f64()) * reach as f64 / steps as f64;
    match from {
        Bound::Decimal(_) => Bound::decimal_from_f64(value),
        _ => value.is_finite().then_some(Bound::Double(value)),
    }
}
