//! The columns of tables whose SerDe, not their storage descriptor, decides them.

mod avro;
mod json;
#[cfg(test)]
mod tests;

use skep_idl::hive::FieldSchema;

pub(crate) use avro::from_avro;

/// OpenCSVSerde reads every column as text, and knows no comments.
pub(crate) fn from_csv(declared: &[FieldSchema]) -> Vec<FieldSchema> {
    let as_text = |column: &FieldSchema| FieldSchema {
        name: column.name.as_ref().map(|name| name.to_lowercase().into()),
        r#type: Some("string".into()),
        comment: Some("from deserializer".into()),
    };
    declared.iter().map(as_text).collect()
}
