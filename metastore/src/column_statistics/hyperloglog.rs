//! Hive's HyperLogLog sketches of distinct values.
//!
//! The bytes are `HLL`; one byte with the precision (high four bits) and the register width (low three, 0 if sparse);
//! the estimate as a varint; then packed registers, or a count and the differences between sparse entries.

use std::collections::BTreeMap;

use super::bias;

const MAGIC: &[u8] = b"HLL";
const MIN_PRECISION: u8 = 4;
/// A sparse entry is this many low bits of a hash, followed by its rank.
const KEY_BITS: u32 = 25;
const RANK_BITS: u32 = 6;
/// The width that stands for whole bytes.
const UNPACKED: u8 = 7;
/// Java's registers are signed bytes.
const MAX_RANK: u8 = 127;
/// For each precision from 4, the count up to which counting empty registers is the better estimate.
const LINEAR_LIMITS: [i64; 12] = [10, 20, 40, 80, 220, 400, 900, 1800, 3100, 6500, 15500, 20000];

pub(super) struct HyperLogLog {
    /// From 4 to 15. A dense sketch has two to this power of registers.
    precision: u8,
    registers: Registers,
}

enum Registers {
    Sparse(BTreeMap<u32, u8>),
    Dense(Vec<u8>),
}

impl HyperLogLog {
    /// None for malformed bytes, and for Hive's other sketch, Flajolet-Martin.
    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let (header, mut rest) = bytes.strip_prefix(MAGIC)?.split_first()?;
        let precision = Some(header >> 4).filter(|precision| *precision >= MIN_PRECISION)?;
        read_varint(&mut rest)?;
        let registers = match header & 7 {
            0 => Registers::Sparse(read_sparse(rest, precision)?),
            width => Registers::Dense(read_dense(rest, precision, bits_of(width))?),
        };
        Some(Self { precision, registers })
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let width = match &self.registers {
            Registers::Sparse(_) => 0,
            Registers::Dense(ranks) => ranks.iter().fold(1, |all, rank| all | rank).ilog2() as u8 + 1,
        };
        let mut bytes = [MAGIC, &[self.precision << 4 | width]].concat();
        write_varint(&mut bytes, self.estimate().unsigned_abs());
        match &self.registers {
            Registers::Sparse(entries) => write_sparse(&mut bytes, entries),
            Registers::Dense(ranks) => write_dense(&mut bytes, ranks, bits_of(width)),
        }
        bytes
    }

    /// The result has the lower of the two precisions.
    pub(super) fn union(self, other: Self) -> Self {
        let precision = self.precision.min(other.precision);
        if let (Registers::Sparse(left), Registers::Sparse(right)) = (&self.registers, &other.registers)
            && self.precision == other.precision
        {
            let mut entries = left.clone();
            right.iter().for_each(|(key, rank)| raise(entries.entry(*key).or_default(), *rank));
            // Hive turns dense where five bytes an entry outweigh six bits a register.
            if entries.len() <= (6 << precision) / 8 / 5 {
                return Self { precision, registers: Registers::Sparse(entries) };
            }
        }
        let mut ranks = vec![0; 1 << precision];
        self.add_to(&mut ranks, precision);
        other.add_to(&mut ranks, precision);
        Self { precision, registers: Registers::Dense(ranks) }
    }

    fn add_to(&self, ranks: &mut [u8], precision: u8) {
        let mut add = |key: usize, rank: u8| {
            // Index bits that the lower precision gives up become the first bits that the rank counts.
            let rank = match (key % (1 << self.precision)) >> precision {
                _ if rank == 0 => 0,
                0 => (rank + (self.precision - precision)).min(MAX_RANK),
                freed => freed.trailing_zeros() as u8 + 1,
            };
            raise(&mut ranks[key % (1 << precision)], rank);
        };
        match &self.registers {
            Registers::Sparse(entries) => entries.iter().for_each(|(key, rank)| add(*key as usize, *rank)),
            Registers::Dense(own) => own.iter().enumerate().for_each(|(index, rank)| add(index, *rank)),
        }
    }

    /// Hive never estimates less than one.
    pub(super) fn estimate(&self) -> i64 {
        match &self.registers {
            Registers::Sparse(entries) => linear_count(1 << KEY_BITS, (1 << KEY_BITS) - entries.len()),
            Registers::Dense(ranks) => self.estimate_dense(ranks),
        }
        .max(1)
    }

    fn estimate_dense(&self, ranks: &[u8]) -> i64 {
        let empty = ranks.iter().filter(|rank| **rank == 0).count();
        if empty > 0 {
            let count = linear_count(ranks.len(), empty);
            if count < LINEAR_LIMITS[usize::from(self.precision - MIN_PRECISION)] {
                return count;
            }
        }
        // Single precision, to round as Hive does.
        let size = ranks.len() as f32;
        let factor = 0.7213 / (1.0 + 1.079 / size) * size * size;
        let sum: f64 = ranks.iter().map(|rank| 0.5_f64.powi((*rank).into())).sum();
        let raw = (f64::from(factor) * (1.0 / sum)) as i64;
        if raw <= 5 << self.precision { raw - bias::of(raw, ranks.len()) } else { raw }
    }
}

fn raise(register: &mut u8, rank: u8) {
    *register = rank.max(*register);
}

fn linear_count(slots: usize, empty: usize) -> i64 {
    (slots as f64 * (slots as f64 / empty as f64).ln()).round() as i64
}

fn bits_of(width: u8) -> usize {
    if width == UNPACKED { 8 } else { width.into() }
}

fn read_sparse(mut bytes: &[u8], precision: u8) -> Option<BTreeMap<u32, u8>> {
    // Hive turns dense long before there are as many entries as registers.
    let count = read_varint(&mut bytes).filter(|count| *count <= 1 << precision)?;
    let mut entries = BTreeMap::new();
    let mut entry = 0_u32;
    for _ in 0..count {
        // Hive 4 writes entries unsorted, so a difference may be negative.
        entry = entry.wrapping_add(read_varint(&mut bytes)? as u32);
        let key = Some(entry >> RANK_BITS).filter(|key| *key < 1 << KEY_BITS)?;
        raise(entries.entry(key).or_default(), (entry % (1 << RANK_BITS)) as u8);
    }
    Some(entries)
}

fn write_sparse(bytes: &mut Vec<u8>, entries: &BTreeMap<u32, u8>) {
    write_varint(bytes, entries.len() as u64);
    let mut previous = 0;
    for (key, rank) in entries {
        let entry = key << RANK_BITS | u32::from(*rank);
        write_varint(bytes, (entry - previous).into());
        previous = entry;
    }
}

fn read_dense(bytes: &[u8], precision: u8, bits: usize) -> Option<Vec<u8>> {
    let bit = |position: usize| Some(bytes.get(position / 8)? >> (7 - position % 8) & 1);
    let rank = |index: usize| (index * bits..(index + 1) * bits).try_fold(0, |rank, at| Some(rank << 1 | bit(at)?));
    (0..1 << precision).map(|index| rank(index).filter(|rank| *rank <= MAX_RANK)).collect()
}

fn write_dense(bytes: &mut Vec<u8>, ranks: &[u8], bits: usize) {
    // Eight registers fill a whole number of bytes.
    for group in ranks.chunks(8) {
        let packed = group.iter().fold(0, |packed, rank| packed << bits | u64::from(*rank));
        bytes.extend(&packed.to_be_bytes()[8 - bits..]);
    }
}

fn read_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

fn write_varint(bytes: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}
