//! What Hive and Iceberg read into a table's type and parameters.

use std::collections::BTreeMap;

use skep_idl::FastStr;
use skep_idl::hive::{FieldSchema, Table};

use crate::store::TableKind;

pub(crate) const FORMAT: &str = "table_type";
pub(crate) const POINTER: &str = "metadata_location";
pub(crate) const PREVIOUS_POINTER: &str = "previous_metadata_location";
pub(crate) const DDL_TIME: &str = "transient_lastDdlTime";

pub(crate) const MANAGED: &str = "MANAGED_TABLE";
pub(crate) const EXTERNAL: &str = "EXTERNAL_TABLE";
pub(crate) const VIEW: &str = "VIRTUAL_VIEW";

pub(crate) type Parameters = BTreeMap<FastStr, FastStr>;

pub(crate) fn is_true(value: Option<&FastStr>) -> bool {
    value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

pub(crate) trait TableFacts {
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

    /// Whether the files go when the table does.
    fn owns_its_data(&self) -> bool {
        !self.is_view() && (!self.is_external() || is_true(self.parameter("external.table.purge")))
    }
}

impl TableFacts for Table {
    fn parameter(&self, key: &str) -> Option<&FastStr> {
        self.parameters.as_ref()?.get(key)
    }

    fn location(&self) -> Option<&FastStr> {
        self.sd.as_ref()?.location.as_ref().filter(|location| !location.is_empty())
    }

    fn columns(&self) -> &[FieldSchema] {
        self.sd.as_ref().and_then(|sd| sd.cols.as_deref()).unwrap_or_default()
    }

    fn keys(&self) -> &[FieldSchema] {
        self.partition_keys.as_deref().unwrap_or_default()
    }

    fn is_view(&self) -> bool {
        self.table_type.as_deref() == Some(VIEW)
    }
}
