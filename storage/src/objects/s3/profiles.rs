//! AWS's shared files, `~/.aws/config` and `~/.aws/credentials`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::{CloudVariables, Endpoint, S3Settings, StorageError};

pub(super) struct Profiles {
    /// The one in use.
    pub(super) chosen: String,
    by_name: HashMap<String, HashMap<String, String>>,
}

impl Profiles {
    pub(super) fn read(settings: &S3Settings, variables: &CloudVariables) -> Result<Self, String> {
        let named = settings.profile.as_deref().or(variables.get("AWS_PROFILE"));
        let mut profiles = Self { chosen: named.unwrap_or("default").into(), by_name: HashMap::new() };
        for (variable, name) in [("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")] {
            let in_home = || Some(Path::new(variables.get("HOME")?).join(".aws").join(name));
            let file = variables.get(variable).map(PathBuf::from).or_else(in_home);
            // As for AWS's own tools, a file that cannot be read holds no profile.
            profiles.add(&file.and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default());
        }
        let is_needed = named.is_some() && settings.access_key_id.is_none();
        if is_needed && !profiles.by_name.contains_key(&profiles.chosen) {
            return Err(format!(
                "no profile {:?} can be read from AWS's config and credentials files",
                profiles.chosen
            ));
        }
        Ok(profiles)
    }

    fn add(&mut self, text: &str) {
        let mut profile = None;
        // An indented line belongs to a setting of one service.
        for line in text.lines().filter(|line| !line.starts_with([' ', '\t', '#', ';'])) {
            if let Some((heading, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                let name = heading.trim().strip_prefix("profile ").unwrap_or(heading).trim();
                profile = Some(self.by_name.entry(name.into()).or_default());
            } else if let (Some(profile), Some((key, value))) = (&mut profile, line.split_once('=')) {
                let value =
                    [" #", " ;"].iter().fold(value, |value, comment| value.split(comment).next().unwrap_or(value));
                profile.insert(key.trim().to_ascii_lowercase(), value.trim().into());
            }
        }
    }

    pub(super) fn get(&self, profile: &str, key: &str) -> Option<&str> {
        self.by_name.get(profile)?.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(super) fn setting(&self, key: &str) -> Option<&str> {
        self.get(&self.chosen, key)
    }

    /// The endpoint of a service: Skep's setting, else the service's variable, else the one for all services.
    pub(super) fn endpoint(
        &self,
        setting: &Option<Endpoint>,
        variable: &str,
        variables: &CloudVariables,
    ) -> Result<Option<Endpoint>, StorageError> {
        if setting.is_some() {
            return Ok(setting.clone());
        }
        if let Some(endpoint) = variables.endpoint(variable)?.or(variables.endpoint("AWS_ENDPOINT_URL")?) {
            return Ok(Some(endpoint));
        }
        let unusable =
            |remedy| StorageError::settings(format!("endpoint_url of the AWS profile {:?}", self.chosen), remedy);
        self.setting("endpoint_url").map(str::parse).transpose().map_err(unusable)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_files_add_to_a_profile() {
        let mut profiles = Profiles { chosen: "a".into(), by_name: HashMap::new() };
        profiles
            .add("# x\n[profile a] ; y\nregion = eu-west-1 # z\ns3 =\n  region = other\n[default]\nregion=us-west-2");
        profiles.add("[a]\r\nAWS_SECRET_ACCESS_KEY = b#c=\r\n");
        assert_eq!(profiles.setting("region"), Some("eu-west-1"));
        assert_eq!(profiles.setting("aws_secret_access_key"), Some("b#c="));
        assert_eq!(profiles.get("default", "region"), Some("us-west-2"));
    }
}
