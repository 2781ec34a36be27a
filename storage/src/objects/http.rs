//! Requests to a store, within limits of time, attempts and size.

use std::io::{Error, ErrorKind, Result};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use object_store::client::HttpRequest;
use object_store::{BackoffConfig, ClientOptions, RetryConfig};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout, timeout_at};

use super::service::Creation;
use crate::{Limits, StorageError, StorageSettings, rules};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const RESERVED_IN_PATHS: &AsciiSet = &RESERVED.remove(b'/');
/// Several times a full page of the longest keys.
const MAX_REPLY_BYTES: u64 = 32 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub(super) fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub(super) fn encode_path(key: &str) -> String {
    utf8_percent_encode(key, RESERVED_IN_PATHS).to_string()
}

pub(super) fn encode_pairs(pairs: &[(&str, &str)]) -> String {
    pairs.iter().map(|(name, value)| format!("{name}={}", encode(value))).collect::<Vec<_>>().join("&")
}

#[async_trait]
pub(super) trait Signer: Send + Sync {
    async fn sign(&self, request: &mut HttpRequest) -> Result<()>;
}

pub(super) struct Unsigned;

#[async_trait]
impl Signer for Unsigned {
    async fn sign(&self, _: &mut HttpRequest) -> Result<()> {
        Ok(())
    }
}

/// `object_store` panics on a credential that a header cannot hold.
pub(super) fn check_credential(text: &str) -> Result<()> {
    let is_printable = text.chars().all(|c| c.is_ascii_graphic());
    is_printable.then_some(()).ok_or_else(|| no_credentials("they hold a space or a character that is not ASCII"))
}

pub(super) fn no_credentials(reason: impl std::fmt::Display) -> Error {
    Error::other(format!("cannot get credentials: {reason}"))
}

#[derive(Clone)]
pub(super) struct Request {
    method: Method,
    pub(super) url: String,
    headers: Vec<(String, String)>,
    body: Bytes,
    max_bytes: u64,
    extra_time: Duration,
    is_transient: fn(&Reply) -> bool,
}

impl Request {
    pub(super) fn new(method: Method, url: String) -> Self {
        let (headers, body, extra_time) = Default::default();
        Self { method, url, headers, body, max_bytes: MAX_REPLY_BYTES, extra_time, is_transient: |_| false }
    }

    pub(super) fn query(mut self, pairs: &[(&str, &str)]) -> Self {
        self.url.push(if self.url.contains('?') { '&' } else { '?' });
        self.url.push_str(&encode_pairs(pairs));
        self
    }

    pub(super) fn query_if(self, name: &str, value: Option<&str>) -> Self {
        value.into_iter().fold(self, |request, value| request.query(&[(name, value)]))
    }

    pub(super) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub(super) fn body(self, content_type: &str, body: impl Into<Bytes>) -> Self {
        let body = body.into();
        Self { extra_time: time_to_send(body.len() as u64), body, ..self.header("content-type", content_type) }
    }

    /// The largest body that a success may have.
    pub(super) fn max_bytes(self, max_bytes: u64) -> Self {
        Self { max_bytes, ..self }
    }

    /// Allows for the time that the store takes to copy `bytes`.
    pub(super) fn copying(self, bytes: u64) -> Self {
        Self { extra_time: time_to_copy(bytes), ..self }
    }

    /// Names more replies after which it is sent again.
    pub(super) fn retried_if(self, is_transient: fn(&Reply) -> bool) -> Self {
        Self { is_transient, ..self }
    }

    pub(super) fn build(&self) -> Result<HttpRequest> {
        // A URL that a parser would change, as by resolving `..`, does not name what was meant.
        if !self.url.parse().is_ok_and(|url: reqwest::Url| url.as_str() == self.url) {
            return Err(Error::new(ErrorKind::InvalidFilename, "no URL can name it"));
        }
        let mut request = http::Request::builder().method(&self.method).uri(&self.url);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        if !matches!(self.method, Method::GET | Method::HEAD) {
            request = request.header("content-length", self.body.len());
        }
        request.body(self.body.clone().into()).map_err(Error::other)
    }
}

fn time_to_send(bytes: u64) -> Duration {
    Duration::from_secs(bytes >> 20)
}

pub(super) fn time_to_copy(bytes: u64) -> Duration {
    time_to_send(bytes) / 10
}

pub(super) struct Reply {
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
    was_retried: bool,
}

/// An error as S3, Azure and STS write it in XML, or as Google does in JSON.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Complaint {
    code: String,
    #[serde(alias = "message")]
    message: String,
    #[serde(alias = "error")]
    error: Option<Box<Complaint>>,
}

impl Reply {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The store's name for its error, or nothing.
    pub(super) fn code(&self) -> String {
        self.header("x-ms-error-code").map_or_else(|| self.complaint().code, String::from)
    }

    fn is_outage(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429 | 500 | 502..=504)
    }

    pub(super) fn success(self) -> Result<Self> {
        if self.status.is_success() { Ok(self) } else { Err(self.failure()) }
    }

    /// `None` for any 404.
    pub(super) fn unless_missing(self) -> Result<Option<Self>> {
        (self.status != StatusCode::NOT_FOUND).then(|| self.success()).transpose()
    }

    /// What a write that may not overwrite came to.
    pub(super) fn creation(self) -> Result<Creation> {
        match (self.status == StatusCode::PRECONDITION_FAILED || self.is_azure_conflict(), self.was_retried) {
            (true, true) => Ok(Creation::TakenOnRetry),
            (true, false) => Ok(Creation::Taken),
            (false, _) => self.success().map(|_| Creation::Done),
        }
    }

    /// Never `NotFound`, which only the caller can tell. The rest of the body is left out: it may quote a token.
    pub(super) fn failure(&self) -> Error {
        let is_denied = matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        let message: String = self.complaint().message.chars().take_while(|c| !c.is_control()).take(300).collect();
        let code: String = self.code().chars().filter(char::is_ascii_alphanumeric).take(100).collect();
        let parts = [format!("the store answered {}", self.status), code, message];
        let text = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ");
        Error::new(if is_denied { ErrorKind::PermissionDenied } else { ErrorKind::Other }, text)
    }

    pub(super) fn xml<T: DeserializeOwned>(self) -> Result<T> {
        from_xml(&self.success()?.body).ok_or_else(not_understood)
    }

    pub(super) fn json<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_slice(&self.success()?.body).map_err(|_| not_understood())
    }

    pub(super) fn content_length(&self) -> Result<u64> {
        self.header("content-length").and_then(|length| length.parse().ok()).ok_or_else(not_understood)
    }

    fn is_azure_conflict(&self) -> bool {
        self.status == StatusCode::CONFLICT && matches!(self.code().as_str(), "BlobAlreadyExists" | "PathAlreadyExists")
    }

    fn complaint(&self) -> Complaint {
        let mut outer: Complaint =
            serde_json::from_slice(&self.body).ok().or_else(|| from_xml(&self.body)).unwrap_or_default();
        outer.error.take().map_or(outer, |inner| *inner)
    }
}

fn from_xml<T: DeserializeOwned>(body: &[u8]) -> Option<T> {
    quick_xml::de::from_str(std::str::from_utf8(body).ok()?.trim_start_matches('\u{feff}').trim_start()).ok()
}

pub(super) fn not_understood() -> Error {
    Error::other("the store's reply was not understood. Check its endpoint")
}

/// One pool of connections, which all stores share.
#[derive(Clone)]
pub(super) struct Http {
    client: reqwest::Client,
    pub(super) limits: Limits,
    /// For the clients with which `object_store` fetches credentials.
    pub(super) credential_options: ClientOptions,
}

impl Http {
    pub(super) fn new(settings: &StorageSettings) -> std::result::Result<Self, StorageError> {
        // This fails only if there is a provider already.
        #[allow(deprecated, reason = "ring lacks only post-quantum key exchange, and builds far sooner than aws-lc")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let unusable = |reason: String| StorageError::settings("storage.ca_file", reason);
        let pem =
            settings.ca_file.as_ref().map(std::fs::read).transpose().map_err(|error| unusable(error.to_string()))?;
        let certificates = pem.as_deref().map(reqwest::Certificate::from_pem_bundle).and_then(|found| found.ok());
        if pem.is_some() && certificates.as_ref().is_none_or(Vec::is_empty) {
            return Err(unusable("it holds no certificate in PEM".into()));
        }
        let client = reqwest::Client::builder()
            .user_agent(concat!("skep/", env!("CARGO_PKG_VERSION")))
            // A redirect would take a token to another host.
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(settings.limits.timeout)
            // S3 closes a connection after about 20 idle seconds.
            .pool_idle_timeout(Duration::from_secs(15))
            .tls_certs_merge(certificates.unwrap_or_default())
            .build()
            .map_err(|error| {
                unusable(format!("{}. Name a file of certificates, or install the system's", causes(error)))
            })?;
        let options = ClientOptions::new().with_allow_http(true).with_timeout(settings.limits.timeout);
        let certificates = object_store::Certificate::from_pem_bundle(&pem.unwrap_or_default()).unwrap_or_default();
        let credential_options = certificates.into_iter().fold(options, ClientOptions::with_root_certificate);
        Ok(Self { client, limits: settings.limits, credential_options })
    }

    pub(super) fn credential_retries(&self) -> RetryConfig {
        RetryConfig {
            backoff: BackoffConfig { init_backoff: FIRST_PAUSE, max_backoff: LONGEST_PAUSE, base: 2.0 },
            max_retries: self.limits.retries as usize,
            retry_timeout: self.limits.timeout,
        }
    }

    /// Any reply is `Ok`. Every request that is sent through here must be safe to repeat.
    pub(super) async fn send(&self, request: &Request, signer: &dyn Signer) -> Result<Reply> {
        let (mut retries, mut pause) = (0, FIRST_PAUSE);
        loop {
            let mut signed = request.build()?;
            // Callers queue for credentials that are being fetched, so the fetch's own limits do not bound their wait.
            let patience = self.limits.timeout.saturating_mul(self.limits.retries.saturating_add(1));
            timeout(patience, signer.sign(&mut signed)).await.map_err(|_| no_credentials("it took too long"))??;
            let outcome = self.attempt(request, signed, retries > 0).await;
            let is_transient = match &outcome {
                Ok(reply) => reply.is_outage() || (request.is_transient)(reply),
                Err(error) => error.kind() != ErrorKind::FileTooLarge,
            };
            if !is_transient || retries >= self.limits.retries {
                return outcome;
            }
            tokio::time::sleep(pause.mul_f64(0.5 + fastrand::f64())).await;
            (retries, pause) = (retries + 1, LONGEST_PAUSE.min(pause * 2));
        }
    }

    async fn attempt(&self, request: &Request, signed: HttpRequest, was_retried: bool) -> Result<Reply> {
        let late = |_| Error::new(ErrorKind::TimedOut, "the store did not answer within storage.timeout");
        let broken = |error| Error::other(causes(error));
        let mut deadline = Instant::now() + self.limits.timeout + request.extra_time;
        let signed = reqwest::Request::try_from(signed.map(|_| request.body.clone())).map_err(broken)?;
        let mut response = timeout_at(deadline, self.client.execute(signed)).await.map_err(late)?.map_err(broken)?;

        let max_bytes = if response.status().is_success() { request.max_bytes } else { MAX_REPLY_BYTES };
        let announced = response.content_length().unwrap_or_default();
        rules::check_size(announced, max_bytes)?;
        deadline += time_to_send(announced);
        let mut body = Vec::new();
        while let Some(chunk) = timeout_at(deadline, response.chunk()).await.map_err(late)?.map_err(broken)? {
            body.extend_from_slice(&chunk);
            rules::check_size(body.len() as u64, max_bytes)?;
        }
        let headers = std::mem::take(response.headers_mut());
        Ok(Reply { status: response.status(), headers, body: body.into(), was_retried })
    }
}

/// Without the URL, which may hold a SAS token.
fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
