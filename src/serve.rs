//! `skep serve` and `skep gateway`: each serves its ports until a signal stops it.

use std::io::{self, IsTerminal};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::registry::Registry;
use sd_notify::NotifyState;
use skep_metastore::{Metastore, STACK_SIZE, serve_thrift};
use skep_remote::Remote;
use tokio::net::{TcpListener, TcpSocket};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::cli::Role;
use crate::config::Config;
use crate::embedded::Embedded;
use crate::shutdown::{self, notify};

/// Trino opens a connection for each call. The kernel caps this at `net.core.somaxconn`.
const BACKLOG: u32 = 8192;
/// What is cut short after this, such as a purge, is recorded and resumes at the next start.
const BACKGROUND_GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub(crate) enum ServeError {
    #[error("Cannot listen on {address}: {source}. Stop what uses that port, or change {key}")]
    Listen { key: &'static str, address: SocketAddr, source: io::Error },
    #[error("Cannot start: {0}")]
    Open(#[from] skep_metastore::Error),
    #[error("Cannot go on: {0}")]
    System(#[from] io::Error),
}

pub(crate) fn run(role: Role, config: Config) -> Result<(), ServeError> {
    // volo logs whole requests, and repeats what our codec reports.
    let levels = Targets::new().with_default(config.log_level).with_target("volo", LevelFilter::OFF);
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_ansi(io::stderr().is_terminal());
    tracing_subscriber::registry().with(lines.with_target(false)).with(levels).init();

    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK_SIZE).build()?;
    let outcome = match role {
        Role::Metastore => runtime.block_on(serve(config)),
        Role::Gateway => runtime.block_on(gateway(config)),
    };
    runtime.shutdown_timeout(BACKGROUND_GRACE);
    outcome
}

async fn serve(config: Config) -> Result<(), ServeError> {
    let stop = shutdown::on_signal(config.shutdown_delay)?;
    let thrift_port = Port::bind("thrift.listen", config.thrift_listen)?;
    let rest_port = Port::bind("rest.listen", config.rest_listen)?;
    tracing::info!(
        "Skep {} with the store {} and the warehouse {}",
        env!("CARGO_PKG_VERSION"),
        config.database,
        config.warehouse
    );
    let storage = config.storage;
    // A migration may take long. Until it ends, clients are refused and so try another server.
    let opening = Metastore::open(config.database, config.warehouse, storage.clone(), config.metastore);
    let Some(metastore) = stop.announced.run_until_cancelled(opening).await else { return Ok(()) };
    let metastore = Arc::new(metastore?);
    let (thrift_port, rest_port) = (thrift_port.listen()?, rest_port.listen()?);

    tracing::info!("Thrift listening on {}", thrift_port.local_addr()?);
    tracing::info!("REST listening on http://{}", rest_port.local_addr()?);
    let mut registry = Registry::default();
    let for_gateways = Arc::new(Embedded(metastore.clone()));
    let thrift =
        serve_thrift(thrift_port, metastore.clone(), for_gateways, config.thrift, &mut registry, stop.closing.clone());
    let rest = skep_rest_gateway::serve(rest_port, Embedded(metastore.clone()), storage, config.rest, registry, stop);
    let rest = tokio::spawn(rest);
    tokio::spawn(async move { metastore.keep_house().await });
    notify(NotifyState::Ready);

    tokio::try_join!(thrift, async { rest.await.map_err(io::Error::other) })?;
    tracing::info!("Stopped");
    Ok(())
}

async fn gateway(config: Config) -> Result<(), ServeError> {
    let stop = shutdown::on_signal(config.shutdown_delay)?;
    let port = Port::bind("rest.listen", config.rest_listen)?.listen()?;
    let uris: Vec<String> = config.addresses.iter().map(ToString::to_string).collect();
    tracing::info!("Skep {} as a gateway to {}", env!("CARGO_PKG_VERSION"), uris.join(", "));
    let remote = Remote::new(config.addresses, config.remote, config.storage.clone(), config.rest.lock_wait);

    tracing::info!("REST listening on http://{}", port.local_addr()?);
    notify(NotifyState::Ready);
    let locks_released = remote.locks_released();
    skep_rest_gateway::serve(port, remote, config.storage, config.rest, Registry::default(), stop).await;
    locks_released.await;
    tracing::info!("Stopped");
    Ok(())
}

/// An address that is ours, but at which clients are still refused.
struct Port {
    key: &'static str,
    address: SocketAddr,
    socket: TcpSocket,
}

impl Port {
    fn bind(key: &'static str, address: SocketAddr) -> Result<Self, ServeError> {
        let bind = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            // Accepted connections inherit this, so those of vanished clients are closed in the end.
            socket.set_keepalive(true)?;
            socket.bind(address)?;
            Ok(Self { key, address, socket })
        };
        bind().map_err(|source| ServeError::Listen { key, address, source })
    }

    fn listen(self) -> Result<TcpListener, ServeError> {
        let Self { key, address, socket } = self;
        socket.listen(BACKLOG).map_err(|source| ServeError::Listen { key, address, source })
    }
}
