//! The table of routes. It drives matching, the `endpoints` list and the labels of the metrics.

use std::sync::LazyLock;

use hyper::Method;
use percent_encoding::percent_decode_str;

use crate::error::{Failure, Result};
use crate::metastore::{Abilities, TableName};
use crate::names::Subject::{self, Table, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Read(Read),
    Write(Write),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Read {
    Config,
    ListNamespaces,
    LoadNamespace,
    NamespaceExists,
    List(Subject),
    Load(Subject),
    Exists(Subject),
    ReportMetrics,
    Live,
    Ready,
    Metrics,
}

/// These run to their end whatever the client does, and take an `Idempotency-Key`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Write {
    CreateNamespace,
    UpdateNamespace,
    DropNamespace,
    Create(Subject),
    Commit(Subject),
    Drop(Subject),
    Rename(Subject),
    Register(Subject),
    Unregister,
    Transaction,
}

pub(crate) struct Route {
    pub(crate) name: &'static str,
    pub(crate) operation: Operation,
    method: Method,
    /// As the specification spells it.
    path: &'static str,
    segments: Vec<&'static str>,
}

const PREFIX: &str = "{prefix}";

static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| {
    const NAMESPACES: &str = "/v1/{prefix}/namespaces";
    const NAMESPACE: &str = "/v1/{prefix}/namespaces/{namespace}";
    const PROPERTIES: &str = "/v1/{prefix}/namespaces/{namespace}/properties";
    const TABLES: &str = "/v1/{prefix}/namespaces/{namespace}/tables";
    const TABLE: &str = "/v1/{prefix}/namespaces/{namespace}/tables/{table}";
    const REPORT: &str = "/v1/{prefix}/namespaces/{namespace}/tables/{table}/metrics";
    const UNREGISTER: &str = "/v1/{prefix}/namespaces/{namespace}/tables/{table}/unregister";
    const REGISTER: &str = "/v1/{prefix}/namespaces/{namespace}/register";
    const VIEWS: &str = "/v1/{prefix}/namespaces/{namespace}/views";
    const VIEW: &str = "/v1/{prefix}/namespaces/{namespace}/views/{view}";
    const REGISTER_VIEW: &str = "/v1/{prefix}/namespaces/{namespace}/register-view";
    let (read, write) = (Operation::Read, Operation::Write);
    let routes = [
        // The busiest come first.
        ("load_table", Method::GET, TABLE, read(Read::Load(Table))),
        ("commit_table", Method::POST, TABLE, write(Write::Commit(Table))),
        ("table_exists", Method::HEAD, TABLE, read(Read::Exists(Table))),
        ("drop_table", Method::DELETE, TABLE, write(Write::Drop(Table))),
        ("list_tables", Method::GET, TABLES, read(Read::List(Table))),
        ("create_table", Method::POST, TABLES, write(Write::Create(Table))),
        ("report_metrics", Method::POST, REPORT, read(Read::ReportMetrics)),
        ("register_table", Method::POST, REGISTER, write(Write::Register(Table))),
        ("unregister_table", Method::POST, UNREGISTER, write(Write::Unregister)),
        ("rename_table", Method::POST, "/v1/{prefix}/tables/rename", write(Write::Rename(Table))),
        ("commit_transaction", Method::POST, "/v1/{prefix}/transactions/commit", write(Write::Transaction)),
        ("load_view", Method::GET, VIEW, read(Read::Load(View))),
        ("commit_view", Method::POST, VIEW, write(Write::Commit(View))),
        ("view_exists", Method::HEAD, VIEW, read(Read::Exists(View))),
        ("drop_view", Method::DELETE, VIEW, write(Write::Drop(View))),
        ("list_views", Method::GET, VIEWS, read(Read::List(View))),
        ("create_view", Method::POST, VIEWS, write(Write::Create(View))),
        ("register_view", Method::POST, REGISTER_VIEW, write(Write::Register(View))),
        ("rename_view", Method::POST, "/v1/{prefix}/views/rename", write(Write::Rename(View))),
        ("list_namespaces", Method::GET, NAMESPACES, read(Read::ListNamespaces)),
        ("create_namespace", Method::POST, NAMESPACES, write(Write::CreateNamespace)),
        ("load_namespace", Method::GET, NAMESPACE, read(Read::LoadNamespace)),
        ("namespace_exists", Method::HEAD, NAMESPACE, read(Read::NamespaceExists)),
        ("drop_namespace", Method::DELETE, NAMESPACE, write(Write::DropNamespace)),
        ("update_namespace", Method::POST, PROPERTIES, write(Write::UpdateNamespace)),
        ("config", Method::GET, "/v1/config", read(Read::Config)),
        ("live", Method::GET, "/health/live", read(Read::Live)),
        ("ready", Method::GET, "/health/ready", read(Read::Ready)),
        ("metrics", Method::GET, "/metrics", read(Read::Metrics)),
    ];
    Vec::from(routes.map(|(name, method, path, operation)| {
        // No prefix is advertised, so clients send none.
        let segments = path.split('/').filter(|segment| *segment != PREFIX).collect();
        Route { name, operation, method, path, segments }
    }))
});

/// The `endpoints` of the configuration reply.
pub(crate) fn endpoints(abilities: Abilities) -> Vec<String> {
    let is_kept = |route: &Route| abilities.transactions || route.operation != Operation::Write(Write::Transaction);
    let of_the_catalog = ROUTES.iter().filter(|route| route.path.contains(PREFIX) && is_kept(route));
    of_the_catalog.map(|route| format!("{} {}", route.method, route.path)).collect()
}

/// Finds the route, and the names in its path. Those that it has no place for are empty.
pub(crate) fn resolve(method: &Method, path: &str) -> Result<(&'static Route, TableName)> {
    let unprefixed = path.strip_prefix("/iceberg").filter(|rest| rest.starts_with("/v1/")).unwrap_or(path);
    let segments: Vec<&str> = unprefixed.split('/').collect();
    let mut on_path = ROUTES.iter().filter(|route| route.matches(&segments)).peekable();
    let failure = if on_path.peek().is_some() { Failure::MethodNotAllowed } else { Failure::NotFound };
    let Some(route) = on_path.find(|route| route.method == method) else {
        return Err(failure.because(format!("No route for {method} {path}")));
    };
    let mut names = route.segments.iter().zip(segments).filter(|(pattern, _)| is_name(pattern));
    let mut next_name = || names.next().map_or(Ok(String::new()), |(_, segment)| decode(segment));
    Ok((route, TableName { database: next_name()?, table: next_name()? }))
}

impl Route {
    fn matches(&self, segments: &[&str]) -> bool {
        self.segments.len() == segments.len()
            && self.segments.iter().zip(segments).all(|(pattern, segment)| is_name(pattern) || pattern == segment)
    }
}

fn is_name(pattern: &str) -> bool {
    pattern.starts_with('{')
}

/// Decodes a part of a path or a query. Java sends a space as `+` in both, and every client sends a plus as `%2B`.
pub(crate) fn decode(text: &str) -> Result<String> {
    let spaced = text.replace('+', " ");
    if !spaced.contains('%') {
        return Ok(spaced);
    }
    let decoded = percent_decode_str(&spaced).decode_utf8();
    decoded.map(String::from).map_err(|_| Failure::BadRequest.because(format!("{text} is not percent-encoded UTF-8")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_decoded_after_the_path_is_split() {
        let (route, name) = resolve(&Method::GET, "/iceberg/v1/namespaces/a+b%20c/tables/x%2Fy%2Bz").unwrap();
        assert_eq!((route.name, &*name.database, &*name.table), ("load_table", "a b c", "x/y+z"));
    }

    #[test]
    fn a_name_may_be_a_word_of_the_api() {
        let (route, name) = resolve(&Method::POST, "/v1/namespaces/tables/tables/metrics").unwrap();
        assert_eq!((route.name, &*name.database, &*name.table), ("commit_table", "tables", "metrics"));
    }

    #[test]
    fn a_miss_says_what_was_wrong() {
        let failure = |method, path| resolve(&method, path).err().map(|error| error.failure);
        assert_eq!(failure(Method::PUT, "/v1/namespaces"), Some(Failure::MethodNotAllowed));
        assert_eq!(failure(Method::GET, "/iceberg/metrics"), Some(Failure::NotFound));
        assert_eq!(failure(Method::GET, "/v1/namespaces/%ff"), Some(Failure::BadRequest));
    }
}
