//! Sketches, estimates and extrapolated extremes come from Hive 4.0.1's Java classes, unless a test says otherwise.

use skep_idl::hive::{
    BinaryColumnStatsData, BooleanColumnStatsData, ColumnStatisticsData as Data, Date, DateColumnStatsData, Decimal,
    DecimalColumnStatsData, DoubleColumnStatsData, LongColumnStatsData, StringColumnStatsData, Timestamp,
    TimestampColumnStatsData,
};

use super::*;

const SPARSE_0_TO_3: &str = "484c4ca00303c1d7cdbb0480d0f7d6fbffffffff01c0d2a0e006";
const SPARSE_2_TO_6: &str = "484c4ca0040486f6819901bbd7f2b705c3a7aeacfbffffffff01bdb2a295feffffffff01";
const DENSE_0_TO_1000: &str = "484c4c54b40764444747745868765a7e98867b757446";
const DENSE_500_TO_2000: &str = "484c4c54ec09756455e766445876577e97875b798586";
const DENSE_0_TO_2000: &str = "484c4c548b0e756457e7765868765a7e98877b798586";

fn hex(text: &str) -> Bytes {
    (0..text.len()).step_by(2).map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap()).collect()
}

/// SplitMix64, which the Java sketches were fed with too.
fn hash(value: u64) -> u64 {
    let mixed = (value + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

fn dense(precision: u8, values: std::ops::Range<u64>) -> HyperLogLog {
    let mut ranks = vec![0; 1 << precision];
    for hash in values.map(hash) {
        let rank = &mut ranks[hash as usize % (1 << precision)];
        *rank = ((hash >> precision).trailing_zeros() as u8 + 1).max(*rank);
    }
    HyperLogLog::decode(&[b"HLL".as_slice(), &[precision << 4 | 7, 0], &ranks].concat()).unwrap()
}

fn column(stats_data: Data) -> ColumnStatisticsObj {
    ColumnStatisticsObj { col_name: "c".into(), col_type: "t".into(), stats_data }
}

macro_rules! ranged {
    ($name:ident, $variant:ident, $data:ident, $bound:ty, $convert:expr) => {
        fn $name(low: $bound, high: $bound, num_nulls: i64, num_d_vs: i64) -> ColumnStatisticsObj {
            let (low_value, high_value) = (Some(low).map($convert), Some(high).map($convert));
            column(Data::$variant($data { low_value, high_value, num_nulls, num_d_vs, ..Default::default() }))
        }
    };
}
ranged!(long, LongStats, LongColumnStatsData, i64, i64::from);
ranged!(double, DoubleStats, DoubleColumnStatsData, f64, f64::from);
ranged!(date, DateStats, DateColumnStatsData, i64, |days_since_epoch| Date { days_since_epoch });
ranged!(timestamp, TimestampStats, TimestampColumnStatsData, i64, |seconds| Timestamp { seconds_since_epoch: seconds });
ranged!(padded_decimal, DecimalStats, DecimalColumnStatsData, (i128, i16), |(unscaled, scale)| Decimal {
    unscaled: unscaled.to_be_bytes().to_vec().into(),
    scale
});

fn decimal(low: (i128, i16), high: (i128, i16)) -> ColumnStatisticsObj {
    as_stored(padded_decimal(low, high, 0, 1))
}

fn string(max_col_len: i64, avg_col_len: f64, num_nulls: i64, num_d_vs: i64) -> ColumnStatisticsObj {
    column(Data::StringStats(StringColumnStatsData {
        max_col_len,
        avg_col_len,
        num_nulls,
        num_d_vs,
        bit_vectors: None,
    }))
}

fn binary(max_col_len: i64, avg_col_len: f64, num_nulls: i64) -> ColumnStatisticsObj {
    column(Data::BinaryStats(BinaryColumnStatsData { max_col_len, avg_col_len, num_nulls, bit_vectors: None }))
}

fn boolean(num_trues: i64, num_falses: i64, num_nulls: i64) -> ColumnStatisticsObj {
    column(Data::BooleanStats(BooleanColumnStatsData { num_trues, num_falses, num_nulls, bit_vectors: None }))
}

fn sketched(num_d_vs: i64, sketch: Option<&str>) -> ColumnStatisticsObj {
    column(Data::LongStats(LongColumnStatsData { num_d_vs, bit_vectors: sketch.map(hex), ..Default::default() }))
}

#[test]
fn every_kind_merges() {
    for (old, new, merged) in [
        (string(9, 2.5, 1, 7), string(4, 3.5, 2, 5), string(9, 3.5, 3, 7)),
        (binary(9, 2.5, 1), binary(4, 3.5, 2), binary(9, 3.5, 3)),
        (boolean(1, 2, 3), boolean(10, 20, i64::MAX), boolean(11, 22, i64::MAX)),
        (long(-1, 5, 1, 4), long(2, 9, 2, 3), long(-1, 9, 3, 4)),
        (long(-1, 5, 1, 4), sketched(0, None), long(-1, 5, 1, 4)),
        (date(-1, 5, 1, 4), date(2, 9, 2, 3), date(-1, 9, 3, 4)),
        (timestamp(2, 9, 2, 3), timestamp(-1, 5, 1, 4), timestamp(-1, 9, 3, 4)),
        (double(-1.5, 5.0, 1, 4), double(-0.5, 9.5, 2, 3), double(-1.5, 9.5, 3, 4)),
        (long(1, 2, 3, 2), timestamp(4, 5, 6, 1), timestamp(4, 5, 6, 1)),
    ] {
        assert_eq!(merge(&old, new), merged);
    }
}

/// Hive compares their bytes and scales instead.
#[test]
fn decimals_compare_by_value() {
    let most = 10_i128.pow(38) - 1;
    assert_eq!(merge(&decimal((-2, 0), (128, 0)), decimal((-199, 2), (1279, 1))), decimal((-2, 0), (128, 0)));
    assert_eq!(
        merge(&decimal((-most, 38), (most, 38)), decimal((-most, 0), (1, i16::MIN))),
        decimal((-most, 0), (1, i16::MIN))
    );
}

#[test]
fn sketches_are_united() {
    let merged = merge(&sketched(1, Some(DENSE_0_TO_1000)), sketched(1, Some(DENSE_500_TO_2000)));
    assert_eq!(merged, sketched(1803, Some(DENSE_0_TO_2000)));

    let merged = merge(&sketched(3, Some(SPARSE_0_TO_3)), sketched(4, Some(SPARSE_2_TO_6)));
    assert_eq!(Summary::from(&merged.stats_data).distinct, 6);
    assert_eq!(merge(&merged, sketched(3, Some(SPARSE_0_TO_3))), merged);
}

#[test]
fn a_sparse_sketch_fills_the_registers_of_a_dense_one() {
    let sparse = HyperLogLog::decode(&hex(SPARSE_2_TO_6)).unwrap();
    assert_eq!(sparse.union(dense(10, 6..50)).encode(), dense(10, 2..50).encode());
}

#[test]
fn estimates_are_hives() {
    for (values, estimate) in
        [(0, 1), (200, 196), (800, 819), (1000, 994), (2500, 2521), (5000, 5104), (100_000, 102_187)]
    {
        assert_eq!(dense(10, 0..values).estimate(), estimate);
    }
    assert_eq!(dense(10, 0..2000).union(dense(14, 1000..4000)).estimate(), 4066);
    assert_eq!(dense(14, 1000..4000).union(dense(10, 0..2000)).estimate(), 4066);
}

#[test]
fn without_two_sketches_the_larger_count_stands() {
    let flajolet_martin = Some("464d010007000000");
    for (old, new, merged) in [
        (sketched(9, Some(SPARSE_0_TO_3)), sketched(2, None), sketched(3, Some(SPARSE_0_TO_3))),
        (sketched(9, None), sketched(4, Some(SPARSE_2_TO_6)), sketched(9, Some(SPARSE_2_TO_6))),
        (sketched(9, None), sketched(2, Some("")), sketched(9, None)),
        (sketched(9, Some(SPARSE_0_TO_3)), sketched(2, flajolet_martin), sketched(9, flajolet_martin)),
        (sketched(9, Some("484c4c")), sketched(4, Some(SPARSE_2_TO_6)), sketched(9, Some(SPARSE_2_TO_6))),
    ] {
        assert_eq!(merge(&old, new), merged);
    }
}

#[test]
fn a_damaged_sketch_is_refused_or_stays_readable() {
    for sound in [hex(SPARSE_2_TO_6), hex(DENSE_0_TO_1000)] {
        for at in 0..sound.len() {
            assert!(HyperLogLog::decode(&sound[..at]).is_none());
            for byte in [0x00, 0x40, 0x47, 0x7f, 0x80, 0xf0, 0xff] {
                let mut damaged = sound.to_vec();
                damaged[at] = byte;
                if let Some(sketch) = HyperLogLog::decode(&damaged) {
                    let union = sketch.union(HyperLogLog::decode(&sound).unwrap());
                    assert_eq!(HyperLogLog::decode(&union.encode()).unwrap().estimate(), union.estimate());
                }
            }
        }
    }
}

#[test]
fn a_histogram_is_stored_but_not_merged() {
    let with_histogram =
        column(Data::LongStats(LongColumnStatsData { histogram: Some(hex("0501")), ..Default::default() }));
    assert_eq!(as_stored(with_histogram.clone()), with_histogram);
    assert_eq!(merge(&sketched(0, None), with_histogram), sketched(0, None));
}

#[test]
fn storing_lowers_names_and_keeps_the_kind() {
    for sent in [long(1, 2, 3, 2), timestamp(1, 2, 3, 2)] {
        let named = |name: &'static str, hive_type: &'static str| ColumnStatisticsObj {
            col_name: name.into(),
            col_type: hive_type.into(),
            ..sent.clone()
        };
        assert_eq!(as_stored(named("At", "TIMESTAMP")), named("at", "timestamp"));
    }
    assert_eq!(as_stored(sketched(1, Some("484c"))), sketched(1, None));
    let Data::DecimalStats(stored) = decimal((-128, 0), (128, 0)).stats_data else { panic!() };
    assert_eq!((stored.low_value.unwrap().unscaled, stored.high_value.unwrap().unscaled), (hex("80"), hex("0080")));
}

#[test]
fn all_partitions_or_a_single_one_are_not_extrapolated() {
    assert_eq!(aggregate(&[]), None);
    assert_eq!(aggregate(&[None, None]), None);
    assert_eq!(aggregate(&[Some(&long(1, 4, 1, 9)), Some(&long(2, 5, 2, 3))]), Some(long(1, 5, 3, 5)));
    assert_eq!(aggregate(&[None, Some(&string(4, 2.5, 1, 3)), None]), Some(string(4, 2.5, 1, 3)));
    assert_eq!(aggregate(&[Some(&sketched(3, Some(SPARSE_0_TO_3)))]), Some(sketched(3, None)));
    assert_eq!(aggregate(&[Some(&date(1, 4, 1, 2)), Some(&long(0, 9, 2, 3))]), Some(date(1, 4, 1, 2)));
}

#[test]
fn missing_partitions_are_extrapolated() {
    let (small, large) = (long(10, 50, 2, 5), long(21, 91, 3, 12));
    assert_eq!(aggregate(&[None, Some(&small), None, None, Some(&large), None]), Some(long(7, 104, 12, 14)));
    assert_eq!(aggregate(&[None, Some(&large), None, None, Some(&small), None]), Some(long(7, 104, 12, 14)));
    let ten_million = (10_000_000, 0);
    for (second, third, whole) in [
        (double(1.5, 9.5, 0, 1), double(2.25, 7.0, 0, 1), double(0.75, 12.0, 0, 1)),
        (string(9, 2.5, 0, 1), string(4, 3.5, 0, 1), string(14, 4.5, 0, 1)),
        (boolean(1, 4, 0), boolean(2, 6, 1), boolean(4, 20, 0)),
        (decimal((150, 2), (535, 1)), decimal((225, 2), (7, 0)), decimal((75, 2), (1000, 1))),
        (decimal((150, 2), ten_million), decimal((225, 2), (20_000_000, 0)), decimal((75, 2), (30, -6))),
    ] {
        assert_eq!(aggregate(&[None, Some(&second), Some(&third), None]), Some(whole));
    }
}

/// Hive's numbers wrap around here.
#[test]
fn an_extrapolation_that_overflows_keeps_the_known_extreme() {
    let widest = long(i64::MIN, i64::MAX, 0, i64::MAX);
    assert_eq!(aggregate(&[Some(&long(0, 0, 0, 1)), Some(&widest), None]), Some(widest));
    let widest = double(f64::NEG_INFINITY, f64::MAX, 0, 1);
    assert_eq!(aggregate(&[Some(&double(0.0, 0.0, 0, 1)), Some(&widest), None]), Some(widest));
    let widest = decimal((-1, i16::MIN), (1, i16::MIN));
    assert_eq!(aggregate(&[Some(&decimal((0, 0), (0, 0))), Some(&widest), None]), Some(widest));
}
