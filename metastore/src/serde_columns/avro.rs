//! Hive's types for an Avro schema, as AvroSerDe maps them.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::ops::RangeInclusive;

use serde_json::Value;
use skep_idl::hive::FieldSchema;

use super::json;
use crate::error::{Error, Result};

const MAX_SCHEMA_BYTES: usize = 16 << 20;
/// References let a short schema stand for a deep or a huge type, so these two limits apply after expansion.
const MAX_DEPTH: usize = 100;
/// A nested type's text counts again in each type around it.
const MAX_EXPANDED_BYTES: usize = 64 << 20;

const VOID: &str = "void";

pub(crate) fn from_avro(schema_json: &str) -> Result<Vec<FieldSchema>> {
    if schema_json.len() > MAX_SCHEMA_BYTES {
        return Err(invalid(format_args!("it is larger than {} MiB", MAX_SCHEMA_BYTES >> 20)));
    }
    let schema = json::parse(schema_json).map_err(invalid)?;
    if !matches!(schema["type"].as_str(), Some("record" | "error")) {
        return Err(invalid("a table's schema must be a record"));
    }
    let mut translator = Translator::default();
    let name = translator.declare(&schema, "")?;
    let column = |field: Field| FieldSchema {
        name: Some(field.name.into()),
        r#type: Some(field.hive_type.text.into()),
        comment: Some(field.doc.to_owned().into()),
    };
    Ok(translator.fields(&schema, namespace_of(&name))?.into_iter().map(column).collect())
}

#[derive(Clone)]
struct HiveType {
    text: String,
    depth: usize,
}

impl HiveType {
    fn simple(text: impl Into<String>) -> Self {
        Self { text: text.into(), depth: 0 }
    }

    fn nested(name: &str, members: impl IntoIterator<Item = Self>) -> Self {
        let (texts, depths): (Vec<_>, Vec<_>) = members.into_iter().map(|member| (member.text, member.depth)).unzip();
        Self { text: format!("{name}<{}>", texts.join(",")), depth: depths.into_iter().max().unwrap_or(0) + 1 }
    }
}

struct Field<'a> {
    name: String,
    hive_type: HiveType,
    doc: &'a str,
}

#[derive(Default)]
struct Translator {
    /// By full name. None until the definition ends.
    named: HashMap<String, Option<HiveType>>,
    expanded_bytes: usize,
}

impl Translator {
    fn translate(&mut self, schema: &Value, namespace: &str) -> Result<HiveType> {
        let hive_type = match schema {
            Value::String(name) => self.resolve(name, namespace)?,
            Value::Array(branches) => self.union(branches, namespace)?,
            _ => match text(schema, "type")? {
                "array" => HiveType::nested("array", [self.translate(&schema["items"], namespace)?]),
                "map" => {
                    HiveType::nested("map", [HiveType::simple("string"), self.translate(&schema["values"], namespace)?])
                }
                kind @ ("record" | "error" | "enum" | "fixed") => self.define(kind, schema, namespace)?,
                name => match logical_type(name, schema)? {
                    Some(text) => HiveType::simple(text),
                    None => self.resolve(name, namespace)?,
                },
            },
        };
        if hive_type.depth > MAX_DEPTH {
            return Err(invalid(format_args!("its types nest deeper than {MAX_DEPTH} levels")));
        }
        self.count(hive_type.text.len())?;
        Ok(hive_type)
    }

    fn count(&mut self, bytes: usize) -> Result<()> {
        self.expanded_bytes += bytes;
        if self.expanded_bytes > MAX_EXPANDED_BYTES {
            return Err(invalid(format_args!("it expands to more than {} MiB", MAX_EXPANDED_BYTES >> 20)));
        }
        Ok(())
    }

    fn full_name(&mut self, name: &str, namespace: &str) -> Result<String> {
        self.count(namespace.len())?;
        Ok(if name.contains('.') || namespace.is_empty() { name.to_owned() } else { format!("{namespace}.{name}") })
    }

    fn resolve(&mut self, name: &str, namespace: &str) -> Result<HiveType> {
        Ok(HiveType::simple(match name {
            "null" => VOID,
            "long" => "bigint",
            "bytes" => "binary",
            "boolean" | "int" | "float" | "double" | "string" => name,
            _ => {
                let full_name = self.full_name(name, namespace)?;
                return match self.named.get(&full_name).or_else(|| self.named.get(name)) {
                    Some(Some(hive_type)) => Ok(hive_type.clone()),
                    Some(None) => Err(invalid(format_args!("{full_name} is recursive, which Hive's types cannot be"))),
                    None => Err(invalid(format_args!("the type {name} is not defined"))),
                };
            }
        }))
    }

    /// Every Hive type is nullable, so a null branch beside others is left out.
    fn union(&mut self, branches: &[Value], namespace: &str) -> Result<HiveType> {
        if branches.iter().any(Value::is_array) {
            return Err(invalid("a union directly holds another"));
        }
        let mut members =
            branches.iter().map(|branch| self.translate(branch, namespace)).collect::<Result<Vec<_>>>()?;
        if members.len() > 1 {
            members.retain(|member| member.text != VOID);
            if let [only] = members.as_slice() {
                return Ok(only.clone());
            }
        }
        Ok(HiveType::nested("uniontype", members))
    }

    fn declare(&mut self, schema: &Value, namespace: &str) -> Result<String> {
        let name = self.full_name(text(schema, "name")?, schema["namespace"].as_str().unwrap_or(namespace))?;
        match self.named.insert(name.clone(), None) {
            Some(_) => Err(invalid(format_args!("the type {name} is defined twice"))),
            None => Ok(name),
        }
    }

    fn define(&mut self, kind: &str, schema: &Value, namespace: &str) -> Result<HiveType> {
        let name = self.declare(schema, namespace)?;
        let member = |Field { name, hive_type, .. }| HiveType { text: name + ":" + &hive_type.text, ..hive_type };
        let hive_type = match kind {
            "enum" => HiveType::simple("string"),
            "fixed" => HiveType::simple("binary"),
            _ => HiveType::nested("struct", self.fields(schema, namespace_of(&name))?.into_iter().map(member)),
        };
        self.named.insert(name, Some(hive_type.clone()));
        Ok(hive_type)
    }

    fn fields<'a>(&mut self, record: &'a Value, namespace: &str) -> Result<Vec<Field<'a>>> {
        let fields = record["fields"].as_array().ok_or_else(|| invalid("a record has no list of fields"))?;
        let mut names = HashSet::new();
        let translate = |field: &'a Value| {
            let name = text(field, "name")?;
            if !is_identifier(name) {
                return Err(invalid(format_args!("{name:?} is not a valid field name")));
            }
            if !names.insert(name) {
                return Err(invalid(format_args!("a record has two fields named {name}")));
            }
            let hive_type = self.translate(&field["type"], namespace)?;
            Ok(Field { name: name.to_lowercase(), hive_type, doc: field["doc"].as_str().unwrap_or_default() })
        };
        fields.iter().map(translate).collect()
    }
}

/// Hive knows these five, and ignores the case of three. Any other is its underlying type.
fn logical_type(underlying: &str, schema: &Value) -> Result<Option<String>> {
    let logical = schema["logicalType"].as_str().unwrap_or_default();
    Ok(Some(match (underlying, logical.to_ascii_lowercase().as_str()) {
        ("int", _) if logical == "date" => "date".to_owned(),
        ("long", _) if logical == "timestamp-millis" => "timestamp".to_owned(),
        ("string", "char") => format!("char({})", number(schema, "maxLength", 1..=255)?),
        ("string", "varchar") => format!("varchar({})", number(schema, "maxLength", 1..=65535)?),
        ("bytes", "decimal") => {
            let precision = number(schema, "precision", 1..=38)?;
            format!("decimal({precision},{})", number(schema, "scale", 0..=precision)?)
        }
        _ => return Ok(None),
    }))
}

/// Hive accepts a number in quotes, and takes a missing one as zero.
fn number(schema: &Value, key: &str, allowed: RangeInclusive<i64>) -> Result<i64> {
    let value = &schema[key];
    Some(value.as_i64().or_else(|| value.as_str()?.parse().ok()).unwrap_or(0))
        .filter(|number| allowed.contains(number))
        .ok_or_else(|| invalid(format_args!("{key} must be from {} to {}", allowed.start(), allowed.end())))
}

fn text<'a>(schema: &'a Value, key: &str) -> Result<&'a str> {
    schema[key].as_str().ok_or_else(|| invalid(format_args!("a {key} is missing or is not a string")))
}

fn namespace_of(full_name: &str) -> &str {
    full_name.rsplit_once('.').map_or("", |(namespace, _)| namespace)
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|character| character.is_alphanumeric() || character == '_')
}

fn invalid(reason: impl Display) -> Error {
    Error::InvalidArgument(format!("Invalid Avro schema: {reason}"))
}
