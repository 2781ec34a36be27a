//! Which column types Hive knows, and which changes of type keep old files readable.

use skep_idl::hive::FieldSchema;

use crate::error::{Error, Result};

/// Each can become any that follows it.
const NUMBERS: [&str; 7] = ["tinyint", "smallint", "int", "bigint", "decimal", "float", "double"];
const STRINGS: [&str; 3] = ["string", "varchar", "char"];
const TIMES: [&str; 4] = ["date", "datetime", "timestamp", "timestamptz"];
const OTHER_PRIMITIVES: [&str; 5] = ["void", "boolean", "binary", "interval_year_month", "interval_day_time"];
/// `unknown` is what Iceberg writes for a variant.
const OTHERS: [&str; 6] = ["array", "map", "struct", "uniontype", "variant", "unknown"];

/// The first word of a type, which is all that Hive looks at.
pub(crate) fn base_type(column: &FieldSchema) -> String {
    let text = column.r#type.as_deref().unwrap_or_default();
    let word = text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    match word.to_ascii_lowercase().as_str() {
        "integer" => "int".into(),
        "numeric" => "decimal".into(),
        other => other.into(),
    }
}

fn is_primitive(base: &str) -> bool {
    [&NUMBERS[..], &STRINGS, &TIMES, &OTHER_PRIMITIVES].iter().any(|group| group.contains(&base))
}

pub(super) fn check_known(columns: &[FieldSchema], what: &str) -> Result<()> {
    for column in columns {
        let (base, text) = (base_type(column), column.r#type.as_deref().unwrap_or("null"));
        if !is_primitive(&base) && !OTHERS.contains(&base.as_str()) && text != "<derived from deserializer>" {
            return Err(Error::InvalidObject(format!("Invalid {what} type: {text}")));
        }
    }
    Ok(())
}

/// Hive's files are read by position, so that is how columns are paired.
pub(super) fn check_compatible(old: &[FieldSchema], new: &[FieldSchema]) -> Result<()> {
    let changed = old.iter().zip(new).filter(|(old, new)| !can_become(&base_type(old), &base_type(new)));
    let names: Vec<&str> = changed.filter_map(|(_, new)| new.name.as_deref()).collect();
    if names.is_empty() {
        return Ok(());
    }
    Err(Error::InvalidOperation(format!(
        "The following columns have types incompatible with the existing columns in their respective positions :\n{}",
        names.join(",")
    )))
}

fn can_become(old: &str, new: &str) -> bool {
    let rank = |base| NUMBERS.iter().position(|number| *number == base);
    old == new
        || rank(old).zip(rank(new)).is_some_and(|(old, new)| old < new)
        || STRINGS.contains(&new) && (STRINGS.contains(&old) || NUMBERS.contains(&old) || TIMES.contains(&old))
        || old == "void" && is_primitive(new)
}
