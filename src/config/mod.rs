//! Every setting, with its key and its default. `conf/skep.toml` describes them.

mod sources;
mod storage;
mod values;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use skep_metastore::{DatabaseUrl, ThriftSettings};
use skep_remote::{Address, RemoteSettings};
use skep_storage::{Location, Storage};
use tracing::level_filters::LevelFilter;

use self::sources::{ConfigError, Environment, Sources};
use crate::cli::{Flags, Role};

/// Long enough for a balancer that checks readiness every second or two.
const REPLICA_SHUTDOWN_DELAY: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(crate) struct Config {
    pub(crate) database: DatabaseUrl,
    pub(crate) warehouse: Location,
    pub(crate) storage: Storage,
    pub(crate) log_level: LevelFilter,
    pub(crate) shutdown_delay: Duration,
    pub(crate) metastore: skep_metastore::Settings,
    pub(crate) thrift_listen: SocketAddr,
    pub(crate) thrift: ThriftSettings,
    pub(crate) rest_listen: SocketAddr,
    pub(crate) rest: skep_rest_gateway::Settings,
    /// Whom the gateway stands in front of.
    pub(crate) addresses: Vec<Address>,
    pub(crate) remote: RemoteSettings,
}

impl Config {
    pub(crate) fn load(flags: &Flags, environment: Environment) -> Result<Self, ConfigError> {
        let mut sources = Sources::open(flags, environment)?;
        let config = Self::read(&mut sources, flags.role)?;
        sources.refuse_unknown_keys()?;
        Ok(config)
    }

    fn read(sources: &mut Sources, role: Role) -> Result<Self, ConfigError> {
        let data_dir: PathBuf = sources.get_or("data_dir", "./skep-data", values::path)?;
        let database = sources.get("database", |url| url.parse().map_err(String::from))?;
        let database = database.unwrap_or_else(|| DatabaseUrl::sqlite(data_dir.join("skep.db")));
        let has_replicas = role == Role::Gateway || !database.to_string().starts_with("sqlite:");
        let mut config = Self {
            database,
            shutdown_delay: if has_replicas { REPLICA_SHUTDOWN_DELAY } else { Duration::ZERO },
            warehouse: sources.get_or("warehouse", &data_dir.join("warehouse").to_string_lossy(), values::location)?,
            storage: Storage::default(),
            log_level: LevelFilter::INFO,
            metastore: Default::default(),
            thrift_listen: (Ipv4Addr::LOCALHOST, 9083).into(),
            thrift: Default::default(),
            rest_listen: (Ipv4Addr::LOCALHOST, 9001).into(),
            rest: Default::default(),
            addresses: match role {
                Role::Gateway => sources.get_or("metastore", "", addresses)?,
                // One file may serve both commands.
                Role::Metastore => sources.get("metastore", |_| Ok(Vec::new()))?.unwrap_or_default(),
            },
            remote: Default::default(),
        };
        let Self { metastore, thrift, rest, remote, .. } = &mut config;
        sources.set("store.connections", &mut metastore.connections, values::count)?;
        sources.set("store.cache_size", &mut metastore.cache_size, values::cache_size)?;
        sources.set("events.retention", &mut metastore.event_retention, values::duration)?;
        sources.set("locks.timeout", &mut metastore.lock_timeout, values::duration)?;
        sources.set("jobs.lease", &mut metastore.job_lease, values::duration)?;
        sources.set("iceberg.pointer_fence", &mut metastore.pointer_fence, values::switch)?;
        sources.set("events.gzip", &mut metastore.gzip_events, values::switch)?;
        sources.set("thrift.max_reply_size", &mut metastore.max_reply_size, values::reply_size)?;
        sources.set("thrift.reply_memory", &mut metastore.reply_memory, values::memory)?;
        sources.set("hive.max_partitions_per_request", &mut metastore.max_partitions_per_request, values::limit)?;
        sources.set("hive.external_warehouse", &mut metastore.external_warehouse, values::optional_location)?;
        sources.set("hive.return_sketches", &mut metastore.return_sketches, values::switch)?;
        sources.set("hive.trash", &mut metastore.trash, values::optional_location)?;
        sources.set("hive.translate_managed_tables", &mut metastore.translate_managed_tables, values::switch)?;

        sources.set("thrift.max_message_size", &mut thrift.max_message_size, values::message_size)?;
        sources.set("thrift.max_connections", &mut thrift.max_connections, values::count)?;
        sources.set("thrift.message_timeout", &mut thrift.message_timeout, values::duration)?;

        sources.set("rest.max_body_size", &mut rest.max_body_size, values::message_size)?;
        sources.set("rest.max_connections", &mut rest.max_connections, values::count)?;
        sources.set("rest.request_timeout", &mut rest.request_timeout, values::duration)?;
        sources.set("rest.lock_wait", &mut rest.lock_wait, values::duration)?;
        sources.set("rest.cache_size", &mut rest.cache_size, values::cache_size)?;
        sources.set("rest.idempotency_key_lifetime", &mut rest.idempotency_key_lifetime, values::duration)?;

        sources.set("gateway.framed", &mut remote.client.framed, values::switch)?;
        sources.set("gateway.connections", &mut remote.client.connections, values::count)?;
        sources.set("gateway.connect_timeout", &mut remote.client.connect_timeout, values::duration)?;
        sources.set("gateway.timeout", &mut remote.client.timeout, values::duration)?;
        sources.set("gateway.max_reply_size", &mut remote.client.max_reply_size, values::message_size)?;
        sources.set("gateway.trust_swap_condition", &mut remote.trust_swap_condition, values::switch)?;

        sources.set("log.level", &mut config.log_level, values::level)?;
        sources.set("shutdown.delay", &mut config.shutdown_delay, delay)?;
        sources.set("thrift.listen", &mut config.thrift_listen, values::address)?;
        sources.set("rest.listen", &mut config.rest_listen, values::address)?;

        let (external, trash) = (config.metastore.external_warehouse.as_ref(), config.metastore.trash.as_ref());
        let warehouses = [("warehouse", Some(&config.warehouse)), ("hive.external_warehouse", external)];
        config.storage = storage::read(sources, &warehouses, trash)?;
        Ok(config)
    }
}

fn addresses(text: &str) -> Result<Vec<Address>, String> {
    text.split(',').map(|uri| uri.parse().map_err(|remedy| format!("with --metastore, {remedy}"))).collect()
}

fn delay(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(Duration::ZERO) => Ok(Duration::ZERO),
        _ => values::duration(text).map_err(|remedy| format!("{remedy}, or 0s")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_file_shows_every_key_with_its_default() {
        let is_setting = |line: &&str| line.starts_with(|c: char| c.is_ascii_lowercase());
        let lines = include_str!("../../conf/skep.toml").lines();
        let uncommented = lines.map(|line| line.strip_prefix('#').filter(is_setting).unwrap_or(line));
        let (flags, no_variables) = (Flags::default(), |_: &str| None);
        let mut sources =
            Sources::from_text(&flags, &no_variables, &uncommented.collect::<Vec<_>>().join("\n")).unwrap();
        let shown = sources.file_keys();

        let mut example = Config::read(&mut sources, flags.role).unwrap();
        let defaults = Config::load(&flags, &no_variables).unwrap();
        assert_eq!(shown, Vec::from_iter(sources.known_keys().into_iter().filter(|key| !key.starts_with("storage."))));
        assert_eq!(example.database.to_string(), "sqlite://./skep-data/skep.db");
        example.database = defaults.database.clone();
        assert_eq!(format!("{example:#?}"), format!("{defaults:#?}"));
    }
}
