//! A column's lowest or highest value.

use std::cmp::Ordering;

use bytes::Bytes;
use skep_idl::hive::Decimal;

#[derive(Clone)]
pub(super) enum Bound {
    Integer(i64),
    Double(f64),
    Decimal(Decimal),
}

impl Bound {
    pub(super) fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Integer(left), Self::Integer(right)) => left.cmp(right),
            (Self::Decimal(left), Self::Decimal(right)) => {
                let scale = left.scale.max(right.scale);
                rescaled(left, scale).cmp(&rescaled(right, scale))
            }
            _ => self.to_f64().total_cmp(&other.to_f64()),
        }
    }

    pub(super) fn integer(&self) -> Option<i64> {
        if let Self::Integer(value) = self { Some(*value) } else { None }
    }

    pub(super) fn into_decimal(self) -> Option<Decimal> {
        if let Self::Decimal(value) = self { Some(value) } else { None }
    }

    pub(super) fn to_f64(&self) -> f64 {
        match self {
            Self::Integer(value) => *value as f64,
            Self::Double(value) => *value,
            // Parsing rounds once, as Java does. Dividing would round twice.
            Self::Decimal(value) => {
                format!("{}e{}", unscaled(value), -i32::from(value.scale)).parse().unwrap_or(f64::NAN)
            }
        }
    }

    /// The decimal that Java reads from its own printing of a double: `100.0`, `1.25E7`. None unless finite.
    pub(super) fn decimal_from_f64(value: f64) -> Option<Self> {
        let text = format!("{value:e}");
        let (mantissa, exponent) = text.split_once('e')?;
        let exponent: i16 = exponent.parse().ok()?;
        let fraction = i16::try_from(mantissa.split_once('.').map_or(0, |(_, digits)| digits.len())).ok()?;
        let scale = if (-3..7).contains(&exponent) { (fraction - exponent).max(1) } else { fraction.max(1) - exponent };
        let digits: i128 = mantissa.replace('.', "").parse().ok()?;
        let padded = digits * 10_i128.pow(u32::try_from(scale - fraction + exponent).ok()?);
        Some(Self::Decimal(Decimal { unscaled: Bytes::copy_from_slice(significant(&padded.to_be_bytes())), scale }))
    }

    /// Drops the bytes of a decimal that only repeat its sign.
    pub(super) fn shortened(self) -> Self {
        match self {
            Self::Decimal(Decimal { unscaled, scale }) => {
                Self::Decimal(Decimal { unscaled: Bytes::copy_from_slice(significant(&unscaled)), scale })
            }
            other => other,
        }
    }
}

/// The shortest form of a big-endian two's complement number.
fn significant(mut bytes: &[u8]) -> &[u8] {
    while let [0x00, 0x00..=0x7f, ..] | [0xff, 0x80..=0xff, ..] = bytes {
        bytes = &bytes[1..];
    }
    if bytes.is_empty() { &[0] } else { bytes }
}

/// Saturates, but only beyond Hive's 38 digits.
fn unscaled(decimal: &Decimal) -> i128 {
    let sign = if decimal.unscaled.first().is_some_and(|byte| *byte >= 0x80) { -1 } else { 0 };
    decimal.unscaled.iter().fold(sign, |value: i128, byte| value.saturating_mul(256).saturating_add((*byte).into()))
}

fn rescaled(decimal: &Decimal, scale: i16) -> i128 {
    unscaled(decimal).saturating_mul(10_i128.saturating_pow(scale.abs_diff(decimal.scale).into()))
}
