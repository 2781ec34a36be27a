//! Each wire form of a call, adapted to its one operation.

mod catalogs;
mod constraints;
#[cfg(test)]
mod coverage;
mod databases;
mod functions;
mod gateway;
mod locks;
mod notifications;
mod partition_lists;
mod partition_names;
mod partition_specs;
mod partition_writes;
mod privileges;
mod server;
mod statistics;
mod table_reads;
mod table_writes;

use skep_idl::FastStr;
use skep_idl::hive::EnvironmentContext;

pub use self::gateway::{Answering, GatewayCalls};
use super::dispatch::Routes;
use crate::error::{Error, Result, required};
use crate::name::{DatabaseName, TableName};
use crate::ops::{DO_NOT_UPDATE, Disposal, StatisticsHints};
use crate::table_facts::is_true;

pub(super) fn routes() -> Routes {
    let mut routes = Routes::default();
    catalogs::add(&mut routes);
    constraints::add(&mut routes);
    databases::add(&mut routes);
    functions::add(&mut routes);
    gateway::add(&mut routes);
    locks::add(&mut routes);
    notifications::add(&mut routes);
    partition_lists::add(&mut routes);
    partition_names::add(&mut routes);
    partition_writes::add(&mut routes);
    privileges::add(&mut routes);
    server::add(&mut routes);
    statistics::add(&mut routes);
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

fn disposal(delete_data: Option<bool>, context: &Option<EnvironmentContext>) -> Disposal {
    match delete_data {
        Some(true) if is_true(property(context, "ifPurge")) => Disposal::Purge,
        Some(true) => Disposal::Trash,
        _ => Disposal::Keep,
    }
}

fn hints(context: &Option<EnvironmentContext>) -> StatisticsHints {
    let source = property(context, "STATS_GENERATED").map(FastStr::as_str);
    StatisticsHints {
        leave_alone: is_true(property(context, DO_NOT_UPDATE)),
        do_not_count: is_true(property(context, "DO_NOT_POPULATE_QUICK_STATS")),
        from_task: source == Some("TASK"),
        from_user: source == Some("USER"),
    }
}

/// Hive lists a missing database as an empty one.
fn none_without_database<T>(listing: Result<Vec<T>>) -> Result<Vec<T>> {
    match listing {
        Err(Error::NoSuchDatabase(_)) => Ok(Vec::new()),
        listing => listing,
    }
}

/// For the methods in which Hive reports every refusal as a `MetaException`, whatever else they declare.
fn as_meta(error: Error) -> Error {
    if error.is_ours() { error } else { Error::InvalidArgument(error.to_string()) }
}
