//! Types and fields, as a tree that keeps unknown members.

use crate::Result;
use crate::error::ensure;
use crate::json::{self, Object, Unknown};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    /// Any type that is written as a string. A known one is spelled as Java does.
    Named(String),
    /// A list has the field `element`, and a map `key` and `value`.
    Nested { nesting: Nesting, fields: Vec<Field>, unknown: Unknown },
    /// The JSON of an object that is no struct, list or map.
    Opaque(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Nesting {
    Struct,
    List,
    Map,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Field {
    pub(crate) id: i32,
    pub(crate) name: String,
    pub(crate) required: bool,
    pub(crate) field_type: Type,
    pub(crate) doc: Option<String>,
    /// Defaults stay JSON, so that no number is respelled.
    pub(super) initial_default: Option<String>,
    pub(super) write_default: Option<String>,
    unknown: Unknown,
}

impl Nesting {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Struct => "struct",
            Self::List => "list",
            Self::Map => "map",
        }
    }
}

impl Type {
    fn parse(text: &str) -> Result<Self> {
        if !text.starts_with('{') {
            let name: String = json::parse("type", text)?;
            return Ok(Self::Named(known_spelling(&name).unwrap_or(name)));
        }
        let object = Object::parse("type", text)?;
        let (nesting, fields, known): (_, _, &[&str]) = match object.get::<String>("type")?.as_str() {
            "struct" => (Nesting::Struct, object.items("fields", Field::parse)?, &["type", "fields"]),
            "list" => (
                Nesting::List,
                vec![Field::parse_part(&object, "element")?],
                &["type", "element-id", "element", "element-required"],
            ),
            "map" => (
                Nesting::Map,
                vec![Field::parse_part(&object, "key")?, Field::parse_part(&object, "value")?],
                &["type", "key-id", "key", "value-id", "value", "value-required"],
            ),
            _ => return Ok(Self::Opaque(text.to_owned())),
        };
        Ok(Self::Nested { nesting, fields, unknown: object.unknown(known) })
    }

    pub(super) fn to_json(&self) -> String {
        match self {
            Self::Named(name) => json::text(name),
            Self::Opaque(text) => text.clone(),
            Self::Nested { nesting, fields, unknown } => {
                let object = Object::default().with("type", nesting.name());
                let object = match nesting {
                    Nesting::Struct => object.with_raw("fields", json::array(fields.iter().map(Field::to_json))),
                    Nesting::List | Nesting::Map => fields.iter().fold(object, |object, part| part.write_part(object)),
                };
                object.with_unknown(unknown).to_json()
            }
        }
    }

    /// A type's name without its parameters.
    pub(crate) fn family(name: &str) -> &str {
        name.split(['(', '[']).next().unwrap_or(name)
    }

    /// The format version that introduced the type, or `None` if no supported version has it.
    pub(super) fn since_version(&self) -> Option<u32> {
        match self {
            Self::Named(name) => known_spelling(name).map(|_| match Self::family(name) {
                "timestamp_ns" | "timestamptz_ns" | "variant" | "unknown" | "geometry" | "geography" => 3,
                _ => 1,
            }),
            Self::Nested { .. } => Some(1),
            Self::Opaque(_) => None,
        }
    }

    /// The type's name, without what is nested in it.
    pub(super) fn label(&self) -> &str {
        match self {
            Self::Named(text) | Self::Opaque(text) => text,
            Self::Nested { nesting, .. } => nesting.name(),
        }
    }
}

fn known_spelling(name: &str) -> Option<String> {
    let lower = name.to_ascii_lowercase();
    let family = Type::family(&lower);
    let parameters = &name[family.len()..];
    let inside = |open: char, close: char| parameters.strip_prefix(open)?.strip_suffix(close);
    let number = |digits: &str| digits.trim().parse::<i32>().ok().filter(|number| *number >= 0);
    match family {
        "boolean" | "int" | "long" | "float" | "double" | "date" | "time" | "timestamp" | "timestamptz"
        | "timestamp_ns" | "timestamptz_ns" | "string" | "uuid" | "binary" | "unknown" | "variant" | "geometry"
        | "geography"
            if parameters.is_empty() =>
        {
            Some(lower)
        }
        "geometry" | "geography" => Some(format!("{family}({})", inside('(', ')')?)),
        "fixed" => Some(format!("fixed[{}]", number(inside('[', ']')?)?)),
        "decimal" => {
            let (precision, scale) = inside('(', ')')?.split_once(',')?;
            Some(format!("decimal({}, {})", number(precision).filter(|digits| *digits <= 38)?, number(scale)?))
        }
        _ => None,
    }
}

impl Field {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let object = Object::parse("struct field", text)?;
        Ok(Self {
            id: object.get("id")?,
            name: object.get("name")?,
            required: object.get("required")?,
            field_type: Type::parse(object.raw("type")?)?,
            doc: object.optional("doc")?,
            initial_default: object.optional_raw("initial-default").map(str::to_owned),
            write_default: object.optional_raw("write-default").map(str::to_owned),
            unknown: object.unknown(&["id", "name", "required", "type", "doc", "initial-default", "write-default"]),
        })
    }

    pub(super) fn to_json(&self) -> String {
        Object::default()
            .with("id", &self.id)
            .with("name", &self.name)
            .with("required", &self.required)
            .with_raw("type", self.field_type.to_json())
            .with("doc", &self.doc)
            .with_raw("initial-default", self.initial_default.clone())
            .with_raw("write-default", self.write_default.clone())
            .with_unknown(&self.unknown)
            .to_json()
    }

    /// Reads the `element`, `key` or `value` of a list or map.
    fn parse_part(parent: &Object, name: &str) -> Result<Self> {
        Ok(Self {
            id: parent.get(&format!("{name}-id"))?,
            name: name.to_owned(),
            required: name == "key" || parent.get(&format!("{name}-required"))?,
            field_type: Type::parse(parent.raw(name)?)?,
            doc: None,
            initial_default: None,
            write_default: None,
            unknown: Unknown::new(),
        })
    }

    fn write_part<'a>(&self, parent: Object<'a>) -> Object<'a> {
        let name = &self.name;
        parent
            .with(&format!("{name}-id"), &self.id)
            .with_raw(name, self.field_type.to_json())
            .with(&format!("{name}-required"), &(name != "key").then_some(self.required))
    }

    pub(super) fn children(&self) -> &[Self] {
        match &self.field_type {
            Type::Nested { fields, .. } => fields,
            Type::Named(_) | Type::Opaque(_) => &[],
        }
    }

    /// A default of the wrong kind would make the whole file unreadable for clients.
    pub(super) fn check_defaults(&self) -> Result<()> {
        let Type::Named(name) = &self.field_type else { return Ok(()) };
        for value in self.initial_default.iter().chain(&self.write_default) {
            let fits = match Type::family(name) {
                "boolean" => value.parse::<bool>().is_ok(),
                "int" => value.parse::<i32>().is_ok(),
                "long" => value.parse::<i64>().is_ok(),
                // NaN and the infinities are written as strings.
                "float" | "double" => value.trim_matches('"').parse::<f64>().is_ok(),
                _ => value.starts_with('"') || self.field_type.since_version().is_none(),
            };
            ensure!(fits, "Cannot parse default as a {name} value: {value}");
        }
        Ok(())
    }
}
