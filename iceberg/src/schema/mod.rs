//! Schemas of tables and views.

mod columns;
mod history;
mod types;

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

pub(crate) use columns::{Column, Columns};
pub(crate) use history::Schemas;
pub(crate) use types::{Field, Nesting, Type};

use crate::Result;
use crate::error::{ensure, invalid};
use crate::json::{self, Object, Unknown};

/// Room for well over 100,000 columns. Parsing costs the size times the depth.
const MAX_REQUEST_BYTES: usize = 16 << 20;

/// A schema without its id, which [`Schemas`] assigns.
#[derive(Debug)]
pub(crate) struct Schema {
    pub(crate) fields: Vec<Field>,
    pub(crate) columns: Columns,
    identifier_ids: Vec<i32>,
    unknown: Unknown,
    /// Of the fields, to tell most schemas apart at once.
    digest: u64,
}

impl Schema {
    fn new(fields: Vec<Field>, identifier_ids: Vec<i32>, unknown: Unknown) -> Result<Self> {
        let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(&fields);
        Ok(Self { columns: Columns::of(&fields)?, fields, identifier_ids, unknown, digest })
    }

    fn parse(text: &str) -> Result<Self> {
        let object = Object::parse("schema", text)?;
        let kind: Option<String> = object.optional("type")?;
        ensure!(kind.is_none_or(|kind| kind == "struct"), "Cannot create schema, not a struct type");
        Self::new(
            object.items("fields", Field::parse)?,
            object.or_default("identifier-field-ids")?,
            object.unknown(&["type", "schema-id", "identifier-field-ids", "fields"]),
        )
    }

    /// Parses a client's schema, and refuses what readers could not load.
    pub(crate) fn from_request(text: &str) -> Result<Self> {
        ensure!(text.len() <= MAX_REQUEST_BYTES, "Invalid schema: larger than {MAX_REQUEST_BYTES} bytes");
        let schema = Self::parse(text)?;
        schema.columns.check_unique()?;
        schema.identifier_ids.iter().try_for_each(|id| schema.columns.check_identifier(*id))?;
        schema.all_fields().try_for_each(|(field, _)| field.check_defaults())?;
        Ok(schema)
    }

    fn to_json(&self, id: i32) -> String {
        Object::default()
            .with("type", "struct")
            .with("schema-id", &id)
            .with("identifier-field-ids", &Some(&self.identifier_ids).filter(|ids| !ids.is_empty()))
            .with_raw("fields", json::array(self.fields.iter().map(Field::to_json)))
            .with_unknown(&self.unknown)
            .to_json()
    }

    fn same_as(&self, other: &Self) -> bool {
        self.digest == other.digest
            && self.fields == other.fields
            && self.unknown == other.unknown
            && BTreeSet::from_iter(&self.identifier_ids) == BTreeSet::from_iter(&other.identifier_ids)
    }

    /// Depth first, which is also the order of the columns.
    fn all_fields(&self) -> impl Iterator<Item = (&Field, &Column)> {
        let mut pending: Vec<&Field> = self.fields.iter().rev().collect();
        let fields = std::iter::from_fn(move || {
            let field = pending.pop()?;
            pending.extend(field.children().iter().rev());
            Some(field)
        });
        fields.zip(self.columns.iter())
    }

    pub(crate) fn highest_id(&self) -> i32 {
        self.columns.iter().map(|column| column.id).max().unwrap_or(0)
    }

    /// A type that this crate does not know is refused, unless the column already has it in `current`:
    /// a misspelled type would leave a table that no client can load.
    pub(crate) fn check_types_known(&self, current: Option<&Self>) -> Result<()> {
        for (field, Column { id, name, label, .. }) in self.all_fields() {
            let inherited = || current.and_then(|schema| schema.columns.by_id(*id)).is_some_and(|c| c.label == *label);
            ensure!(
                field.field_type.since_version().is_some() || inherited(),
                "Cannot parse type string to primitive: {label} (column {name})"
            );
        }
        Ok(())
    }

    pub(crate) fn check_format_version(&self, version: u32) -> Result<()> {
        let mut problems = Vec::new();
        for (field, Column { name, label, .. }) in self.all_fields() {
            if let Some(since) = field.field_type.since_version().filter(|since| *since > version) {
                problems.push(format!("Invalid type for {name}: {label} is not supported until v{since}"));
            }
            if let Some(value) = field.initial_default.as_ref().filter(|_| version < 3) {
                problems.push(format!(
                    "Invalid initial default for {name}: non-null default ({value}) is not supported until v3"
                ));
            }
        }
        ensure!(problems.is_empty(), "Invalid schema for v{version}:\n- {}", problems.join("\n- "));
        Ok(())
    }

    /// Numbers the fields from 1 as Java does: siblings first, then what is nested in each.
    pub(crate) fn with_fresh_ids(&self) -> Result<(Self, FreshIds)> {
        let mut fields = self.fields.clone();
        let mut ids = FreshIds::default();
        ids.assign(&mut fields);
        let identifier_ids = self.identifier_ids.iter().map(|id| ids.get(*id)).collect::<Result<_>>()?;
        Ok((Self::new(fields, identifier_ids, self.unknown.clone())?, ids))
    }
}

/// The new id of each field, by its old one.
#[derive(Default)]
pub(crate) struct FreshIds {
    by_old_id: HashMap<i32, i32>,
    last: i32,
}

impl FreshIds {
    fn assign(&mut self, fields: &mut [Field]) {
        for field in fields.iter_mut() {
            self.last += 1;
            self.by_old_id.insert(field.id, self.last);
            field.id = self.last;
        }
        for field in fields {
            if let Type::Nested { fields, .. } = &mut field.field_type {
                self.assign(fields);
            }
        }
    }

    pub(crate) fn get(&self, old_id: i32) -> Result<i32> {
        self.by_old_id.get(&old_id).copied().ok_or_else(|| invalid!("Cannot find source column: {old_id}"))
    }
}
