//! Chooses where AWS credentials come from: Skep's settings, else the sources of AWS's own tools, in their order.

use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AwsCredential};

use super::aws_endpoint;
use super::credentials::{Credentials, Issuer, Sts};
use super::profiles::Profiles;
use crate::objects::http::Http;
use crate::{CloudVariables, S3Settings, Secret, StorageError};

const MAX_CHAINED_PROFILES: usize = 8;
/// Where ECS serves a task's credentials.
const CONTAINER_HOST: &str = "http://169.254.170.2";

type Found = Result<Option<Credentials>, StorageError>;

pub(super) fn choose(
    section: &str,
    settings: &S3Settings,
    variables: &CloudVariables,
    profiles: &Profiles,
    region: &str,
    http: &Http,
) -> Result<Credentials, StorageError> {
    let sts = profiles.endpoint(&settings.sts_endpoint, "AWS_ENDPOINT_URL_STS", variables)?;
    let sts_url = format!("{}/", sts.map_or_else(|| aws_endpoint("sts", region), |own| own.as_str().into()));
    let sources = Sources { section, variables, profiles, region, sts_url, http };
    let caller = sources.first(settings)?;
    let Some(role) = &settings.role_arn else { return Ok(caller) };
    let sts = sources.sts(role, settings.role_session_name.as_deref());
    let external_id = settings.role_external_id.as_ref().map(|id| id.expose().into());
    Ok(Credentials::temporary(Issuer::Role { sts, caller, external_id }, http))
}

struct Sources<'a> {
    section: &'a str,
    variables: &'a CloudVariables,
    profiles: &'a Profiles,
    region: &'a str,
    sts_url: String,
    http: &'a Http,
}

impl Sources<'_> {
    fn first(&self, settings: &S3Settings) -> Result<Credentials, StorageError> {
        let [secret, token] =
            [&settings.secret_access_key, &settings.session_token].map(|key| key.as_ref().map(Secret::expose));
        if let Some(own) = fixed(self.section, settings.access_key_id.as_deref(), secret, token)? {
            return Ok(own);
        }
        if settings.profile.is_some() {
            return self.required_profile(&self.profiles.chosen, 0);
        }
        let profile = |sources: &Self| sources.profile(&sources.profiles.chosen, 0);
        for source in [Self::environment, Self::web_identity, profile, Self::container] {
            if let Some(credentials) = source(self)? {
                return Ok(credentials);
            }
        }
        self.instance()
    }

    fn environment(&self) -> Found {
        let [id, secret, token] =
            ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map(|name| self.variables.get(name));
        fixed("AWS_ACCESS_KEY_ID", id, secret, token)
    }

    fn web_identity(&self) -> Found {
        let Some(file) = self.variables.get("AWS_WEB_IDENTITY_TOKEN_FILE") else { return Ok(None) };
        let no_role = || StorageError::settings("AWS_WEB_IDENTITY_TOKEN_FILE", "set AWS_ROLE_ARN as well");
        let role = self.variables.get("AWS_ROLE_ARN").ok_or_else(no_role)?;
        let sts = self.sts(role, self.variables.get("AWS_ROLE_SESSION_NAME"));
        Ok(Some(Credentials::temporary(Issuer::WebIdentity { sts, token_file: file.into() }, self.http)))
    }

    fn required_profile(&self, name: &str, depth: usize) -> Result<Credentials, StorageError> {
        self.profile(name, depth)?.ok_or_else(|| unusable_profile(name, "it has no credentials"))
    }

    fn profile(&self, name: &str, depth: usize) -> Found {
        let get = |key| self.profiles.get(name, key);
        let (id, secret) = (get("aws_access_key_id"), get("aws_secret_access_key"));
        let keys = fixed(&profile_title(name), id, secret, get("aws_session_token"))?;
        // A profile that another takes its credentials from gives its own keys, if it has any.
        let Some(role) = get("role_arn").filter(|_| depth == 0 || keys.is_none()) else {
            if keys.is_none() && ["credential_process", "sso_session", "sso_start_url"].map(get) != [None; 3] {
                return Err(unusable_profile(
                    name,
                    "single sign-on and credential_process are not supported. Use keys or a role",
                ));
            }
            return Ok(keys);
        };
        let sts = self.sts(role, get("role_session_name"));
        if let Some(file) = get("web_identity_token_file") {
            return Ok(Some(Credentials::temporary(Issuer::WebIdentity { sts, token_file: file.into() }, self.http)));
        }
        let caller = match (get("source_profile"), get("credential_source")) {
            _ if depth >= MAX_CHAINED_PROFILES => {
                return Err(unusable_profile(name, "its source_profile leads in a circle"));
            }
            (Some(source), _) => Some(self.required_profile(source, depth + 1)?),
            (None, Some("Environment")) => self.environment()?,
            (None, Some("EcsContainer")) => self.container()?,
            (None, Some("Ec2InstanceMetadata")) => Some(self.instance()?),
            _ => None,
        };
        let caller = caller.ok_or_else(|| unusable_profile(name, "it has no credentials to assume its role with"))?;
        let external_id = get("external_id").map(String::from);
        Ok(Some(Credentials::temporary(Issuer::Role { sts, caller, external_id }, self.http)))
    }

    fn container(&self) -> Found {
        let get = |name| self.variables.get(name);
        let relative = get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
        let relative = relative.map(|path| format!("{CONTAINER_HOST}/{}", path.trim_start_matches('/')));
        let Some(url) = relative.as_deref().or(get("AWS_CONTAINER_CREDENTIALS_FULL_URI")) else { return Ok(None) };
        let url: reqwest::Url =
            url.parse().map_err(|error| StorageError::settings("AWS_CONTAINER_CREDENTIALS_FULL_URI", error))?;
        let token = get("AWS_CONTAINER_AUTHORIZATION_TOKEN").map(String::from);
        let token_file = get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE").map(Into::into);
        Ok(Some(Credentials::temporary(Issuer::Container { url: url.into(), token, token_file }, self.http)))
    }

    fn instance(&self) -> Result<Credentials, StorageError> {
        if self.variables.get("AWS_EC2_METADATA_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            let reason = "no credentials were found, and AWS_EC2_METADATA_DISABLED is set. Set access_key_id and secret_access_key";
            return Err(StorageError::settings(self.section, reason));
        }
        let mut builder = AmazonS3Builder::new()
            .with_bucket_name("unused")
            .with_client_options(self.http.credential_options.clone())
            .with_retry(self.http.credential_retries());
        if let Some(endpoint) = self.variables.endpoint("AWS_EC2_METADATA_SERVICE_ENDPOINT")? {
            builder = builder.with_metadata_endpoint(endpoint.as_str());
        }
        let store = builder.build().map_err(|error| StorageError::settings(self.section, error))?;
        Ok(Credentials::Instance(store.credentials().clone()))
    }

    fn sts(&self, role: &str, session: Option<&str>) -> Sts {
        let session = session.unwrap_or("skep").into();
        Sts { url: self.sts_url.clone(), region: self.region.into(), role: role.into(), session }
    }
}

/// Half a pair is an error, so that a slip does not lead to the next source.
fn fixed(origin: &str, id: Option<&str>, secret: Option<&str>, token: Option<&str>) -> Found {
    match (id, secret, token) {
        (None, None, None) => Ok(None),
        (Some(id), Some(secret), _) => {
            let credential =
                AwsCredential { key_id: id.into(), secret_key: secret.into(), token: token.map(String::from) };
            Ok(Some(Credentials::Fixed(Arc::new(credential))))
        }
        _ => Err(StorageError::settings(origin, "set both the access_key_id and the secret_access_key, or neither")),
    }
}

fn profile_title(name: &str) -> String {
    format!("the AWS profile {name:?}")
}

fn unusable_profile(name: &str, reason: &str) -> StorageError {
    StorageError::settings(profile_title(name), reason)
}
