//! What Hive and Iceberg read into a table's type and parameters.

use std::collections::BTreeMap;

use skep_idl::FastStr;
use skep_idl::hive::{FieldSchema, StorageDescriptor, Table};

use crate::store::TableKind;

pub(crate) const FORMAT: &str = "table_type";
pub(crate) const POINTER: &str = "metadata_location";
pub(crate) const PREVIOUS_POINTER: &str = "previous_metadata_location";
pub(crate) const TRANSLATED: &str = "TRANSLATED_TO_EXTERNAL";
pub(crate) const DDL_TIME: &str = "transient_lastDdlTime";

pub(crate) const MANAGED: &str = "MANAGED_TABLE";
pub(crate) const EXTERNAL: &str = "EXTERNAL_TABLE";
pub(crate) const VIEW: &str = "VIRTUAL_VIEW";

pub(crate) type Parameters = BTreeMap<FastStr, FastStr>;

pub(crate) fn is_true(value: Option<&FastStr>) -> bool {
    value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

pub(crate) fn location_of(sd: &Option<StorageDescriptor>) -> Option<&FastStr> {
    sd.as_ref()?.location.as_ref().filter(|location| !location.is_empty())
}

pub(crate) fn columns_of(sd: &Option<StorageDescriptor>) -> &[FieldSchema] {
    sd.as_ref().and_then(|sd| sd.cols.as_deref()).unwrap_or_default()
}

pub(crate) trait TableFacts {
    fn serde(&self) -> Option<&str>;
    fn parameter(&self, key: &str) -> Option<&FastStr>;
    fn location(&self) -> Option<&FastStr>;
    fn columns(&self) -> &[FieldSchema];
    fn keys(&self) -> &[FieldSchema];
    fn is_view(&self) -> bool;

    fn kind(&self) -> TableKind {
        match self.parameter(FORMAT) {
            Some(format) if format.eq_ignore_ascii_case("iceberg") => TableKind::IcebergTable,
            Some(format) if format.eq_ignore_ascii_case("iceberg-view") => TableKind::IcebergView,
            _ => TableKind::Other,
        }
    }

    fn is_external(&self) -> bool {
        is_true(self.parameter("EXTERNAL"))
    }

    fn is_transactional(&self) -> bool {
        is_true(self.parameter("transactional"))
    }

    fn has_column(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.columns().iter().any(|column| column.name.as_deref() == Some(&name))
    }

    /// Whether renaming it, or one of its partitions, moves the directory.
    fn follows_renames(&self) -> bool {
        !self.is_view() && (!self.is_external() || is_true(self.parameter(TRANSLATED)))
    }

    /// Whether the files go when the table does.
    fn owns_its_data(&self) -> bool {
        !self.is_view() && (!self.is_external() || is_true(self.parameter("external.table.purge")))
    }
}

impl TableFacts for Table {
    fn serde(&self) -> Option<&str> {
        self.sd.as_ref()?.serde_info.as_ref()?.serialization_lib.as_deref()
    }

    fn parameter(&self, key: &str) -> Option<&FastStr> {
        self.parameters.as_ref()?.get(key)
    }

    fn location(&self) -> Option<&FastStr> {
        location_of(&self.sd)
    }

    fn columns(&self) -> &[FieldSchema] {
        columns_of(&self.sd)
    }

    fn keys(&self) -> &[FieldSchema] {
        self.partition_keys.as_deref().unwrap_or_default()
    }

    fn is_view(&self) -> bool {
        self.table_type.as_deref() == Some(VIEW)
    }
}
