//! Many requests in one, as Azure and Google take them.

use std::collections::HashMap;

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

/// Those of `keys`, one for each part, that the reply does not show to be gone.
pub(super) fn unconfirmed(reply: &Reply, keys: Vec<String>) -> Vec<String> {
    let statuses = statuses(&String::from_utf8_lossy(&reply.body));
    // A missing bucket is a 404 too. Unless a part has succeeded, the first key is asked about again to tell.
    let has_bucket = statuses.values().any(|status| (200..300).contains(status));
    let is_gone = |id: usize| match statuses.get(&id) {
        Some(404) => has_bucket || id > 0,
        status => matches!(status, Some(200..300)),
    };
    keys.into_iter().enumerate().filter(|(id, _)| !is_gone(*id)).map(|(_, key)| key).collect()
}

/// By the number in each part's id, which Google spells `<response-1>`.
fn statuses(body: &str) -> HashMap<usize, u16> {
    let (mut statuses, mut id) = (HashMap::new(), None);
    for line in body.lines() {
        if let Some(value) = line.to_ascii_lowercase().strip_prefix("content-id:") {
            id = value.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok();
        } else if let Some(status) = line.strip_prefix("HTTP/1.1 ") {
            statuses.extend(id.take().zip(status.get(..3).and_then(|code| code.parse::<u16>().ok())));
        }
    }
    statuses
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_matched_by_id_in_any_order() {
        let body = "--b\r\nContent-ID: <response-12>\r\n\r\nHTTP/1.1 429 Too Many Requests\r\n\r\n\
            --b\r\nContent-Id: 0\r\n\r\nHTTP/1.1 202 Accepted\r\n\r\n--b\r\n\r\nHTTP/1.1 204 No Content\r\n--b--";
        assert_eq!(statuses(body), [(12, 429), (0, 202)].into());
    }
}
