//! The Thrift port. volo runs the connections; framing, decoding and dispatch are ours, because its own trust the input.

mod calls;
mod codec;
mod dispatch;
mod exceptions;
mod listener;
mod message;
mod metrics;
mod session;

use std::sync::Arc;
use std::time::Duration;

use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::calls::{Answering, GatewayCalls};
use self::codec::{Codec, Ending};
use self::dispatch::Dispatcher;
use self::listener::Listener;
use self::metrics::Metrics;
use crate::{Metastore, ThriftSettings};

/// How long connections that never pause are served after the port has closed.
const LAST_CALLS: Duration = Duration::from_secs(2);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(30);

/// Registers its metrics at once. The future serves until `stop` is cancelled and the calls in flight are answered.
pub fn serve_thrift(
    listener: TcpListener,
    metastore: Arc<Metastore>,
    gateway: Arc<dyn GatewayCalls>,
    settings: ThriftSettings,
    registry: &mut Registry,
    stop: CancellationToken,
) -> impl Future<Output = std::io::Result<()>> + use<> {
    let metrics = Metrics::register(registry);
    async move {
        let connections = TaskTracker::new();
        let cut_off = CancellationToken::new();
        let ending = Ending { stop: stop.clone(), cut_off: cut_off.clone() };
        let codec = Codec::new(settings, connections.clone(), metrics.connections.clone(), ending);
        let server = volo_thrift::server::Server::new(Dispatcher::new(metastore, gateway, metrics))
            .make_codec(codec.clone())
            // volo would stop by itself on a signal, even on SIGHUP, once its hooks return.
            .register_shutdown_hook(|| Box::pin(std::future::pending()));
        tokio::select! {
            // Even after an early stop, the connections that the kernel has completed must be accepted.
            biased;
            ended = server.run(Listener::new(listener, stop.clone(), codec, connections.token())) => ended.map_err(std::io::Error::other)?,
            () = stop.cancelled() => {}
        }
        connections.close();
        let _ = tokio::time::timeout(LAST_CALLS, connections.wait()).await;
        cut_off.cancel();
        if tokio::time::timeout(DRAIN_TIMEOUT, connections.wait()).await.is_err() {
            tracing::warn!(connections = connections.len(), "Stopping before every Thrift call was answered");
        }
        Ok(())
    }
}
