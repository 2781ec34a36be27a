//! The parsed metadata of a table or a view, behind the few questions that are asked of both.

use skep_iceberg::{HiveColumn, MetadataFile, Properties, Result, TableMetadata, ViewMetadata};

use crate::names::Subject;

pub(crate) enum Document {
    Table(Box<TableMetadata>),
    View(Box<ViewMetadata>),
}

macro_rules! of_either {
    ($document:expr, $($call:tt)+) => {
        match $document {
            Document::Table(table) => table.$($call)+,
            Document::View(view) => view.$($call)+,
        }
    };
}

impl Document {
    pub(crate) fn parse(subject: Subject, json: &[u8]) -> Result<Self> {
        match subject {
            Subject::Table => TableMetadata::parse(json).map(Self::from),
            Subject::View => ViewMetadata::parse(json).map(Self::from),
        }
    }

    pub(crate) fn subject(&self) -> Subject {
        match self {
            Self::Table(_) => Subject::Table,
            Self::View(_) => Subject::View,
        }
    }

    pub(crate) fn uuid(&self) -> Option<&str> {
        match self {
            Self::Table(table) => table.uuid(),
            Self::View(view) => Some(view.uuid()),
        }
    }

    pub(crate) fn to_json(&self) -> String {
        of_either!(self, to_json())
    }

    pub(crate) fn to_json_refs_only(&self) -> String {
        match self {
            Self::Table(table) => table.to_json_refs_only(),
            Self::View(view) => view.to_json(),
        }
    }

    pub(crate) fn heap_size(&self) -> usize {
        of_either!(self, heap_size())
    }

    pub(crate) fn next_file(&self, previous: Option<&str>) -> Result<MetadataFile> {
        of_either!(self, next_file(previous))
    }

    pub(crate) fn location(&self) -> &str {
        of_either!(self, location())
    }

    pub(crate) fn properties(&self) -> &Properties {
        of_either!(self, properties())
    }

    pub(crate) fn hive_columns(&self) -> Vec<HiveColumn> {
        of_either!(self, hive_columns())
    }

    pub(crate) fn schema_json(&self) -> String {
        of_either!(self, schema_json())
    }
}

impl From<TableMetadata> for Document {
    fn from(table: TableMetadata) -> Self {
        Self::Table(table.into())
    }
}

impl From<ViewMetadata> for Document {
    fn from(view: ViewMetadata) -> Self {
        Self::View(view.into())
    }
}
