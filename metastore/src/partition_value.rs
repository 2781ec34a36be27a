//! Partition values as their key's type orders them, and the stored bytes that have the same order.

use skep_idl::hive::FieldSchema;

use crate::ops::base_type;
use crate::partition_name::{self, DEFAULT_VALUE};

/// Longer sort keys are cut, and so are the bounds that they are compared with.
const MAX_SORT_KEY_BYTES: usize = 512;

/// Sorts after the first byte of every encoded value.
pub(crate) const AFTER_ALL: u8 = 0xFF;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum KeyType {
    Text,
    Integer,
    Date,
    Timestamp,
    /// One that Hive cannot filter by.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Value {
    /// The default partition of a key that is not text, or text that is not of the key's type.
    Null,
    Number(i128),
    Text(String),
}

impl KeyType {
    pub(crate) fn of(key: &FieldSchema) -> Self {
        match base_type(key).as_str() {
            "string" | "varchar" | "char" => Self::Text,
            "tinyint" | "smallint" | "int" | "bigint" => Self::Integer,
            "date" => Self::Date,
            "timestamp" => Self::Timestamp,
            _ => Self::Other,
        }
    }

    pub(crate) fn read(self, text: &str) -> Value {
        let number = match self {
            Self::Text | Self::Other => return Value::Text(if text.is_empty() { DEFAULT_VALUE } else { text }.into()),
            Self::Integer => text.trim().parse::<i64>().ok().map(i128::from),
            Self::Date => date(text.trim().split([' ', 'T']).next().unwrap_or_default()),
            Self::Timestamp => timestamp(text.trim()),
        };
        number.map_or(Value::Null, Value::Number)
    }
}

impl Value {
    /// Part of the store's format. No encoding is a prefix of another, so several in a row sort as a tuple does.
    pub(crate) fn encoded(&self) -> Vec<u8> {
        match self {
            Self::Null => vec![0],
            Self::Number(number) => [1].into_iter().chain((number ^ i128::MIN).to_be_bytes()).collect(),
            Self::Text(text) => [text_prefix(text), vec![0, 1]].concat(),
        }
    }
}

/// How the encoding begins of every text that begins with `text`.
pub(crate) fn text_prefix(text: &str) -> Vec<u8> {
    let mut bytes = vec![2];
    for byte in text.bytes() {
        bytes.push(byte);
        if byte == 0 {
            bytes.push(2);
        }
    }
    bytes
}

pub(crate) fn sort_key(table_id: i64, types: &[KeyType], name: &str) -> Vec<u8> {
    let values = types.iter().zip(partition_name::pairs(name)).flat_map(|(kind, (_, text))| kind.read(&text).encoded());
    within_table(table_id, values)
}

pub(crate) fn within_table(table_id: i64, encoded: impl IntoIterator<Item = u8>) -> Vec<u8> {
    table_id.to_be_bytes().into_iter().chain(encoded).take(MAX_SORT_KEY_BYTES).collect()
}

/// A number that grows with the date. It is not a count of days.
fn date(text: &str) -> Option<i128> {
    let mut parts = text.rsplitn(3, '-');
    let (day, month) = (parts.next()?.parse::<u8>().ok()?, parts.next()?.parse::<u8>().ok()?);
    let year = parts.next()?.parse::<i32>().ok()?;
    let is_valid = (1..=12).contains(&month) && (1..=31).contains(&day);
    is_valid.then(|| (i128::from(year) * 100 + i128::from(month)) * 100 + i128::from(day))
}

fn timestamp(text: &str) -> Option<i128> {
    let (day, time) = text.split_once([' ', 'T']).unwrap_or((text, "0:0"));
    let (clock, fraction) = time.split_once('.').unwrap_or((time, ""));
    let mut parts = clock.split(':').map(|part| part.parse::<u8>().ok().filter(|part| *part < 60).map(i128::from));
    let seconds = (parts.next()?? * 60 + parts.next()??) * 60 + parts.next().unwrap_or(Some(0))?;
    let nanoseconds = format!("{fraction:0<9}").get(..9)?.parse::<u32>().ok()?;
    Some((date(day)? * 1_000_000 + seconds) * 1_000_000_000 + i128::from(nanoseconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_sort_as_values_do() {
        for (kind, ascending) in [
            (KeyType::Integer, &[DEFAULT_VALUE, "-10", "-9", "0", "9", "010"][..]),
            (KeyType::Text, &["10", "9", "a", "a\0", "a\0b", "a\u{1}", "ab", "é"]),
            (KeyType::Date, &["nonsense", "999-12-31", "2020-9-30", "2020-10-01"]),
            (KeyType::Timestamp, &["2020-01-01", "2020-01-01 9:00:00.05", "2020-01-01 09:00:00.5", "2020-01-01T10:00"]),
        ] {
            let values: Vec<Value> = ascending.iter().map(|text| kind.read(text)).collect();
            assert!(values.is_sorted_by(|one, next| one < next && one.encoded() < next.encoded()), "{values:?}");
        }
    }
}
