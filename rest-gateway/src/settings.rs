use std::time::Duration;

/// The gateway's limits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The largest request body, in bytes.
    pub max_body_size: usize,
    /// Connections beyond this many are answered with 503 and closed.
    pub max_connections: usize,
    /// How long a client may idle, take to send a request or leave a reply unread, and how long it waits for an answer.
    pub request_timeout: Duration,
    /// How long a commit queues behind a Thrift client's table lock before it answers 409.
    pub lock_wait: Duration,
    /// Memory for cached metadata, in bytes.
    pub cache_size: usize,
    /// How long the answer to a request with an `Idempotency-Key` is kept.
    pub idempotency_key_lifetime: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_body_size: 64 << 20,
            max_connections: 10_000,
            request_timeout: Duration::from_secs(60),
            lock_wait: Duration::from_secs(10),
            cache_size: 256 << 20,
            idempotency_key_lifetime: Duration::from_secs(30 * 60),
        }
    }
}
