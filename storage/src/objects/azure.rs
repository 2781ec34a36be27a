//! Azure Storage, through its Blob API, which accounts with a hierarchical namespace have too.

mod accounts;

use std::io::{Error, ErrorKind, Result};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use http::{Method, StatusCode};
use object_store::azure::{AzureAuthorizer, AzureCredential, AzureCredentialProvider};
use object_store::client::HttpRequest;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

pub(super) use self::accounts::{Accounts, is_listed};
use super::http::{Http, Reply, Request, Signer, check_credential, encode_path, no_credentials, time_to_copy};
use super::multipart;
use super::service::{Creation, Object, Page, Service};

const FOLDER_HEADER: &str = "x-ms-meta-hdi_isfolder";
const COPY_POLL_PAUSE: Duration = Duration::from_millis(250);

struct Container {
    http: Http,
    credentials: AzureCredentialProvider,
    account: String,
    url: String,
}

#[async_trait]
impl Signer for Container {
    async fn sign(&self, request: &mut HttpRequest) -> Result<()> {
        let credential = self.credentials.get_credential().await.map_err(no_credentials)?;
        if let AzureCredential::BearerToken(token) = &*credential {
            check_credential(token)?;
        }
        AzureAuthorizer::new(&credential, &self.account).try_authorize(request).map_err(no_credentials)
    }
}

impl Container {
    fn blob(&self, method: Method, key: &str) -> Request {
        Request::new(method, format!("{}/{}", self.url, encode_path(key)))
    }

    fn operation(&self, method: Method, name: &str) -> Request {
        Request::new(method, self.url.clone()).query(&[("restype", "container"), ("comp", name)])
    }

    fn new_blob(&self, key: &str) -> Request {
        self.blob(Method::PUT, key).header("x-ms-blob-type", "BlockBlob").header("if-none-match", "*")
    }

    async fn send(&self, request: Request) -> Result<Reply> {
        self.http.send(&request, self).await
    }

    /// A copy within an account is usually done when its request is answered, but need not be.
    async fn await_copy(&self, mut reply: Reply, size: u64, to: &str) -> Result<()> {
        let deadline = Instant::now() + self.http.limits.timeout + time_to_copy(size);
        loop {
            match reply.header("x-ms-copy-status") {
                Some("success") => return Ok(()),
                Some("pending") if Instant::now() < deadline => tokio::time::sleep(COPY_POLL_PAUSE).await,
                status => {
                    let abort =
                        self.blob(Method::PUT, to).query(&[("comp", "copy")]).header("x-ms-copy-action", "abort");
                    // The copy's own state is what to report.
                    let _ = self.send(abort.query_if("copyid", reply.header("x-ms-copy-id"))).await;
                    return Err(Error::other(format!("a copy did not finish: its state is {status:?}")));
                }
            }
            reply = self.send(self.blob(Method::HEAD, to)).await?.success()?;
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    blobs: Blobs,
    next_marker: Option<String>,
}

#[derive(Deserialize)]
struct Blobs {
    #[serde(default, rename = "Blob")]
    all: Vec<Blob>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Blob {
    name: Name,
    properties: Properties,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
struct Name {
    #[serde(default, rename = "@Encoded")]
    is_encoded: bool,
    #[serde(rename = "$text")]
    text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Properties {
    #[serde(default, rename = "Content-Length")]
    size: u64,
    #[serde(default)]
    etag: String,
    resource_type: Option<String>,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(alias = "Hdi_isfolder")]
    hdi_isfolder: Option<String>,
}

impl From<Blob> for Object {
    fn from(Blob { name, properties, metadata }: Blob) -> Self {
        let key = if name.is_encoded { percent_decode_str(&name.text).decode_utf8_lossy().into() } else { name.text };
        let is_folder = is_true(metadata.and_then(|metadata| metadata.hdi_isfolder).as_deref())
            || properties.resource_type.is_some_and(|kind| kind == "directory");
        Self { key, size: properties.size, version: properties.etag, is_folder }
    }
}

fn is_true(value: Option<&str>) -> bool {
    value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

fn is_missing_blob(reply: &Reply) -> bool {
    reply.status == StatusCode::NOT_FOUND
        && matches!(reply.code().as_str(), "BlobNotFound" | "PathNotFound" | "CannotVerifyCopySource")
}

#[async_trait]
impl Service for Container {
    async fn list(&self, prefix: &str, limit: usize, page: Option<&str>) -> Result<Page> {
        let list =
            self.operation(Method::GET, "list").query(&[("include", "metadata"), ("maxresults", &limit.to_string())]);
        let list = list.query_if("prefix", Some(prefix).filter(|prefix| !prefix.is_empty())).query_if("marker", page);
        let listing: Listing = self.send(list).await?.xml()?;
        let objects = listing.blobs.all.into_iter().map(Object::from).collect();
        Ok(Page { objects, next: listing.next_marker.filter(|marker| !marker.is_empty()) })
    }

    async fn head(&self, key: &str) -> Result<Option<Object>> {
        let Some(reply) = self.send(self.blob(Method::HEAD, key)).await?.unless_missing()? else { return Ok(None) };
        let is_folder = is_true(reply.header(FOLDER_HEADER));
        Ok(Some(Object { key: key.into(), size: reply.content_length()?, version: String::new(), is_folder }))
    }

    async fn get(&self, key: &str, max_bytes: u64) -> Result<Option<Bytes>> {
        let reply = self.send(self.blob(Method::GET, key).max_bytes(max_bytes)).await?;
        if is_true(reply.header(FOLDER_HEADER)) {
            return Err(Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
        }
        (!is_missing_blob(&reply)).then(|| Ok(reply.success()?.body)).transpose()
    }

    async fn create(&self, key: &str, content: Bytes) -> Result<Creation> {
        self.send(self.new_blob(key).body("application/octet-stream", content)).await?.creation()
    }

    /// In a hierarchical namespace, this makes a real directory.
    async fn mark(&self, key: &str) -> Result<()> {
        self.send(self.new_blob(key).header(FOLDER_HEADER, "true")).await?.creation().map(drop)
    }

    async fn copy(&self, from: &Object, to: &str) -> Result<()> {
        // Signing adds a SAS token to the source's URL, which needs its own.
        let mut source = self.blob(Method::GET, &from.key).build()?;
        self.sign(&mut source).await?;
        let copy = self.blob(Method::PUT, to).header("x-ms-copy-source", &source.uri().to_string());
        let reply = self.send(copy.copying(from.size)).await?;
        if is_missing_blob(&reply) {
            return Err(ErrorKind::NotFound.into());
        }
        self.await_copy(reply.success()?, from.size, to).await
    }

    async fn delete(&self, key: &str) -> Result<()> {
        let reply = self.send(self.blob(Method::DELETE, key)).await?;
        // A real directory that has gained a file since it was listed stays.
        let is_occupied = matches!(reply.code().as_str(), "DirectoryIsNotEmpty" | "DirectoryNotEmpty");
        if is_missing_blob(&reply) || is_occupied { Ok(()) } else { reply.success().map(drop) }
    }

    fn batch_size(&self) -> usize {
        256
    }

    async fn delete_batch(&self, keys: Vec<String>) -> Result<Vec<String>> {
        let mut parts = Vec::new();
        for key in &keys {
            let mut part = self.blob(Method::DELETE, key).build()?;
            self.sign(&mut part).await?;
            parts.push(part);
        }
        let batch = multipart::enclose(self.operation(Method::POST, "batch"), &parts);
        Ok(multipart::unconfirmed(&self.send(batch).await?, keys))
    }
}
