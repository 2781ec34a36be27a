//! Work on storage that must end even if its server does not live to end it.

use diesel::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use skep_schema::{job_parts as parts, jobs};

use super::{Db, Tx, undecodable};
use crate::error::{Error, Result};

/// Well within what every database takes in one statement.
const PART_BYTES: usize = 1 << 20;

/// The numbers are stored. A server leaves alone the kinds that it does not know.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Moves = 1,
    Purge = 2,
    Sweep = 3,
}

/// What a job is to do. It is stored as JSON, so its members' names are part of the store's format.
pub(crate) trait Work: Serialize + DeserializeOwned + Send + 'static {
    const KIND: Kind;
}

/// A job, as one holder of its lease knows it.
#[derive(Clone, Copy)]
pub(crate) struct Job {
    id: i64,
    /// Changes with each takeover, so that an earlier holder can neither renew the job nor end it.
    holder: i64,
    pub(crate) started_at: i64,
}

pub(crate) fn insert<W: Work>(tx: &mut Tx, work: &W, lease: i64) -> Result<Job> {
    let body = serde_json::to_vec(work).map_err(|error| Error::Internal(error.to_string()))?;
    let (id, started_at) = (tx.next_object_id(), tx.now());
    let row = (
        jobs::id.eq(id),
        jobs::kind.eq(W::KIND as i32),
        jobs::started_at.eq(started_at),
        jobs::holder.eq(id),
        jobs::leased_until.eq(started_at.saturating_add(lease)),
    );
    diesel::insert_into(jobs::table).values(row).execute(tx.change())?;
    for (part, body) in (0..).zip(body.chunks(PART_BYTES)) {
        let row = (parts::job_id.eq(id), parts::part.eq(part), parts::body.eq(body));
        diesel::insert_into(parts::table).values(row).execute(tx.change())?;
    }
    Ok(Job { id, holder: id, started_at })
}

/// The id of each job of one kind, and when its lease ends.
pub(crate) fn leases(db: &mut Db, kind: Kind) -> Result<Vec<(i64, i64)>> {
    let query = jobs::table.filter(jobs::kind.eq(kind as i32)).order(jobs::id);
    Ok(query.select((jobs::id, jobs::leased_until)).load(db)?)
}

/// The work of every job of one kind.
pub(crate) fn all<W: Work>(db: &mut Db) -> Result<Vec<W>> {
    leases(db, W::KIND)?.into_iter().filter_map(|(id, _)| load(db, id).transpose()).collect()
}

/// Returns `None` if the job has ended.
pub(crate) fn work<W: Work>(db: &mut Db, job: Job) -> Result<Option<W>> {
    load(db, job.id)
}

fn load<W: Work>(db: &mut Db, id: i64) -> Result<Option<W>> {
    let body: Vec<Vec<u8>> =
        parts::table.filter(parts::job_id.eq(id)).order(parts::part).select(parts::body).load(db)?;
    (!body.is_empty()).then(|| serde_json::from_slice(&body.concat()).map_err(undecodable)).transpose()
}

/// Takes a job whose lease has ended.
pub(crate) fn take_over(tx: &mut Tx, id: i64, lease: i64) -> Result<Option<Job>> {
    let query = jobs::table.find(id).filter(jobs::leased_until.le(tx.now())).select(jobs::started_at);
    let Some(started_at) = query.first(tx.db()).optional()? else { return Ok(None) };
    let job = Job { id, holder: tx.next_object_id(), started_at };
    set_lease(tx, job, lease)?;
    Ok(Some(job))
}

/// What a server finds that has lost track of its job.
pub(crate) enum Fate {
    Regained(Job),
    /// Another server works on it.
    Taken,
    Ended,
}

/// Takes a job back under a new holder, so that nothing sent earlier can still end it.
pub(crate) fn take_back(tx: &mut Tx, job: Job, lease: i64) -> Result<Fate> {
    let query = jobs::table.find(job.id).select((jobs::holder, jobs::leased_until));
    Ok(match query.first::<(i64, i64)>(tx.db()).optional()? {
        None => Fate::Ended,
        Some((holder, end)) if holder != job.holder && end > tx.now() => Fate::Taken,
        Some(_) => {
            let job = Job { holder: tx.next_object_id(), ..job };
            set_lease(tx, job, lease)?;
            Fate::Regained(job)
        }
    })
}

/// Returns false if the job has ended, or has another holder.
pub(crate) fn renew(tx: &mut Tx, job: Job, lease: i64) -> Result<bool> {
    let is_held = is_held(tx.db(), job)?;
    if is_held {
        set_lease(tx, job, lease)?;
    }
    Ok(is_held)
}

/// Returns false, and changes nothing, if the job has ended or has another holder.
pub(crate) fn end(tx: &mut Tx, job: Job) -> Result<bool> {
    let is_held = is_held(tx.db(), job)?;
    if is_held {
        diesel::delete(jobs::table.find(job.id)).execute(tx.change())?;
        diesel::delete(parts::table.filter(parts::job_id.eq(job.id))).execute(tx.change())?;
    }
    Ok(is_held)
}

fn is_held(db: &mut Db, job: Job) -> Result<bool> {
    Ok(jobs::table.find(job.id).select(jobs::holder).first(db).optional()? == Some(job.holder))
}

fn set_lease(tx: &mut Tx, job: Job, lease: i64) -> Result<()> {
    let change = (jobs::holder.eq(job.holder), jobs::leased_until.eq(tx.now().saturating_add(lease)));
    diesel::update(jobs::table.find(job.id)).set(change).execute(tx.change())?;
    Ok(())
}

/// Stores a location as its text, for `#[serde(with)]`.
pub(crate) mod location_text {
    use serde::{Deserialize, Deserializer, Serializer};
    use skep_storage::Location;

    pub(crate) fn serialize<S: Serializer>(location: &Location, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(location.as_str())
    }

    pub(crate) fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Location, D::Error> {
        Location::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
