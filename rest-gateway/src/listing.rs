//! Listings and their pages. A token is the last name of a page, so names that come and go cause no gap or repeat.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use crate::error::{Failure, Result};
use crate::gateway::Gateway;
use crate::metastore::{Metastore, Page};
use crate::names::Subject;
use crate::reply::Reply;
use crate::request::Request;

const DEFAULT_PAGE_SIZE: usize = 1000;
const MAX_PAGE_SIZE: usize = 100_000;

struct Paging {
    after: Option<String>,
    /// None for the whole listing.
    size: Option<usize>,
}

impl Paging {
    fn of(request: &Request) -> Result<Self> {
        let size = match request.query("pageSize")? {
            None => DEFAULT_PAGE_SIZE,
            Some(size) => size.parse().ok().filter(|size| *size > 0).ok_or_else(|| {
                Failure::BadRequest.because(format!("pageSize must be a positive number, not {size:?}"))
            })?,
        };
        // A client that sends no token may not know of pages.
        let Some(token) = request.query("pageToken")? else { return Ok(Self { after: None, size: None }) };
        let after = BASE64_URL_SAFE_NO_PAD.decode(&token).ok().and_then(|name| String::from_utf8(name).ok());
        let after = after.filter(|name| !name.contains('\0'));
        let after = after.ok_or_else(|| Failure::BadRequest.because(format!("Invalid pageToken {token:?}")))?;
        Ok(Self { after: Some(after).filter(|name| !name.is_empty()), size: Some(size.min(MAX_PAGE_SIZE)) })
    }

    /// One name more than fits shows whether another page follows.
    fn page(&self) -> Page {
        Page { after: self.after.clone(), limit: self.size.map(|size| size + 1) }
    }

    fn reply(&self, member: &str, mut names: Vec<String>, item: impl Fn(String) -> Value) -> Reply {
        let mut token = None;
        if let Some(size) = self.size.filter(|size| names.len() > *size) {
            names.truncate(size);
            token = names.last().map(|name| BASE64_URL_SAFE_NO_PAD.encode(name));
        }
        let items: Vec<String> = names.into_iter().map(|name| item(name).to_string()).collect();
        Reply::ok(format_args!(r#"{{"{member}":[{}],"next-page-token":{}}}"#, items.join(","), json!(token)))
    }
}

impl<M: Metastore> Gateway<M> {
    pub(crate) async fn list_namespaces(&self, request: &Request) -> Result<Reply> {
        let paging = Paging::of(request)?;
        let names = match request.query("parent")?.filter(|parent| !parent.is_empty()) {
            Some(parent) => self.metastore.database(&request.caller, &parent).await.map(|_| Vec::new())?,
            None => self.metastore.database_names(&request.caller, &paging.page()).await?,
        };
        Ok(paging.reply("namespaces", names, |name| json!([name])))
    }

    pub(crate) async fn list(&self, subject: Subject, request: &Request) -> Result<Reply> {
        let (paging, database) = (Paging::of(request)?, &request.name.database);
        let names = self.metastore.table_names(&request.caller, database, subject.kind(), &paging.page()).await?;
        Ok(paging.reply("identifiers", names, |name| json!({"namespace": [database], "name": name})))
    }
}
