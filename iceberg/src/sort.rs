//! Sort orders.

use crate::Result;
use crate::error::ensure;
use crate::json::{self, Object, Unknown};
use crate::schema::{Columns, FreshIds};
use crate::transform::Term;

/// The default is the unsorted order, whose id is always 0.
#[derive(Clone, Debug, Default)]
pub(crate) struct SortOrder {
    pub(crate) id: i32,
    fields: Vec<SortField>,
    unknown: Unknown,
}

#[derive(Clone, Debug, PartialEq)]
struct SortField {
    term: Term,
    direction: String,
    null_order: String,
    unknown: Unknown,
}

impl SortField {
    fn parse(text: &str) -> Result<Self> {
        let object = Object::parse("sort field", text)?;
        Ok(Self {
            term: Term::parse(&object)?,
            direction: object.get::<String>("direction")?.to_ascii_lowercase(),
            null_order: object.get::<String>("null-order")?.to_ascii_lowercase(),
            unknown: object.unknown(&["transform", "source-id", "source-ids", "direction", "null-order"]),
        })
    }

    fn to_json(&self) -> String {
        let object = self.term.write(Object::default()).with("direction", &self.direction);
        object.with("null-order", &self.null_order).with_unknown(&self.unknown).to_json()
    }
}

impl SortOrder {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let object = Object::parse("sort order", text)?;
        Ok(Self {
            id: object.or_default("order-id")?,
            fields: object.items("fields", SortField::parse)?,
            unknown: object.unknown(&["order-id", "fields"]),
        })
    }

    pub(crate) fn to_json(&self) -> String {
        let fields = json::array(self.fields.iter().map(SortField::to_json));
        Object::default().with("order-id", &self.id).with_raw("fields", fields).with_unknown(&self.unknown).to_json()
    }

    pub(crate) fn is_sorted(&self) -> bool {
        !self.fields.is_empty()
    }

    pub(crate) fn same_as(&self, other: &Self) -> bool {
        self.fields == other.fields
    }

    pub(crate) fn with_fresh_ids(&self, ids: &FreshIds) -> Result<Self> {
        let mut order = self.clone();
        order.fields.iter_mut().try_for_each(|field| field.term.use_fresh_ids(ids))?;
        Ok(order)
    }

    pub(crate) fn check(&self, columns: &Columns) -> Result<()> {
        for SortField { term, direction, null_order, .. } in &self.fields {
            ensure!(matches!(direction.as_str(), "asc" | "desc"), "Invalid sort direction: {direction}");
            ensure!(matches!(null_order.as_str(), "nulls-first" | "nulls-last"), "Unexpected null order: {null_order}");
            term.bind(columns, "sort")?;
        }
        Ok(())
    }
}
