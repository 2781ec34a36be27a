//! HDFS: which clusters are configured, and the names under which each is known.

mod client_settings;
mod cluster;
mod failure;
mod name_nodes;
mod site;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use client_settings::ClientSettings;
pub(crate) use cluster::Cluster;
use name_nodes::NameNodes;
use site::Properties;

use crate::{Limits, StorageError};

const DEFAULT_PORT: u16 = 8020;
const UMASK: &str = "fs.permissions.umask-mode";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HdfsSettings {
    /// Holds `core-site.xml` and `hdfs-site.xml`.
    pub config_dir: Option<PathBuf>,
    /// Whom to act as. The default is `HADOOP_USER_NAME`, or else the owner of the process.
    pub user: Option<String>,
    /// The Kerberos login, which then acts for `user` if that is set. The default is the process's ticket cache.
    pub principal: Option<String>,
    pub keytab: Option<PathBuf>,
    /// Hadoop's keys. They win over the files.
    pub properties: BTreeMap<String, String>,
}

pub(crate) struct Hdfs {
    /// By each authority that names one, with its port. The default file system is also under the empty authority.
    clusters: HashMap<String, Cluster>,
    client: Arc<ClientSettings>,
    umask: u32,
}

impl Hdfs {
    /// The authorities in `named` count as configured.
    pub(crate) fn new(settings: &HdfsSettings, limits: Limits, named: &[&str]) -> Result<Self, StorageError> {
        let read = settings.config_dir.as_deref().map(site::read).transpose();
        let mut properties =
            read.map_err(|reason| StorageError::settings("storage.hdfs.config_dir", reason))?.unwrap_or_default();
        properties.extend(settings.properties.clone());
        if settings.keytab.is_some() && settings.principal.is_none() {
            return Err(StorageError::settings("storage.hdfs.keytab", "it needs storage.hdfs.principal. Set that"));
        }
        Self::from_properties(&properties, ClientSettings::new(&properties, settings, limits), named)
            .map_err(|reason| StorageError::settings("storage.hdfs", reason))
    }

    fn from_properties(properties: &Properties, client: ClientSettings, named: &[&str]) -> Result<Self, String> {
        let mut hdfs = Self { clusters: HashMap::new(), client: Arc::new(client), umask: umask(properties)? };
        for service in name_services(properties) {
            let resolves = properties.get(&format!("dfs.client.failover.resolve-needed.{service}"));
            let resolves = resolves.is_some_and(|value| value.eq_ignore_ascii_case("true"));
            hdfs.add(service, &name_nodes_of(service, properties)?, resolves)?;
        }
        let default = properties.get("fs.defaultFS").or_else(|| properties.get("fs.default.name"));
        let default = default.and_then(|uri| uri.strip_prefix("hdfs://")?.split('/').next());
        for authority in default.iter().chain(named).filter(|authority| !authority.is_empty()) {
            if hdfs.find(authority).is_none() {
                hdfs.add(&with_port(authority), &[authority], false)?;
            }
        }
        if let Some(cluster) = default.and_then(|authority| hdfs.find(authority)) {
            hdfs.clusters.insert(String::new(), cluster.clone());
        } else if named.contains(&"") {
            return Err("an hdfs: location has no host, and fs.defaultFS names no HDFS cluster. Give either".into());
        }
        Ok(hdfs)
    }

    /// Name services that share a NameNode are one cluster, which keeps the first name.
    fn add(&mut self, name: &str, name_nodes: &[&str], resolves: bool) -> Result<(), String> {
        let addresses = name_nodes.iter().map(|text| address(text)).collect::<Result<Vec<_>, _>>()?;
        let cluster = addresses.iter().find_map(|address| self.clusters.get(address)).cloned().unwrap_or_else(|| {
            let name_nodes = NameNodes::new(addresses.clone(), resolves, self.client.clone());
            Cluster::new(name.to_ascii_lowercase(), name_nodes, self.umask)
        });
        for authority in addresses.into_iter().chain([with_port(name)]) {
            self.clusters.entry(authority).or_insert_with(|| cluster.clone());
        }
        Ok(())
    }

    fn find(&self, authority: &str) -> Option<&Cluster> {
        self.clusters.get(&with_port(authority))
    }

    /// The cluster, and its one name. There is none for a host that is not configured, so no client can choose
    /// where this server connects.
    pub(crate) fn cluster(&self, authority: &str) -> Option<(String, Cluster)> {
        self.find(authority).map(|cluster| (cluster.name().into(), cluster.clone()))
    }
}

/// Hadoop adds the default port to a name service too.
fn with_port(authority: &str) -> String {
    let authority = authority.to_ascii_lowercase();
    let has_port = authority.contains(':') && !authority.ends_with(']');
    if has_port || authority.is_empty() { authority } else { format!("{authority}:{DEFAULT_PORT}") }
}

fn address(text: &str) -> Result<String, String> {
    let address = with_port(text);
    let url = reqwest::Url::parse(&format!("hdfs://{address}")).ok();
    match url.and_then(|url| Some(format!("{}:{}", url.host_str()?, url.port()?))) {
        Some(parsed) if parsed == address => Ok(address),
        _ => Err(format!("{text:?} is not the address of a NameNode. Give host:port")),
    }
}

fn listed<'a>(properties: &'a Properties, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    properties.get(key).into_iter().flat_map(|list| list.split(',')).map(str::trim).filter(|item| !item.is_empty())
}

fn name_services(properties: &Properties) -> BTreeSet<&str> {
    let with_name_nodes = properties.keys().filter_map(|key| key.strip_prefix("dfs.ha.namenodes."));
    listed(properties, "dfs.nameservices").chain(with_name_nodes).collect()
}

fn name_nodes_of<'a>(service: &str, properties: &'a Properties) -> Result<Vec<&'a str>, String> {
    let stem = format!("dfs.namenode.rpc-address.{service}");
    let ids = listed(properties, &format!("dfs.ha.namenodes.{service}"));
    let mut keys: Vec<String> = ids.map(|id| format!("{stem}.{id}")).collect();
    if keys.is_empty() {
        keys.push(stem);
    }
    let value = |key: &String| properties.get(key).map(|value| value.trim());
    keys.iter().map(|key| value(key).ok_or_else(|| format!("name service {service:?} needs {key}. Set it"))).collect()
}

/// Hadoop takes `027`, or the rights that stay, as `u=rwx,g=rx,o=`.
fn umask(properties: &Properties) -> Result<u32, String> {
    let text = properties.get(UMASK).map_or("022", String::as_str);
    let bits = |letters: &str, values: [(char, u32); 4]| {
        letters.chars().try_fold(0, |all, letter| Some(all | values.iter().find(|value| value.0 == letter)?.1))
    };
    let symbolic = || {
        text.split(',').try_fold(0o777, |umask, clause| {
            let (who, rights) = clause.split_once('=')?;
            let who = bits(who, [('u', 0o700), ('g', 0o070), ('o', 0o007), ('a', 0o777)])?;
            Some(umask & !(who & bits(rights, [('r', 0o444), ('w', 0o222), ('x', 0o111), ('X', 0o111)])?))
        })
    };
    let umask = u32::from_str_radix(text, 8).ok().filter(|umask| *umask <= 0o777).or_else(symbolic);
    umask.ok_or_else(|| format!("{UMASK} is {text:?}. Give a mask such as 022"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SITE: [(&str, &str); 8] = [
        ("fs.defaultFS", "hdfs://Apiary/"),
        ("dfs.nameservices", "Apiary, lone"),
        ("dfs.ha.namenodes.Apiary", "a, b"),
        ("dfs.namenode.rpc-address.Apiary.a", "NN1:8020"),
        ("dfs.namenode.rpc-address.Apiary.b", "nn2:9000"),
        ("dfs.namenode.rpc-address.lone", "[::1]:8020"),
        ("dfs.ha.namenodes.twin", "a"),
        ("dfs.namenode.rpc-address.twin.a", "nn2:9000"),
    ];

    fn hdfs(properties: &[(&str, &str)], named: &[&str]) -> Result<Hdfs, String> {
        let properties = properties.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        let settings = HdfsSettings { properties, ..Default::default() };
        Hdfs::new(&settings, Limits::default(), named).map_err(|error| error.to_string())
    }

    #[test]
    fn spellings_of_a_cluster_share_a_name_and_other_hosts_have_none() {
        let hdfs = hdfs(&SITE, &["nn2:9000", "warehouse", ""]).unwrap();
        let name = |authority| hdfs.cluster(authority).map(|(name, _)| name);
        for authority in ["", "apiary", "APIARY:8020", "nn1", "nn1:8020", "nn2:9000", "twin"] {
            assert_eq!(name(authority).as_deref(), Some("apiary"), "{authority}");
        }
        assert_eq!(name("[::1]").as_deref(), Some("lone"));
        assert_eq!(name("warehouse").as_deref(), Some("warehouse:8020"));
        for authority in ["nn2", "nn1:22", "apiary:9000", "apiary@other", "other", "warehouse:9000"] {
            assert_eq!(name(authority), None, "{authority}");
        }
    }

    #[test]
    fn a_mistake_is_named() {
        let reason = |properties, named| hdfs(properties, named).err().unwrap();
        assert!(reason(&SITE[..4], &[]).contains("dfs.namenode.rpc-address.Apiary.b"));
        assert!(reason(&[("fs.defaultFS", "file:///")], &[""]).contains("fs.defaultFS"));
        assert!(reason(&[(UMASK, "888")], &[]).contains(UMASK));
        for authority in ["a:b", "a:70000", "user@a", "a b", "a?b"] {
            assert!(hdfs(&[], &[authority]).err().unwrap().contains("host:port"), "{authority}");
        }
    }

    #[test]
    fn a_umask_is_octal_or_symbolic() {
        assert_eq!(hdfs(&[], &[]).unwrap().umask, 0o022);
        for text in ["027", "0027", "u=rwx,g=rx,o="] {
            assert_eq!(hdfs(&[(UMASK, text)], &[]).unwrap().umask, 0o027, "{text}");
        }
    }
}
