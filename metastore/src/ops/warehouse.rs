//! Where things go when a client gives no location, and how a given one is spelled.

use skep_idl::FastStr;
use skep_idl::hive::{Database, Table};
use skep_storage::Location;

use crate::error::{Result, required};
use crate::name::{DEFAULT_CATALOG, DEFAULT_DATABASE, DatabaseName, TableName};
use crate::table_facts::TableFacts;

#[derive(Clone)]
pub(crate) struct Warehouse {
    pub(crate) root: Location,
    /// With it, `root` is only for managed tables.
    pub(crate) external: Option<Location>,
}

impl Warehouse {
    /// A location as Hadoop spells it, with the warehouse's scheme if it has none. An empty one counts as absent.
    pub(super) fn qualify(&self, location: Option<&FastStr>) -> Result<Option<Location>> {
        let given = location.filter(|location| !location.is_empty());
        given.map(|location| Ok(Location::parse(location)?.qualified_by(&self.root)?)).transpose()
    }

    /// Qualifies a table's location in place.
    pub(super) fn qualify_table(&self, table: &mut Table) -> Result<Option<Location>> {
        let location = self.qualify(table.location())?;
        set_location(table, location.as_ref());
        Ok(location)
    }

    /// The directory of a new database in the default catalog.
    pub(super) fn database_location(&self, name: &DatabaseName) -> Result<Location> {
        database_directory(self.external.as_ref().unwrap_or(&self.root), name)
    }

    /// The directory of a database's managed tables, if that is not its location.
    pub(super) fn managed_location(&self, name: &DatabaseName, database: &Database) -> Result<Option<Location>> {
        match &database.managed_location_uri {
            None if self.external.is_some() && name.catalog() == DEFAULT_CATALOG => {
                database_directory(&self.root, name).map(Some)
            }
            given => self.qualify(given.as_ref()),
        }
    }

    pub(super) fn table_location(&self, database: &Database, name: &TableName, is_managed: bool) -> Result<Location> {
        let own = required(self.qualify(database.location_uri.as_ref())?, "The database's location")?;
        let parent = match &self.external {
            _ if is_managed => self.managed_location(name.database(), database)?.unwrap_or(own),
            Some(external) if self.root.key().contains(&own.key()) => database_directory(external, name.database())?,
            _ => own,
        };
        Ok(parent.child_for(name.name(), "")?)
    }
}

pub(super) fn database_directory(root: &Location, name: &DatabaseName) -> Result<Location> {
    match name.name().as_str() {
        DEFAULT_DATABASE => Ok(root.clone()),
        // Hive escapes nothing here, but a slash would let the name choose any directory.
        name => Ok(root.join(&format!("{}.db", name.replace('/', "-47-")))?),
    }
}

pub(super) fn set_location(table: &mut Table, location: Option<&Location>) {
    if let Some(sd) = &mut table.sd {
        sd.location = location.map(super::text_of);
    }
}
