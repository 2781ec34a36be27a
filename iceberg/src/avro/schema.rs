//! The writer's schema, reduced to what decides the encoding, and Iceberg's field ids.

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;

use crate::Result;
use crate::error::{ensure, invalid};

/// Named types can nest deeper than their JSON does, so the depth has a limit of its own.
const MAX_DEPTH: usize = 64;
/// A manifest's schema takes a few kilobytes.
const MAX_JSON_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub(crate) enum Schema {
    /// An int, long or enum.
    Varint,
    /// Bytes or a string.
    Bytes,
    /// Null, a boolean, a float, a double or a fixed: this many bytes.
    Fixed(usize),
    Record(Rc<[Field]>),
    Union(Rc<[Schema]>),
    Array(Rc<Schema>),
    Map(Rc<Schema>),
}

pub(crate) struct Field {
    pub(super) id: Option<i64>,
    pub(super) schema: Schema,
}

impl Schema {
    pub(super) fn parse(json: &[u8]) -> Result<Self> {
        ensure!(json.len() <= MAX_JSON_BYTES, "the Avro schema exceeds {MAX_JSON_BYTES} bytes");
        let value = serde_json::from_slice(json).map_err(|error| invalid!("cannot parse the Avro schema: {error}"))?;
        Ok(Parser::default().parse(&value)?.0)
    }
}

/// Types come with their depth. A name is only known once its type is complete, which rules out recursion.
#[derive(Default)]
struct Parser {
    named: HashMap<String, (Schema, usize)>,
}

impl Parser {
    fn parse(&mut self, value: &Value) -> Result<(Schema, usize)> {
        let mut depth = 0;
        let mut child = |value: &Value| {
            let (schema, child_depth) = self.parse(value)?;
            depth = depth.max(child_depth + 1);
            ensure!(depth <= MAX_DEPTH, "the Avro schema is nested more than {MAX_DEPTH} levels deep");
            Ok(schema)
        };
        let schema = match (value, value["type"].as_str()) {
            (Value::String(name), _) => return self.lookup(name),
            (Value::Array(branches), _) => Schema::Union(branches.iter().map(child).collect::<Result<_>>()?),
            (_, Some("record")) => {
                let fields = value["fields"].as_array().ok_or_else(|| invalid!("an Avro record has no fields"))?;
                let field =
                    |field: &Value| Ok(Field { id: field["field-id"].as_i64(), schema: child(&field["type"])? });
                Schema::Record(fields.iter().map(field).collect::<Result<_>>()?)
            }
            (_, Some("array")) => Schema::Array(Rc::new(child(&value["items"])?)),
            (_, Some("map")) => Schema::Map(Rc::new(child(&value["values"])?)),
            (_, Some("enum")) => Schema::Varint,
            (_, Some("fixed")) => {
                let size = value["size"].as_u64().and_then(|size| usize::try_from(size).ok());
                Schema::Fixed(size.ok_or_else(|| invalid!("an Avro fixed has no size"))?)
            }
            (_, Some(name)) => return self.lookup(name),
            (_, None) => return Err(invalid!("an Avro type has no name")),
        };
        if let Some(name) = value["name"].as_str() {
            self.named.insert(simple_name(name).to_owned(), (schema.clone(), depth));
        }
        Ok((schema, depth))
    }

    fn lookup(&self, name: &str) -> Result<(Schema, usize)> {
        let primitive = match name {
            "null" => Schema::Fixed(0),
            "boolean" => Schema::Fixed(1),
            "float" => Schema::Fixed(4),
            "double" => Schema::Fixed(8),
            "int" | "long" => Schema::Varint,
            "bytes" | "string" => Schema::Bytes,
            _ => {
                let named = self.named.get(simple_name(name)).cloned();
                return named.ok_or_else(|| invalid!("unknown or recursive Avro type: {name}"));
            }
        };
        Ok((primitive, 0))
    }
}

/// Iceberg's type names are unique without a namespace.
fn simple_name(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
