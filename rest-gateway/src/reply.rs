//! Replies, made of shared bytes so that cached metadata is sent without a copy.

use bytes::buf::Chain;
use bytes::{Buf, Bytes};
use http_body_util::Full;
use hyper::header::{CONTENT_TYPE, ETAG, HeaderName, HeaderValue, RETRY_AFTER};
use hyper::{Response, StatusCode};

pub(crate) type Body = Full<Chain<Chain<Bytes, Bytes>, Bytes>>;

const JSON: HeaderValue = HeaderValue::from_static("application/json");

pub(crate) struct Reply(Response<Body>);

impl Reply {
    pub(crate) fn empty(status: StatusCode) -> Self {
        Self::new(status, Body::default())
    }

    pub(crate) fn no_content() -> Self {
        Self::empty(StatusCode::NO_CONTENT)
    }

    pub(crate) fn ok(json: impl ToString) -> Self {
        Self::json(StatusCode::OK, json.to_string())
    }

    pub(crate) fn json(status: StatusCode, json: String) -> Self {
        Self::spliced(status, [json.into(), Bytes::new(), Bytes::new()])
    }

    /// JSON that is the three parts in a row.
    pub(crate) fn spliced(status: StatusCode, [head, middle, tail]: [Bytes; 3]) -> Self {
        Self::new(status, Full::new(head.chain(middle).chain(tail))).with(CONTENT_TYPE, JSON)
    }

    fn new(status: StatusCode, body: Body) -> Self {
        let mut response = Response::new(body);
        *response.status_mut() = status;
        if status == StatusCode::SERVICE_UNAVAILABLE {
            // Java resends a POST only when this is present, and every 503 here means "not applied".
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
        }
        Self(response)
    }

    pub(crate) fn with(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.0.headers_mut().insert(name, value);
        self
    }

    pub(crate) fn tagged(self, etag: Option<HeaderValue>) -> Self {
        match etag {
            Some(etag) => self.with(ETAG, etag),
            None => self,
        }
    }

    pub(crate) fn status(&self) -> StatusCode {
        self.0.status()
    }

    pub(crate) fn into_response(self) -> Response<Body> {
        self.0
    }
}
