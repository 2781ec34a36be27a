//! The routes of tables and views: what each reads from its request, and hands on.

use std::collections::HashSet;
use std::sync::Arc;

use hyper::StatusCode;
use hyper::header::{HeaderValue, IF_NONE_MATCH};
use serde::Deserialize;
use serde_json::value::RawValue;
use skep_storage::Location;

use crate::edit::{Creation, Edit, Update};
use crate::error::{Error, Failure, Result};
use crate::gateway::Gateway;
use crate::idempotency::{Answer, Ticket};
use crate::metastore::{Change, Metastore, MetastoreError, TableName};
use crate::names::{Identifier, Subject, check_reachable, dotted, folded};
use crate::reply::Reply;
use crate::request::{Request, parse};
use crate::versions::Snapshots;

/// All of a transaction's metadata is in memory at once, and its rows are one write to the metastore.
const MAX_TABLES_IN_A_TRANSACTION: usize = 1000;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Create {
    name: String,
    stage_create: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Register {
    name: String,
    metadata_location: String,
    overwrite: Option<bool>,
}

#[derive(Deserialize)]
struct Rename {
    source: Identifier,
    destination: Identifier,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Transaction {
    table_changes: Vec<Box<RawValue>>,
}

#[derive(Deserialize)]
struct TableChange {
    identifier: Identifier,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Report {
    report_type: String,
    metrics: Box<RawValue>,
}

impl<M: Metastore> Gateway<M> {
    pub(crate) async fn load(&self, subject: Subject, request: &Request) -> Result<Reply> {
        let snapshots = request.choice("snapshots", ("all", Snapshots::All), ("refs", Snapshots::Refs))?;
        let (_, version) = self.current(&request.caller, subject, &request.name, snapshots).await?;
        if version.etag.as_ref().is_some_and(|etag| is_known(request, etag)) {
            return Ok(Reply::empty(StatusCode::NOT_MODIFIED).tagged(version.etag.clone()));
        }
        Ok(version.reply())
    }

    pub(crate) async fn exists(&self, subject: Subject, request: &Request) -> Result<Reply> {
        self.pointer(&request.caller, subject, &request.name).await.map(|_| Reply::no_content())
    }

    pub(crate) async fn report_metrics(&self, request: &Request) -> Result<Reply> {
        let Report { report_type, metrics } = request.json().await?;
        let reply = self.exists(Subject::Table, request).await?;
        tracing::debug!(table = ?dotted(&request.name), ?report_type, metrics = ?metrics.get(), "A client reported metrics");
        Ok(reply)
    }

    pub(crate) async fn create(&self, subject: Subject, request: &Request, ticket: &Ticket) -> Result<Reply> {
        let Create { name, stage_create } = request.json().await?;
        let name = TableName { database: request.name.database.clone(), table: name };
        let creation = Arc::new(match subject {
            Subject::Table => Creation::Table(request.json().await?),
            Subject::View => Creation::View(request.json().await?),
        });
        if subject == Subject::View || stage_create != Some(true) {
            return self.commit_one(request, ticket, name, Edit::Create(creation)).await;
        }
        let body = format!(r#"{{"metadata":{}}}"#, self.first_document(request, &name, creation).await?.to_json());
        self.record(request, ticket.receipt(|| Answer::ok(&body))).await?;
        Ok(Reply::ok(body))
    }

    pub(crate) async fn update(&self, subject: Subject, request: &Request, ticket: &Ticket) -> Result<Reply> {
        let edit = match subject {
            Subject::Table => Edit::of_table(request.json().await?),
            Subject::View => Edit::Update(Update::View(request.json().await?).into()),
        };
        self.commit_one(request, ticket, request.name.clone(), edit).await
    }

    pub(crate) async fn transaction(&self, request: &Request, ticket: &Ticket) -> Result<Reply> {
        if !self.metastore.abilities().await?.transactions {
            return Err(Failure::Unsupported.because("This metastore cannot commit several tables at once"));
        }
        let (names, edits) = request.read_with(parse_transaction).await?;
        self.commit_together(request, ticket, &names, &edits).await
    }

    pub(crate) async fn register(&self, subject: Subject, request: &Request, ticket: &Ticket) -> Result<Reply> {
        let Register { name, metadata_location, overwrite } = request.json().await?;
        let name = TableName { database: request.name.database.clone(), table: name };
        let overwrite = subject == Subject::Table && overwrite == Some(true);
        let edit = Edit::Register { subject, file: Location::parse(&metadata_location)?, overwrite };
        self.commit_one(request, ticket, name, edit).await
    }

    pub(crate) async fn rename(&self, subject: Subject, request: &Request, ticket: &Ticket) -> Result<Reply> {
        let Rename { source, destination } = request.json().await?;
        let (from, to) = (TableName::from(source), TableName::from(destination));
        check_reachable(&to.table)?;
        let change = Change::Rename { from: from.clone(), to: to.clone(), kind: subject.kind() };
        match self.metastore.apply(&request.caller, change, ticket.receipt(|| Answer::NoContent)).await {
            Ok(_) => Ok(Reply::no_content()),
            Err(MetastoreError::TableExists(_, kind)) => {
                let (from, to, holder) = (dotted(&from), dotted(&to), Subject::holding(kind));
                Err(Failure::AlreadyExists.because(format!("Cannot rename {from} to {to}. {holder} already exists")))
            }
            Err(error) => Err(Error::about(subject, error)),
        }
    }
}

fn parse_transaction(json: &[u8]) -> Result<(Vec<TableName>, Vec<Edit>)> {
    let Transaction { table_changes } = parse(json)?;
    if !(1..=MAX_TABLES_IN_A_TRANSACTION).contains(&table_changes.len()) {
        let message = format!("A transaction must change 1 to {MAX_TABLES_IN_A_TRANSACTION} tables");
        return Err(Failure::BadRequest.because(message));
    }
    let mut seen = HashSet::new();
    let parse_change = |change: &RawValue| {
        let json = change.get().as_bytes();
        let name = TableName::from(parse::<TableChange>(json)?.identifier);
        if !seen.insert(folded(&name)) {
            return Err(Failure::BadRequest.because(format!("The transaction names {} twice", dotted(&name))));
        }
        Ok((name, Edit::of_table(parse(json)?)))
    };
    table_changes.iter().map(Box::as_ref).map(parse_change).collect()
}

/// Whether `If-None-Match` names `etag`. A proxy that compresses replies marks their tags as weak.
fn is_known(request: &Request, etag: &HeaderValue) -> bool {
    let lists = request.head.headers.get_all(IF_NONE_MATCH).iter().filter_map(|list| list.to_str().ok());
    let mut tags = lists.flat_map(|list| list.split(',')).map(|tag| tag.trim().trim_start_matches("W/"));
    tags.any(|tag| tag == "*" || etag == tag)
}
