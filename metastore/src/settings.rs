use std::time::Duration;

const MIB: usize = 1 << 20;

/// How the metastore behaves. `conf/skep.toml` describes each setting.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    pub connections: u32,
    pub cache_size: usize,
    pub event_retention: Duration,
    pub lock_timeout: Duration,
    pub pointer_fence: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            connections: 8,
            cache_size: 256 * MIB,
            event_retention: Duration::from_secs(24 * 3600),
            lock_timeout: Duration::from_secs(300),
            pointer_fence: true,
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
