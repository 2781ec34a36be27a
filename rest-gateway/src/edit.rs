//! Works out what a request does to one table or view as it stands now. Nothing here writes.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use skep_iceberg::{NewTable, NewView, TableMetadata, ViewCommit, ViewMetadata};
use skep_idl::hive::Table;
use skep_storage::Location;

use crate::compute::compute;
use crate::document::Document;
use crate::error::{Error, Failure, Result};
use crate::gateway::Gateway;
use crate::hive_row::{Previous, TableEdit, new_row};
use crate::metastore::{Metastore, MetastoreError, Revision, TableCommit, TableName};
use crate::names::{Subject, check_reachable};
use crate::request::Request;
use crate::versions::{MAX_FILE_BYTES, Pointer, Snapshots, Version};

const ENCRYPTION_KEY: &str = "encryption.key-id";

pub(crate) enum Edit {
    Create(Arc<Creation>),
    Update(Arc<Update>),
    Register { subject: Subject, file: Location, overwrite: bool },
}

pub(crate) enum Creation {
    Table(NewTable),
    View(NewView),
    /// The commit that ends a staged create.
    Staged(skep_iceberg::TableCommit),
}

pub(crate) enum Update {
    Table(skep_iceberg::TableCommit),
    View(ViewCommit),
}

/// An edit that is ready for the metastore.
pub(crate) struct Prepared {
    pub(crate) version: Version,
    /// What must be written to the version's file first, unless that exists.
    pub(crate) content: Option<Bytes>,
    pub(crate) commit: TableCommit,
    pub(crate) replaces: Option<Revision>,
    /// Older metadata files that the table wants deleted afterwards.
    pub(crate) obsolete_files: Vec<String>,
}

impl Edit {
    pub(crate) fn of_table(commit: skep_iceberg::TableCommit) -> Self {
        match commit.is_create() {
            true => Self::Create(Creation::Staged(commit).into()),
            false => Self::Update(Update::Table(commit).into()),
        }
    }

    pub(crate) fn subject(&self) -> Subject {
        match self {
            Self::Create(creation) => creation.subject(),
            Self::Update(update) => update.subject(),
            Self::Register { subject, .. } => *subject,
        }
    }
}

impl Creation {
    fn subject(&self) -> Subject {
        match self {
            Self::Table(_) | Self::Staged(_) => Subject::Table,
            Self::View(_) => Subject::View,
        }
    }

    fn location(&self) -> Option<&str> {
        match self {
            Self::Table(table) => table.location.as_deref(),
            Self::View(view) => view.location.as_deref(),
            Self::Staged(commit) => commit.locations().last(),
        }
    }

    fn document(&self, location: &str) -> Result<Document> {
        Ok(match self {
            Self::Table(table) => TableMetadata::create(table, location, now_ms())?.into(),
            Self::View(view) => ViewMetadata::create(view, location, now_ms())?.into(),
            Self::Staged(commit) => TableMetadata::create_from_commit(commit, now_ms())?.into(),
        })
    }
}

impl Update {
    fn subject(&self) -> Subject {
        match self {
            Self::Table(_) => Subject::Table,
            Self::View(_) => Subject::View,
        }
    }

    /// The new metadata and the files that it makes obsolete, unless nothing changes.
    fn applied_to(&self, base: &Document, base_file: &str) -> Result<Option<(Document, Vec<String>)>> {
        match (self, base) {
            (Self::Table(commit), Document::Table(base)) => {
                let Some(next) = base.commit(base_file, commit, now_ms())? else { return Ok(None) };
                if next.metadata.properties().get(ENCRYPTION_KEY) != base.properties().get(ENCRYPTION_KEY) {
                    let message = format!("Cannot add, change or remove {ENCRYPTION_KEY} of an existing table");
                    return Err(Failure::IllegalArgument.because(message));
                }
                Ok(Some((next.metadata.into(), next.obsolete_files)))
            }
            (Self::View(commit), Document::View(base)) => {
                Ok(base.commit(commit, now_ms())?.map(|next| (next.into(), Vec::new())))
            }
            _ => Err(Failure::Internal.because("A table was taken for a view, or a view for a table")),
        }
    }
}

impl<M: Metastore> Gateway<M> {
    pub(crate) async fn prepare(&self, request: &Request, name: &TableName, edit: &Edit) -> Result<Prepared> {
        match edit {
            Edit::Create(creation) => {
                let document = self.first_document(request, name, creation.clone()).await?;
                let (name, caller) = (name.clone(), request.caller.clone());
                compute(request.upload.bytes.len(), move || {
                    let (version, content) = encode(document.clone(), None)?;
                    let row = new_row(&name, &document, version.file.as_str(), caller.user(), now_ms());
                    Ok(Prepared { content: Some(content), ..creating(version, row) })
                })
                .await
            }
            Edit::Update(update) => self.prepare_update(request, name.clone(), update.clone()).await,
            Edit::Register { subject, file, overwrite } => {
                self.prepare_registration(request, name, *subject, file, *overwrite).await
            }
        }
    }

    /// The metadata of a new table or view, if its name is free.
    pub(crate) async fn first_document(
        &self,
        request: &Request,
        name: &TableName,
        creation: Arc<Creation>,
    ) -> Result<Arc<Document>> {
        let default_location = self.check_new_name(request, name).await?;
        match (self.holder_of(request, name).await?, &*creation) {
            (None, _) => {}
            (Some(Subject::Table), Creation::Staged(_)) => {
                return Err(Failure::CommitFailed.because("Requirement failed: table already exists"));
            }
            (Some(holder), _) => return Err(Error::taken(creation.subject(), name, holder)),
        }
        let location = match creation.location() {
            Some(location) => Location::parse(location.trim_end_matches('/'))?,
            None => self.unused(default_location).await?,
        };
        let size = request.upload.bytes.len();
        let document = compute(size, move || creation.document(location.as_str())).await?;
        // A staged create writes nothing, and its client should not find out only after writing the data.
        self.storage.check_served(&Location::parse(&document.next_file(None)?.location)?)?;
        Ok(document.into())
    }

    /// Fails before any file is written if the name or the namespace is no good. Returns the default location.
    async fn check_new_name(&self, request: &Request, name: &TableName) -> Result<Location> {
        check_reachable(&name.table)?;
        Ok(self.metastore.default_location(&request.caller, name).await?)
    }

    async fn holder_of(&self, request: &Request, name: &TableName) -> Result<Option<Subject>> {
        match self.metastore.entry(&request.caller, name).await {
            Ok(entry) => Ok(Some(Subject::holding(entry.kind))),
            Err(MetastoreError::NoSuchTable(_)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// A renamed table keeps its directory, which its successor must not share.
    async fn unused(&self, location: Location) -> Result<Location> {
        if !self.storage.serves(&location) || !self.storage.exists(&location).await? {
            return Ok(location);
        }
        Ok(Location::parse(&format!("{location}-{}", uuid::Uuid::new_v4().simple()))?)
    }

    async fn prepare_update(&self, request: &Request, name: TableName, update: Arc<Update>) -> Result<Prepared> {
        let (pointer, base) = self.current(&request.caller, update.subject(), &name, Snapshots::All).await?;
        let base_document = base.document().await?;
        compute(base.json.len() + request.upload.bytes.len(), move || {
            let Some((document, obsolete_files)) = update.applied_to(&base_document, &pointer.file)? else {
                return Ok(updating(name, pointer, Version::clone(&base), None));
            };
            let document = Arc::new(document);
            let (version, content) = encode(document.clone(), Some(&pointer.file))?;
            let previous = Previous { file: &pointer.file, properties: Some(base_document.properties()) };
            let row = TableEdit::new(&document, version.file.as_str(), Some(previous));
            Ok(Prepared { content: Some(content), obsolete_files, ..updating(name, pointer, version, Some(row)) })
        })
        .await
    }

    async fn prepare_registration(
        &self,
        request: &Request,
        name: &TableName,
        subject: Subject,
        file: &Location,
        overwrite: bool,
    ) -> Result<Prepared> {
        self.check_new_name(request, name).await?;
        let replaced = match self.holder_of(request, name).await? {
            None => None,
            Some(holder) => match self.pointer(&request.caller, subject, name).await {
                Ok(pointer) if overwrite => Some(pointer),
                Err(error) if error.status().is_server_error() => return Err(error),
                _ => return Err(Error::taken(subject, name, holder)),
            },
        };
        let version = self.read_version(subject, file.clone()).await.map_err(|error| match error.failure {
            Failure::BadFile => Failure::BadRequest.because(error.to_string()),
            _ => error,
        })?;
        let document = version.document().await?;
        let Some(pointer) = replaced else {
            return Ok(creating(version, new_row(name, &document, file.as_str(), request.caller.user(), now_ms())));
        };
        // Overwriting is how a table with a broken file is mended, so the old one need not be readable.
        let former = match self.version_at(subject, &pointer, Snapshots::All).await {
            Ok(former) => former.document().await.ok(),
            Err(error) if error.failure == Failure::Unavailable => return Err(error),
            Err(_) => None,
        };
        let previous = Previous { file: &pointer.file, properties: former.as_deref().map(Document::properties) };
        let row = TableEdit::new(&document, file.as_str(), Some(previous));
        Ok(updating(name.clone(), pointer, version, Some(row)))
    }
}

/// Names the file for new metadata, and makes its content.
fn encode(document: Arc<Document>, previous_file: Option<&str>) -> Result<(Version, Bytes)> {
    Location::parse(document.location())?;
    let file = document.next_file(previous_file)?;
    let version = Version::new(Location::parse(&file.location)?, document.to_json().into(), document);
    if version.json.len() > MAX_FILE_BYTES {
        let message = format!("The metadata would be larger than the limit of {MAX_FILE_BYTES} bytes");
        return Err(Failure::BadRequest.because(message));
    }
    let content = if file.gzip { skep_iceberg::compress(&version.json).into() } else { version.json.clone() };
    Ok((version, content))
}

fn creating(version: Version, row: Table) -> Prepared {
    let commit = TableCommit::Create(row.into());
    Prepared { version, content: None, commit, replaces: None, obsolete_files: Vec::new() }
}

fn updating(name: TableName, base: Pointer, version: Version, row: Option<TableEdit>) -> Prepared {
    let commit = TableCommit::Update { name, expected_location: base.file, edit: row.map(Arc::new) };
    Prepared { version, content: None, commit, replaces: Some(base.revision), obsolete_files: Vec::new() }
}

fn now_ms() -> i64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    i64::try_from(since_epoch.as_millis()).unwrap_or(i64::MAX)
}
