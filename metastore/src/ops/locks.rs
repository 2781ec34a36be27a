//! Hive's locks: a queue in order of id, in which all parts of a request are granted together.

use std::collections::BTreeSet;
use std::time::Duration;

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::{LockRequest, LockResponse, LockState, LockType, ShowLocksRequest, ShowLocksResponseElement};
use tokio::time::Instant;

use super::Metastore;
use super::lock_conflicts::{Queue, conflict};
use crate::clock::millis;
use crate::error::{Error, Result};
use crate::name::{DEFAULT_CATALOG, MAX_NAME_BYTES, TableName, fold, storable};
use crate::partition_name::fold_keys;
use crate::store::Tx;
use crate::store::locks::{self, LockRow};

/// A gateway that dies while it holds a lock blocks others for no longer than this.
const GATEWAY_LEASE: Duration = Duration::from_secs(15);
const MAX_PARTS: usize = 100_000;
const LONGEST_POLL: Duration = Duration::from_millis(100);

impl Metastore {
    pub(crate) async fn lock(&self, _caller: &Caller, request: LockRequest) -> Result<LockResponse> {
        check_no_transaction(request.txnid)?;
        let owner = LockRow {
            catalog_name: DEFAULT_CATALOG.into(),
            lease: millis(self.settings.lock_timeout),
            user_name: storable(&request.user),
            host_name: storable(&request.hostname),
            agent: storable(request.agent_info.as_deref().unwrap_or("Unknown")),
            ..LockRow::default()
        };
        let parts = request.component.iter().map(|component| LockRow {
            database_name: fold(&component.dbname).into(),
            table_name: fold(component.tablename.as_deref().unwrap_or_default()).into(),
            partition_name: fold_keys(component.partitionname.as_deref().unwrap_or_default()),
            mode: component.r#type.inner(),
            ..owner.clone()
        });
        self.enqueue(parts.collect()).await
    }

    /// Grants the lock if its turn has come. This is also a heartbeat.
    pub(crate) async fn check_lock(&self, _caller: &Caller, id: i64) -> Result<LockResponse> {
        self.store
            .write(move |tx| {
                let parts = live_parts(tx, id)?;
                let mut acquired_at = parts.iter().find_map(|part| part.acquired_at);
                if acquired_at.is_none() && !must_wait(tx, &parts)? {
                    acquired_at = Some(tx.now());
                }
                locks::renew(tx, id, acquired_at)?;
                Ok(response(id, if acquired_at.is_some() { LockState::ACQUIRED } else { LockState::WAITING }))
            })
            .await
    }

    pub(crate) async fn heartbeat(&self, _caller: &Caller, id: Option<i64>, transaction: Option<i64>) -> Result<()> {
        check_no_transaction(transaction)?;
        let Some(id) = id.filter(|id| *id != 0) else { return Ok(()) };
        self.store
            .write(move |tx| {
                let acquired_at = live_parts(tx, id)?.iter().find_map(|part| part.acquired_at);
                locks::renew(tx, id, acquired_at)
            })
            .await
    }

    /// Releases a lock, or leaves its queue. An unknown id is no error.
    pub async fn unlock(&self, _caller: &Caller, id: i64) -> Result<()> {
        self.store.write(move |tx| locks::delete(tx, id)).await
    }

    /// Queues for an exclusive lock on `tables` for at most `wait`. The lock lapses some seconds after it is granted.
    pub async fn lock_tables(&self, caller: &Caller, tables: &[TableName], wait: Duration) -> Result<i64> {
        let first = tables.first().ok_or_else(|| Error::InvalidArgument("There is no table to lock".into()))?;
        let part = |table| LockRow {
            lease: millis(GATEWAY_LEASE),
            user_name: storable(caller.user()),
            host_name: caller.address().map(|address| address.to_string()).unwrap_or_default(),
            agent: "Skep REST commit".into(),
            ..exclusive(table)
        };
        let (started, mut pause) = (Instant::now(), Duration::from_millis(2));
        let mut answer = self.enqueue(tables.iter().map(part).collect()).await?;
        while answer.state != LockState::ACQUIRED {
            if started.elapsed() >= wait {
                self.unlock(caller, answer.lockid).await?;
                return Err(Error::Locked(first.clone()));
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_POLL.min(pause * 2);
            answer = self.check_lock(caller, answer.lockid).await?;
        }
        Ok(answer.lockid)
    }

    pub(crate) async fn show_locks(
        &self,
        _caller: &Caller,
        request: ShowLocksRequest,
    ) -> Result<Vec<ShowLocksResponseElement>> {
        let now = self.clock.now();
        let mut parts = self.store.read(locks::all).await?;
        parts.retain(|part| !part.has_expired(now));
        let fits = |wanted: &Option<FastStr>, name: &str| {
            wanted.as_ref().is_none_or(|wanted| wanted.is_empty() || fold(wanted) == fold(name))
        };
        let wanted = parts.iter().filter(|part| {
            fits(&request.dbname, &part.database_name)
                && fits(&request.tablename, &part.table_name)
                && fits(&request.partname, &part.partition_name)
                && request.txnid.is_none_or(|id| id == part.transaction_id)
        });
        let queue = Queue::of(&parts);
        Ok(wanted.map(|part| describe(part, queue.blocker(part).filter(|_| part.acquired_at.is_none()))).collect())
    }

    async fn enqueue(&self, mut parts: Vec<LockRow>) -> Result<LockResponse> {
        if !(1..=MAX_PARTS).contains(&parts.len()) {
            return Err(Error::InvalidArgument(format!("A lock has 1 to {MAX_PARTS} components")));
        }
        parts.iter().try_for_each(check_part)?;
        self.store
            .write(move |tx| {
                let (id, now) = (tx.next_lock_id(), tx.now());
                for (number, part) in (1..).zip(&mut parts) {
                    (part.id, part.part, part.heartbeat_at) = (id, number, now);
                }
                let acquired_at = (!must_wait(tx, &parts)?).then_some(now);
                parts.iter_mut().for_each(|part| part.acquired_at = acquired_at);
                locks::insert(tx, &parts)?;
                Ok(response(id, if acquired_at.is_some() { LockState::ACQUIRED } else { LockState::WAITING }))
            })
            .await
    }
}

/// Fails if a lock that is held, other than `holding`, would keep an exclusive one off `table`.
///
/// A lock that still waits does not count: its owner reads the table only after it is granted.
pub(super) fn check_not_held(tx: &mut Tx, table: &TableName, holding: Option<i64>) -> Result<()> {
    let wanted = exclusive(table);
    let blocks = |other: &LockRow| other.acquired_at.is_some() && Some(other.id) != holding && conflict(&wanted, other);
    match live_near(tx, &wanted.database_name, &wanted.table_name)?.iter().any(blocks) {
        true => Err(Error::Locked(table.clone())),
        false => Ok(()),
    }
}

fn must_wait(tx: &mut Tx, parts: &[LockRow]) -> Result<bool> {
    let mut others = Vec::new();
    for (database, table) in parts.iter().map(|part| (&part.database_name, &part.table_name)).collect::<BTreeSet<_>>() {
        others.extend(live_near(tx, database, table)?);
    }
    let queue = Queue::of(&others);
    Ok(parts.iter().any(|part| queue.blocker(part).is_some()))
}

/// Expired locks are deleted as they are passed over, so that a replica with a slower clock cannot revive one.
fn live_near(tx: &mut Tx, database: &str, table: &str) -> Result<Vec<LockRow>> {
    let now = tx.now();
    let (expired, live): (Vec<_>, _) =
        locks::near(tx.db(), database, table)?.into_iter().partition(|part| part.has_expired(now));
    expired.iter().map(|part| part.id).collect::<BTreeSet<_>>().into_iter().try_for_each(|id| locks::delete(tx, id))?;
    Ok(live)
}

fn live_parts(tx: &mut Tx, id: i64) -> Result<Vec<LockRow>> {
    let now = tx.now();
    Some(locks::parts(tx.db(), id)?)
        .filter(|parts| parts.iter().any(|part| !part.has_expired(now)))
        .ok_or(Error::NoSuchLock(id))
}

fn exclusive(table: &TableName) -> LockRow {
    LockRow {
        catalog_name: table.database().catalog().to_string(),
        database_name: table.database().name().to_string(),
        table_name: table.name().to_string(),
        mode: LockType::EXCLUSIVE.inner(),
        ..LockRow::default()
    }
}

fn check_part(part: &LockRow) -> Result<()> {
    if !(LockType::SHARED_READ.inner()..=LockType::EXCL_WRITE.inner()).contains(&part.mode) {
        return Err(Error::InvalidArgument(format!("{} is not a type of lock", part.mode)));
    }
    if part.database_name.len().max(part.table_name.len()) > MAX_NAME_BYTES {
        return Err(Error::InvalidArgument(format!("A name in a lock is longer than {MAX_NAME_BYTES} bytes")));
    }
    Ok(())
}

/// No call that opens a transaction is served, so none exists.
fn check_no_transaction(id: Option<i64>) -> Result<()> {
    id.filter(|id| *id > 0).map_or(Ok(()), |id| Err(Error::NoSuchTransaction(id)))
}

fn response(lockid: i64, state: LockState) -> LockResponse {
    LockResponse { lockid, state, error_message: None }
}

fn describe(part: &LockRow, blocker: Option<&LockRow>) -> ShowLocksResponseElement {
    let unless_empty = |name: &str| (!name.is_empty()).then(|| FastStr::new(name));
    ShowLocksResponseElement {
        lockid: part.id,
        dbname: FastStr::new(&part.database_name),
        tablename: unless_empty(&part.table_name),
        partname: unless_empty(&part.partition_name),
        state: if part.acquired_at.is_some() { LockState::ACQUIRED } else { LockState::WAITING },
        r#type: part.mode.into(),
        txnid: Some(part.transaction_id),
        lastheartbeat: part.heartbeat_at,
        acquiredat: part.acquired_at,
        user: FastStr::new(&part.user_name),
        hostname: FastStr::new(&part.host_name),
        heartbeat_count: None,
        agent_info: Some(FastStr::new(&part.agent)),
        blocked_by_ext_id: blocker.map(|blocker| blocker.id),
        blocked_by_int_id: blocker.map(|blocker| blocker.part.into()),
        lock_id_internal: Some(part.part.into()),
    }
}
