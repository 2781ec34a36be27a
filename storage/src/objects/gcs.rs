//! Google Cloud Storage, through its JSON API.

use std::io::{ErrorKind, Result};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::Method;
use object_store::client::HttpRequest;
use object_store::gcp::{GcpCredentialProvider, GoogleCloudStorageBuilder};
use serde::Deserialize;

use super::http::{Http, Reply, Request, Signer, encode, no_credentials, not_understood};
use super::multipart;
use super::service::{Creation, Object, Page, Service};
use crate::{CloudVariables, GcsSettings, StorageError};

/// The most that one call of a copy is allowed time for. Google ends a call sooner, and says where to go on.
const COPY_STEP_BYTES: u64 = 1 << 30;

pub(super) struct Gcs {
    http: Http,
    endpoint: String,
    credentials: GcpCredentialProvider,
}

impl Gcs {
    pub(super) fn new(
        settings: &GcsSettings,
        variables: &CloudVariables,
        http: &Http,
    ) -> std::result::Result<Arc<Self>, StorageError> {
        let mut builder = GoogleCloudStorageBuilder::new()
            .with_bucket_name("unused")
            .with_client_options(http.credential_options.clone())
            .with_retry(http.credential_retries());
        let file =
            settings.credentials_file.clone().or(variables.get("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from));
        if let Some(token) = &settings.token {
            builder = builder.with_bearer_token(token.expose());
        } else if let Some(file) = file.as_deref().map(Path::to_string_lossy) {
            builder = builder.with_application_credentials(file);
        }
        let unusable = |error| {
            let remedy = "Give the JSON key of a service account, or the file that gcloud writes for a user";
            StorageError::settings("storage.gcs.credentials_file", format!("{error}. {remedy}"))
        };
        let endpoint = settings.endpoint.as_ref().map_or("https://storage.googleapis.com", |own| own.as_str()).into();
        Ok(Arc::new(Self {
            http: http.clone(),
            endpoint,
            credentials: builder.build().map_err(unusable)?.credentials().clone(),
        }))
    }

    pub(super) fn bucket(self: &Arc<Self>, name: &str) -> Arc<dyn Service> {
        Arc::new(GcsBucket { gcs: self.clone(), objects: format!("b/{name}/o") })
    }
}

#[async_trait]
impl Signer for Gcs {
    async fn sign(&self, request: &mut HttpRequest) -> Result<()> {
        let credential = self.credentials.get_credential().await.map_err(no_credentials)?;
        let header = format!("Bearer {}", credential.bearer).parse().map_err(no_credentials)?;
        request.headers_mut().insert(http::header::AUTHORIZATION, header);
        Ok(())
    }
}

struct GcsBucket {
    gcs: Arc<Gcs>,
    /// The path of the bucket's objects within the API.
    objects: String,
}

impl GcsBucket {
    fn api(&self, method: Method, path: &str) -> Request {
        Request::new(method, format!("{}/{path}", self.gcs.endpoint))
    }

    fn object(&self, method: Method, key: &str) -> Request {
        self.api(method, &format!("storage/v1/{}/{}", self.objects, encode(key)))
    }

    async fn send(&self, request: Request) -> Result<Reply> {
        self.gcs.http.send(&request, &*self.gcs).await
    }

    /// `None` if `key` is missing. A missing bucket gets the same 404, so a listing has to tell them apart.
    async fn send_about(&self, key: &str, request: Request) -> Result<Option<Reply>> {
        let reply = self.send(request).await?.unless_missing()?;
        if reply.is_none() {
            self.list(key, 1, None).await?;
        }
        Ok(reply)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    kind: String,
    next_page_token: Option<String>,
    items: Option<Vec<Resource>>,
}

#[derive(Deserialize)]
struct Resource {
    name: String,
    size: Option<String>,
    generation: Option<String>,
}

impl From<Resource> for Object {
    fn from(Resource { name, size, generation }: Resource) -> Self {
        let size = size.and_then(|size| size.parse().ok()).unwrap_or_default();
        Self { key: name, size, version: generation.unwrap_or_default(), is_folder: false }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rewrite {
    done: bool,
    rewrite_token: Option<String>,
}

#[async_trait]
impl Service for GcsBucket {
    async fn list(&self, prefix: &str, limit: usize, page: Option<&str>) -> Result<Page> {
        let fields = "kind,nextPageToken,items(name,size,generation)";
        let query = [("prefix", prefix), ("maxResults", &limit.to_string()), ("fields", fields)];
        let list =
            self.api(Method::GET, &format!("storage/v1/{}", self.objects)).query(&query).query_if("pageToken", page);
        let listing: Listing = self.send(list).await?.json()?;
        if listing.kind != "storage#objects" {
            return Err(not_understood());
        }
        let objects = listing.items.into_iter().flatten().map(Object::from).collect();
        Ok(Page { objects, next: listing.next_page_token.filter(|token| !token.is_empty()) })
    }

    async fn head(&self, key: &str) -> Result<Option<Object>> {
        let reply = self.send(self.object(Method::GET, key)).await?.unless_missing()?;
        reply.map(|reply| reply.json::<Resource>().map(Object::from)).transpose()
    }

    async fn get(&self, key: &str, max_bytes: u64) -> Result<Option<Bytes>> {
        let get = self.object(Method::GET, key).query(&[("alt", "media")]).max_bytes(max_bytes);
        Ok(self.send_about(key, get).await?.map(|reply| reply.body))
    }

    async fn create(&self, key: &str, content: Bytes) -> Result<Creation> {
        let upload = self.api(Method::POST, &format!("upload/storage/v1/{}", self.objects));
        let upload = upload.query(&[("uploadType", "media"), ("name", key), ("ifGenerationMatch", "0")]);
        self.send(upload.body("application/octet-stream", content)).await?.creation()
    }

    async fn mark(&self, key: &str) -> Result<()> {
        self.create(&format!("{key}/"), Bytes::new()).await.map(drop)
    }

    async fn copy(&self, from: &Object, to: &str) -> Result<()> {
        let mut rewrite = self.object(Method::POST, &from.key).copying(from.size.min(COPY_STEP_BYTES));
        rewrite.url += &format!("/rewriteTo/{}/{}", self.objects, encode(to));
        let mut token = None;
        // Each call copies at least a MiB.
        for _ in 0..=(from.size >> 20) + 1 {
            let step = rewrite.clone().query_if("rewriteToken", token.as_deref());
            let progress: Rewrite = self.send_about(&from.key, step).await?.ok_or(ErrorKind::NotFound)?.json()?;
            if progress.done {
                return Ok(());
            }
            token = progress.rewrite_token;
        }
        Err(not_understood())
    }

    async fn delete(&self, key: &str) -> Result<()> {
        self.send_about(key, self.object(Method::DELETE, key)).await.map(drop)
    }

    fn batch_size(&self) -> usize {
        100
    }

    async fn delete_batch(&self, keys: Vec<String>) -> Result<Vec<String>> {
        let parts = keys.iter().map(|key| self.object(Method::DELETE, key).build()).collect::<Result<Vec<_>>>()?;
        let batch = multipart::enclose(self.api(Method::POST, "batch/storage/v1"), &parts);
        Ok(multipart::unconfirmed(&self.send(batch).await?, keys))
    }
}
