//! Finds a key's value: in a flag, else in a variable, else in the file.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::cli::ServeFlags;

/// Its value may hold a password, so no error shows it.
const SECRET_KEY: &str = "database";

pub(crate) type Environment<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// Turns text into a value, or says how to correct it.
type Parse<T> = fn(&str) -> Result<T, String>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ConfigError {
    #[error("cannot read the configuration file {0:?}: {1}. Check the path given to --config")]
    Unreadable(PathBuf, std::io::Error),
    #[error("the configuration file is not valid TOML at line {line}: {reason}")]
    Syntax { line: usize, reason: String },
    #[error("{key} cannot be {value} (from {origin}): {remedy}")]
    BadValue { key: &'static str, value: String, origin: String, remedy: String },
    #[error("the configuration file has the unknown key {key:?}. Remove it, or use one of these: {known}")]
    UnknownKey { key: String, known: String },
}

pub(super) struct Sources<'a> {
    flags: &'a ServeFlags,
    environment: Environment<'a>,
    /// By dotted key.
    file: BTreeMap<String, String>,
    asked: BTreeSet<String>,
}

impl<'a> Sources<'a> {
    pub(super) fn open(flags: &'a ServeFlags, environment: Environment<'a>) -> Result<Self, ConfigError> {
        let read =
            |path: &Path| std::fs::read_to_string(path).map_err(|error| ConfigError::Unreadable(path.into(), error));
        let path = flags.config.clone().or_else(|| environment("SKEP_CONFIG").map(PathBuf::from));
        Self::from_text(flags, environment, &path.as_deref().map(read).transpose()?.unwrap_or_default())
    }

    pub(super) fn from_text(
        flags: &'a ServeFlags,
        environment: Environment<'a>,
        text: &str,
    ) -> Result<Self, ConfigError> {
        // The parser's own message quotes the line, which may hold a password.
        let table = text.parse().map_err(|error: toml::de::Error| {
            let before = text.bytes().take(error.span().unwrap_or_default().start);
            ConfigError::Syntax {
                line: before.filter(|byte| *byte == b'\n').count() + 1,
                reason: error.message().into(),
            }
        })?;
        let mut file = BTreeMap::new();
        flatten("", table, &mut file);
        Ok(Self { flags, environment, file, asked: BTreeSet::new() })
    }

    pub(super) fn get<T>(&mut self, key: &'static str, parse: Parse<T>) -> Result<Option<T>, ConfigError> {
        self.asked.insert(key.into());
        let variable = format!("SKEP_{}", key.replace('.', "_").to_uppercase());
        let flag = self.flags.value(key).map(|text| (text.to_owned(), format!("--{}", key.replace(['.', '_'], "-"))));
        let found = flag
            .or_else(|| Some(((self.environment)(&variable)?.to_string_lossy().into_owned(), variable)))
            .or_else(|| Some((self.file.get(key)?.clone(), "the configuration file".into())));
        found.map(|(text, origin)| judge(key, &text, origin, parse)).transpose()
    }

    pub(super) fn get_or<T>(&mut self, key: &'static str, default: &str, parse: Parse<T>) -> Result<T, ConfigError> {
        self.get(key, parse)?.map_or_else(|| judge(key, default, "its default".into(), parse), Ok)
    }

    /// Overwrites a default, if the key is set.
    pub(super) fn set<T>(&mut self, key: &'static str, setting: &mut T, parse: Parse<T>) -> Result<(), ConfigError> {
        if let Some(value) = self.get(key, parse)? {
            *setting = value;
        }
        Ok(())
    }

    /// Unknown variables pass, because Kubernetes sets some that begin with a service's name.
    pub(super) fn refuse_unknown_keys(&self) -> Result<(), ConfigError> {
        match self.file_keys().into_iter().find(|key| !self.asked.contains(key)) {
            Some(key) => Err(ConfigError::UnknownKey { key, known: self.known_keys().join(", ") }),
            None => Ok(()),
        }
    }

    pub(super) fn file_keys(&self) -> Vec<String> {
        self.file.keys().cloned().collect()
    }

    pub(super) fn known_keys(&self) -> Vec<String> {
        self.asked.iter().cloned().collect()
    }
}

fn judge<T>(key: &'static str, text: &str, origin: String, parse: Parse<T>) -> Result<T, ConfigError> {
    parse(text).map_err(|remedy| {
        let value = match (key, text.split_once("://")) {
            (SECRET_KEY, Some((scheme, _))) => format!("{:?}", format!("{scheme}://...")),
            (SECRET_KEY, None) if text.contains([':', '=', '@']) => "that value".into(),
            _ => format!("{text:?}"),
        };
        ConfigError::BadValue { key, value, origin, remedy }
    })
}

fn flatten(prefix: &str, table: toml::Table, into: &mut BTreeMap<String, String>) {
    for (key, value) in table {
        match value {
            toml::Value::Table(inner) => flatten(&format!("{prefix}{key}."), inner, into),
            toml::Value::String(text) => drop(into.insert(format!("{prefix}{key}"), text)),
            other => drop(into.insert(format!("{prefix}{key}"), other.to_string())),
        }
    }
}
