//! The gateway's state, and the way from a request to the code that answers it.

use std::sync::Arc;
use std::time::Instant;

use hyper::Response;
use hyper::body::{Body as _, Incoming};
use hyper::header::{CONNECTION, HeaderValue};
use prometheus_client::registry::Registry;
use serde_json::json;
use skep_access::Caller;
use skep_storage::Storage;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::error::{Failure, Result};
use crate::idempotency::Ticket;
use crate::metastore::{Metastore, TableName};
use crate::metrics::Metrics;
use crate::queue::Queues;
use crate::reply::{Body, Reply};
use crate::request::{Request, Uploads};
use crate::routes::{self, Operation, Read, Write};
use crate::settings::Settings;
use crate::versions::VersionCache;

pub(crate) struct Gateway<M> {
    pub(crate) metastore: M,
    pub(crate) storage: Storage,
    pub(crate) settings: Settings,
    pub(crate) versions: VersionCache,
    pub(crate) queues: Queues,
    pub(crate) metrics: Metrics,
    /// Connections and running changes: what a drain waits for.
    pub(crate) tasks: TaskTracker,
    uploads: Uploads,
    /// Cancelled once the server is about to stop.
    leaving: CancellationToken,
}

/// The other end of a connection.
pub(crate) struct Client {
    pub(crate) caller: Caller,
    /// Outlives the connection while a change of its runs on, so abandoned changes cannot pile up.
    pub(crate) _seat: OwnedSemaphorePermit,
}

impl<M: Metastore> Gateway<M> {
    pub(crate) fn new(
        metastore: M,
        storage: Storage,
        settings: Settings,
        registry: Registry,
        leaving: CancellationToken,
    ) -> Self {
        Self {
            metastore,
            storage,
            versions: VersionCache::new(settings.cache_size),
            queues: Queues::default(),
            metrics: Metrics::new(registry),
            tasks: TaskTracker::new(),
            uploads: Uploads::new(&settings),
            settings,
            leaving,
        }
    }

    pub(crate) async fn answer(
        self: &Arc<Self>,
        client: &Arc<Client>,
        request: hyper::Request<Incoming>,
    ) -> Response<Body> {
        let started = Instant::now();
        let mut body_is_unread = !request.body().is_end_stream();
        let (operation, outcome) = match routes::resolve(request.method(), request.uri().path()) {
            Ok((route, name)) => {
                (route.name, self.perform(client, route.operation, name, request, &mut body_is_unread).await)
            }
            Err(error) => ("unknown", Err(error)),
        };
        let reply = outcome.unwrap_or_else(|error| {
            // Debug formatting keeps a client's text on one line.
            if error.status().is_server_error() {
                tracing::warn!(operation, ?error, "A REST request failed");
            } else {
                tracing::debug!(operation, ?error, "A REST request was refused");
            }
            error.to_reply()
        });
        self.metrics.count_request(operation, reply.status(), started.elapsed());
        let mut response = reply.into_response();
        if body_is_unread || self.leaving.is_cancelled() {
            // The connection is about to be closed. Unless it is told, a client sends its next request there.
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }

    async fn perform(
        self: &Arc<Self>,
        client: &Arc<Client>,
        operation: Operation,
        name: TableName,
        request: hyper::Request<Incoming>,
        body_is_unread: &mut bool,
    ) -> Result<Reply> {
        let (head, body) = request.into_parts();
        let upload = self.uploads.receive(body).await?;
        *body_is_unread = false;
        let caller = match head.headers.get("x-actor-username").and_then(|user| user.to_str().ok()) {
            Some(user) if !user.is_empty() => client.caller.claiming(user),
            _ => client.caller.clone(),
        };
        let request = Request { caller, head, name, arrived: Instant::now(), upload };
        match operation {
            Operation::Read(read) => timeout(self.settings.request_timeout, self.read(read, &request))
                .await
                .unwrap_or_else(|_| Err(Failure::Unavailable.because("The request took over rest.request_timeout"))),
            Operation::Write(write) => self.write_to_the_end(client.clone(), write, request).await,
        }
    }

    /// hyper drops a request's future when its client leaves, so a change runs in a task of its own.
    async fn write_to_the_end(self: &Arc<Self>, client: Arc<Client>, write: Write, request: Request) -> Result<Reply> {
        let gateway = self.clone();
        let change = self.tasks.spawn(Box::pin(async move {
            let _client = client;
            gateway.write_once(write, &request).await
        }));
        match timeout(self.settings.request_timeout.saturating_add(self.settings.lock_wait), change).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(_)) => Err(Failure::StateUnknown.because("The request ended abruptly, and may have been applied")),
            Err(_) => Err(Failure::StateUnknown.because("The request is still running, and may yet be applied")),
        }
    }

    async fn read(&self, read: Read, request: &Request) -> Result<Reply> {
        match read {
            Read::Config => self.config().await,
            Read::ListNamespaces => self.list_namespaces(request).await,
            Read::LoadNamespace => self.load_namespace(request).await,
            Read::NamespaceExists => self.load_namespace(request).await.map(|_| Reply::no_content()),
            Read::List(subject) => self.list(subject, request).await,
            Read::Load(subject) => self.load(subject, request).await,
            Read::Exists(subject) => self.exists(subject, request).await,
            Read::ReportMetrics => self.report_metrics(request).await,
            Read::Live => Ok(Reply::ok(json!({"status": "live"}))),
            Read::Ready if self.leaving.is_cancelled() => Err(Failure::Unavailable.because("The server is stopping")),
            Read::Ready => match self.metastore.check_ready().await {
                Ok(()) => Ok(Reply::ok(json!({"status": "ready"}))),
                Err(error) => Err(Failure::Unavailable.because(error.to_string())),
            },
            Read::Metrics => self.metrics.page(),
        }
    }

    /// Whatever succeeds here has stored its answer under `ticket`.
    pub(crate) async fn write(&self, write: Write, request: &Request, ticket: &Ticket) -> Result<Reply> {
        match write {
            Write::CreateNamespace => self.create_namespace(request, ticket).await,
            Write::UpdateNamespace => self.update_namespace(request, ticket).await,
            Write::DropNamespace => self.drop_namespace(request, ticket).await,
            Write::Create(subject) => self.create(subject, request, ticket).await,
            Write::Commit(subject) => self.update(subject, request, ticket).await,
            Write::Drop(subject) => self.drop_one(subject, request, ticket).await,
            Write::Rename(subject) => self.rename(subject, request, ticket).await,
            Write::Register(subject) => self.register(subject, request, ticket).await,
            Write::Unregister => self.unregister(request, ticket).await,
            Write::Transaction => self.transaction(request, ticket).await,
        }
    }

    /// There is one warehouse, so the `warehouse` parameter selects nothing.
    async fn config(&self) -> Result<Reply> {
        let abilities = self.metastore.abilities().await?;
        let mut config = json!({"defaults": {}, "overrides": {}, "endpoints": routes::endpoints(abilities)});
        if let Some(members) = config.as_object_mut().filter(|_| abilities.receipts) {
            let lifetime = format!("PT{}S", self.settings.idempotency_key_lifetime.as_secs());
            members.insert("idempotency-key-lifetime".into(), lifetime.into());
        }
        Ok(Reply::ok(config))
    }
}
