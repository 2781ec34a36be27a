//! Accepts connections, serves them, and drains them at the end.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use prometheus_client::registry::Registry;
use skep_access::Caller;
use skep_storage::Storage;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::error::Failure;
use crate::gateway::{Client, Gateway};
use crate::metastore::Metastore;
use crate::settings::Settings;
use crate::socket::Socket;

/// The most that a request's line and headers may take.
const MAX_HEAD_BYTES: usize = 64 << 10;
/// How many connections over the limit are told so at once. Any more are just closed.
const MAX_REFUSALS: usize = 128;
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(2);
/// The usual cause of a failed accept is a lack of file descriptors, which trying at once would not cure.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const MAX_BACKLOG: usize = 65_536;

/// The two steps of a shutdown, between which balancers turn away.
#[derive(Clone, Debug, Default)]
pub struct Shutdown {
    /// From now on readiness fails, and each reply ends its connection.
    pub announced: CancellationToken,
    /// The port closes.
    pub closing: CancellationToken,
}

/// Serves the Iceberg REST API under `/v1` and `/iceberg/v1`, with `/health/live`, `/health/ready`, and `registry`
/// at `/metrics`. Returns once the port has closed and the requests in flight have ended.
pub async fn serve<M: Metastore>(
    listener: TcpListener,
    metastore: M,
    storage: Storage,
    settings: Settings,
    registry: Registry,
    Shutdown { announced, closing }: Shutdown,
) {
    let seats = Arc::new(Semaphore::new(settings.max_connections.min(Semaphore::MAX_PERMITS)));
    let refusals = Arc::new(Semaphore::new(MAX_REFUSALS));
    let gateway = Arc::new(Gateway::new(metastore, storage, settings, registry, announced.clone()));
    let admit = |(stream, address): (TcpStream, SocketAddr)| {
        if let Ok(seat) = seats.clone().try_acquire_owned() {
            let client = Client { caller: Caller::anonymous(Some(address.ip())), _seat: seat };
            gateway.tasks.spawn(converse(gateway.clone(), stream, client.into(), closing.child_token()));
            return;
        }
        gateway.metrics.count_refused_connection();
        if let Ok(refusal) = refusals.clone().try_acquire_owned() {
            tokio::spawn(async move {
                let _ = tokio::time::timeout(REFUSAL_TIMEOUT, refuse(stream)).await;
                drop(refusal);
            });
        }
    };
    while let Some(accepted) = closing.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok(connection) => admit(connection),
            Err(error) => {
                tracing::warn!(%error, "Cannot accept a REST connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
    announced.cancel();
    close_port(listener).into_iter().for_each(admit);
    gateway.tasks.close();
    gateway.tasks.wait().await;
}

/// Returns the connections that the kernel had completed, which closing would reset.
fn close_port(listener: TcpListener) -> Vec<(TcpStream, SocketAddr)> {
    let Ok(listener) = listener.into_std() else { return Vec::new() };
    let waiting = std::iter::from_fn(|| listener.accept().ok()).take(MAX_BACKLOG);
    let adopt = |stream: std::net::TcpStream| stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream));
    waiting.filter_map(|(stream, address)| Some((adopt(stream).ok()?, address))).collect()
}

async fn converse<M: Metastore>(
    gateway: Arc<Gateway<M>>,
    stream: TcpStream,
    client: Arc<Client>,
    stop: CancellationToken,
) {
    let _counted = gateway.metrics.count_open_connection();
    let timeout = gateway.settings.request_timeout;
    let mut socket = Socket::new(stream, timeout);
    let traffic = socket.traffic();
    let service = service_fn(|request| async { Ok::<_, Infallible>(gateway.answer(&client, request).await) });
    let outcome = {
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(timeout).max_buf_size(MAX_HEAD_BYTES);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(&mut socket), service));
        // hyper's own shutdown would drop a request whose head is still on its way.
        let idle_at_the_end = async {
            stop.cancelled().await;
            traffic.idle().await;
        };
        tokio::select! {
            biased;
            outcome = connection.as_mut() => outcome,
            () = idle_at_the_end => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        }
    };
    if let Err(error) = outcome {
        tracing::debug!(%error, "A REST connection ended");
    }
    stop.run_until_cancelled(socket.close()).await;
}

async fn refuse(stream: TcpStream) {
    let mut socket = Socket::new(stream, REFUSAL_TIMEOUT);
    let service = service_fn(|_| async {
        let error = Failure::Unavailable.because("The server has as many connections as rest.max_connections allows");
        Ok::<_, Infallible>(error.to_reply().into_response())
    });
    let mut builder = http1::Builder::new();
    builder.keep_alive(false).max_buf_size(MAX_HEAD_BYTES);
    if builder.serve_connection(TokioIo::new(&mut socket), service).await.is_ok() {
        socket.close().await;
    }
}
