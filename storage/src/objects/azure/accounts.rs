//! Which address and which credentials an Azure account has.

use std::collections::BTreeMap;
use std::sync::Arc;

use object_store::azure::{AzureConfigKey, AzureCredentialProvider, MicrosoftAzureBuilder};

use super::Container;
use crate::objects::http::Http;
use crate::objects::service::Service;
use crate::{AzureSettings, CloudVariables, Endpoint, Location, Secret, StorageError, StorageSettings};

const NAMING: &str = "an Azure location begins with abfss://CONTAINER@ACCOUNT.dfs.core.windows.net or the like";

#[derive(Default)]
pub(in crate::objects) struct Accounts {
    named: BTreeMap<String, Account>,
    /// It has no key and no SAS token, which belong to one account.
    others: Option<Account>,
}

struct Account {
    http: Http,
    credentials: AzureCredentialProvider,
    endpoint: Option<Endpoint>,
    suffix: String,
}

pub(in crate::objects) fn is_listed(settings: &StorageSettings, authority: &str) -> bool {
    split(authority)
        .is_some_and(|(_, name, _)| settings.azure_accounts.keys().any(|own| own.eq_ignore_ascii_case(name)))
}

/// The container, the account, and the rest of the host.
fn split(authority: &str) -> Option<(&str, &str, &str)> {
    let (container, host) = authority.split_once('@')?;
    let (account, rest) = host.split_once('.').unwrap_or((host, ""));
    let is_container =
        !container.is_empty() && container.chars().all(|c| c.is_ascii_alphanumeric() || "-$".contains(c));
    (is_container && is_account(account)).then_some((container, account, rest))
}

fn is_account(name: &str) -> bool {
    (1..=63).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric())
}

impl Accounts {
    pub(in crate::objects) fn new(
        general: Option<&AzureSettings>,
        named: &BTreeMap<String, AzureSettings>,
        variables: &CloudVariables,
        http: &Http,
    ) -> Result<Self, StorageError> {
        let general =
            general.map(|general| AzureSettings { endpoint: None, key: None, sas_token: None, ..general.clone() });
        let ambient = variables.get("AZURE_STORAGE_ACCOUNT").or(variables.get("AZURE_STORAGE_ACCOUNT_NAME"));
        let named = named.iter().map(|(name, settings)| (name.as_str(), settings));
        let mut accounts = Self::default();
        for (name, settings) in ambient.zip(general.as_ref()).into_iter().chain(named) {
            let section = format!("storage.azure.accounts.{name}");
            if !is_account(name) {
                return Err(StorageError::settings(section, "an account's name has only letters and digits"));
            }
            let is_ambient = ambient.is_some_and(|ambient| ambient.eq_ignore_ascii_case(name));
            let account = Account::new(&section, settings, is_ambient, variables, http)?;
            accounts.named.insert(name.to_ascii_lowercase(), account);
        }
        accounts.others =
            general.map(|general| Account::new("storage.azure", &general, false, variables, http)).transpose()?;
        Ok(accounts)
    }

    /// The host that is asked comes from the settings. Of the location's, only the account's name is used.
    pub(in crate::objects) fn container(&self, location: &Location) -> Result<Option<Arc<dyn Service>>, &'static str> {
        let authority = location.authority().to_ascii_lowercase();
        let (container, name, rest) = split(&authority).ok_or(NAMING)?;
        let Some(account) = self.named.get(name).or(self.others.as_ref()) else { return Ok(None) };
        if location.as_str().contains('\\') {
            return Err("Azure would read its backslash as a slash");
        }
        let suffix = rest.strip_prefix("dfs.").or(rest.strip_prefix("blob."));
        let endpoint = match &account.endpoint {
            Some(own) => own.as_str().to_owned(),
            None if rest.is_empty() || suffix == Some(&account.suffix) => {
                format!("https://{name}.blob.{}", account.suffix)
            }
            None => return Err("its host does not end in dfs. or blob. and storage.azure.endpoint_suffix"),
        };
        let (http, credentials) = (account.http.clone(), account.credentials.clone());
        Ok(Some(Arc::new(Container {
            http,
            credentials,
            account: name.into(),
            url: format!("{endpoint}/{container}"),
        })))
    }
}

impl Account {
    /// `is_ambient` says that the variables' key or SAS token is this account's.
    fn new(
        section: &str,
        settings: &AzureSettings,
        is_ambient: bool,
        variables: &CloudVariables,
        http: &Http,
    ) -> Result<Self, StorageError> {
        let builder = MicrosoftAzureBuilder::new()
            .with_account("unused")
            .with_container_name("unused")
            .with_client_options(http.credential_options.clone())
            .with_retry(http.credential_retries());
        let chosen = credential_settings(section, &with_variables(settings, is_ambient, variables)?)?;
        let builder = chosen.into_iter().fold(builder, |builder, (key, value)| builder.with_config(key, value));
        // The library's own message may quote the secret.
        let malformed =
            |_| StorageError::settings(section, "its key is not Base64, or its sas_token is no query string");
        Ok(Self {
            http: http.clone(),
            credentials: builder.build().map_err(malformed)?.credentials().clone(),
            endpoint: settings.endpoint.clone(),
            suffix: settings.endpoint_suffix.as_deref().unwrap_or("core.windows.net").to_ascii_lowercase(),
        })
    }
}

/// Variables give a credential only if the settings have none.
fn with_variables(
    own: &AzureSettings,
    is_ambient: bool,
    variables: &CloudVariables,
) -> Result<AzureSettings, StorageError> {
    let (mut all, get) = (own.clone(), |name| variables.get(name));
    if own.key.is_some() || own.sas_token.is_some() {
        return Ok(all);
    }
    if own.client_secret.is_none() && own.federated_token_file.is_none() && own.identity_endpoint.is_none() {
        if is_ambient && own.client_id.is_none() {
            all.key = get("AZURE_STORAGE_KEY").or(get("AZURE_STORAGE_ACCOUNT_KEY")).map(Secret::from);
            all.sas_token = get("AZURE_STORAGE_SAS_TOKEN").map(Secret::from);
        }
        all.client_secret = get("AZURE_CLIENT_SECRET").map(Secret::from);
        all.federated_token_file = get("AZURE_FEDERATED_TOKEN_FILE").map(Into::into);
        all.identity_endpoint = variables.endpoint("IDENTITY_ENDPOINT")?;
    }
    all.tenant_id = all.tenant_id.or(get("AZURE_TENANT_ID").map(String::from));
    all.client_id = all.client_id.or(get("AZURE_CLIENT_ID").map(String::from));
    all.authority_host = all.authority_host.or(variables.endpoint("AZURE_AUTHORITY_HOST")?);
    Ok(all)
}

/// One kind of credential, complete, because the library takes an incomplete one as a wish for a managed identity.
fn credential_settings(section: &str, settings: &AzureSettings) -> Result<Vec<(AzureConfigKey, String)>, StorageError> {
    let secret = |key, secret: &Option<Secret>| Some((key, secret.as_ref()?.expose().to_owned()));
    let endpoint = |key, endpoint: &Option<Endpoint>| Some((key, endpoint.as_ref()?.as_str().to_owned()));
    if let Some(own) =
        secret(AzureConfigKey::AccessKey, &settings.key).or(secret(AzureConfigKey::SasKey, &settings.sas_token))
    {
        return Ok(vec![own]);
    }
    let client = settings.client_id.clone().map(|id| (AzureConfigKey::ClientId, id));
    let file = settings
        .federated_token_file
        .as_ref()
        .map(|file| (AzureConfigKey::FederatedTokenFile, file.display().to_string()));
    let Some(proof) = secret(AzureConfigKey::ClientSecret, &settings.client_secret).or(file) else {
        return Ok(client
            .into_iter()
            .chain(endpoint(AzureConfigKey::MsiEndpoint, &settings.identity_endpoint))
            .collect());
    };
    let is_tenant = |id: &String| id.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    let Some((client, tenant)) = client.zip(settings.tenant_id.clone().filter(is_tenant)) else {
        return Err(StorageError::settings(
            section,
            "a client_secret or a federated_token_file needs a tenant_id and a client_id",
        ));
    };
    let authority = endpoint(AzureConfigKey::AuthorityHost, &settings.authority_host);
    Ok([proof, client, (AzureConfigKey::AuthorityId, tenant)].into_iter().chain(authority).collect())
}
