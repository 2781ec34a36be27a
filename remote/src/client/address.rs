use std::fmt;
use std::str::FromStr;

const DEFAULT_PORT: u16 = 9083;

/// A `thrift://host:port` URI. The host is looked up for each connection, so it may move.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    host: String,
    port: u16,
}

impl Address {
    pub(super) fn for_socket(&self) -> (&str, u16) {
        (self.host.trim_matches(['[', ']']), self.port)
    }
}

impl FromStr for Address {
    /// The remedy.
    type Err = &'static str;

    fn from_str(uri: &str) -> Result<Self, Self::Err> {
        const REMEDY: &str = "give URIs such as thrift://host:9083, with commas between them";
        let authority = uri.trim().strip_prefix("thrift://").ok_or(REMEDY)?.trim_end_matches('/');
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) => (host, port.parse().map_err(|_| REMEDY)?),
            None => (authority, DEFAULT_PORT),
        };
        let is_host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
            None => !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c)),
        };
        if is_host && port > 0 { Ok(Self { host: host.into(), port }) } else { Err(REMEDY) }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "thrift://{}:{}", self.host, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_host_and_a_port_are_taken() {
        let socket = |uri: &str| uri.parse::<Address>().ok().map(|address| format!("{:?}", address.for_socket()));
        assert_eq!(socket(" thrift://a.b:1/").as_deref(), Some(r#"("a.b", 1)"#));
        assert_eq!(socket("thrift://[::1]").as_deref(), Some(r#"("::1", 9083)"#));
        for bad in
            ["", "a:1", "http://a:1", "thrift://", "thrift://a:0", "thrift://::1", "thrift://u@a", "thrift://a/b"]
        {
            assert_eq!(socket(bad), None, "{bad}");
        }
    }
}
