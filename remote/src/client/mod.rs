//! A Thrift client for the servers of one metastore: a bounded pool, timeouts and failover.

mod address;
mod connection;
mod error;
mod server;

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skep_idl::Call;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

pub use self::address::Address;
use self::connection::Connection;
pub use self::error::CallError;
pub use self::server::Server;

/// Firewalls and balancers forget idle connections without a word, and a change sent on one would be in doubt.
const MAX_IDLE: Duration = Duration::from_secs(50);

/// `conf/skep.toml` describes each setting.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClientSettings {
    pub framed: bool,
    pub connections: usize,
    pub connect_timeout: Duration,
    pub timeout: Duration,
    pub max_reply_size: usize,
}

impl Default for ClientSettings {
    fn default() -> Self {
        Self {
            framed: false,
            connections: 32,
            connect_timeout: Duration::from_secs(5),
            timeout: Duration::from_secs(20),
            max_reply_size: 100 << 20,
        }
    }
}

/// Connects when a call needs it. It stays with the first address that answers, until that one fails.
pub struct Client {
    addresses: Vec<Address>,
    settings: ClientSettings,
    options: &'static [(&'static str, &'static str)],
    seats: Semaphore,
    pool: Mutex<Pool>,
}

struct Pool {
    /// The most recently used is last.
    idle: Vec<(Link, Instant)>,
    /// Which address a new connection tries first.
    preferred: usize,
    /// Who last answered at each address.
    servers: Vec<Option<Arc<Server>>>,
}

struct Link {
    connection: Connection,
    address: usize,
    server: Arc<Server>,
}

impl Client {
    /// Each connection gets `options` through `setMetaConf`, where the server knows them.
    pub fn new(addresses: Vec<Address>, settings: ClientSettings, options: &'static [(&str, &str)]) -> Self {
        let seats = Semaphore::new(settings.connections.min(Semaphore::MAX_PERMITS));
        let pool = Pool { idle: Vec::new(), preferred: 0, servers: vec![None; addresses.len()] };
        Self { addresses, settings, options, seats, pool: pool.into() }
    }

    pub fn settings(&self) -> &ClientSettings {
        &self.settings
    }

    pub fn addresses(&self) -> &[Address] {
        &self.addresses
    }

    /// How many tries give every address one, even if the first meets a connection that had gone stale.
    pub fn attempts(&self) -> usize {
        self.addresses.len() + 1
    }

    /// Takes a connection, for a call that depends on who answers it.
    pub async fn session(&self) -> Result<Session<'_>, CallError> {
        let seat = timeout(self.settings.timeout, self.seats.acquire()).await.ok().and_then(Result::ok);
        let seat = seat.ok_or_else(|| CallError::NotSent("every connection is in use".into()))?;
        let link = match self.idle_link() {
            Some(link) => link,
            None => self.connect().await?,
        };
        Ok(Session { client: self, link, _seat: seat })
    }

    /// Sends a call at most once.
    pub async fn write<C: Call>(&self, call: &C) -> Result<C::Output, CallError> {
        self.session().await?.call(call).await
    }

    /// Sends a call that does no harm if it runs twice, to one server after another until one answers.
    pub async fn read<C: Call>(&self, call: &C) -> Result<C::Output, CallError> {
        self.read_within(self.settings.timeout, call).await
    }

    /// As [`Self::read`], with another time limit for each try.
    pub async fn read_within<C: Call>(&self, limit: Duration, call: &C) -> Result<C::Output, CallError> {
        let mut attempts = self.attempts();
        loop {
            attempts -= 1;
            match self.session().await?.call_within(limit, call).await {
                Err(error) if error.is_of_the_link() && attempts > 0 => {}
                outcome => return outcome,
            }
        }
    }

    /// Moves on from a server that answers but cannot serve, if there is another.
    pub fn avoid(&self, server: &Arc<Server>) {
        let is_it = |known: &Option<Arc<Server>>| known.as_ref().is_some_and(|known| Arc::ptr_eq(known, server));
        let index = self.pool.lock().servers.iter().position(is_it);
        if let Some(index) = index.filter(|_| self.addresses.len() > 1) {
            self.turn_from(index);
        }
    }

    fn idle_link(&self) -> Option<Link> {
        let mut pool = self.pool.lock();
        pool.idle.retain(|(_, since)| since.elapsed() < MAX_IDLE);
        std::iter::from_fn(|| pool.idle.pop()).map(|(link, _)| link).find(|link| link.connection.is_quiet())
    }

    async fn connect(&self) -> Result<Link, CallError> {
        let (first, limit) = (self.pool.lock().preferred, self.settings.connect_timeout);
        let mut failures = Vec::new();
        for (index, address) in self.addresses.iter().enumerate().cycle().skip(first).take(self.addresses.len()) {
            let failure = match timeout(limit, self.open(address)).await {
                Ok(Ok((connection, server))) => {
                    return Ok(Link { connection, address: index, server: self.prefer(index, address, server) });
                }
                Ok(Err(failure)) => failure,
                Err(_) => format!("no answer within {limit:?}"),
            };
            failures.push(format!("{address}: {failure}"));
        }
        Err(CallError::NotSent(failures.join("; ")))
    }

    async fn open(&self, address: &Address) -> Result<(Connection, Server), String> {
        let mut connection = Connection::open(address, &self.settings).await.map_err(|error| error.to_string())?;
        let server = Server::greet(&mut connection, self.options).await.map_err(|error| error.to_string())?;
        Ok((connection, server))
    }

    /// Keeps what was learned of an address's server, unless it has been upgraded or replaced.
    fn prefer(&self, index: usize, address: &Address, server: Server) -> Arc<Server> {
        let mut pool = self.pool.lock();
        pool.preferred = index;
        let Some(known) = pool.servers.get_mut(index) else { return server.into() };
        known.take_if(|known| !known.is_like(&server));
        let introduce = || {
            let kind = if server.skep_store().is_some() { "Skep" } else { "Hive" };
            tracing::info!(reports_version = ?server.version(), "{address} is {kind}");
            server.into()
        };
        known.get_or_insert_with(introduce).clone()
    }

    /// Sends the next calls to the next address.
    fn turn_from(&self, index: usize) {
        let mut pool = self.pool.lock();
        pool.idle.retain(|(link, _)| link.address != index);
        if pool.preferred == index {
            pool.preferred = (index + 1) % self.addresses.len();
        }
    }
}

/// A connection that is out of the pool. It goes back once a call on it has been answered, or by [`Self::release`].
pub struct Session<'a> {
    client: &'a Client,
    link: Link,
    _seat: SemaphorePermit<'a>,
}

impl Session<'_> {
    pub fn server(&self) -> &Arc<Server> {
        &self.link.server
    }

    pub fn release(self) {
        self.client.pool.lock().idle.push((self.link, Instant::now()));
    }

    pub async fn call<C: Call>(self, call: &C) -> Result<C::Output, CallError> {
        let limit = self.client.settings.timeout;
        self.call_within(limit, call).await
    }

    pub async fn call_within<C: Call>(mut self, limit: Duration, call: &C) -> Result<C::Output, CallError> {
        if self.link.server.missing.lock().contains(C::NAME) {
            self.release();
            return Err(CallError::UnknownMethod(C::NAME));
        }
        let late = |_| Err(CallError::Lost(format!("none came within {limit:?}")));
        let outcome = timeout(limit, self.link.connection.call(call)).await.unwrap_or_else(late);
        match &outcome {
            Err(error) if error.is_of_the_link() => {
                tracing::warn!(method = C::NAME, error = ?error.to_string(), "Leaving a connection to the metastore");
                self.client.turn_from(self.link.address);
            }
            // Some servers close the connection after saying so.
            Err(CallError::UnknownMethod(method)) => _ = self.link.server.missing.lock().insert(method),
            _ => self.release(),
        }
        outcome
    }
}
