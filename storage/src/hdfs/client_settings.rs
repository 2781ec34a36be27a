//! What hdfs-native is told.

use std::time::Duration;

use hdfs_native::{Client, ClientBuilder};

use super::HdfsSettings;
use super::site::Properties;
use crate::Limits;

pub(super) struct ClientSettings {
    properties: Properties,
    user: Option<String>,
    principal: Option<String>,
    keytab: Option<String>,
    pub(super) limits: Limits,
}

impl ClientSettings {
    pub(super) fn new(site: &Properties, settings: &HdfsSettings, limits: Limits) -> Self {
        let mut properties = site.clone();
        // Without a proxy provider, calls carry no state id, and an Observer refuses those.
        properties.retain(|key, _| !key.starts_with("dfs.client.failover."));
        properties.insert("dfs.client.failover.max.attempts".into(), "0".into());
        // So that a silent DataNode leaves time for another.
        properties.insert("dfs.client.socket-timeout".into(), limits.timeout.as_millis().to_string());
        if settings.principal.is_some() {
            properties.insert("hadoop.security.authentication".into(), "kerberos".into());
        }
        let keytab = settings.keytab.as_ref().map(|file| file.to_string_lossy().into());
        Self { properties, user: settings.user.clone(), principal: settings.principal.clone(), keytab, limits }
    }

    /// A client of one NameNode. It connects at its first call.
    pub(super) fn client(&self, address: &str) -> hdfs_native::Result<Client> {
        // Given no directory, it would read the environment's.
        let builder = ClientBuilder::new().with_config_dir("/dev/null").with_config(self.properties.clone());
        let builder = self.user.iter().fold(builder, ClientBuilder::with_user);
        let builder = self.principal.iter().fold(builder, ClientBuilder::with_kerberos_principal);
        let builder = self.keytab.iter().fold(builder, ClientBuilder::with_kerberos_keytab);
        builder.with_url(format!("hdfs://{address}")).build()
    }

    /// The time for one call, with its retries.
    pub(super) fn patience(&self) -> Duration {
        self.limits.timeout.saturating_mul(self.limits.retries.saturating_add(1))
    }
}
