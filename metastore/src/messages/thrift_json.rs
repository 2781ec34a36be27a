//! Rewrites stored Thrift structs in Thrift's JSON protocol, which also has field ids and types in place of names.

use base64::Engine;
use bytes::Bytes;
use serde_json::Value;
use skep_idl::hive::Table;
use skep_idl::{FastStr, Reader, Wire};

use crate::error::Result;
use crate::store::undecodable;

const STRUCT: u8 = Table::TYPE;
const LIST: u8 = Vec::<i8>::TYPE;
const SET: u8 = std::collections::BTreeSet::<i8>::TYPE;
const MAP: u8 = std::collections::BTreeMap::<i8, i8>::TYPE;

/// The binary protocol does not tell text from bytes, and this one does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strings {
    Text,
    /// In `ColumnStatistics`, every string more than two structs deep is bytes.
    OfStatistics,
}

pub(super) fn to_json(body: Bytes, strings: Strings) -> Result<String> {
    Rewriter { reader: Reader::new(body, usize::MAX), strings, depth: 0 }.value(STRUCT)
}

/// Each struct of a list by itself.
pub(super) fn list_to_json(body: Bytes) -> Result<Vec<String>> {
    let mut rewriter = Rewriter { reader: Reader::new(body, usize::MAX), strings: Strings::Text, depth: 0 };
    let (kind, count) = (rewriter.kind()?, rewriter.read::<i32>()?);
    (0..count).map(|_| rewriter.value(kind)).collect()
}

struct Rewriter {
    reader: Reader,
    strings: Strings,
    depth: usize,
}

impl Rewriter {
    fn value(&mut self, kind: u8) -> Result<String> {
        Ok(match kind {
            bool::TYPE => u8::from(self.read::<bool>()?).to_string(),
            i8::TYPE => self.read::<i8>()?.to_string(),
            i16::TYPE => self.read::<i16>()?.to_string(),
            i32::TYPE => self.read::<i32>()?.to_string(),
            i64::TYPE => self.read::<i64>()?.to_string(),
            f64::TYPE => match self.read::<f64>()? {
                number if number.is_finite() => format!("{number:?}"),
                number => format!("\"{}\"", number.to_string().replace("inf", "Infinity")),
            },
            FastStr::TYPE => {
                let bytes = self.read::<Bytes>()?;
                match self.strings == Strings::OfStatistics && self.depth > 2 {
                    true => format!("\"{}\"", base64::engine::general_purpose::STANDARD.encode(bytes)),
                    false => Value::from(String::from_utf8_lossy(&bytes)).to_string(),
                }
            }
            STRUCT => self.structure()?,
            LIST | SET => {
                let (kind, count) = (self.kind()?, self.read::<i32>()?);
                let items = (0..count).map(|_| Ok(format!(",{}", self.value(kind)?))).collect::<Result<String>>()?;
                format!("[\"{}\",{count}{items}]", type_name(kind))
            }
            MAP => {
                // Hive's keys are strings or lists, neither of which this protocol quotes again.
                let (key, value, count) = (self.kind()?, self.kind()?, self.read::<i32>()?);
                let pairs = (0..count).map(|_| Ok(format!("{}:{}", self.value(key)?, self.value(value)?)));
                format!(
                    "[\"{}\",\"{}\",{count},{{{}}}]",
                    type_name(key),
                    type_name(value),
                    pairs.collect::<Result<Vec<_>>>()?.join(",")
                )
            }
            other => return Err(undecodable(format!("it has a value of type {other}"))),
        })
    }

    fn structure(&mut self) -> Result<String> {
        self.depth += 1;
        let mut fields = Vec::new();
        while let Some((id, kind)) = self.reader.field_header().map_err(undecodable)? {
            fields.push(format!("\"{id}\":{{\"{}\":{}}}", type_name(kind), self.value(kind)?));
        }
        self.depth -= 1;
        Ok(format!("{{{}}}", fields.join(",")))
    }

    fn kind(&mut self) -> Result<u8> {
        self.read::<i8>().map(i8::cast_unsigned)
    }

    fn read<T: Wire>(&mut self) -> Result<T> {
        T::read(&mut self.reader).map_err(undecodable)
    }
}

fn type_name(kind: u8) -> &'static str {
    match kind {
        bool::TYPE => "tf",
        i8::TYPE => "i8",
        i16::TYPE => "i16",
        i32::TYPE => "i32",
        i64::TYPE => "i64",
        f64::TYPE => "dbl",
        FastStr::TYPE => "str",
        LIST => "lst",
        SET => "set",
        MAP => "map",
        _ => "rec",
    }
}
