//! The server's end of Skep's own calls.

use std::time::Duration;

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::{SkepAnswer, SkepChange, SkepQuestion, SkepReceipt};
use skep_rest_gateway::{
    Change, Kind, LockId, Metastore, MetastoreError, Page, Receipt, Revision, TableName, is_metadata_file,
};

use super::wire::{Carried, duration, location, locations};
use crate::Result;

/// Nothing tells the server that a waiting client has left.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

/// Answers `skep_ask` from `metastore`.
pub async fn answer_question(metastore: &impl Metastore, caller: &Caller, question: SkepQuestion) -> SkepAnswer {
    or_refusal(look_up(metastore, caller, question).await)
}

/// Answers `skep_apply` from `metastore`.
pub async fn answer_change(
    metastore: &impl Metastore,
    caller: &Caller,
    change: SkepChange,
    receipt: Option<SkepReceipt>,
) -> SkepAnswer {
    if receipt.as_ref().is_some_and(|receipt| receipt.key.len() > Receipt::MAX_KEY_BYTES) {
        let message = format!("A receipt's key is longer than {} bytes", Receipt::MAX_KEY_BYTES);
        return or_refusal(Err(MetastoreError::Invalid(message)));
    }
    let revisions = metastore.apply(caller, Change::from_wire(change), receipt.map(Receipt::from_wire)).await;
    or_refusal(revisions.map(|revisions| SkepAnswer { revisions: numbers(&revisions), ..SkepAnswer::default() }))
}

async fn look_up(metastore: &impl Metastore, caller: &Caller, question: SkepQuestion) -> Result<SkepAnswer> {
    let mut answer = SkepAnswer::default();
    let listed = |names: Vec<String>| Some(names.into_iter().map(FastStr::from).collect());
    match question {
        SkepQuestion::Database(name) => answer.database = Some(metastore.database(caller, &name).await?),
        SkepQuestion::DatabaseNames(page) => {
            answer.names = listed(metastore.database_names(caller, &Page::from_wire(page)).await?);
        }
        SkepQuestion::Entry(name) => {
            let entry = metastore.entry(caller, &TableName::from_wire(name)).await?;
            answer.revisions = numbers(&[entry.revision]);
            (answer.kind, answer.location) = (Some(entry.kind.to_wire()), entry.metadata_location);
        }
        SkepQuestion::TableNames(listing) => {
            let (kind, page) = (Kind::from_wire(listing.kind), Page::from_wire(listing.page));
            answer.names = listed(metastore.table_names(caller, &listing.database, kind, &page).await?);
        }
        SkepQuestion::DefaultLocation(name) => {
            let location = metastore.default_location(caller, &TableName::from_wire(name)).await?;
            answer.location = Some(FastStr::new(location.as_str()));
        }
        SkepQuestion::Receipt(key) => answer.receipt = metastore.receipt(caller, &key).await?,
        SkepQuestion::Ready(_) => metastore.check_ready().await?,
        SkepQuestion::Lock(locking) => {
            let tables: Vec<_> = locking.names.into_iter().map(TableName::from_wire).collect();
            answer.lock_id =
                Some(metastore.lock(caller, &tables, duration(locking.wait_millis).min(LONGEST_WAIT)).await?.0);
        }
        SkepQuestion::Unlock(id) => metastore.unlock(caller, LockId(id)).await?,
        SkepQuestion::DeleteObsoleteFiles(obsolete) => {
            let (table, root) = (TableName::from_wire(obsolete.name), location(&obsolete.root)?);
            let mut files = locations(&obsolete.files);
            files.retain(is_metadata_file);
            metastore.delete_obsolete_files(caller, &table, &root, files).await?;
        }
    }
    Ok(answer)
}

fn numbers(revisions: &[Revision]) -> Option<Vec<i64>> {
    revisions.iter().map(|revision| revision.number()).collect()
}

fn or_refusal(outcome: Result<SkepAnswer>) -> SkepAnswer {
    outcome.unwrap_or_else(|error| SkepAnswer { refusal: Some(error.to_wire()), ..SkepAnswer::default() })
}
