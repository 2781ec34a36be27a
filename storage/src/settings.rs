//! Which stores are served, and how they are reached. `conf/storage.toml` describes each setting.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::{HdfsSettings, Location};

/// The default serves only the local file system.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StorageSettings {
    pub limits: Limits,
    /// Certificates, in PEM, that are trusted as well as the system's.
    pub ca_file: Option<PathBuf>,
    /// The warehouses. Their stores are served even if they have no settings, as are those of mounts.
    pub roots: Vec<Location>,
    /// Each prefix, with the location that it stands for.
    pub mounts: Vec<(Location, Location)>,
    /// For every bucket that is not in `s3_buckets`.
    pub s3: Option<S3Settings>,
    pub s3_buckets: BTreeMap<String, S3Settings>,
    pub gcs: Option<GcsSettings>,
    /// For every account that is not in `azure_accounts`.
    pub azure: Option<AzureSettings>,
    pub azure_accounts: BTreeMap<String, AzureSettings>,
    pub hdfs: Option<HdfsSettings>,
    pub variables: CloudVariables,
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// For one attempt at a request. Each MiB that it moves adds a second.
    pub timeout: Duration,
    pub retries: u32,
    /// Files or directories that one call works on at once.
    pub concurrency: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(10), retries: 3, concurrency: 32 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct S3Settings {
    pub endpoint: Option<Endpoint>,
    pub region: Option<String>,
    pub path_style: Option<bool>,
    pub access_key_id: Option<String>,
    pub secret_access_key: Option<Secret>,
    pub session_token: Option<Secret>,
    pub profile: Option<String>,
    pub role_arn: Option<String>,
    pub role_external_id: Option<Secret>,
    pub role_session_name: Option<String>,
    pub sts_endpoint: Option<Endpoint>,
    pub kms_key: Option<String>,
    pub conditional_writes: Option<bool>,
    pub copy_part_size: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GcsSettings {
    pub endpoint: Option<Endpoint>,
    pub credentials_file: Option<PathBuf>,
    pub token: Option<Secret>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct AzureSettings {
    /// This and the next two belong to one account, so they count only in [`StorageSettings::azure_accounts`].
    pub endpoint: Option<Endpoint>,
    pub key: Option<Secret>,
    pub sas_token: Option<Secret>,
    pub endpoint_suffix: Option<String>,
    pub tenant_id: Option<String>,
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    pub federated_token_file: Option<PathBuf>,
    pub authority_host: Option<Endpoint>,
    pub identity_endpoint: Option<Endpoint>,
}

/// Text that `Debug` does not show.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub(crate) fn expose(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("<secret>")
    }
}

/// An HTTP or HTTPS address without a user, a query or a final slash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint(String);

impl Endpoint {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl std::str::FromStr for Endpoint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain = |url: &reqwest::Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().or(url.query()).or(url.fragment()).is_none()
        };
        let url = text.parse().ok().filter(is_plain);
        let url = url.ok_or("give a URL such as https://host:9000, without a user or a query")?;
        Ok(Self(url.as_str().trim_end_matches('/').into()))
    }
}

/// The environment variables that the clouds' own tools read. They count only for a store that is served.
#[derive(Clone, Debug, Default)]
pub struct CloudVariables(BTreeMap<&'static str, Secret>);

impl CloudVariables {
    const NAMES: [&str; 33] = [
        "AWS_ACCESS_KEY_ID",
        "AWS_CONFIG_FILE",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI",
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
        "AWS_DEFAULT_REGION",
        "AWS_EC2_METADATA_DISABLED",
        "AWS_EC2_METADATA_SERVICE_ENDPOINT",
        "AWS_ENDPOINT_URL",
        "AWS_ENDPOINT_URL_S3",
        "AWS_ENDPOINT_URL_STS",
        "AWS_PROFILE",
        "AWS_REGION",
        "AWS_ROLE_ARN",
        "AWS_ROLE_SESSION_NAME",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "AWS_SHARED_CREDENTIALS_FILE",
        "AWS_WEB_IDENTITY_TOKEN_FILE",
        "AZURE_AUTHORITY_HOST",
        "AZURE_CLIENT_ID",
        "AZURE_CLIENT_SECRET",
        "AZURE_FEDERATED_TOKEN_FILE",
        "AZURE_STORAGE_ACCOUNT",
        "AZURE_STORAGE_ACCOUNT_KEY",
        "AZURE_STORAGE_ACCOUNT_NAME",
        "AZURE_STORAGE_KEY",
        "AZURE_STORAGE_SAS_TOKEN",
        "AZURE_TENANT_ID",
        "GOOGLE_APPLICATION_CREDENTIALS",
        "HOME",
        "IDENTITY_ENDPOINT",
    ];

    /// An empty variable counts as not set.
    pub fn read(lookup: impl Fn(&str) -> Option<String>) -> Self {
        let found = |name| Some((name, Secret(lookup(name).filter(|value| !value.is_empty())?)));
        Self(Self::NAMES.into_iter().filter_map(found).collect())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        debug_assert!(Self::NAMES.contains(&name));
        self.0.get(name).map(Secret::expose)
    }

    pub(crate) fn endpoint(&self, name: &str) -> Result<Option<Endpoint>, crate::StorageError> {
        self.get(name).map(str::parse).transpose().map_err(|remedy| crate::StorageError::settings(name, remedy))
    }
}
