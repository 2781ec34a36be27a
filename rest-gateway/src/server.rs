//! Accepts connections, serves them, and drains them at the end.

use std::convert::Infallible;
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

/// Serves the Iceberg REST API under `/v1` and `/iceberg/v1`, with `/health/live`, `/health/ready`, and `registry`
/// at `/metrics`. Returns once `stop` is cancelled and the requests in flight have ended.
pub async fn serve<M: Metastore>(
    listener: TcpListener,
    metastore: M,
    storage: Storage,
    settings: Settings,
    registry: Registry,
    stop: CancellationToken,
) {
    let seats = Arc::new(Semaphore::new(settings.max_connections.min(Semaphore::MAX_PERMITS)));
    let refusals = Arc::new(Semaphore::new(MAX_REFUSALS));
    let gateway = Arc::new(Gateway::new(metastore, storage, settings, registry));
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        let (stream, address) = match accepted {
            Ok(connection) => connection,
            Err(error) => {
                tracing::warn!(%error, "Cannot accept a REST connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        if let Ok(seat) = seats.clone().try_acquire_owned() {
            let client = Client { caller: Caller::anonymous(Some(address.ip())), _seat: seat };
            gateway.tasks.spawn(converse(gateway.clone(), stream, client.into(), stop.child_token()));
            continue;
        }
        gateway.metrics.count_refused_connection();
        if let Ok(refusal) = refusals.clone().try_acquire_owned() {
            tokio::spawn(async move {
                let _ = tokio::time::timeout(REFUSAL_TIMEOUT, refuse(stream)).await;
                drop(refusal);
            });
        }
    }
    drop(listener);
    gateway.tasks.close();
    gateway.tasks.wait().await;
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
    let service = service_fn(|request| async { Ok::<_, Infallible>(gateway.answer(&client, request).await) });
    let outcome = {
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(timeout).max_buf_size(MAX_HEAD_BYTES);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(&mut socket), service));
        match stop.run_until_cancelled(connection.as_mut()).await {
            Some(outcome) => outcome,
            None => {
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
