//! In front of Skep: each operation is one of Skep's own calls, and the server runs it as for its own REST port.

mod answers;
mod wire;

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::calls::{SkepApply, SkepAsk};
use skep_idl::hive::{Database, SkepAnswer, SkepListing, SkepLocking, SkepObsoleteFiles, SkepQuestion};
use skep_rest_gateway::{
    Abilities, Change, Entry, Kind, LockId, Metastore, MetastoreError, Page, Receipt, Revision, TableName,
};
use skep_storage::Location;

pub use self::answers::{answer_change, answer_question};
use self::wire::{Carried, millis, texts};
use crate::{CallError, Client, Result};

/// Far longer than a call can stay on its way.
const OWN_RECEIPT_LIFETIME: Duration = Duration::from_secs(600);
const RESEND_PAUSE: Duration = Duration::from_millis(200);
/// How long a change is resent, once every server has had its turn.
const RESENDING: Duration = Duration::from_secs(2);

pub(crate) struct Skep {
    client: Arc<Client>,
    /// Keeps the revisions of one store apart from those of another that takes its place.
    salt: i64,
}

impl Skep {
    pub(crate) fn new(client: Arc<Client>, store: &str) -> Self {
        Self { client, salt: store.bytes().fold(0, |salt, byte| salt.wrapping_mul(131).wrapping_add(byte.into())) }
    }

    async fn ask(&self, caller: &Caller, question: SkepQuestion) -> Result<SkepAnswer> {
        self.ask_within(self.client.settings().timeout, caller, question).await
    }

    async fn ask_within(&self, limit: Duration, caller: &Caller, question: SkepQuestion) -> Result<SkepAnswer> {
        let call = SkepAsk { user: Some(FastStr::new(caller.user())), question: Some(question) };
        accepted(self.client.read_within(limit, &call).await?)
    }

    async fn send(&self, call: &SkepApply) -> Result<SkepAnswer> {
        match self.client.write(call).await {
            Ok(answer) => accepted(answer),
            Err(error) if error.may_have_run() => Err(MetastoreError::OutcomeUnknown(error.to_string())),
            Err(error @ CallError::Rejected(_)) => Err(MetastoreError::Failed(error.to_string())),
            Err(error) => Err(error.into()),
        }
    }

    /// Learns what became of a change whose reply was lost. Its receipt makes it safe to send again.
    async fn settle(&self, caller: &Caller, call: &SkepApply, receipt: &Receipt) -> Option<Result<SkepAnswer>> {
        let (mut resends, started) = (0..self.client.attempts(), Instant::now());
        loop {
            match self.receipt(caller, &receipt.key).await {
                Ok(Some(answer)) if answer == receipt.answer => return Some(Ok(SkepAnswer::default())),
                Ok(Some(_)) => return Some(Err(MetastoreError::ReceiptExists)),
                Ok(None) | Err(_) => {}
            }
            if resends.next().is_none() && started.elapsed() > RESENDING {
                return None;
            }
            // A refusal says nothing of the first copy, which may be applied or still on its way.
            match self.send(call).await {
                Ok(answer) => return Some(Ok(answer)),
                Err(_) => tokio::time::sleep(RESEND_PAUSE).await,
            }
        }
    }

    fn revision(&self, answer: &SkepAnswer, index: usize) -> Revision {
        let number = answer.revisions.as_ref().and_then(|numbers| numbers.get(index));
        number.map_or(Revision::Unknown, |number| Revision::Known(number ^ self.salt))
    }
}

impl Metastore for Skep {
    async fn abilities(&self) -> Result<Abilities> {
        Ok(Abilities::FULL)
    }

    async fn database(&self, caller: &Caller, name: &str) -> Result<Database> {
        present(self.ask(caller, SkepQuestion::Database(FastStr::new(name))).await?.database)
    }

    async fn database_names(&self, caller: &Caller, page: &Page) -> Result<Vec<String>> {
        names(self.ask(caller, SkepQuestion::DatabaseNames(page.to_wire())).await?)
    }

    async fn entry(&self, caller: &Caller, name: &TableName) -> Result<Entry> {
        let answer = self.ask(caller, SkepQuestion::Entry(name.to_wire())).await?;
        let (revision, kind) = (self.revision(&answer, 0), Kind::from_wire(present(answer.kind)?));
        Ok(Entry { revision, kind, metadata_location: answer.location })
    }

    async fn table_names(&self, caller: &Caller, database: &str, kind: Kind, page: &Page) -> Result<Vec<String>> {
        let listing = SkepListing { database: FastStr::new(database), kind: kind.to_wire(), page: page.to_wire() };
        names(self.ask(caller, SkepQuestion::TableNames(listing)).await?)
    }

    async fn default_location(&self, caller: &Caller, name: &TableName) -> Result<Location> {
        wire::location(&present(self.ask(caller, SkepQuestion::DefaultLocation(name.to_wire())).await?.location)?)
    }

    async fn apply(&self, caller: &Caller, change: Change, receipt: Option<Receipt>) -> Result<Vec<Revision>> {
        let tables = if let Change::Commit { tables, .. } = &change { tables.len() } else { 0 };
        let receipt = receipt.unwrap_or_else(|| Receipt {
            key: format!("skep gateway {}", uuid::Uuid::new_v4()),
            answer: Bytes::new(),
            lifetime: OWN_RECEIPT_LIFETIME,
        });
        let user = Some(FastStr::new(caller.user()));
        let call = SkepApply { user, change: Some(change.to_wire()), receipt: Some(receipt.to_wire()) };
        let answer = match self.send(&call).await {
            Err(doubt @ MetastoreError::OutcomeUnknown(_)) => {
                self.settle(caller, &call, &receipt).await.ok_or(doubt)?
            }
            outcome => outcome,
        }?;
        Ok((0..tables).map(|index| self.revision(&answer, index)).collect())
    }

    async fn receipt(&self, caller: &Caller, key: &str) -> Result<Option<Bytes>> {
        Ok(self.ask(caller, SkepQuestion::Receipt(FastStr::new(key))).await?.receipt)
    }

    /// A lock whose reply is lost lapses within seconds.
    async fn lock(&self, caller: &Caller, tables: &[TableName], wait: Duration) -> Result<LockId> {
        let locking = SkepLocking { names: tables.iter().map(Carried::to_wire).collect(), wait_millis: millis(wait) };
        let limit = self.client.settings().timeout.saturating_add(wait);
        present(self.ask_within(limit, caller, SkepQuestion::Lock(locking)).await?.lock_id).map(LockId)
    }

    async fn unlock(&self, caller: &Caller, lock: LockId) -> Result<()> {
        self.ask(caller, SkepQuestion::Unlock(lock.0)).await.map(drop)
    }

    async fn delete_obsolete_files(
        &self,
        caller: &Caller,
        table: &TableName,
        root: &Location,
        files: Vec<Location>,
    ) -> Result<()> {
        let files =
            SkepObsoleteFiles { name: table.to_wire(), root: FastStr::new(root.as_str()), files: texts(&files) };
        self.ask(caller, SkepQuestion::DeleteObsoleteFiles(files)).await.map(drop)
    }

    async fn check_ready(&self) -> Result<()> {
        let limit = self.client.settings().connect_timeout;
        self.ask_within(limit, &Caller::default(), SkepQuestion::Ready(true)).await.map(drop)
    }
}

fn accepted(mut answer: SkepAnswer) -> Result<SkepAnswer> {
    answer.refusal.take().map_or(Ok(answer), |refusal| Err(MetastoreError::from_wire(refusal)))
}

fn present<T>(member: Option<T>) -> Result<T> {
    member.ok_or_else(|| MetastoreError::Failed("The metastore's answer lacks what was asked for".into()))
}

fn names(answer: SkepAnswer) -> Result<Vec<String>> {
    Ok(present(answer.names)?.into_iter().map(String::from).collect())
}
