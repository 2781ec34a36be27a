//! A connection's identity and options, and what the server says of itself.

use std::sync::LazyLock;

use skep_idl::FastStr;
use skep_idl::calls::*;
use skep_idl::hive::FbStatus;

use crate::clock::Clock;
use crate::error::{Error, Result, required};
use crate::name::DEFAULT_CATALOG;
use crate::partition_name::DEFAULT_VALUE;
use crate::pattern::Pattern;
use crate::thrift::dispatch::{Context, Routes};

pub(super) const CHECK_COLUMN_TYPES: &str = "metastore.disallow.incompatible.col.type.changes";
const WHITELIST: &str = "metastore.partition.name.whitelist.pattern";

/// The options of a connection, and their defaults. Those about SQL and sockets are kept, and mean nothing here.
const OPTIONS: [(&str, &str); 6] = [
    ("metastore.try.direct.sql", "true"),
    ("metastore.try.direct.sql.ddl", "true"),
    ("metastore.client.socket.timeout", "600s"),
    (WHITELIST, ""),
    ("metastore.client.capability.check", "true"),
    (CHECK_COLUMN_TYPES, "true"),
];

/// Bounds what a connection can make the server remember.
const MAX_SESSION_TEXT_BYTES: usize = 64 * 1024;

static STARTED_AT: LazyLock<i64> = LazyLock::new(|| Clock::default().now() / 1000);

pub(super) fn add(routes: &mut Routes) {
    routes.add(|cx, call: SetUgi| async move {
        let user = short(required(call.user_name, "The user name")?)?;
        cx.session.state.lock().user = Some(user);
        Ok(call.group_names.unwrap_or_default())
    });
    routes.add(|cx, call: GetMetaConf| async move { option(&cx, &required(call.key, "The key")?) });
    routes.add(|cx, call: SetMetaConf| async move {
        let (key, _) = known_option(&required(call.key, "The key")?)?;
        let value = short(required(call.value, "The value")?)?;
        cx.session.state.lock().options.insert(key, value);
        Ok(())
    });
    routes.add(|cx, call: GetConfigValue| async move {
        let value = call.name.map(|key| config_value(&cx, &key)).transpose()?.flatten();
        Ok(value.or(call.default_value))
    });
    // Hive's client sends this when it closes. It never stops the server.
    routes.add(|cx, _: Shutdown| async move {
        cx.session.state.lock().options.clear();
        Ok(())
    });
    // Reads are never stale, so there is nothing to flush or to load again.
    routes.add(|_, _: FlushCache| async { Ok(()) });
    routes.add(|_, _: Reinitialize| async { Ok(()) });

    routes.add(|cx, _: GetMetastoreDbUuid| async move { cx.metastore.identity(&cx.caller).await });
    LazyLock::force(&STARTED_AT);
    routes.add(|_, _: AliveSince| async { Ok(*STARTED_AT) });
    routes.add(|_, _: GetName| async { Ok(FastStr::from_static_str("skep")) });
    // The version of Hive whose behaviour is followed.
    routes.add(|_, _: GetVersion| async { Ok(FastStr::from_static_str("4.0.1")) });
    routes.add(|cx, _: GetStatus| async move {
        Ok(if cx.metastore.check_ready().await.is_ok() { FbStatus::ALIVE } else { FbStatus::WARNING })
    });
}

pub(super) fn option(cx: &Context, key: &str) -> Result<FastStr> {
    let (key, default) = known_option(key)?;
    Ok(cx.session.state.lock().options.get(key).cloned().unwrap_or(FastStr::from_static_str(default)))
}

/// What every new partition value must match.
pub(super) fn whitelist(cx: &Context) -> Result<Pattern> {
    Some(option(cx, WHITELIST)?)
        .filter(|pattern| !pattern.is_empty())
        .map_or(Ok(Pattern::ANY), |pattern| Pattern::of_regex(&pattern))
}

/// Most keys have an older name that begins with `hive.`.
fn known_option(key: &str) -> Result<(&'static str, &'static str)> {
    let known = OPTIONS.into_iter().find(|(name, _)| *name == key.strip_prefix("hive.").unwrap_or(key));
    known.ok_or_else(|| Error::InvalidArgument(format!("Invalid configuration key {key}")))
}

fn config_value(cx: &Context, key: &str) -> Result<Option<FastStr>> {
    if !["hive", "hdfs", "mapred", "metastore"].iter().any(|prefix| key.starts_with(prefix)) {
        return Err(Error::SecretSetting(key.into()));
    }
    Ok(match key.strip_prefix("hive.").unwrap_or(key) {
        "metastore.txn.timeout" | "txn.timeout" => {
            Some(format!("{}s", cx.metastore.settings().lock_timeout.as_secs()).into())
        }
        "metastore.warehouse.dir" => Some(FastStr::new(cx.metastore.warehouse().root.as_str())),
        "metastore.warehouse.external.dir" => {
            cx.metastore.warehouse().external.as_ref().map(|root| FastStr::new(root.as_str()))
        }
        // Impala reads the log only if inserts are in it.
        "metastore.dml.events" => Some("true".into()),
        "metastore.batch.retrieve.max" => Some("300".into()),
        "metastore.catalog.default" => Some(DEFAULT_CATALOG.into()),
        "metastore.default.partition.name" | "exec.default.partition.name" => Some(DEFAULT_VALUE.into()),
        _ => option(cx, key).ok(),
    })
}

fn short(text: FastStr) -> Result<FastStr> {
    let too_long = || Error::InvalidArgument(format!("The text is longer than {MAX_SESSION_TEXT_BYTES} bytes"));
    Some(text).filter(|text| text.len() <= MAX_SESSION_TEXT_BYTES).ok_or_else(too_long)
}
