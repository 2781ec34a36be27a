use std::time::Duration;

use skep_storage::Location;

const MIB: usize = 1 << 20;

/// How the metastore behaves. `conf/skep.toml` describes each setting.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    pub connections: u32,
    pub cache_size: usize,
    pub event_retention: Duration,
    pub lock_timeout: Duration,
    pub job_lease: Duration,
    pub pointer_fence: bool,
    pub gzip_events: bool,
    pub max_reply_size: usize,
    pub reply_memory: usize,
    pub max_partitions_per_request: Option<usize>,
    pub external_warehouse: Option<Location>,
    pub trash: Option<Location>,
    pub translate_managed_tables: bool,
    pub return_sketches: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            connections: 8,
            cache_size: 256 * MIB,
            event_retention: Duration::from_secs(24 * 3600),
            lock_timeout: Duration::from_secs(300),
            job_lease: Duration::from_secs(10),
            pointer_fence: true,
            gzip_events: false,
            max_reply_size: 2_000_000_000,
            reply_memory: 512 * MIB,
            max_partitions_per_request: None,
            external_warehouse: None,
            trash: None,
            translate_managed_tables: false,
            return_sketches: false,
        }
    }
}

/// The limits of the Thrift port.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ThriftSettings {
    pub max_message_size: usize,
    pub max_connections: usize,
    pub message_timeout: Duration,
}

impl Default for ThriftSettings {
    fn default() -> Self {
        Self { max_message_size: 100 * MIB, max_connections: 10_000, message_timeout: Duration::from_secs(60) }
    }
}
