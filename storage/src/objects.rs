//! Object stores. `object_store` signs the requests and fetches most credentials.
//!
//! The requests themselves are made here, because its paths can spell neither a marker such as `dir/` nor a key with
//! `//`, and it reports a missing bucket as a missing file.

mod azure;
mod gcs;
mod http;
mod multipart;
mod s3;
mod service;
mod tree;
mod walk;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::http::Http;
use self::service::Service;
use crate::location::Scheme;
use crate::{Location, StorageError, StorageSettings};

/// One bucket or container. It holds no connection of its own, so clients can name any number of them.
#[derive(Clone)]
pub(crate) struct Bucket {
    service: Arc<dyn Service>,
    concurrency: usize,
}

#[derive(Default)]
pub(crate) struct ObjectStores {
    s3: Option<Arc<s3::S3>>,
    s3_buckets: BTreeMap<String, Arc<s3::S3>>,
    gcs: Option<Arc<gcs::Gcs>>,
    azure: azure::Accounts,
    concurrency: usize,
}

impl ObjectStores {
    /// A store that one of `roots` lies in is served even if it has no settings.
    pub(crate) fn new(settings: &StorageSettings, roots: &[&Location]) -> Result<Self, StorageError> {
        let names = |scheme| roots.iter().filter(move |root| root.scheme() == scheme).map(|root| root.authority());
        let has_own_settings = |bucket: &str| settings.s3_buckets.keys().any(|name| name.eq_ignore_ascii_case(bucket));
        let s3 = or_implied(&settings.s3, !names(Scheme::S3).all(has_own_settings));
        let gcs = or_implied(&settings.gcs, names(Scheme::Gcs).count() > 0);
        let azure = or_implied(&settings.azure, !names(Scheme::Azure).all(|name| azure::is_listed(settings, name)));

        let mut stores = Self { concurrency: settings.limits.concurrency, ..Self::default() };
        let has_named = !settings.s3_buckets.is_empty() || !settings.azure_accounts.is_empty();
        if s3.is_none() && gcs.is_none() && azure.is_none() && !has_named {
            return Ok(stores);
        }
        let (http, variables) = (Http::new(settings)?, &settings.variables);
        stores.s3 = s3.map(|s3| s3::S3::new("storage.s3", &s3, variables, &http)).transpose()?;
        for (name, s3) in &settings.s3_buckets {
            let section = format!("storage.s3.buckets.{name}");
            check_bucket_name(name).map_err(|reason| StorageError::settings(&section, reason))?;
            stores.s3_buckets.insert(name.to_ascii_lowercase(), s3::S3::new(&section, s3, variables, &http)?);
        }
        stores.gcs = gcs.map(|gcs| gcs::Gcs::new(&gcs, variables, &http)).transpose()?;
        stores.azure = azure::Accounts::new(azure.as_ref(), &settings.azure_accounts, variables, &http)?;
        Ok(stores)
    }

    /// `None` if it is not configured.
    pub(crate) fn bucket(&self, location: &Location) -> Result<Option<Bucket>, StorageError> {
        let name = location.authority();
        let service = match location.scheme() {
            Scheme::S3 => check_bucket_name(name).map(|()| {
                let s3 = self.s3_buckets.get(&name.to_ascii_lowercase()).or(self.s3.as_ref());
                s3.map(|s3| s3.bucket(name))
            }),
            Scheme::Gcs => check_bucket_name(name).map(|()| self.gcs.as_ref().map(|gcs| gcs.bucket(name))),
            Scheme::Azure => self.azure.container(location),
            _ => Ok(None),
        };
        let invalid = |reason| StorageError::InvalidLocation { location: without_password(location), reason };
        Ok(service.map_err(invalid)?.map(|service| Bucket { service, concurrency: self.concurrency }))
    }
}

fn or_implied<T: Clone + Default>(settings: &Option<T>, is_implied: bool) -> Option<T> {
    settings.clone().or_else(|| is_implied.then(T::default))
}

/// The name becomes part of a host or a path, so nothing in it may mean anything there.
fn check_bucket_name(name: &str) -> Result<(), &'static str> {
    let is_valid = name.len() <= 255
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    is_valid
        .then_some(())
        .ok_or("a bucket's name begins with a letter or a digit, and has only those, '.', '-' and '_'")
}

/// Old Hadoop versions took `s3n://KEY:SECRET@bucket`.
fn without_password(location: &Location) -> String {
    match location.as_str().split_once("//").and_then(|(scheme, rest)| Some((scheme, rest.split_once('@')?))) {
        Some((scheme, (user, rest))) if user.contains(':') => format!("{scheme}//...@{rest}"),
        _ => location.to_string(),
    }
}
