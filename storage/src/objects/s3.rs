//! S3, and the stores that speak its API.

mod copy;
mod credentials;
mod profiles;
mod sources;

use std::collections::{HashMap, HashSet};
use std::io::Result;
use std::sync::Arc;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{Method, StatusCode};
use md5::{Digest, Md5};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use self::credentials::{Credentials, SignatureV4};
use self::profiles::Profiles;
use super::http::{Http, Reply, Request, encode_path, not_understood};
use super::service::{Creation, Object, Page, Service};
use crate::{CloudVariables, Endpoint, S3Settings, StorageError};

const ENCRYPTION: &str = "x-amz-server-side-encryption";
const KMS_KEY: &str = "x-amz-server-side-encryption-aws-kms-key-id";
const DEFAULT_PART_SIZE: u64 = 1 << 30;
const MAX_REMEMBERED_REGIONS: usize = 1000;

/// The buckets that share one section of the settings.
pub(super) struct S3 {
    http: Http,
    credentials: Credentials,
    endpoint: Option<Endpoint>,
    region: String,
    /// Of the buckets that turned out to lie elsewhere.
    regions: Mutex<HashMap<String, String>>,
    path_style: bool,
    kms_key: Option<String>,
    conditional_writes: bool,
    part_size: u64,
}

impl S3 {
    pub(super) fn new(
        section: &str,
        settings: &S3Settings,
        variables: &CloudVariables,
        http: &Http,
    ) -> std::result::Result<Arc<Self>, StorageError> {
        let unusable = |key: &str, reason: &str| StorageError::settings(format!("{section}.{key}"), reason);
        let profiles = Profiles::read(settings, variables).map_err(|reason| unusable("profile", &reason))?;
        let region = settings.region.as_deref().or(variables.get("AWS_REGION")).or(variables.get("AWS_DEFAULT_REGION"));
        let region = region.or(profiles.setting("region")).unwrap_or("us-east-1");
        if !is_region(region) {
            return Err(unusable("region", &format!("{region:?} is no region. Use one such as eu-west-1")));
        }
        if settings.kms_key.as_ref().is_some_and(|key| !key.is_ascii()) {
            return Err(unusable("kms_key", "give a key's id, alias or ARN"));
        }
        let endpoint = profiles.endpoint(&settings.endpoint, "AWS_ENDPOINT_URL_S3", variables)?;
        Ok(Arc::new(Self {
            http: http.clone(),
            credentials: sources::choose(section, settings, variables, &profiles, region, http)?,
            path_style: settings.path_style.unwrap_or(endpoint.is_some()),
            endpoint,
            region: region.into(),
            regions: Mutex::default(),
            kms_key: settings.kms_key.clone(),
            conditional_writes: settings.conditional_writes.unwrap_or(true),
            part_size: settings.copy_part_size.unwrap_or(DEFAULT_PART_SIZE).max(1),
        }))
    }

    pub(super) fn bucket(self: &Arc<Self>, name: &str) -> Arc<dyn Service> {
        Arc::new(S3Bucket { s3: self.clone(), name: name.into() })
    }

    /// The address that a bucket's keys are appended to.
    fn address(&self, bucket: &str, region: &str) -> String {
        let endpoint = self.endpoint.as_ref().map_or_else(|| aws_endpoint("s3", region), |own| own.as_str().into());
        // A dot would lead to another domain, which no certificate covers.
        let is_label = bucket.len() <= 63 && bucket.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
        match !self.path_style && is_label {
            true => endpoint.replacen("://", &format!("://{bucket}."), 1),
            false => format!("{endpoint}/{bucket}"),
        }
    }
}

fn is_region(text: &str) -> bool {
    (1..=63).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

fn aws_endpoint(service: &str, region: &str) -> String {
    let country = if region.starts_with("cn-") { ".cn" } else { "" };
    format!("https://{service}.{}.amazonaws.com{country}", region.to_ascii_lowercase())
}

struct S3Bucket {
    s3: Arc<S3>,
    name: String,
}

/// Its URL is relative to the bucket.
fn request(method: Method, key: &str) -> Request {
    Request::new(method, format!("/{}", encode_path(key)))
}

impl S3Bucket {
    /// Asks once more if the bucket lies in another region.
    async fn send(&self, request: Request) -> Result<Reply> {
        let region = self.s3.regions.lock().get(&self.name).unwrap_or(&self.s3.region).clone();
        let reply = self.send_to(&region, request.clone()).await?;
        let is_misdirected = matches!(reply.status.as_u16(), 301 | 307 | 400);
        match reply.header("x-amz-bucket-region").filter(|real| is_misdirected && *real != region && is_region(real)) {
            Some(real) => {
                self.remember(real);
                self.send_to(real, request).await
            }
            None => Ok(reply),
        }
    }

    fn remember(&self, region: &str) {
        let mut regions = self.s3.regions.lock();
        if regions.len() >= MAX_REMEMBERED_REGIONS {
            regions.clear();
        }
        regions.insert(self.name.clone(), region.into());
    }

    async fn send_to(&self, region: &str, mut request: Request) -> Result<Reply> {
        request.url.insert_str(0, &self.s3.address(&self.name, region));
        self.s3.http.send(&request, &SignatureV4 { credentials: &self.s3.credentials, service: "s3", region }).await
    }

    /// A request that makes an object.
    fn write(&self, method: Method, key: &str) -> Request {
        match &self.s3.kms_key {
            Some(kms_key) => request(method, key).header(ENCRYPTION, "aws:kms").header(KMS_KEY, kms_key),
            None => request(method, key),
        }
    }
}

/// A bucket with Object Lock demands this of every upload, and S3 of every batch.
fn with_checked_body(request: Request, content_type: &str, body: Bytes) -> Request {
    request.header("content-md5", &BASE64_STANDARD.encode(Md5::digest(&body))).body(content_type, body)
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    is_truncated: bool,
    next_continuation_token: Option<String>,
    encoding_type: Option<String>,
    #[serde(default)]
    contents: Vec<Listed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    key: String,
    size: u64,
    #[serde(default)]
    last_modified: String,
    #[serde(default, rename = "ETag")]
    etag: String,
}

#[async_trait]
impl Service for S3Bucket {
    async fn list(&self, prefix: &str, limit: usize, page: Option<&str>) -> Result<Page> {
        let limit = limit.to_string();
        let query = [("list-type", "2"), ("encoding-type", "url"), ("max-keys", &limit), ("prefix", prefix)];
        let list = request(Method::GET, "").query(&query).query_if("continuation-token", page);
        let listing: Listing = self.send(list).await?.xml()?;
        let is_encoded = listing.encoding_type.is_some_and(|encoding| encoding == "url");
        let object = |Listed { key, size, last_modified, etag }| {
            let key =
                if is_encoded { percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into() } else { key };
            Object { key, size, version: format!("{last_modified} {etag}"), is_folder: false }
        };
        let next =
            listing.is_truncated.then(|| listing.next_continuation_token.ok_or_else(not_understood)).transpose()?;
        Ok(Page { objects: listing.contents.into_iter().map(object).collect(), next })
    }

    async fn head(&self, key: &str) -> Result<Option<Object>> {
        let Some(reply) = self.send(request(Method::HEAD, key)).await?.unless_missing()? else { return Ok(None) };
        Ok(Some(Object { key: key.into(), size: reply.content_length()?, version: String::new(), is_folder: false }))
    }

    async fn get(&self, key: &str, max_bytes: u64) -> Result<Option<Bytes>> {
        let reply = self.send(request(Method::GET, key).max_bytes(max_bytes)).await?;
        (!is_missing_key(&reply)).then(|| Ok(reply.success()?.body)).transpose()
    }

    async fn create(&self, key: &str, content: Bytes) -> Result<Creation> {
        let put = with_checked_body(self.write(Method::PUT, key), "application/octet-stream", content);
        if self.s3.conditional_writes {
            // S3 answers 409 while an earlier attempt is still being stored.
            let once =
                put.clone().header("if-none-match", "*").retried_if(|reply| reply.status == StatusCode::CONFLICT);
            let reply = self.send(once).await?;
            if reply.status != StatusCode::NOT_IMPLEMENTED {
                return reply.creation();
            }
        }
        if self.head(key).await?.is_some() { Ok(Creation::Taken) } else { self.send(put).await?.creation() }
    }

    async fn mark(&self, key: &str) -> Result<()> {
        let put =
            with_checked_body(self.write(Method::PUT, &format!("{key}/")), "application/x-directory", Bytes::new());
        self.send(put).await?.success().map(drop)
    }

    async fn copy(&self, from: &Object, to: &str) -> Result<()> {
        self.copy_object(&from.key, to).await
    }

    async fn delete(&self, key: &str) -> Result<()> {
        let reply = self.send(request(Method::DELETE, key)).await?;
        if is_missing_key(&reply) { Ok(()) } else { reply.success().map(drop) }
    }

    fn batch_size(&self) -> usize {
        1000
    }

    async fn delete_batch(&self, keys: Vec<String>) -> Result<Vec<String>> {
        // A key that XML cannot carry exactly might arrive as the key of another object.
        let is_plain = |key: &String| key.trim() == key && !key.contains(char::is_control);
        let (plain, mut unconfirmed): (Vec<_>, Vec<_>) = keys.into_iter().partition(is_plain);
        if plain.is_empty() {
            return Ok(unconfirmed);
        }
        let object = |key: &String| format!("<Object><Key>{}</Key></Object>", quick_xml::escape::escape(key));
        let body = format!("<Delete>{}</Delete>", plain.iter().map(object).collect::<String>());
        let post = request(Method::POST, "").query(&[("delete", "")]);
        let reply = self.send(with_checked_body(post, "application/xml", body.into())).await?;
        // A refusal of single keys is a 200.
        let deleted = reply.xml::<DeleteResult>().map(|result| result.deleted).unwrap_or_default();
        let deleted: HashSet<String> = deleted.into_iter().map(|object| object.key).collect();
        unconfirmed.extend(plain.into_iter().filter(|key| !deleted.contains(key)));
        Ok(unconfirmed)
    }
}

#[derive(Deserialize)]
struct DeleteResult {
    #[serde(default, rename = "Deleted")]
    deleted: Vec<Deleted>,
}

#[derive(Deserialize)]
struct Deleted {
    #[serde(rename = "Key")]
    key: String,
}

fn is_missing_key(reply: &Reply) -> bool {
    reply.status == StatusCode::NOT_FOUND && reply.code() == "NoSuchKey"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::StorageSettings;

    #[test]
    fn a_bucket_is_in_the_host_only_if_it_is_one_label() {
        let settings = S3Settings {
            access_key_id: Some("key".into()),
            secret_access_key: Some("secret".into()),
            ..S3Settings::default()
        };
        let http = Http::new(&StorageSettings::default()).unwrap();
        let s3 = S3::new("storage.s3", &settings, &CloudVariables::default(), &http).unwrap();
        assert_eq!(s3.address("my-data", "eu-west-1"), "https://my-data.s3.eu-west-1.amazonaws.com");
        assert_eq!(s3.address("example.com", "eu-west-1"), "https://s3.eu-west-1.amazonaws.com/example.com");
        assert_eq!(s3.address("Old_Name", "cn-north-1"), "https://s3.cn-north-1.amazonaws.com.cn/Old_Name");
    }
}
