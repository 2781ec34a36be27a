//! A schema as the columns of a Hive table.

use crate::schema::{Field, Nesting, Type};

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HiveColumn {
    pub name: String,
    pub hive_type: String,
    pub comment: Option<String>,
}

pub(crate) fn columns(fields: &[Field]) -> Vec<HiveColumn> {
    let column = |field: &Field| HiveColumn {
        name: field.name.clone(),
        hive_type: hive_type(&field.field_type),
        comment: field.doc.clone(),
    };
    fields.iter().map(column).collect()
}

fn hive_type(field_type: &Type) -> String {
    match field_type {
        Type::Named(name) => primitive(name),
        Type::Nested { nesting, fields, .. } => {
            let part = |field: &Field| match nesting {
                Nesting::Struct => format!("{}:{}", field.name, hive_type(&field.field_type)),
                Nesting::List | Nesting::Map => hive_type(&field.field_type),
            };
            let name = if *nesting == Nesting::List { "array" } else { nesting.name() };
            format!("{name}<{}>", fields.iter().map(part).collect::<Vec<_>>().join(","))
        }
        Type::Opaque(_) => "binary".to_owned(),
    }
}

/// Java's HiveCatalog refuses the types that Hive lacks. Here they get the nearest, as the columns only inform.
fn primitive(name: &str) -> String {
    match Type::family(name) {
        "boolean" | "int" | "float" | "double" | "date" => name,
        "decimal" => return name.replace(' ', ""),
        "long" => "bigint",
        "string" | "time" | "uuid" => "string",
        "timestamp" | "timestamptz" | "timestamp_ns" | "timestamptz_ns" => "timestamp",
        "variant" => "unknown",
        "unknown" => "void",
        _ => "binary",
    }
    .to_owned()
}
