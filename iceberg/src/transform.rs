//! A transform of source columns: the core of a partition field and of a sort field.

use std::fmt;

use crate::Result;
use crate::error::{ensure, invalid};
use crate::json::Object;
use crate::schema::{Column, Columns, FreshIds, Type};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Term {
    /// Any text: readers must accept transforms that they do not know.
    transform: String,
    pub(crate) source_ids: Vec<i32>,
}

impl Term {
    pub(crate) fn parse(field: &Object) -> Result<Self> {
        let source_ids = match field.optional::<Vec<i32>>("source-ids")? {
            Some(ids) if !ids.is_empty() => ids,
            _ => vec![field.get("source-id")?],
        };
        let mut term = Self { transform: field.get("transform")?, source_ids };
        let lower = term.transform.to_ascii_lowercase();
        if matches!(
            Type::family(&lower),
            "identity" | "bucket" | "truncate" | "year" | "month" | "day" | "hour" | "void"
        ) {
            term.transform = lower;
        }
        Ok(term)
    }

    pub(crate) fn write<'a>(&self, field: Object<'a>) -> Object<'a> {
        let field = field.with("transform", &self.transform);
        match self.source_ids.as_slice() {
            [id] => field.with("source-id", id),
            ids => field.with("source-ids", ids),
        }
    }

    pub(crate) fn is_void(&self) -> bool {
        self.transform == "void"
    }

    pub(crate) fn use_fresh_ids(&mut self, ids: &FreshIds) -> Result<()> {
        self.source_ids = self.source_ids.iter().map(|id| ids.get(*id)).collect::<Result<_>>()?;
        Ok(())
    }

    /// Returns the source columns, if they exist and suit the transform. `usage` is `partition` or `sort`.
    pub(crate) fn bind<'a>(&self, columns: &'a Columns, usage: &str) -> Result<Vec<&'a Column>> {
        let bind = |id: &i32| {
            let column =
                columns.by_id(*id).ok_or_else(|| invalid!("Cannot find source column for {usage} field: {self}"))?;
            let label = &column.label;
            ensure!(column.primitive, "Cannot {usage} by non-primitive source field: {label}");
            ensure!(
                self.accepts(Type::family(label))?,
                "Invalid source type {label} for transform: {}",
                self.transform
            );
            Ok(column)
        };
        self.source_ids.iter().map(bind).collect()
    }

    fn accepts(&self, family: &str) -> Result<bool> {
        let timestamp = matches!(family, "timestamp" | "timestamptz" | "timestamp_ns" | "timestamptz_ns");
        let truncatable = matches!(family, "int" | "long" | "decimal" | "string" | "binary");
        let (name, width) = match self.transform.strip_suffix(']').and_then(|rest| rest.split_once('[')) {
            Some((name, width)) => (name, Some(width)),
            None => (self.transform.as_str(), None),
        };
        if let ("bucket" | "truncate", Some(width)) = (name, width) {
            let positive = width.parse::<i32>().is_ok_and(|width| width > 0);
            ensure!(positive, "Invalid width for transform: {} (must be > 0)", self.transform);
        }
        Ok(match (name, width) {
            ("identity", None) => !matches!(family, "geometry" | "geography"),
            ("year" | "month" | "day", None) => timestamp || family == "date",
            ("hour", None) => timestamp,
            ("truncate", Some(_)) => truncatable,
            ("bucket", Some(_)) => truncatable || timestamp || matches!(family, "date" | "time" | "uuid" | "fixed"),
            _ => true,
        })
    }
}

impl fmt::Display for Term {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let ids: Vec<String> = self.source_ids.iter().map(i32::to_string).collect();
        write!(out, "{}({})", self.transform, ids.join(", "))
    }
}
