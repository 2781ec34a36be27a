//! A table's columns as its SerDe sees them.

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::{FieldSchema, Table};

use super::Metastore;
use crate::error::{Error, Result, required};
use crate::name::TableName;
use crate::serde_columns;
use crate::table_facts::TableFacts;

const AVRO: &str = "org.apache.hadoop.hive.serde2.avro.AvroSerDe";
const CSV: &str = "org.apache.hadoop.hive.serde2.OpenCSVSerde";
const MAX_SCHEMA_FILE_BYTES: u64 = 16 << 20;

impl Metastore {
    pub(crate) async fn fields(&self, caller: &Caller, name: &TableName, with_keys: bool) -> Result<Vec<FieldSchema>> {
        let table = self.table(caller, name).await?.decode()?;
        let mut fields = match table.serde() {
            Some(AVRO) => self.avro_columns(&table).await?,
            Some(CSV) => serde_columns::from_csv(table.columns()),
            _ => table.columns().to_vec(),
        };
        fields.extend(table.keys().iter().filter(|_| with_keys).cloned());
        Ok(fields)
    }

    async fn avro_columns(&self, table: &Table) -> Result<Vec<FieldSchema>> {
        if let Some(literal) = serde_property(table, "avro.schema.literal") {
            return serde_columns::from_avro(literal);
        }
        let Some(url) = serde_property(table, "avro.schema.url") else { return Ok(table.columns().to_vec()) };
        let file = required(self.warehouse.qualify(Some(url))?, "avro.schema.url")?;
        let content = self.storage.read(&file, MAX_SCHEMA_FILE_BYTES).await?;
        // The parser's own message could show a client part of a file that is no schema.
        let columns = str::from_utf8(&content).ok().and_then(|schema| serde_columns::from_avro(schema).ok());
        columns.ok_or_else(|| Error::InvalidArgument(format!("{file} is not an Avro schema that Hive can read")))
    }
}

/// The table's parameters override its SerDe's.
fn serde_property<'a>(table: &'a Table, key: &str) -> Option<&'a FastStr> {
    let of_serde = || table.sd.as_ref()?.serde_info.as_ref()?.parameters.as_ref()?.get(key);
    table.parameter(key).or_else(of_serde).filter(|value| !matches!(value.as_str(), "" | "none"))
}
