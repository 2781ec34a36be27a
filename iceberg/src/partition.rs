//! Partition specs.

use std::collections::{HashMap, HashSet};

use crate::Result;
use crate::commit::next_id;
use crate::error::ensure;
use crate::json::{self, Object, Unknown};
use crate::schema::{Columns, FreshIds};
use crate::transform::Term;

pub(crate) const FIRST_FIELD_ID: i32 = 1000;

#[derive(Clone, Debug, Default)]
pub(crate) struct Spec {
    pub(crate) id: i32,
    fields: Vec<PartitionField>,
    unknown: Unknown,
}

#[derive(Clone, Debug)]
struct PartitionField {
    /// Absent in early v1 files, and optional in requests.
    id: Option<i32>,
    name: String,
    term: Term,
    unknown: Unknown,
}

impl PartitionField {
    fn parse(text: &str) -> Result<Self> {
        let object = Object::parse("partition field", text)?;
        Ok(Self {
            id: object.optional("field-id")?,
            name: object.get("name")?,
            term: Term::parse(&object)?,
            unknown: object.unknown(&["name", "transform", "source-id", "source-ids", "field-id"]),
        })
    }

    fn to_json(&self) -> String {
        let object = self.term.write(Object::default().with("name", &self.name));
        object.with("field-id", &self.id).with_unknown(&self.unknown).to_json()
    }
}

impl Spec {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let object = Object::parse("partition spec", text)?;
        let spec = Self {
            id: object.or_default("spec-id")?,
            fields: object.items("fields", PartitionField::parse)?,
            unknown: object.unknown(&["spec-id", "fields"]),
        };
        let (missing, all) = (spec.fields.iter().filter(|field| field.id.is_none()).count(), spec.fields.len());
        ensure!(
            missing == 0 || missing == all,
            "Cannot parse spec with missing field IDs: {missing} missing of {all} fields."
        );
        Ok(spec)
    }

    pub(crate) fn to_json(&self) -> String {
        let object = Object::default().with("spec-id", &self.id).with_raw("fields", self.fields_json());
        object.with_unknown(&self.unknown).to_json()
    }

    pub(crate) fn fields_json(&self) -> String {
        json::array(self.fields.iter().map(PartitionField::to_json))
    }

    pub(crate) fn is_partitioned(&self) -> bool {
        self.fields.iter().any(|field| !field.term.is_void())
    }

    pub(crate) fn same_as(&self, other: &Self) -> bool {
        self.fields.len() == other.fields.len()
            && self.fields.iter().zip(&other.fields).all(|(a, b)| a.name == b.name && a.term == b.term)
    }

    pub(crate) fn lacks_field_ids(&self) -> bool {
        self.fields.iter().any(|field| field.id.is_none())
    }

    pub(crate) fn highest_field_id(&self) -> i32 {
        self.fields.iter().filter_map(|field| field.id).fold(FIRST_FIELD_ID - 1, i32::max)
    }

    pub(crate) fn has_sequential_ids(&self) -> bool {
        self.fields.iter().zip(FIRST_FIELD_ID..).all(|(field, id)| field.id == Some(id))
    }

    pub(crate) fn number_sequentially(&mut self) {
        self.fields.iter_mut().zip(FIRST_FIELD_ID..).for_each(|(field, id)| field.id = Some(id));
    }

    /// From v2 on, an id means the same transform of the same column in every spec of a table.
    pub(crate) fn number_after<'a>(&mut self, earlier: impl Iterator<Item = &'a Self>, mut last_id: i32) -> Result<()> {
        let known: HashMap<&Term, i32> =
            earlier.flat_map(|spec| &spec.fields).filter_map(|field| Some((&field.term, field.id?))).collect();
        for field in &mut self.fields {
            field.id = known.get(&field.term).copied();
            if field.id.is_none() {
                last_id = next_id([last_id], FIRST_FIELD_ID)?;
                field.id = Some(last_id);
            }
        }
        Ok(())
    }

    pub(crate) fn with_fresh_ids(&self, ids: &FreshIds) -> Result<Self> {
        let mut spec = self.clone();
        spec.number_sequentially();
        spec.fields.iter_mut().try_for_each(|field| field.term.use_fresh_ids(ids))?;
        Ok(spec)
    }

    pub(crate) fn check_unique(&self) -> Result<()> {
        let (mut names, mut ids) = (HashSet::new(), HashSet::new());
        for PartitionField { id, name, .. } in &self.fields {
            ensure!(!name.is_empty(), "Cannot use empty partition name");
            ensure!(names.insert(name), "Cannot use partition name more than once: {name}");
            ensure!(ids.insert(id), "Cannot use a partition field id more than once: {name}");
        }
        Ok(())
    }

    /// Java's readers check this for every spec of a table, however old, against the current schema.
    pub(crate) fn check_names(&self, columns: &Columns) -> Result<()> {
        for PartitionField { name, term, .. } in &self.fields {
            let has_source = term.source_ids.iter().any(|id| columns.by_id(*id).is_some());
            ensure!(
                !has_source || columns.by_name(name).is_none_or(|column| term.source_ids.contains(&column.id)),
                "Cannot create identity partition sourced from different field in schema: {name}"
            );
        }
        Ok(())
    }

    /// A void field is what remains of a dropped one in v1, so it needs no source.
    pub(crate) fn check_sources(&self, columns: &Columns) -> Result<()> {
        for field in self.fields.iter().filter(|field| !field.term.is_void()) {
            for source in field.term.bind(columns, "partition")? {
                for parent in columns.ancestors(source) {
                    ensure!(parent.label == "struct", "Invalid partition field parent: {}", parent.name);
                }
            }
        }
        Ok(())
    }
}
