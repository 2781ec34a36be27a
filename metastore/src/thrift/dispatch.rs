//! Finds a call's handler, decodes its arguments and encodes its outcome.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use bytes::Bytes;
use pilota::thrift::{ApplicationException, ApplicationExceptionKind, TMessageType};
use skep_access::Caller;
use skep_idl::{Call, DecodeError, Exception};
use volo::context::Context as _;
use volo_thrift::ServerError;
use volo_thrift::context::ServerContext;

use super::exceptions::Misfit;
use super::message::{Answer, Body};
use super::metrics::Metrics;
use super::session::Session;
use super::{GatewayCalls, calls, exceptions};
use crate::Metastore;
use crate::error::{Error, Result};

/// What a handler has besides its arguments.
pub(super) struct Context {
    pub(super) metastore: Arc<Metastore>,
    pub(super) gateway: Arc<dyn GatewayCalls>,
    pub(super) session: Arc<Session>,
    pub(super) caller: Caller,
}

type Running = Pin<Box<dyn Future<Output = Result<Body>> + Send>>;
type Start = dyn Fn(Context, Bytes) -> Result<Running, DecodeError> + Send + Sync;

pub(super) struct Route {
    start: Box<Start>,
    oneway: bool,
    throws: &'static [(i16, Exception)],
    misfit: Misfit,
}

/// The methods that are served.
#[derive(Default)]
pub(super) struct Routes(pub(super) HashMap<&'static str, Route>);

impl Routes {
    pub(super) fn add<C, A, F>(&mut self, handler: fn(Context, C) -> F)
    where
        C: Call + 'static,
        A: Answer<C::Output>,
        F: Future<Output = Result<A>> + Send + 'static,
    {
        self.add_with(Misfit::Meta, handler);
    }

    pub(super) fn add_with<C, A, F>(&mut self, misfit: Misfit, handler: fn(Context, C) -> F)
    where
        C: Call + 'static,
        A: Answer<C::Output>,
        F: Future<Output = Result<A>> + Send + 'static,
    {
        let start = move |cx, arguments| {
            let handling = handler(cx, C::from_bytes(arguments)?);
            let running: Running = Box::pin(async move { Ok(handling.await?.append_to(Body::default()).finish()) });
            Ok(running)
        };
        self.0.insert(C::NAME, Route { start: Box::new(start), oneway: C::ONEWAY, throws: C::THROWS, misfit });
    }
}

pub(super) struct Dispatcher {
    metastore: Arc<Metastore>,
    gateway: Arc<dyn GatewayCalls>,
    routes: Routes,
    metrics: Metrics,
}

impl Dispatcher {
    pub(super) fn new(metastore: Arc<Metastore>, gateway: Arc<dyn GatewayCalls>, metrics: Metrics) -> Self {
        Self { metastore, gateway, routes: calls::routes(), metrics }
    }

    fn context(&self, cx: &ServerContext) -> Context {
        let session = cx.extensions().get::<Arc<Session>>().cloned().unwrap_or_default();
        let peer = cx.rpc_info().caller().address();
        let caller = Caller::anonymous(peer.as_ref().and_then(|peer| peer.ip_addr()).map(|address| address.ip()));
        let named = session.state.lock().user.as_ref().map(|user| caller.claiming(user));
        Context {
            metastore: self.metastore.clone(),
            gateway: self.gateway.clone(),
            session,
            caller: named.unwrap_or(caller),
        }
    }
}

impl volo::Service<ServerContext, Body> for Dispatcher {
    type Response = Body;
    type Error = ServerError;

    // An error from here keeps the connection open, unlike one from the decoder.
    async fn call(&self, cx: &mut ServerContext, request: Body) -> Result<Body, ServerError> {
        let name = cx.rpc_info().method().clone();
        let Some((&method, route)) = self.routes.0.get_key_value(name.as_str()) else {
            tracing::debug!(method = name.as_str(), "A client called a Thrift method that is not served");
            self.metrics.record("unknown", false, Duration::ZERO);
            let message = format!("Invalid method name: '{name}'");
            return Err(ApplicationException::new(ApplicationExceptionKind::UNKNOWN_METHOD, message).into());
        };
        if route.oneway {
            // Older clients mark these as ordinary calls, and still read no reply.
            cx.req_msg_type = Some(TMessageType::OneWay);
        }
        let started = Instant::now();
        let context = self.context(cx);
        let session = context.session.clone();
        let running = (route.start)(context, request.into_bytes()).map_err(|error| {
            self.metrics.record(method, false, started.elapsed());
            ApplicationException::new(ApplicationExceptionKind::PROTOCOL_ERROR, format!("Bad request: {error}"))
        })?;
        let mut outcome = catching_panics(running).await;
        if let Ok(reply) = &mut outcome {
            *session.rest_of_reply.lock() = reply.split_off_packed();
        }
        self.metrics.record(method, outcome.is_ok(), started.elapsed());
        outcome.or_else(|error| {
            if error.is_ours() {
                tracing::error!(method, error = error.to_string(), "A Thrift call failed");
            }
            Ok(exceptions::throw(&error, route.throws, route.misfit)?)
        })
    }
}

async fn catching_panics(mut running: Running) -> Result<Body> {
    let panicked = |_| Poll::Ready(Err(Error::OutcomeUnknown("its handler panicked".into())));
    std::future::poll_fn(|cx| catch_unwind(AssertUnwindSafe(|| running.as_mut().poll(cx))).unwrap_or_else(panicked))
        .await
}
