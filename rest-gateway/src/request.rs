//! A request that has been routed and read in full, within the limits on size, nesting, memory and time.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::http::request::Parts;
use serde::de::DeserializeOwned;
use skep_access::Caller;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::compute::compute;
use crate::error::{Failure, Result};
use crate::metastore::TableName;
use crate::routes::decode;
use crate::settings::Settings;

/// A struct inside a struct takes three levels.
const MAX_JSON_DEPTH: usize = 200;
/// Bodies up to this size are always let in, so that large uploads cannot shut out ordinary commits.
const SMALL_BODY_BYTES: usize = 32 << 10;
/// How many bodies of the largest size may be in memory at once.
const LARGEST_BODIES_AT_ONCE: usize = 4;

pub(crate) struct Request {
    pub(crate) caller: Caller,
    pub(crate) head: Parts,
    /// The namespace and the table or view that the path names.
    pub(crate) name: TableName,
    pub(crate) arrived: Instant,
    pub(crate) upload: Upload,
}

impl Request {
    pub(crate) fn query(&self, key: &str) -> Result<Option<String>> {
        let pairs = self.head.uri.query().unwrap_or_default().split('&');
        let mut pairs = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        pairs.find(|(name, _)| *name == key).map(|(_, value)| decode(value)).transpose()
    }

    /// A query parameter that takes one of a few words, in any case. The first is the default.
    pub(crate) fn choice<T: Copy>(&self, key: &str, default: (&str, T), other: (&str, T)) -> Result<T> {
        match self.query(key)? {
            None => Ok(default.1),
            Some(word) if word.eq_ignore_ascii_case(default.0) => Ok(default.1),
            Some(word) if word.eq_ignore_ascii_case(other.0) => Ok(other.1),
            Some(word) => {
                Err(Failure::BadRequest.because(format!("{key} must be {} or {}, not {word:?}", default.0, other.0)))
            }
        }
    }

    pub(crate) async fn json<T: DeserializeOwned + Send + 'static>(&self) -> Result<T> {
        self.read_with(parse).await
    }

    /// Reads a body that is a JSON object.
    pub(crate) async fn read_with<T: Send + 'static>(&self, read: fn(&[u8]) -> Result<T>) -> Result<T> {
        let body = self.upload.bytes.clone();
        compute(body.len(), move || check_outline(&body).and_then(|()| read(&body))).await
    }
}

pub(crate) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| {
        // Some of the format's rules are checked while parsing, and Java reports those as illegal arguments.
        let failure = if error.is_data() { Failure::IllegalArgument } else { Failure::BadRequest };
        failure.because(format!("Invalid request body: {error}"))
    })
}

/// serde would take an array for a struct, and sets no limit on the depth of what it skips or keeps raw.
fn check_outline(json: &[u8]) -> Result<()> {
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err(Failure::BadRequest.because("Invalid request body: expected a JSON object"));
    }
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_JSON_DEPTH {
            let message = format!("Invalid request body: it is nested deeper than {MAX_JSON_DEPTH} levels");
            return Err(Failure::BadRequest.because(message));
        }
    }
    Ok(())
}

/// A body, and its share of the memory that all bodies may take.
#[derive(Default)]
pub(crate) struct Upload {
    pub(crate) bytes: Bytes,
    _share: Vec<OwnedSemaphorePermit>,
}

pub(crate) struct Uploads {
    max_size: usize,
    timeout: Duration,
    /// One permit a byte. They are taken as bytes arrive, so announcing a large body reserves nothing.
    memory: Arc<Semaphore>,
}

impl Uploads {
    pub(crate) fn new(settings: &Settings) -> Self {
        let memory = settings.max_body_size.saturating_mul(LARGEST_BODIES_AT_ONCE).min(Semaphore::MAX_PERMITS);
        Self {
            max_size: settings.max_body_size,
            timeout: settings.request_timeout,
            memory: Semaphore::new(memory).into(),
        }
    }

    pub(crate) async fn receive(&self, body: Incoming) -> Result<Upload> {
        if body.is_end_stream() {
            return Ok(Upload::default());
        }
        tokio::time::timeout(self.timeout, self.collect(body)).await.unwrap_or_else(|_| {
            Err(Failure::SlowRequest.because(format!("The request body did not arrive within {:?}", self.timeout)))
        })
    }

    async fn collect(&self, mut body: Incoming) -> Result<Upload> {
        self.check_size(usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX))?;
        let mut bytes = Vec::new();
        let mut shares = Vec::new();
        let mut allowance = SMALL_BODY_BYTES;
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| Failure::BadRequest.because(format!("Broken request body: {error}")))?;
            let Some(data) = frame.data_ref() else { continue };
            let size = bytes.len() + data.len();
            self.check_size(size)?;
            while allowance < size {
                shares.push(self.take_share()?);
                allowance += SMALL_BODY_BYTES;
            }
            bytes.extend_from_slice(data);
        }
        Ok(Upload { bytes: bytes.into(), _share: shares })
    }

    fn check_size(&self, size: usize) -> Result<()> {
        if size > self.max_size {
            let limit = self.max_size;
            return Err(
                Failure::TooLarge.because(format!("The request body is over rest.max_body_size, {limit} bytes"))
            );
        }
        Ok(())
    }

    fn take_share(&self) -> Result<OwnedSemaphorePermit> {
        let share = self.memory.clone().try_acquire_many_owned(SMALL_BODY_BYTES as u32);
        share.map_err(|_| Failure::Unavailable.because("Too many large requests are in flight"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_brackets_outside_strings_count_as_nesting() {
        let nested = |depth: usize| format!(r#"{{"a":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
        assert!(check_outline(nested(MAX_JSON_DEPTH).as_bytes()).is_ok());
        assert!(check_outline(nested(MAX_JSON_DEPTH + 1).as_bytes()).is_err());
        assert!(check_outline(format!(r#"{{"a":"\"{}"}}"#, "[".repeat(1000)).as_bytes()).is_ok());
        assert!(check_outline(format!(r#"{{"a\\":{}"#, "[".repeat(1000)).as_bytes()).is_err());
    }
}
