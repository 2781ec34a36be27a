//! The keys that begin with `storage.`. `conf/storage.toml` describes them.

use std::collections::{BTreeMap, BTreeSet};

use skep_storage::{
    AzureSettings, CloudVariables, GcsSettings, HdfsSettings, Location, S3Settings, Storage, StorageSettings,
};

use super::sources::{ConfigError, Parse, Sources};
use super::values;

/// The stores of `warehouses`, each given with its key, are served even if they have no settings.
pub(super) fn read(
    sources: &mut Sources,
    warehouses: &[(&'static str, Option<&Location>)],
    trash: Option<&Location>,
) -> Result<Storage, ConfigError> {
    let mut settings = settings(sources)?;
    settings.roots = warehouses.iter().filter_map(|(_, root)| root.cloned()).collect();
    default_hadoop_directory(sources, &mut settings);
    let storage = Storage::new(settings)?;
    for (key, location) in warehouses.iter().chain(&[("hive.trash", trash)]) {
        let unserved = location.and_then(|location| storage.check_served(location).err());
        unserved.map_or(Ok(()), |error| Err(ConfigError::unusable(key, error)))?;
    }
    Ok(storage)
}

fn settings(sources: &mut Sources) -> Result<StorageSettings, ConfigError> {
    let mut settings = StorageSettings::default();
    settings.variables = CloudVariables::read(|name| sources.variable(name));
    sources.set("storage.timeout", &mut settings.limits.timeout, values::duration)?;
    sources.set("storage.retries", &mut settings.limits.retries, values::retries)?;
    sources.set("storage.concurrency", &mut settings.limits.concurrency, values::count)?;
    Section { sources, name: "storage" }.set("ca_file", &mut settings.ca_file, values::file)?;

    for (prefix, target) in table(sources, "storage.mounts", values::location)? {
        let prefix = Location::parse(&prefix).map_err(|error| ConfigError::unusable("storage.mounts", error))?;
        settings.mounts.push((prefix, target));
    }

    let general = s3(Section { sources, name: "storage.s3" }, S3Settings::default())?;
    for bucket in subsections(sources, "storage.s3.buckets")? {
        let name = format!("storage.s3.buckets.{bucket}");
        settings.s3_buckets.insert(bucket, s3(Section { sources, name: &name }, general.clone())?);
    }
    settings.s3 = if_configured(sources, "storage.s3", general)?;

    let general = gcs(Section { sources, name: "storage.gcs" })?;
    settings.gcs = if_configured(sources, "storage.gcs", general)?;

    azure_accounts(sources, &mut settings)?;

    let general = hdfs(sources)?;
    settings.hdfs = if_configured(sources, "storage.hdfs", general)?;
    Ok(settings)
}

/// A bucket takes the general settings where it has none of its own, but credentials only as a whole.
fn s3(mut section: Section, mut s3: S3Settings) -> Result<S3Settings, ConfigError> {
    let mut own = S3Settings::default();
    section.set("access_key_id", &mut own.access_key_id, values::text)?;
    section.set_secret("secret_access_key", &mut own.secret_access_key)?;
    section.set_secret("session_token", &mut own.session_token)?;
    section.set("profile", &mut own.profile, values::text)?;
    if own != S3Settings::default() {
        (s3.access_key_id, s3.secret_access_key) = (own.access_key_id, own.secret_access_key);
        (s3.session_token, s3.profile) = (own.session_token, own.profile);
        (s3.role_arn, s3.role_external_id) = (None, None);
    }
    section.set_endpoint("endpoint", &mut s3.endpoint)?;
    section.set("region", &mut s3.region, values::text)?;
    section.set("path_style", &mut s3.path_style, values::switch)?;
    section.set("role_arn", &mut s3.role_arn, values::text)?;
    section.set_secret("role_external_id", &mut s3.role_external_id)?;
    section.set("role_session_name", &mut s3.role_session_name, values::text)?;
    section.set_endpoint("sts_endpoint", &mut s3.sts_endpoint)?;
    section.set("kms_key", &mut s3.kms_key, values::text)?;
    section.set("conditional_writes", &mut s3.conditional_writes, values::switch)?;
    section.set("copy_part_size", &mut s3.copy_part_size, values::part_size)?;
    Ok(s3)
}

fn gcs(mut section: Section) -> Result<GcsSettings, ConfigError> {
    let mut gcs = GcsSettings::default();
    section.set_endpoint("endpoint", &mut gcs.endpoint)?;
    section.set("credentials_file", &mut gcs.credentials_file, values::file)?;
    section.set_secret("token", &mut gcs.token)?;
    Ok(gcs)
}

fn azure_accounts(sources: &mut Sources, settings: &mut StorageSettings) -> Result<(), ConfigError> {
    let (mut section, mut account) = (Section { sources, name: "storage.azure" }, None);
    section.set("account", &mut account, values::text)?;
    let first = azure(section, AzureSettings::default())?;
    let mut general = first.clone();
    (general.endpoint, general.key, general.sas_token) = (None, None, None);
    match account {
        Some(account) => drop(settings.azure_accounts.insert(account, first)),
        None if first == general => {}
        None => {
            let reason = "its endpoint, key and sas_token belong to one account. Name it in storage.azure.account";
            return Err(ConfigError::unusable("storage.azure", reason));
        }
    }
    for account in subsections(sources, "storage.azure.accounts")? {
        let name = format!("storage.azure.accounts.{account}");
        let inherited = settings.azure_accounts.remove(&account).unwrap_or_else(|| general.clone());
        settings.azure_accounts.insert(account, azure(Section { sources, name: &name }, inherited)?);
    }
    settings.azure = if_configured(sources, "storage.azure", general)?;
    Ok(())
}

fn azure(mut section: Section, mut azure: AzureSettings) -> Result<AzureSettings, ConfigError> {
    section.set_endpoint("endpoint", &mut azure.endpoint)?;
    section.set_secret("key", &mut azure.key)?;
    section.set_secret("sas_token", &mut azure.sas_token)?;
    section.set("endpoint_suffix", &mut azure.endpoint_suffix, values::text)?;
    section.set("tenant_id", &mut azure.tenant_id, values::text)?;
    section.set("client_id", &mut azure.client_id, values::text)?;
    section.set_secret("client_secret", &mut azure.client_secret)?;
    section.set("federated_token_file", &mut azure.federated_token_file, values::file)?;
    section.set_endpoint("authority_host", &mut azure.authority_host)?;
    section.set_endpoint("identity_endpoint", &mut azure.identity_endpoint)?;
    Ok(azure)
}

fn hdfs(sources: &mut Sources) -> Result<HdfsSettings, ConfigError> {
    let mut hdfs = HdfsSettings::default();
    hdfs.properties = table(sources, "storage.hdfs.properties", values::text)?;
    let mut section = Section { sources, name: "storage.hdfs" };
    section.set("config_dir", &mut hdfs.config_dir, values::path)?;
    section.set("user", &mut hdfs.user, values::text)?;
    section.set("principal", &mut hdfs.principal, values::text)?;
    section.set("keytab", &mut hdfs.keytab, values::file)?;
    Ok(hdfs)
}

/// `HADOOP_CONF_DIR` is set on many hosts, so it counts only where HDFS is served anyway.
fn default_hadoop_directory(sources: &Sources, settings: &mut StorageSettings) {
    let mut named = settings.roots.iter().chain(settings.mounts.iter().map(|(_, target)| target));
    if settings.hdfs.is_some() || named.any(|location| location.key().as_str().starts_with("hdfs:")) {
        let directory = sources.variable("HADOOP_CONF_DIR").filter(|directory| !directory.is_empty());
        let hdfs = settings.hdfs.get_or_insert_default();
        hdfs.config_dir = hdfs.config_dir.take().or(directory.map(Into::into));
    }
}

/// A store is served once any of its keys is set. `enabled` is the key for one that needs no other.
fn if_configured<T: Default + PartialEq>(
    sources: &mut Sources,
    store: &str,
    settings: T,
) -> Result<Option<T>, ConfigError> {
    let only_true = |text: &str| if text == "true" { Ok(()) } else { Err("use true, or leave the key out".into()) };
    let enabled = sources.get(&format!("{store}.enabled"), only_true)?;
    Ok((enabled.is_some() || settings != T::default()).then_some(settings))
}

/// A table whose keys the user chooses.
fn table<T>(sources: &mut Sources, name: &str, parse: Parse<T>) -> Result<BTreeMap<String, T>, ConfigError> {
    let mut table = BTreeMap::new();
    for key in sources.keys_under(name)? {
        table.extend(sources.get(&format!("{name}.{key}"), parse)?.map(|value| (key, value)));
    }
    Ok(table)
}

/// The names of the sections in `name`. They may hold dots, which the keys in them do not.
fn subsections(sources: &mut Sources, name: &str) -> Result<BTreeSet<String>, ConfigError> {
    Ok(sources.keys_under(name)?.iter().filter_map(|key| Some(key.rsplit_once('.')?.0.to_owned())).collect())
}

/// Optional keys with a common beginning. Empty text unsets one.
struct Section<'a, 'b> {
    sources: &'a mut Sources<'b>,
    name: &'a str,
}

impl Section<'_, '_> {
    fn set<T>(&mut self, key: &str, setting: &mut Option<T>, parse: Parse<T>) -> Result<(), ConfigError> {
        let key = format!("{}.{key}", self.name);
        match self.sources.get(&key, |text| Ok(text.is_empty()))? {
            Some(true) => *setting = None,
            Some(false) => *setting = self.sources.get(&key, parse)?,
            None => {}
        }
        Ok(())
    }

    fn set_secret(&mut self, key: &str, setting: &mut Option<skep_storage::Secret>) -> Result<(), ConfigError> {
        self.set_hidden(key, setting, |text| Ok(values::text(text)?.as_str().into()))
    }

    /// A mistaken endpoint may hold a password or a SAS token.
    fn set_endpoint(&mut self, key: &str, setting: &mut Option<skep_storage::Endpoint>) -> Result<(), ConfigError> {
        self.set_hidden(key, setting, |text| text.parse().map_err(String::from))
    }

    fn set_hidden<T>(&mut self, key: &str, setting: &mut Option<T>, parse: Parse<T>) -> Result<(), ConfigError> {
        self.set(key, setting, parse).map_err(ConfigError::without_value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::Flags;

    fn with_sources<T>(text: &str, variables: &[(&str, &str)], work: impl FnOnce(&mut Sources) -> T) -> T {
        let environment = |name: &str| variables.iter().find(|(own, _)| *own == name).map(|(_, value)| value.into());
        work(&mut Sources::from_text(&Flags::default(), &environment, text).unwrap())
    }

    #[test]
    fn the_example_file_shows_every_key() {
        let is_setting = |line: &&str| line.starts_with(|c: char| c.is_ascii_lowercase() || c == '"');
        let lines = include_str!("../../conf/storage.toml").lines();
        let uncommented: Vec<_> = lines.map(|line| line.strip_prefix('#').filter(is_setting).unwrap_or(line)).collect();
        with_sources(&uncommented.join("\n"), &[], |sources| {
            let example = settings(sources).unwrap();
            sources.refuse_unknown_keys().unwrap();
            let general = |mut keys: Vec<String>| {
                keys.retain(|key| !key.contains(".buckets.") && !key.contains(".accounts."));
                keys
            };
            assert_eq!(general(sources.file_keys()), general(sources.known_keys()));
            assert_eq!(format!("{:?}", example.limits), format!("{:?}", StorageSettings::default().limits));
            assert!(
                !["SECRET", "TOKEN", "S0VZ", "SIGNATURE"].iter().any(|secret| format!("{example:?}").contains(secret))
            );
        });
    }

    #[test]
    fn a_bucket_inherits_settings_but_not_parts_of_credentials() {
        let text = r#"
            [storage.s3]
            endpoint = "http://127.0.0.1:1"
            region = "one"
            access_key_id = "general"
            session_token = "general"
            role_arn = "general"
            buckets."a.b-c" = { access_key_id = "own", endpoint = "" }
        "#;
        let variables = [
            ("SKEP_STORAGE_S3_BUCKETS_A_B_C_SECRET_ACCESS_KEY", "own"),
            ("SKEP_STORAGE_S3_BUCKETS", r#"{"d.e" = {region = "two"}}"#),
        ];
        let read = with_sources(text, &variables, settings).unwrap();
        let (mut own, mut inheriting) = (S3Settings::default(), read.s3.unwrap());
        (own.access_key_id, own.secret_access_key) = (Some("own".into()), Some("own".into()));
        (own.region, inheriting.region) = (Some("one".into()), Some("two".into()));
        assert_eq!(read.s3_buckets, [("a.b-c".into(), own), ("d.e".into(), inheriting)].into());
    }
}
