//! `Idempotency-Key`: a resent request gets the first one's answer, and is not applied again.
//!
//! An answer is stored in the transaction of its change, and a key takes one answer. So of two copies that race, on
//! any nodes, one stores its answer and the other changes nothing and replays it.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper::StatusCode;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use skep_storage::Location;

use crate::compute::compute;
use crate::error::{Error, Failure, Result};
use crate::gateway::Gateway;
use crate::metastore::{Change, Metastore, MetastoreError, Receipt, TableName};
use crate::names::Subject;
use crate::reply::Reply;
use crate::request::Request;
use crate::routes::Write;
use crate::versions::Snapshots;

const HEADER: &str = "idempotency-key";
const MAX_KEY_BYTES: usize = Receipt::MAX_KEY_BYTES;

/// What is kept of a reply. Replicas of other versions read it, so variants may only be added.
#[derive(Serialize, Deserialize)]
pub(crate) enum Answer {
    NoContent,
    Json {
        status: u16,
        body: String,
    },
    /// Metadata is large and already in a file.
    Metadata {
        view: bool,
        database: String,
        table: String,
        file: String,
    },
}

impl Answer {
    pub(crate) fn ok(body: &str) -> Self {
        Self::Json { status: StatusCode::OK.as_u16(), body: body.into() }
    }

    pub(crate) fn metadata(subject: Subject, name: &TableName, file: &Location) -> Self {
        let TableName { database, table } = name.clone();
        Self::Metadata { view: subject == Subject::View, database, table, file: file.to_string() }
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    fingerprint: String,
    answer: Answer,
}

/// A request's key, if it has one.
pub(crate) struct Ticket(Option<Key>);

struct Key {
    text: String,
    /// Tells a resent request from another one that reuses its key.
    fingerprint: String,
    lifetime: Duration,
}

impl Ticket {
    async fn of(write: Write, request: &Request, lifetime: Duration) -> Result<Self> {
        let Some(header) = request.head.headers.get(HEADER) else { return Ok(Self(None)) };
        let Some(text) = header.to_str().ok().filter(|text| (1..=MAX_KEY_BYTES).contains(&text.len())) else {
            let message = format!("Idempotency-Key must have 1 to {MAX_KEY_BYTES} ASCII characters");
            return Err(Failure::BadRequest.because(message));
        };
        let TableName { database, table } = &request.name;
        let target = format!("{write:?}\0{database}\0{table}\0{}\0", request.head.uri.query().unwrap_or_default());
        let body = request.upload.bytes.clone();
        let digest = move || Ok(BASE64_STANDARD.encode(Sha256::new_with_prefix(target).chain_update(body).finalize()));
        let fingerprint = compute(request.upload.bytes.len(), digest).await?;
        Ok(Self(Some(Key { text: text.into(), fingerprint, lifetime })))
    }

    pub(crate) fn receipt(&self, answer: impl FnOnce() -> Answer) -> Option<Receipt> {
        let key = self.0.as_ref()?;
        let stored = serde_json::json!(Stored { fingerprint: key.fingerprint.clone(), answer: answer() });
        Some(Receipt { key: key.text.clone(), answer: stored.to_string().into(), lifetime: key.lifetime })
    }
}

impl<M: Metastore> Gateway<M> {
    pub(crate) async fn write_once(&self, write: Write, request: &Request) -> Result<Reply> {
        let mut ticket = Ticket(None);
        // A server that advertises no lifetime ignores the header.
        if request.head.headers.contains_key(HEADER) && self.metastore.abilities().await?.receipts {
            ticket = Ticket::of(write, request, self.settings.idempotency_key_lifetime).await?;
        }
        let Some(key) = &ticket.0 else { return self.write(write, request, &ticket).await };
        if let Some(reply) = self.replay(request, key).await? {
            return Ok(reply);
        }
        let outcome = match self.write(write, request, &ticket).await {
            // A refusal stands only once it is stored: it may be due to another copy's success.
            Err(refusal) if refusal.status().is_client_error() => {
                let answer = || Answer::Json { status: refusal.status().as_u16(), body: refusal.to_json() };
                self.record(request, ticket.receipt(answer)).await.map_err(Error::from).and(Err(refusal))
            }
            outcome => outcome,
        };
        match outcome {
            Err(error) if error.failure == Failure::Resent => self.replay(request, key).await?.ok_or(error),
            outcome => outcome,
        }
    }

    /// Stores the answer to a request that changed nothing.
    pub(crate) async fn record(&self, request: &Request, receipt: Option<Receipt>) -> Result<(), MetastoreError> {
        if receipt.is_some() {
            self.metastore.apply(&request.caller, Change::Nothing, receipt).await?;
        }
        Ok(())
    }

    async fn replay(&self, request: &Request, key: &Key) -> Result<Option<Reply>> {
        let Some(stored) = self.metastore.receipt(&request.caller, &key.text).await? else { return Ok(None) };
        // Never a 4xx, which would tell the client that its change was not applied.
        let lost = |why: &dyn std::fmt::Display| {
            Failure::StateUnknown.because(format!("The request was answered before, but that answer is lost: {why}"))
        };
        let stored: Stored = serde_json::from_slice(&stored).map_err(|error| lost(&error))?;
        if stored.fingerprint != key.fingerprint {
            return Err(Failure::Unprocessable.because("This Idempotency-Key was used for a different request"));
        }
        Ok(Some(match stored.answer {
            Answer::NoContent => Reply::no_content(),
            Answer::Json { status, body } => {
                Reply::json(StatusCode::from_u16(status).map_err(|error| lost(&error))?, body)
            }
            Answer::Metadata { view, database, table, file } => {
                let subject = if view { Subject::View } else { Subject::Table };
                let name = TableName { database, table };
                self.replay_metadata(request, subject, &name, &file).await.map_err(|error| lost(&error))?
            }
        }))
    }

    async fn replay_metadata(
        &self,
        request: &Request,
        subject: Subject,
        name: &TableName,
        file: &str,
    ) -> Result<Reply> {
        match self.read_version(subject, Location::parse(file)?).await {
            // Later commits may have deleted the file. A replay is allowed to show newer state.
            Err(error) if error.failure == Failure::NotFound => {
                Ok(self.current(&request.caller, subject, name, Snapshots::All).await?.1.reply())
            }
            version => Ok(version?.reply()),
        }
    }
}
