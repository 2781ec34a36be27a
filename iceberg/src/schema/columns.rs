//! Every field of a schema, at any depth, by id and by dotted name.

use std::collections::HashMap;
use std::iter::successors;
use std::sync::Arc;

use super::types::{Field, Type};
use crate::Result;
use crate::error::{ensure, invalid};

/// A long name is repeated in the dotted name of everything below it, so the total needs its own limit.
const MAX_NAME_BYTES: usize = 64 << 20;

#[derive(Debug)]
pub(crate) struct Column {
    pub(crate) id: i32,
    pub(crate) name: Arc<str>,
    /// The type's name, or `struct`, `list` or `map`.
    pub(crate) label: String,
    pub(crate) primitive: bool,
    pub(super) required: bool,
    parent: Option<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Columns {
    all: Vec<Column>,
    by_id: HashMap<i32, usize>,
    by_name: HashMap<Arc<str>, usize>,
    name_bytes: usize,
}

impl Columns {
    pub(super) fn of(fields: &[Field]) -> Result<Self> {
        let mut columns = Self::default();
        columns.add(fields, None)?;
        Ok(columns)
    }

    fn add(&mut self, fields: &[Field], parent: Option<usize>) -> Result<()> {
        for field in fields {
            let name: Arc<str> = match parent {
                Some(parent) => format!("{}.{}", self.all[parent].name, field.name).into(),
                None => field.name.as_str().into(),
            };
            self.name_bytes += name.len();
            ensure!(self.name_bytes <= MAX_NAME_BYTES, "Invalid schema: column names exceed {MAX_NAME_BYTES} bytes");
            let index = self.all.len();
            self.by_id.entry(field.id).or_insert(index);
            self.by_name.entry(name.clone()).or_insert(index);
            self.all.push(Column {
                id: field.id,
                name,
                label: field.field_type.label().to_owned(),
                primitive: matches!(&field.field_type, Type::Named(name) if name != "variant"),
                required: field.required,
                parent,
            });
            self.add(field.children(), Some(index))?;
        }
        Ok(())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Column> {
        self.all.iter()
    }

    pub(crate) fn by_id(&self, id: i32) -> Option<&Column> {
        self.all.get(*self.by_id.get(&id)?)
    }

    pub(crate) fn by_name(&self, name: &str) -> Option<&Column> {
        self.all.get(*self.by_name.get(name)?)
    }

    pub(crate) fn ancestors(&self, column: &Column) -> impl Iterator<Item = &Column> {
        let parent = |column: &Column| self.all.get(column.parent?);
        successors(parent(column), move |column| parent(column))
    }

    pub(super) fn check_unique(&self) -> Result<()> {
        for column in &self.all {
            let Column { id, name, .. } = column;
            let first = self.by_id(*id).unwrap_or(column);
            ensure!(
                std::ptr::eq(first, column),
                "Invalid schema: multiple fields for id {id}: {} and {name}",
                first.name
            );
            let first = self.by_name(name).unwrap_or(column);
            ensure!(first.id == *id, "Invalid schema: multiple fields for name {name}: {} and {id}", first.id);
        }
        Ok(())
    }

    pub(super) fn check_identifier(&self, id: i32) -> Result<()> {
        let column = self
            .by_id(id)
            .ok_or_else(|| invalid!("Cannot add fieldId {id} as an identifier field: field does not exist"))?;
        let refusal = format!("Cannot add field {} as an identifier field", column.name);
        ensure!(column.primitive, "{refusal}: not a primitive type field");
        ensure!(column.required, "{refusal}: not a required field");
        ensure!(!matches!(column.label.as_str(), "float" | "double"), "{refusal}: must not be float or double field");
        for parent in self.ancestors(column) {
            ensure!(parent.label == "struct", "{refusal}: must not be nested in {}", parent.name);
            ensure!(parent.required, "{refusal}: must not be nested in an optional field {}", parent.name);
        }
        Ok(())
    }
}
