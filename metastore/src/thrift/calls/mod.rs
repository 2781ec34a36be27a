//! Each wire form of a call, adapted to its one operation.

mod databases;
mod locks;
mod server;
mod table_reads;
mod table_writes;

use skep_idl::FastStr;
use skep_idl::hive::EnvironmentContext;

use super::dispatch::Routes;
use crate::error::{Result, required};
use crate::name::{DatabaseName, TableName};

pub(super) fn routes() -> Routes {
    let mut routes = Routes::default();
    databases::add(&mut routes);
    locks::add(&mut routes);
    server::add(&mut routes);
    table_reads::add(&mut routes);
    table_writes::add(&mut routes);
    routes
}

/// Splits `@catalog#database`, in which Hive 3 and later pass a catalog to the older methods. An empty database
/// stands for null, and `!` for an empty one.
fn split_catalog(name: Option<&str>) -> (Option<&str>, Option<&str>) {
    match name.and_then(|name| name.strip_prefix('@')?.split_once('#')) {
        Some((catalog, "")) => (Some(catalog), None),
        Some((catalog, "!")) => (Some(catalog), Some("")),
        Some((catalog, database)) => (Some(catalog), Some(database)),
        None => (None, name),
    }
}

/// A database argument of an older method.
fn database(name: &Option<FastStr>) -> Result<DatabaseName> {
    database_in(&None, required(name.as_deref(), "The database name")?)
}

/// The database of a request. Some clients put the catalog into its name there too.
fn database_in(catalog: &Option<FastStr>, name: &str) -> Result<DatabaseName> {
    let (prefix, name) = split_catalog(Some(name));
    Ok(DatabaseName::in_catalog(prefix.or(catalog.as_deref()), required(name, "The database name")?))
}

fn table(database_name: &Option<FastStr>, name: &Option<FastStr>) -> Result<TableName> {
    Ok(database(database_name)?.table(required(name.as_deref(), "The table name")?))
}

fn table_in(catalog: &Option<FastStr>, database_name: &str, name: &str) -> Result<TableName> {
    Ok(database_in(catalog, database_name)?.table(name))
}

fn request<T>(request: Option<T>) -> Result<T> {
    required(request, "The request")
}

fn property<'a>(context: &'a Option<EnvironmentContext>, key: &str) -> Option<&'a FastStr> {
    context.as_ref()?.properties.as_ref()?.get(key)
}

fn texts(names: Vec<String>) -> Vec<FastStr> {
    names.into_iter().map(FastStr::from).collect()
}

/// A negative limit is none.
fn limit(most: Option<impl Into<i64>>) -> usize {
    most.and_then(|most| most.into().try_into().ok()).unwrap_or(usize::MAX)
}
