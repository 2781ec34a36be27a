//! Finds a key's value: in a flag, else in a variable, else in the file.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use skep_storage::StorageError;

use crate::cli::Flags;

/// Its value may hold a password, so no error shows it.
const SECRET_KEY: &str = "database";
const HIDDEN: &str = "that value";

pub(crate) type Environment<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// Turns text into a value, or says how to correct it.
pub(super) type Parse<T> = fn(&str) -> Result<T, String>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ConfigError {
    #[error("cannot read the configuration file {0:?}: {1}. Check the path given to --config")]
    Unreadable(PathBuf, std::io::Error),
    #[error("the configuration file is not valid TOML at line {line}: {reason}")]
    Syntax { line: usize, reason: String },
    #[error("{key} cannot be {value} (from {origin}): {remedy}")]
    BadValue { key: String, value: String, origin: String, remedy: String },
    #[error("the configuration file has the unknown key {key:?}. Remove it, or use one of these: {known}")]
    UnknownKey { key: String, known: String },
    #[error(transparent)]
    Storage(#[from] StorageError),
}

impl ConfigError {
    pub(super) fn unusable(key: &str, reason: impl ToString) -> Self {
        StorageError::Settings { key: key.into(), reason: reason.to_string() }.into()
    }

    /// For a key whose value may be secret.
    pub(super) fn without_value(self) -> Self {
        match self {
            Self::BadValue { key, origin, remedy, .. } => Self::BadValue { key, value: HIDDEN.into(), origin, remedy },
            other => other,
        }
    }
}

pub(super) struct Sources<'a> {
    flags: &'a Flags,
    environment: Environment<'a>,
    /// By dotted key.
    file: BTreeMap<String, String>,
    /// The entries of tables that variables hold, by dotted key, each with its variable.
    tables: BTreeMap<String, (String, String)>,
    asked: BTreeSet<String>,
}

impl<'a> Sources<'a> {
    pub(super) fn open(flags: &'a Flags, environment: Environment<'a>) -> Result<Self, ConfigError> {
        let read =
            |path: &Path| std::fs::read_to_string(path).map_err(|error| ConfigError::Unreadable(path.into(), error));
        let path = flags.config.clone().or_else(|| environment("SKEP_CONFIG").map(PathBuf::from));
        Self::from_text(flags, environment, &path.as_deref().map(read).transpose()?.unwrap_or_default())
    }

    pub(super) fn from_text(flags: &'a Flags, environment: Environment<'a>, text: &str) -> Result<Self, ConfigError> {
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
        Ok(Self { flags, environment, file, tables: BTreeMap::new(), asked: BTreeSet::new() })
    }

    pub(super) fn get<T>(&mut self, key: &str, parse: Parse<T>) -> Result<Option<T>, ConfigError> {
        self.asked.insert(key.into());
        let variable = variable_for(key);
        let flag = self.flags.value(key).map(|text| (text.to_owned(), format!("--{}", key.replace(['.', '_'], "-"))));
        let found = flag
            .or_else(|| Some((self.variable(&variable)?, variable)))
            .or_else(|| self.tables.get(key).cloned())
            .or_else(|| Some((self.file.get(key)?.clone(), "the configuration file".into())));
        found.map(|(text, origin)| judge(key, &text, origin, parse)).transpose()
    }

    pub(super) fn get_or<T>(&mut self, key: &str, default: &str, parse: Parse<T>) -> Result<T, ConfigError> {
        self.get(key, parse)?.map_or_else(|| judge(key, default, "its default".into(), parse), Ok)
    }

    /// Overwrites a default, if the key is set.
    pub(super) fn set<T>(&mut self, key: &str, setting: &mut T, parse: Parse<T>) -> Result<(), ConfigError> {
        if let Some(value) = self.get(key, parse)? {
            *setting = value;
        }
        Ok(())
    }

    pub(super) fn variable(&self, name: &str) -> Option<String> {
        (self.environment)(name).map(|value| value.to_string_lossy().into_owned())
    }

    /// The keys in a table whose keys the user chooses. Its variable may hold more of them, as an inline table.
    pub(super) fn keys_under(&mut self, table: &str) -> Result<BTreeSet<String>, ConfigError> {
        let (prefix, variable) = (format!("{table}."), variable_for(table));
        if let Some(text) = self.variable(&variable) {
            let Ok(toml::Value::Table(inline)) = text.trim().parse() else {
                let remedy = r#"give an inline TOML table, such as {"name" = "value"}"#.into();
                return Err(ConfigError::BadValue {
                    key: table.into(),
                    value: HIDDEN.into(),
                    origin: variable,
                    remedy,
                });
            };
            let mut entries = BTreeMap::new();
            flatten(&prefix, inline, &mut entries);
            self.tables.extend(entries.into_iter().map(|(key, text)| (key, (text, variable.clone()))));
        }
        let keys = self.file.keys().chain(self.tables.keys());
        Ok(keys.filter_map(|key| key.strip_prefix(&prefix)).map(String::from).collect())
    }

    /// Unknown variables pass, because Kubernetes sets some that begin with a service's name.
    pub(super) fn refuse_unknown_keys(&self) -> Result<(), ConfigError> {
        match self.file_keys().into_iter().chain(self.tables.keys().cloned()).find(|key| !self.asked.contains(key)) {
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

fn variable_for(key: &str) -> String {
    format!("SKEP_{}", key.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_uppercase())
}

fn judge<T>(key: &str, text: &str, origin: String, parse: Parse<T>) -> Result<T, ConfigError> {
    parse(text).map_err(|remedy| {
        let value = match (key, text.split_once("://")) {
            (SECRET_KEY, Some((scheme, _))) => format!("{:?}", format!("{scheme}://...")),
            (SECRET_KEY, None) if text.contains([':', '=', '@']) => HIDDEN.into(),
            _ => format!("{text:?}"),
        };
        ConfigError::BadValue { key: key.into(), value, origin, remedy }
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
