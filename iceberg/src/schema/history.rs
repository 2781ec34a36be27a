//! The schemas that a table or view has had. Each is parsed when first needed: most never are.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;

use super::Schema;
use crate::commit::{Added, next_id};
use crate::error::invalid;
use crate::json::{self, Object};
use crate::layout::WriteJson;
use crate::list::{Item, List};
use crate::{Error, HiveColumn, Result, hive};

/// A parsed schema is about this many times the size of its JSON.
const PARSED_SIZE_FACTOR: usize = 6;

#[derive(Clone, Debug)]
struct Entry {
    id: i32,
    parsed: Arc<OnceLock<Result<Arc<Schema>>>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Schemas(List<Entry>);

impl Schemas {
    pub(crate) fn parse(file: &Object) -> Result<Self> {
        file.items("schemas", read).map(Self)
    }

    /// Reads the single `schema` of an early v1 table, and returns its id too.
    pub(crate) fn parse_single(file: &Object) -> Result<(Self, i32)> {
        let item = read(file.raw("schema")?)?;
        let id = item.value.id;
        Ok((Self(List::from_iter([item])), id))
    }

    pub(crate) fn contains(&self, id: i32) -> bool {
        self.json(id).is_some()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn json(&self, id: i32) -> Option<&str> {
        self.0.find(|entry| entry.id == id).map(|item| &*item.json)
    }

    pub(crate) fn get(&self, id: i32) -> Result<Arc<Schema>> {
        let item = self.0.find(|entry| entry.id == id).ok_or_else(|| invalid!("Cannot find schema with id {id}"))?;
        parsed(item).cloned().map_err(Clone::clone)
    }

    /// The schema as Java prints it, whoever wrote the file.
    pub(crate) fn printed(&self, id: i32) -> String {
        self.get(id).map(|schema| schema.to_json(id)).unwrap_or_default()
    }

    pub(crate) fn hive_columns(&self, id: i32) -> Vec<HiveColumn> {
        self.get(id).map(|schema| hive::columns(&schema.fields)).unwrap_or_default()
    }

    pub(crate) fn add(&mut self, schema: &Arc<Schema>) -> Result<Added> {
        if let Some(same) = self.0.items().find(|item| parsed(item).is_ok_and(|other| other.same_as(schema))) {
            return Ok(Added::Existing(same.value.id));
        }
        let id = next_id(self.0.values().map(|entry| entry.id), 0)?;
        let entry = Entry { id, parsed: Arc::new(OnceLock::from(Ok(schema.clone()))) };
        self.0.push(Item::new(entry, &schema.to_json(id)));
        Ok(Added::New(id))
    }

    pub(crate) fn remove(&mut self, ids: &HashSet<i32>) -> bool {
        self.0.remove(|entry| ids.contains(&entry.id))
    }

    pub(crate) fn heap_size(&self) -> usize {
        let parsed = self.0.items().filter(|item| item.value.parsed.get().is_some());
        self.0.heap_size() + parsed.map(|item| item.json.len() * PARSED_SIZE_FACTOR).sum::<usize>()
    }
}

impl WriteJson for Schemas {
    fn size(&self) -> usize {
        self.0.size()
    }

    fn write(&self, out: &mut String) {
        self.0.write(out);
    }
}

fn read(text: &str) -> Result<Item<Entry>> {
    #[derive(Deserialize)]
    struct Head {
        #[serde(rename = "schema-id")]
        id: Option<i32>,
    }
    let entry = |id| Entry { id, parsed: Arc::default() };
    Ok(match json::parse_struct::<Head>("schema", text)?.id {
        Some(id) => Item::new(entry(id), text),
        // Optional in v1 only, and the table may be upgraded.
        None => Item::new(entry(0), &Object::parse("schema", text)?.with("schema-id", &0).to_json()),
    })
}

fn parsed(item: &Item<Entry>) -> std::result::Result<&Arc<Schema>, &Error> {
    item.value.parsed.get_or_init(|| Schema::parse(&item.json).map(Arc::new)).as_ref()
}
