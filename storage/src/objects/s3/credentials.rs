//! Fetches AWS credentials, and keeps them until they near their end.

use std::io::Result;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use http::Method;
use object_store::aws::{AwsAuthorizer, AwsCredential, AwsCredentialProvider};
use object_store::client::HttpRequest;
use serde::Deserialize;

use crate::objects::http::{Http, Request, Signer, Unsigned, check_credential, encode_pairs, no_credentials};

const RENEWAL_MARGIN: Duration = Duration::from_secs(300);
/// Between attempts at a renewal, while the old credentials still hold.
const RENEWAL_PAUSE: Duration = Duration::from_secs(10);

pub(super) enum Credentials {
    Fixed(Arc<AwsCredential>),
    Instance(AwsCredentialProvider),
    Temporary(Box<Temporary>),
}

pub(super) enum Issuer {
    Role { sts: Sts, caller: Credentials, external_id: Option<String> },
    WebIdentity { sts: Sts, token_file: PathBuf },
    Container { url: String, token: Option<String>, token_file: Option<PathBuf> },
}

pub(super) struct Sts {
    pub(super) url: String,
    pub(super) region: String,
    pub(super) role: String,
    pub(super) session: String,
}

pub(super) struct Temporary {
    issuer: Issuer,
    http: Http,
    lease: parking_lot::Mutex<Option<Lease>>,
    /// Held while callers who have no credentials wait for a fetch.
    last_failure: tokio::sync::Mutex<Option<(Instant, String)>>,
}

struct Lease {
    credential: Arc<AwsCredential>,
    renew_at: SystemTime,
    ends_at: SystemTime,
}

impl Credentials {
    pub(super) fn temporary(issuer: Issuer, http: &Http) -> Self {
        let (lease, last_failure) = Default::default();
        Self::Temporary(Box::new(Temporary { issuer, http: http.clone(), lease, last_failure }))
    }

    async fn get(&self) -> Result<Arc<AwsCredential>> {
        match self {
            Self::Fixed(credential) => Ok(credential.clone()),
            Self::Instance(provider) => provider.get_credential().await.map_err(|error| {
                no_credentials(format!("storage.s3.access_key_id is not set, and the instance has no role: {error}"))
            }),
            Self::Temporary(temporary) => temporary.get().await,
        }
    }
}

impl Temporary {
    async fn get(&self) -> Result<Arc<AwsCredential>> {
        if self.claim_renewal() {
            // The old credentials still hold, so only this caller waits, and not for long.
            if tokio::time::timeout(self.http.limits.timeout / 2, self.renew()).await.is_err() {
                log_failure("their issuer is slow to answer");
            }
        }
        if let Some(credential) = self.valid() {
            return Ok(credential);
        }
        let asked_at = Instant::now();
        let mut last_failure = self.last_failure.lock().await;
        match (self.valid(), &*last_failure) {
            (Some(credential), _) => Ok(credential),
            // Those who waited for a fetch that failed share its failure.
            (None, Some((failed_at, reason))) if *failed_at >= asked_at => Err(no_credentials(reason)),
            (None, _) => self.renew().await.map_err(|error| {
                *last_failure = Some((Instant::now(), error.to_string()));
                no_credentials(error)
            }),
        }
    }

    fn valid(&self) -> Option<Arc<AwsCredential>> {
        let lease = self.lease.lock();
        lease.as_ref().filter(|lease| SystemTime::now() < lease.ends_at).map(|lease| lease.credential.clone())
    }

    /// True for one caller in each pause, while the credentials near their end.
    fn claim_renewal(&self) -> bool {
        let (mut lease, now) = (self.lease.lock(), SystemTime::now());
        let Some(due) = lease.as_mut().filter(|lease| (lease.renew_at..lease.ends_at).contains(&now)) else {
            return false;
        };
        due.renew_at = now + RENEWAL_PAUSE;
        true
    }

    async fn renew(&self) -> Result<Arc<AwsCredential>> {
        let issued = self.issuer.fetch(&self.http).await.and_then(Issued::lease);
        let lease = issued.inspect_err(|error| log_failure(&error.to_string()))?;
        Ok(self.lease.lock().insert(lease).credential.clone())
    }
}

fn log_failure(error: &str) {
    tracing::warn!(error, "Cannot fetch AWS credentials");
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Issued {
    access_key_id: String,
    secret_access_key: String,
    #[serde(alias = "Token")]
    session_token: String,
    expiration: String,
}

impl Issued {
    fn lease(self) -> Result<Lease> {
        let ends_at = humantime::parse_rfc3339_weak(&self.expiration).map_err(std::io::Error::other)?;
        let life = ends_at.duration_since(SystemTime::now()).unwrap_or_default();
        let credential = AwsCredential {
            key_id: self.access_key_id,
            secret_key: self.secret_access_key,
            token: Some(self.session_token),
        };
        Ok(Lease { credential: Arc::new(credential), renew_at: ends_at - RENEWAL_MARGIN.min(life / 2), ends_at })
    }
}

#[derive(Deserialize)]
struct StsReply {
    #[serde(rename = "AssumeRoleResult", alias = "AssumeRoleWithWebIdentityResult")]
    result: StsResult,
}

#[derive(Deserialize)]
struct StsResult {
    #[serde(rename = "Credentials")]
    credentials: Issued,
}

impl Issuer {
    async fn fetch(&self, http: &Http) -> Result<Issued> {
        match self {
            Self::Role { sts, caller, external_id } => {
                let signer = SignatureV4 { credentials: caller, service: "sts", region: &sts.region };
                sts.ask(http, "AssumeRole", external_id.as_deref().map(|id| ("ExternalId", id)), &signer).await
            }
            Self::WebIdentity { sts, token_file } => {
                let token = read_token(token_file).await?;
                sts.ask(http, "AssumeRoleWithWebIdentity", Some(("WebIdentityToken", &token)), &Unsigned).await
            }
            Self::Container { url, token, token_file } => {
                let token = match token_file {
                    Some(file) => Some(read_token(file).await?),
                    None => token.clone(),
                };
                let get = Request::new(Method::GET, url.clone());
                let get = token.iter().fold(get, |get, token| get.header("authorization", token));
                http.send(&get, &Unsigned).await?.json()
            }
        }
    }
}

impl Sts {
    async fn ask(&self, http: &Http, action: &str, proof: Option<(&str, &str)>, signer: &dyn Signer) -> Result<Issued> {
        let mut form = vec![("Action", action), ("Version", "2011-06-15"), ("RoleArn", &self.role)];
        form.push(("RoleSessionName", &self.session));
        form.extend(proof);
        let post =
            Request::new(Method::POST, self.url.clone()).body("application/x-www-form-urlencoded", encode_pairs(&form));
        let reply = async { http.send(&post, signer).await?.xml::<StsReply>() }.await;
        let reply =
            reply.map_err(|error| std::io::Error::other(format!("{action} of {} failed: {error}", self.role)))?;
        Ok(reply.result.credentials)
    }
}

/// Such files are replaced while a server runs, so each fetch reads anew.
async fn read_token(file: &Path) -> Result<String> {
    let path = file.to_owned();
    let token = tokio::task::spawn_blocking(move || std::fs::read_to_string(path)).await?;
    Ok(token.map_err(|error| std::io::Error::other(format!("cannot read {file:?}: {error}")))?.trim().into())
}

pub(super) struct SignatureV4<'a> {
    pub(super) credentials: &'a Credentials,
    pub(super) service: &'a str,
    pub(super) region: &'a str,
}

#[async_trait]
impl Signer for SignatureV4<'_> {
    async fn sign(&self, request: &mut HttpRequest) -> Result<()> {
        let credential = self.credentials.get().await?;
        check_credential(&credential.key_id)?;
        check_credential(credential.token.as_deref().unwrap_or_default())?;
        AwsAuthorizer::new(&credential, self.service, self.region).try_authorize(request, None).map_err(no_credentials)
    }
}
