//! The kinds of value that settings have. Each error is the remedy.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use skep_storage::Location;
use tracing::level_filters::LevelFilter;

const MAX_COUNT: u32 = 1_000_000;
const MAX_DURATION: Duration = Duration::from_secs(3650 * 24 * 3600);

pub(super) fn path(text: &str) -> Result<PathBuf, String> {
    if text.is_empty() { Err("give a directory".into()) } else { Ok(text.into()) }
}

pub(super) fn file(text: &str) -> Result<PathBuf, String> {
    std::fs::File::open(text).map(|_| text.into()).map_err(|error| format!("give a file that can be read ({error})"))
}

pub(super) fn text(text: &str) -> Result<String, String> {
    if text.contains(char::is_control) {
        Err("remove its line breaks and control characters".into())
    } else {
        Ok(text.into())
    }
}

pub(super) fn location(text: &str) -> Result<Location, String> {
    let remedy = || "give a directory, as a path or a URI such as s3://bucket/warehouse".to_owned();
    let uri = if text.split('/').next().is_some_and(|first| first.ends_with(':')) {
        text.to_owned()
    } else {
        format!("file:{}", std::path::absolute(text).map_err(|_| remedy())?.display())
    };
    Location::parse(&uri).map_err(|error| format!("{error}: {}", remedy()))
}

pub(super) fn optional_location(text: &str) -> Result<Option<Location>, String> {
    (!text.is_empty()).then(|| location(text)).transpose()
}

pub(super) fn limit(text: &str) -> Result<Option<usize>, String> {
    let limit: usize = text.parse().map_err(|_| "use a whole number, or 0 for no limit")?;
    Ok((limit > 0).then_some(limit))
}

pub(super) fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    found.ok_or_else(|| "give an address and a port, such as 127.0.0.1:9083 or 0.0.0.0:9083".into())
}

pub(super) fn level(text: &str) -> Result<LevelFilter, String> {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic());
    let level = text.parse::<tracing::Level>().ok().filter(|_| is_word);
    level.map(LevelFilter::from_level).ok_or_else(|| "use error, warn, info, debug or trace".into())
}

pub(super) fn switch(text: &str) -> Result<bool, String> {
    text.parse().map_err(|_| "use true or false".into())
}

pub(super) fn count<T: TryFrom<u32>>(text: &str) -> Result<T, String> {
    let count = text.parse().ok().filter(|count| (1..=MAX_COUNT).contains(count));
    count.and_then(|count| T::try_from(count).ok()).ok_or_else(|| format!("use a whole number from 1 to {MAX_COUNT}"))
}

pub(super) fn retries(text: &str) -> Result<u32, String> {
    text.parse().ok().filter(|retries| *retries <= 20).ok_or_else(|| "use a whole number from 0 to 20".into())
}

pub(super) fn duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text).ok();
    let duration = duration.filter(|duration| (Duration::from_millis(1)..=MAX_DURATION).contains(duration));
    duration.ok_or_else(|| "use a duration from 1ms to 3650days, with its unit, such as 300s or 5m".into())
}

pub(super) fn cache_size(text: &str) -> Result<usize, String> {
    size(text, ByteSize::b(0), ByteSize::gib(256))
}

pub(super) fn message_size(text: &str) -> Result<usize, String> {
    size(text, ByteSize::kib(1), ByteSize::gib(1))
}

/// S3's bounds for one part of an object.
pub(super) fn part_size(text: &str) -> Result<u64, String> {
    size(text, ByteSize::mib(5), ByteSize::gib(5)).map(|size| size as u64)
}

/// A Thrift frame holds less than 2 GiB.
pub(super) fn reply_size(text: &str) -> Result<usize, String> {
    size(text, ByteSize::kib(1), ByteSize::gb(2))
}

pub(super) fn memory(text: &str) -> Result<usize, String> {
    size(text, ByteSize::mib(1), ByteSize::gib(256))
}

fn size(text: &str, least: ByteSize, most: ByteSize) -> Result<usize, String> {
    let size = text.parse::<ByteSize>().ok().filter(|size| (least..=most).contains(size));
    size.and_then(|size| size.as_u64().try_into().ok())
        .ok_or_else(|| format!("use a size from {least} to {most}, such as 100MiB"))
}
