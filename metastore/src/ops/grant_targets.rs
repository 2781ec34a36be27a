//! What a grant is on. Grants are stored under ids, so that they follow renames and go with their object.

use sha2::{Digest, Sha256};
use skep_idl::hive::{HiveObjectPrivilege, HiveObjectRef, HiveObjectType};

use super::connectors;
use super::partition_reads::{Selection, Which};
use super::roles::Principal;
use crate::error::{Error, Result, required};
use crate::name::{DatabaseName, fold};
use crate::store::entries::{self, Entry, GLOBAL, Kind};
use crate::store::{Db, databases, partition_reads, tables};

#[derive(Clone, PartialEq)]
pub(super) struct Target {
    /// The database or table, or [`GLOBAL`].
    pub(super) owner_id: i64,
    pub(super) partition_id: Option<i64>,
    /// The rest of the reference: its type, and the name of a column or a connector.
    pub(super) within: HiveObjectRef,
}

pub(super) struct Grant {
    pub(super) key: String,
    pub(super) target: Target,
    pub(super) privilege: HiveObjectPrivilege,
}

impl Target {
    pub(super) fn whole(kind: HiveObjectType, owner_id: i64) -> Self {
        Self {
            owner_id,
            partition_id: None,
            within: HiveObjectRef { object_type: Some(kind), ..HiveObjectRef::default() },
        }
    }

    /// Fails if the object does not exist.
    pub(super) fn of(db: &mut Db, object: &HiveObjectRef) -> Result<Self> {
        let kind = required(object.object_type, "The object's type")?;
        let name = || required(object.object_name.as_deref(), "The object's name");
        let database = || {
            Ok::<_, Error>(DatabaseName::in_catalog(
                object.cat_name.as_deref(),
                required(object.db_name.as_deref(), "The database name")?,
            ))
        };
        let mut target = Self::whole(kind, GLOBAL);
        match kind {
            HiveObjectType::GLOBAL => {}
            HiveObjectType::DATACONNECTOR => target.within.object_name = connectors::get(db, &fold(name()?))?.name,
            HiveObjectType::DATABASE => target.owner_id = databases::id(db, &database()?)?,
            HiveObjectType::TABLE | HiveObjectType::PARTITION | HiveObjectType::COLUMN => {
                let parent = partition_reads::parent(db, &database()?.table(name()?))?;
                let values = object.part_values.clone().unwrap_or_default();
                if kind == HiveObjectType::PARTITION || kind == HiveObjectType::COLUMN && !values.is_empty() {
                    let names = Selection::One(Which::Values(values)).names(db, &parent, 1)?;
                    target.partition_id = partition_reads::ids(db, parent.stored.id, &names)?.into_values().next();
                }
                target.within.column_name =
                    object.column_name.as_deref().filter(|_| kind == HiveObjectType::COLUMN).map(fold);
                target.owner_id = parent.stored.id;
            }
            _ => return Err(Error::InvalidArgument(format!("{} is not a type of object", kind.inner()))),
        }
        Ok(target)
    }

    /// The grants on it, to one principal or to all.
    pub(super) fn grants(&self, db: &mut Db, principal: Option<&Principal>) -> Result<Vec<Grant>> {
        entries::with_prefix(db, self.owner_id, Kind::Grant, &self.key_prefix(principal))?
            .into_iter()
            .map(Grant::from_entry)
            .collect()
    }

    /// How the keys of those grants begin, so that they are found without reading a wide table's others. It is stored.
    pub(super) fn key_prefix(&self, principal: Option<&Principal>) -> String {
        let digest = |number: i64, text: &[u8]| {
            let digest = Sha256::new().chain_update(number.to_be_bytes()).chain_update(text).finalize();
            format!("{:032x}", digest.first_chunk().copied().map_or(0, u128::from_be_bytes))
        };
        let HiveObjectRef { object_type, object_name, column_name, .. } = &self.within;
        let name = object_name.as_deref().or(column_name.as_deref()).unwrap_or_default();
        let own = digest(
            self.partition_id.unwrap_or_default(),
            format!("{} {name}", object_type.map_or(0, |kind| kind.inner())).as_bytes(),
        );
        own + &principal
            .map(|principal| digest(principal.kind.inner().into(), principal.name.as_bytes()))
            .unwrap_or_default()
    }

    /// Those on the same database or table, or on any of its parts.
    pub(super) fn grants_of_owner(&self, db: &mut Db) -> Result<Vec<Grant>> {
        entries::of_owner(db, self.owner_id, Kind::Grant)?.into_iter().map(Grant::from_entry).collect()
    }

    /// The reference with today's names.
    pub(super) fn reference(&self, db: &mut Db) -> Result<HiveObjectRef> {
        let mut object = self.within.clone();
        let lost = || Error::Internal("a grant has lost its object".into());
        let database = match object.object_type {
            _ if self.owner_id == GLOBAL => return Ok(object),
            Some(HiveObjectType::DATABASE) => databases::name_by_id(db, self.owner_id)?.ok_or_else(lost)?,
            _ => {
                let table = tables::name_by_id(db, self.owner_id)?.ok_or_else(lost)?;
                object.object_name = Some(table.name().clone());
                table.database().clone()
            }
        };
        if let Some(id) = self.partition_id {
            let name = partition_reads::name_by_id(db, self.owner_id, id)?.ok_or_else(lost)?;
            object.part_values = Some(crate::partition_name::pairs(&name).map(|(_, value)| value).collect());
        }
        Ok(HiveObjectRef {
            cat_name: Some(database.catalog().clone()),
            db_name: Some(database.name().clone()),
            ..object
        })
    }
}

impl Grant {
    pub(super) fn all(db: &mut Db) -> Result<Vec<Self>> {
        entries::of_kind(db, Kind::Grant)?.into_iter().map(Self::from_entry).collect()
    }

    fn from_entry(entry: Entry) -> Result<Self> {
        let mut privilege: HiveObjectPrivilege = entry.decode()?;
        let within = privilege.hive_object.take().unwrap_or_default();
        Ok(Self {
            key: entry.name,
            target: Target { owner_id: entry.owner_id, partition_id: entry.related_id, within },
            privilege,
        })
    }

    pub(super) fn to_entry(&self) -> Entry {
        let stored = HiveObjectPrivilege { hive_object: Some(self.target.within.clone()), ..self.privilege.clone() };
        Entry { related_id: self.target.partition_id, ..Entry::new(self.target.owner_id, &self.key, &stored) }
    }
}
