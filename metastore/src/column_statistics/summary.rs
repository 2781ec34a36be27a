//! One shape for Thrift's eight kinds of statistics, so that each rule is written once.

use bytes::Bytes;
use skep_idl::hive::{
    BinaryColumnStatsData, BooleanColumnStatsData, ColumnStatisticsData as Data, Date, DateColumnStatsData,
    DecimalColumnStatsData, DoubleColumnStatsData, LongColumnStatsData, StringColumnStatsData, Timestamp,
    TimestampColumnStatsData,
};

use super::bound::Bound;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Boolean,
    Long,
    Double,
    String,
    Binary,
    Decimal,
    Date,
    Timestamp,
}

/// Fields that the kind lacks are zero or absent.
#[derive(Clone, Default)]
pub(super) struct Summary {
    pub(super) kind: Kind,
    pub(super) low: Option<Bound>,
    pub(super) high: Option<Bound>,
    pub(super) nulls: i64,
    pub(super) trues: i64,
    pub(super) falses: i64,
    pub(super) distinct: i64,
    pub(super) max_length: i64,
    pub(super) average_length: f64,
    pub(super) sketch: Option<Bytes>,
    pub(super) histogram: Option<Bytes>,
}

impl Summary {
    /// Adds the counts and keeps the extremes. Without row counts, Hive takes the larger average too.
    pub(super) fn combine(self, other: &Self) -> Self {
        Self {
            kind: self.kind,
            low: self.low.into_iter().chain(other.low.clone()).min_by(Bound::compare),
            high: other.high.clone().into_iter().chain(self.high).max_by(Bound::compare),
            nulls: self.nulls.saturating_add(other.nulls),
            trues: self.trues.saturating_add(other.trues),
            falses: self.falses.saturating_add(other.falses),
            distinct: self.distinct.max(other.distinct),
            max_length: self.max_length.max(other.max_length),
            average_length: self.average_length.max(other.average_length),
            sketch: None,
            histogram: None,
        }
    }
}

impl From<&Data> for Summary {
    fn from(data: &Data) -> Self {
        macro_rules! ranged {
            ($kind:ident, $data:ident, $bound:expr) => {
                Self {
                    kind: Kind::$kind,
                    low: $data.low_value.as_ref().map($bound),
                    high: $data.high_value.as_ref().map($bound),
                    nulls: $data.num_nulls,
                    distinct: $data.num_d_vs,
                    sketch: $data.bit_vectors.clone(),
                    histogram: $data.histogram.clone(),
                    ..Self::default()
                }
            };
        }
        match data {
            Data::LongStats(data) => ranged!(Long, data, |value| Bound::Integer(*value)),
            Data::DoubleStats(data) => ranged!(Double, data, |value| Bound::Double(*value)),
            Data::DecimalStats(data) => ranged!(Decimal, data, |value| Bound::Decimal(value.clone())),
            Data::DateStats(data) => ranged!(Date, data, |value| Bound::Integer(value.days_since_epoch)),
            Data::TimestampStats(data) => ranged!(Timestamp, data, |value| Bound::Integer(value.seconds_since_epoch)),
            Data::BooleanStats(data) => Self {
                kind: Kind::Boolean,
                nulls: data.num_nulls,
                trues: data.num_trues,
                falses: data.num_falses,
                ..Self::default()
            },
            Data::StringStats(data) => Self {
                kind: Kind::String,
                nulls: data.num_nulls,
                distinct: data.num_d_vs,
                max_length: data.max_col_len,
                average_length: data.avg_col_len,
                sketch: data.bit_vectors.clone(),
                ..Self::default()
            },
            Data::BinaryStats(data) => Self {
                kind: Kind::Binary,
                nulls: data.num_nulls,
                max_length: data.max_col_len,
                average_length: data.avg_col_len,
                ..Self::default()
            },
        }
    }
}

impl From<Summary> for Data {
    fn from(summary: Summary) -> Self {
        macro_rules! ranged {
            ($data:ident, $value:expr) => {
                $data {
                    low_value: summary.low.and_then($value),
                    high_value: summary.high.and_then($value),
                    num_nulls: summary.nulls,
                    num_d_vs: summary.distinct,
                    bit_vectors: summary.sketch,
                    histogram: summary.histogram,
                }
            };
        }
        let date = |bound: Bound| Some(Date { days_since_epoch: bound.integer()? });
        let timestamp = |bound: Bound| Some(Timestamp { seconds_since_epoch: bound.integer()? });
        match summary.kind {
            Kind::Long => Self::LongStats(ranged!(LongColumnStatsData, |bound| bound.integer())),
            Kind::Double => Self::DoubleStats(ranged!(DoubleColumnStatsData, |bound| Some(bound.to_f64()))),
            Kind::Decimal => Self::DecimalStats(ranged!(DecimalColumnStatsData, Bound::into_decimal)),
            Kind::Date => Self::DateStats(ranged!(DateColumnStatsData, date)),
            Kind::Timestamp => Self::TimestampStats(ranged!(TimestampColumnStatsData, timestamp)),
            Kind::Boolean => Self::BooleanStats(BooleanColumnStatsData {
                num_trues: summary.trues,
                num_falses: summary.falses,
                num_nulls: summary.nulls,
                bit_vectors: None,
            }),
            Kind::String => Self::StringStats(StringColumnStatsData {
                max_col_len: summary.max_length,
                avg_col_len: summary.average_length,
                num_nulls: summary.nulls,
                num_d_vs: summary.distinct,
                bit_vectors: summary.sketch,
            }),
            Kind::Binary => Self::BinaryStats(BinaryColumnStatsData {
                max_col_len: summary.max_length,
                avg_col_len: summary.average_length,
                num_nulls: summary.nulls,
                bit_vectors: None,
            }),
        }
    }
}
