use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use super::timeouts::Timeouts;

/// Where the store lives. Neither `Display` nor `Debug` shows a password.
#[derive(Clone, PartialEq, Eq)]
pub struct DatabaseUrl {
    pub(super) backend: Backend,
    pub(super) timeouts: Timeouts,
    /// Each transaction may run in another session of the server, or on another server.
    pub(super) pooled: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Backend {
    Sqlite(PathBuf),
    Postgres(Address),
    #[cfg(feature = "mysql")]
    Mysql(Address),
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Address {
    /// `USER:PASSWORD@HOST:PORT/DATABASE`
    pub(super) place: String,
    /// Each `NAME=VALUE` that is meant for the client library, still escaped.
    pub(super) options: Vec<String>,
}

impl Address {
    pub(super) fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().rev().find_map(|option| option.strip_prefix(name)?.strip_prefix('='))
    }

    fn take_option(&mut self, name: &str) -> Option<String> {
        let value = self.option(name)?.to_owned();
        self.options.retain(|option| option.split('=').next() != Some(name));
        Some(value)
    }

    fn text(&self) -> String {
        format!("{}?{}", self.place, self.options.join("&"))
    }
}

impl DatabaseUrl {
    pub fn sqlite(file: PathBuf) -> Self {
        Self { backend: Backend::Sqlite(file), timeouts: Timeouts::default(), pooled: false }
    }

    /// The absolute paths of a SQLite store's files.
    pub(crate) fn files(&self) -> Vec<String> {
        let Backend::Sqlite(file) = &self.backend else { return Vec::new() };
        let with_suffixes = |file: PathBuf| ["", "-wal", "-shm"].map(|suffix| format!("{}{suffix}", file.display()));
        std::path::absolute(file).into_iter().flat_map(with_suffixes).collect()
    }

    /// The scheme and address, unless the store is a file.
    pub(super) fn server(&self) -> Option<(&'static str, &Address)> {
        match &self.backend {
            Backend::Sqlite(_) => None,
            Backend::Postgres(address) => Some(("postgres", address)),
            #[cfg(feature = "mysql")]
            Backend::Mysql(address) => Some(("mysql", address)),
        }
    }

    /// Removes every password of this URL from `message`. libpq quotes the parts of a URL that it cannot parse.
    pub(super) fn scrub(&self, message: &str) -> String {
        let rest = self.server().map(|(_, address)| address.text()).unwrap_or_default();
        let in_authority = rest.rsplit_once('@').and_then(|(user, _)| user.split_once(':')).map(|(_, secret)| secret);
        let in_query = rest.split(['?', '&']).filter_map(|pair| pair.split_once("password=")).map(|(_, secret)| secret);
        // An unescaped separator makes libpq read the pieces of a password as a host, a port or an option.
        let secrets = in_authority.into_iter().chain(in_query);
        let pieces = secrets.flat_map(|secret| secret.split(['@', '/', '?', ':', '&', '=']));
        pieces.filter(|piece| !piece.is_empty()).fold(message.to_owned(), |text, piece| text.replace(piece, "***"))
    }

    fn on_server(
        rest: &str,
        backend: impl FnOnce(Address) -> Result<Backend, &'static str>,
    ) -> Result<Self, &'static str> {
        let (place, options) = rest.split_once('?').unwrap_or((rest, ""));
        let options = options.split('&').filter(|option| !option.is_empty()).map(String::from).collect();
        let mut address = Address { place: place.into(), options };
        let timeouts = match address.take_option("answer_timeout").map(|seconds| seconds.parse()) {
            None => Timeouts::default(),
            Some(Ok(seconds @ 1..=3600)) => Timeouts { answer: Duration::from_secs(seconds) },
            Some(_) => return Err("give answer_timeout as a number of seconds from 1 to 3600"),
        };
        let pooled = match address.take_option("pool_mode").as_deref() {
            None | Some("session") => false,
            Some("transaction") => true,
            Some(_) => return Err("use pool_mode=session or pool_mode=transaction"),
        };
        Ok(Self { backend: backend(address)?, timeouts, pooled })
    }
}

impl FromStr for DatabaseUrl {
    /// The remedy. It never repeats the URL.
    type Err = &'static str;

    fn from_str(url: &str) -> Result<Self, Self::Err> {
        match url.split_once("://") {
            Some(("sqlite", file)) if !matches!(file, "" | ":memory:") => Ok(Self::sqlite(file.into())),
            Some(("postgres" | "postgresql", rest)) => Self::on_server(rest, |address| Ok(Backend::Postgres(address))),
            #[cfg(feature = "mysql")]
            Some(("mysql" | "mariadb", rest)) => Self::on_server(rest, |address| {
                super::dialect::mysql::check(&address).map(|()| Backend::Mysql(address))
            }),
            #[cfg(not(feature = "mysql"))]
            Some(("mysql" | "mariadb", _)) => {
                Err("this build of Skep has no MySQL client: install libmariadb-dev, and build with `--features mysql`")
            }
            _ => Err("use sqlite://PATH, or postgres:// or mysql:// followed by USER:PASSWORD@HOST:PORT/DATABASE"),
        }
    }
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Backend::Sqlite(file) = &self.backend {
            return write!(formatter, "sqlite://{}", file.display());
        }
        let (scheme, rest) = self.server().map(|(scheme, address)| (scheme, address.text())).unwrap_or_default();
        let place = rest.rsplit('@').next().and_then(|place| place.split('?').next()).unwrap_or_default();
        write!(formatter, "{scheme}://{}", self.scrub(place))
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
            "postgres://me:x?hunter2=y@db:5432/skep",
            "postgresql://db:5432/skep?user=me&password=hunter2",
            "postgresql://db:5432/skep?password=x@hunter2",
            #[cfg(feature = "mysql")]
            "mysql://me:hunter2@db:3306/skep",
        ] {
            let url: DatabaseUrl = url.parse().unwrap();
            assert!(!format!("{url} {url:?} {}", url.scrub("bad token hunter2")).contains("hunter2"));
        }
        let url: DatabaseUrl = "postgres://me:hunter2@db:5432/skep?password=x".parse().unwrap();
        assert_eq!(url.to_string(), "postgres://db:5432/skep");
    }

    #[test]
    fn our_own_options_do_not_reach_the_client_library() {
        let url = "postgres://db/skep?pool_mode=transaction&sslmode=require&answer_timeout=7";
        let url: DatabaseUrl = url.parse().unwrap();
        assert_eq!(url.server().unwrap().1.options, ["sslmode=require"]);
        assert_eq!((url.pooled, url.timeouts.answer.as_secs()), (true, 7));
        for option in ["pool_mode=statement", "answer_timeout=0", "answer_timeout=3s"] {
            let remedy = format!("postgres://db/skep?{option}").parse::<DatabaseUrl>().unwrap_err();
            assert!(remedy.contains(option.split('=').next().unwrap()), "{remedy}");
        }
    }

    #[cfg(not(feature = "mysql"))]
    #[test]
    fn a_build_without_mysql_says_how_to_get_it() {
        assert!("mysql://db/skep".parse::<DatabaseUrl>().unwrap_err().contains("--features mysql"));
    }
}
