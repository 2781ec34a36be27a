//! Many requests in one, as Azure and Google take them.

use std::io::Result;

use object_store::client::HttpRequest;

use super::http::{Reply, Request};

/// A boundary begins a line, and no key does.
const BOUNDARY: &str = "batch_skep";

/// Gives `outer` a body that holds `parts`, which have none.
pub(super) fn enclose(outer: Request, parts: &[HttpRequest]) -> Request {
    let mut body = String::new();
    for (id, part) in parts.iter().enumerate() {
        let target = part.uri().path_and_query().map_or("/", |target| target.as_str());
        body += &format!("--{BOUNDARY}\r\nContent-Type: application/http\r\nContent-Transfer-Encoding: binary\r\n");
        body += &format!("Content-ID: {id}\r\n\r\n{} {target} HTTP/1.1\r\n", part.method());
        for (name, value) in part.headers() {
            body += &format!("{}: {}\r\n", capitalised(name.as_str()), value.to_str().unwrap_or_default());
        }
        body += "\r\n\r\n";
    }
    outer.body(&format!("multipart/mixed; boundary={BOUNDARY}"), format!("{body}--{BOUNDARY}--\r\n"))
}

/// Azure minds the case of the headers in a part.
fn capitalised(name: &str) -> String {
    let word = |word: &str| word.split_at_checked(1).map(|(first, rest)| first.to_ascii_uppercase() + rest);
    name.split('-').filter_map(word).collect::<Vec<_>>().join("-")
}

/// No key if every part succeeded, and otherwise all of them, so that each gets a reply of its own.
pub(super) fn unconfirmed(reply: Reply, keys: Vec<String>) -> Result<Vec<String>> {
    if reply.is_outage() {
        return Err(reply.failure());
    }
    let body = String::from_utf8_lossy(&reply.body);
    let successes = body.lines().filter(|line| line.starts_with("HTTP/1.1 20")).count();
    Ok(if reply.status.is_success() && successes == keys.len() { Vec::new() } else { keys })
}
