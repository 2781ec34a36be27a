//! Hive's JSON messages, made from a stored event when it is read.

mod thrift_json;

use std::io::Write;

use base64::Engine;
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Map, Value, json};
use skep_idl::hive::{NotificationEvent, Partition, Table};

use self::thrift_json::{Strings, list_to_json, to_json};
use crate::clock::hive_seconds;
use crate::error::{Error, Result};
use crate::partition_name::key_name;
use crate::store::events::StoredEvent;
use crate::store::{decode, undecodable};
use crate::table_facts::TableFacts;

pub(crate) fn notification(event: StoredEvent, gzip: bool) -> Result<NotificationEvent> {
    let event_time = hive_seconds(event.happened_at);
    let mut message = Map::from_iter([
        ("server".into(), json!("")),
        ("servicePrincipal".into(), json!("")),
        ("timestamp".into(), json!(event_time)),
    ]);
    let details = event.details.as_deref().map(serde_json::from_str).transpose().map_err(undecodable)?;
    for part in members(&event)?.into_iter().chain(details) {
        if let Value::Object(part) = part {
            message.extend(part);
        }
    }
    let message = Value::Object(message).to_string();
    Ok(NotificationEvent {
        event_id: event.id,
        event_time,
        event_type: event.kind.into(),
        cat_name: Some(event.catalog_name.into()),
        db_name: Some(event.database_name.into()),
        table_name: event.table_name.map(Into::into),
        message_format: Some(if gzip { "gzip(json-2.0)" } else { "json-0.2" }.into()),
        message: if gzip { compress(&message)? } else { message }.into(),
    })
}

/// The members that this kind of message has, in groups. Later ones override earlier ones.
fn members(event: &StoredEvent) -> Result<Vec<Value>> {
    let (old, new) = (body(&event.old_body), body(&event.new_body));
    let object = |body: &Bytes| (!body.is_empty()).then(|| to_json(body.clone(), Strings::Text)).transpose();
    let (database, in_database) = (&event.database_name, json!({"db": event.database_name}));
    let table_body = body(&event.table_body);
    let list = |member: &str| Ok(vec![json!({member: list_to_json(new.clone())?})]);
    match event.kind.as_str() {
        "CREATE_DATABASE" => Ok(vec![in_database, json!({"dbJson": object(&new)?})]),
        "DROP_DATABASE" => Ok(vec![in_database, json!({"dbJson": object(&old)?})]),
        "ALTER_DATABASE" => {
            Ok(vec![in_database, json!({"dbObjBeforeJson": object(&old)?, "dbObjAfterJson": object(&new)?})])
        }
        "CREATE_FUNCTION" => Ok(vec![in_database, json!({"functionObjJson": object(&new)?})]),
        "DROP_FUNCTION" => Ok(vec![in_database]),
        "CREATE_TABLE" => Ok(vec![names(&decode(new.clone())?), json!({"tableObjJson": object(&new)?, "files": []})]),
        "DROP_TABLE" => Ok(vec![names(&decode(old.clone())?), json!({"tableObjJson": object(&old)?})]),
        "ALTER_TABLE" => {
            let (before, after): (Table, Table) = (decode(old.clone())?, decode(new.clone())?);
            let both = json!({"tableObjBeforeJson": object(&old)?, "tableObjAfterJson": object(&new)?});
            Ok(vec![names(&before), both, json!({"isTruncateOp": "false", "writeId": after.write_id})])
        }
        "ADD_PARTITION" | "DROP_PARTITION" | "ALTER_PARTITION" | "INSERT" | "RELOAD" => {
            let table: Table = decode(table_body.clone())?;
            let specs = |list: &Bytes| {
                Ok::<_, Error>(
                    decode::<Vec<Partition>>(list.clone())?
                        .iter()
                        .map(|partition| spec(&table, partition))
                        .collect::<Vec<_>>(),
                )
            };
            let own = match event.kind.as_str() {
                "ADD_PARTITION" => {
                    json!({"partitions": specs(&new)?, "partitionListJson": list_to_json(new.clone())?, "partitionFiles": []})
                }
                "DROP_PARTITION" => json!({"partitions": specs(&old)?}),
                "ALTER_PARTITION" => json!({
                    "keyValues": spec(&table, &decode(old.clone())?),
                    "partitionObjBeforeJson": object(&old)?,
                    "partitionObjAfterJson": object(&new)?,
                    "isTruncateOp": "false",
                    "writeId": decode::<Partition>(new.clone())?.write_id,
                }),
                _ => json!({"ptnObjJson": object(&new)?}),
            };
            Ok(vec![names(&table), json!({"tableObjJson": object(&table_body)?}), own])
        }
        "UPDATE_TBL_COL_STAT_EVENT" | "UPDATE_PART_COL_STAT_EVENT" => {
            let statistics = to_json(new.clone(), Strings::OfStatistics)?;
            Ok(vec![
                json!({"database": database, "colStatsJson": statistics, "tableObjJson": object(&table_body)?, "writeId": -1}),
            ])
        }
        "DELETE_TBL_COL_STAT_EVENT" | "DELETE_PART_COL_STAT_EVENT" => Ok(vec![json!({"database": database})]),
        "ADD_PRIMARYKEY" => list("primaryKeyListJson"),
        "ADD_FOREIGNKEY" => list("foreignKeyListJson"),
        "ADD_UNIQUECONSTRAINT" => list("uniqueConstraintListJson"),
        "ADD_NOTNULLCONSTRAINT" => list("notNullConstraintListJson"),
        "ADD_DEFAULTCONSTRAINT" => list("defaultConstraintListJson"),
        "ADD_CHECKCONSTRAINT" => list("checkConstraintListJson"),
        // DROP_CONSTRAINT has only its details, and so may a kind that a newer replica wrote.
        _ => Ok(Vec::new()),
    }
}

fn body(stored: &Option<Vec<u8>>) -> Bytes {
    stored.as_deref().map(Bytes::copy_from_slice).unwrap_or_default()
}

fn names(table: &Table) -> Value {
    json!({"db": table.db_name.as_deref(), "table": table.table_name.as_deref(), "tableType": table.table_type.as_deref()})
}

fn spec(table: &Table, partition: &Partition) -> Value {
    table.keys().iter().map(key_name).zip(partition.values.iter().flatten().map(|value| value.as_str())).collect()
}

fn compress(message: &str) -> Result<String> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    let compressed = encoder.write_all(message.as_bytes()).and_then(|()| encoder.finish());
    Ok(base64::engine::general_purpose::STANDARD
        .encode(compressed.map_err(|error| Error::Internal(error.to_string()))?))
}
