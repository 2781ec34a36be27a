//! Copies within a bucket. One request copies at most 5 GiB.

use std::io::{ErrorKind, Result};

use http::Method;
use serde::Deserialize;

use super::{ENCRYPTION, KMS_KEY, S3Bucket, is_missing_key, request};
use crate::concurrent::try_each;
use crate::objects::http::{Reply, Request, encode_path};

const MAX_PARTS: u64 = 10_000;
const PARTS_AT_ONCE: usize = 4;

#[derive(Deserialize)]
struct Upload {
    #[serde(rename = "UploadId")]
    id: String,
}

#[derive(Deserialize)]
struct Copied {
    #[serde(rename = "ETag")]
    etag: String,
}

impl S3Bucket {
    pub(super) async fn copy_object(&self, from: &str, to: &str) -> Result<()> {
        let source = self.send(request(Method::HEAD, from)).await?.unless_missing()?.ok_or(ErrorKind::NotFound)?;
        let size = source.content_length()?;
        if size > self.s3.part_size {
            return self.copy_in_parts(from, &source, to).await;
        }
        let copy = self.write_like(&source, Method::PUT, to).header("x-amz-copy-source", &self.source(from));
        self.finish(copy.copying(size)).await.map(drop)
    }

    /// A copy would get the bucket's default encryption, so one that an engine chose is named again.
    fn write_like(&self, source: &Reply, method: Method, key: &str) -> Request {
        match (&self.s3.kms_key, source.header(ENCRYPTION), source.header(KMS_KEY)) {
            (None, Some(kind), Some(kms_key)) => request(method, key).header(ENCRYPTION, kind).header(KMS_KEY, kms_key),
            _ => self.write(method, key),
        }
    }

    async fn copy_in_parts(&self, from: &str, source: &Reply, to: &str) -> Result<()> {
        // Unlike a whole copy, this does not carry the metadata over, in which clients may keep encryption keys.
        let is_metadata =
            |name: &&str| name.starts_with("x-amz-meta-") || matches!(*name, "content-type" | "content-encoding");
        let mut begin = self.write_like(source, Method::POST, to).query(&[("uploads", "")]);
        for name in source.headers.keys().map(|name| name.as_str()).filter(is_metadata) {
            begin = source.header(name).into_iter().fold(begin, |begin, value| begin.header(name, value));
        }
        let upload: Upload = self.send(begin).await?.xml()?;
        let in_upload = |method| request(method, to).query(&[("uploadId", &upload.id)]);
        let outcome = self.copy_parts(from, source, in_upload(Method::PUT), in_upload(Method::POST)).await;
        if outcome.is_err() {
            // Parts that are left cost money. The copy's own error is the one to report.
            let _ = self.send(in_upload(Method::DELETE)).await;
        }
        outcome
    }

    async fn copy_parts(&self, from: &str, source: &Reply, put: Request, complete: Request) -> Result<()> {
        let size = source.content_length()?;
        let mut put = put.header("x-amz-copy-source", &self.source(from));
        if let Some(etag) = source.header("etag") {
            put = put.header("x-amz-copy-source-if-match", etag);
        }
        let copy = |(number, first, last): (u64, u64, u64)| {
            let put = put.clone().query(&[("partNumber", &number.to_string())]).copying(last - first);
            async move {
                let copied =
                    self.finish(put.header("x-amz-copy-source-range", &format!("bytes={first}-{last}"))).await?;
                let etag = quick_xml::escape::escape(copied.etag);
                Result::Ok(format!("<Part><PartNumber>{number}</PartNumber><ETag>{etag}</ETag></Part>"))
            }
        };
        let parts = try_each(parts(size, self.s3.part_size), PARTS_AT_ONCE, copy).await?.concat();
        let body = format!("<CompleteMultipartUpload>{parts}</CompleteMultipartUpload>");
        self.finish(complete.body("application/xml", body).copying(size)).await.map(drop)
    }

    /// S3 answers 200 before it begins, and reports a later failure in the body.
    async fn finish(&self, request: Request) -> Result<Copied> {
        let failed_late = |reply: &Reply| reply.status.is_success() && !reply.code().is_empty();
        let reply = self.send(request.retried_if(failed_late)).await?;
        if is_missing_key(&reply) {
            return Err(ErrorKind::NotFound.into());
        }
        if failed_late(&reply) { Err(reply.failure()) } else { reply.xml() }
    }

    fn source(&self, key: &str) -> String {
        format!("/{}/{}", self.name, encode_path(key))
    }
}

/// The number, the first byte and the last byte of each part.
fn parts(size: u64, part_size: u64) -> Vec<(u64, u64, u64)> {
    let step = part_size.max(size.div_ceil(MAX_PARTS));
    let part = |index: u64| (index + 1, index * step, size.min((index + 1).saturating_mul(step)) - 1);
    (0..size.div_ceil(step)).map(part).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_an_object_of_any_size() {
        assert_eq!(parts(11, 5), [(1, 0, 4), (2, 5, 9), (3, 10, 10)]);
        assert_eq!(parts(10, 5), [(1, 0, 4), (2, 5, 9)]);
        let largest = parts(5 << 40, 5 << 20);
        assert_eq!(largest.last().map(|(number, _, last)| (*number, *last)), Some((10_000, (5 << 40) - 1)));
    }
}
