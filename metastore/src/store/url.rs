use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

/// Where the store lives. Neither `Display` nor `Debug` shows a password.
#[derive(Clone, PartialEq, Eq)]
pub struct DatabaseUrl(pub(super) Backend);

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Backend {
    Sqlite(PathBuf),
    Postgres(String),
}

impl DatabaseUrl {
    pub fn sqlite(file: PathBuf) -> Self {
        Self(Backend::Sqlite(file))
    }

    /// The absolute paths of a SQLite store's files.
    pub(crate) fn files(&self) -> Vec<String> {
        let Backend::Sqlite(file) = &self.0 else { return Vec::new() };
        let with_suffixes = |file: PathBuf| ["", "-wal", "-shm"].map(|suffix| format!("{}{suffix}", file.display()));
        std::path::absolute(file).into_iter().flat_map(with_suffixes).collect()
    }

    /// Removes every password of this URL from `message`. libpq quotes the parts of a URL that it cannot parse.
    pub(super) fn scrub(&self, message: &str) -> String {
        let Backend::Postgres(url) = &self.0 else { return message.to_owned() };
        let rest = url.split_once("://").map_or("", |(_, rest)| rest);
        let in_authority = rest.rsplit_once('@').and_then(|(user, _)| user.split_once(':')).map(|(_, secret)| secret);
        let in_query = rest.split(['?', '&']).filter_map(|pair| pair.split_once("password=")).map(|(_, secret)| secret);
        // An unescaped separator makes libpq read the pieces of a password as a host or a port.
        let pieces = in_authority.into_iter().chain(in_query).flat_map(|secret| secret.split(['@', '/', '?', ':']));
        pieces.filter(|piece| !piece.is_empty()).fold(message.to_owned(), |text, piece| text.replace(piece, "***"))
    }
}

impl FromStr for DatabaseUrl {
    /// The remedy. It never repeats the URL.
    type Err = &'static str;

    fn from_str(url: &str) -> Result<Self, Self::Err> {
        match url.split_once("://") {
            Some(("sqlite", file)) if !matches!(file, "" | ":memory:") => Ok(Self::sqlite(file.into())),
            Some(("postgres" | "postgresql", _)) => Ok(Self(Backend::Postgres(url.to_owned()))),
            _ => Err("use sqlite://PATH or postgres://USER:PASSWORD@HOST:PORT/DATABASE"),
        }
    }
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Backend::Sqlite(file) => write!(formatter, "sqlite://{}", file.display()),
            Backend::Postgres(url) => {
                let rest = url.split_once("://").map_or("", |(_, rest)| rest);
                let place = rest.rsplit('@').next().and_then(|place| place.split('?').next()).unwrap_or_default();
                write!(formatter, "postgres://{}", self.scrub(place))
            }
        }
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_are_never_shown() {
        for url in [
            "postgres://me:hunter2@db:5432/skep",
            "postgres://me:hunter2@x/y@db:5432/skep",
            "postgresql://db:5432/skep?user=me&password=hunter2",
            "postgresql://db:5432/skep?password=x@hunter2",
        ] {
            let url: DatabaseUrl = url.parse().unwrap();
            assert!(!format!("{url} {url:?} {}", url.scrub("bad token hunter2")).contains("hunter2"));
        }
        let url: DatabaseUrl = "postgres://me:hunter2@db:5432/skep?password=x".parse().unwrap();
        assert_eq!(url.to_string(), "postgres://db:5432/skep");
    }
}
