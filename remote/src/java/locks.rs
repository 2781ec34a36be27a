//! Hive's exclusive table lock. One that is left behind stops every writer until Hive expires it, minutes later.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skep_idl::calls::{CheckLock, Heartbeat, Lock, ShowLocks, Unlock};
use skep_idl::hive::{
    CheckLockRequest, DataOperationType, HeartbeatRequest, LockComponent, LockLevel, LockRequest, LockState, LockType,
    ShowLocksRequest, UnlockRequest,
};
use skep_idl::{Exception, FastStr};
use skep_rest_gateway::{LockId, MetastoreError, TableName};
use tokio::time::sleep;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::names;
use crate::{CallError, Client, Result};

const FIRST_POLL: Duration = Duration::from_millis(10);
const LONGEST_POLL: Duration = Duration::from_millis(200);
const HEARTBEAT: Duration = Duration::from_secs(1);
/// A lock that could not be found or released is tried again for as long as Hive keeps one by default.
const TIDYING: Duration = Duration::from_secs(300);
const LONGEST_TIDYING_PAUSE: Duration = Duration::from_secs(10);

pub(super) struct Locks {
    client: Arc<Client>,
    held: Mutex<HashMap<i64, Held>>,
    /// Those that go on in the background.
    pub(super) releases: TaskTracker,
}

struct Held {
    _heartbeats: AbortOnDropHandle<()>,
    is_prolonged: bool,
}

/// One request for a lock, which Hive lists under a name that no other has.
struct Claim {
    database: FastStr,
    table: FastStr,
    agent: FastStr,
}

impl Locks {
    pub(super) fn new(client: Arc<Client>) -> Self {
        Self { client, held: Mutex::default(), releases: TaskTracker::new() }
    }

    pub(super) fn holds(&self, lock: LockId) -> bool {
        self.held.lock().contains_key(&lock.0)
    }

    pub(super) async fn acquire(&self, name: &TableName, wait: Duration) -> Result<LockId> {
        let started = Instant::now();
        let (id, state) = self.enqueue(name).await?;
        let (mut state, mut pause) = (Ok(state), FIRST_POLL);
        // Each check is a heartbeat too.
        while matches!(state, Ok(LockState::WAITING)) && started.elapsed() < wait {
            sleep(pause).await;
            pause = LONGEST_POLL.min(pause * 2);
            state = self.state(id).await;
        }
        if !matches!(state, Ok(LockState::ACQUIRED)) {
            self.release(LockId(id)).await;
            return Err(state.err().unwrap_or_else(|| MetastoreError::Locked(name.clone())));
        }
        let heartbeats = AbortOnDropHandle::new(tokio::spawn(beat(self.client.clone(), id)));
        self.held.lock().insert(id, Held { _heartbeats: heartbeats, is_prolonged: false });
        Ok(LockId(id))
    }

    /// Fails with `Locked` unless the lock is still held.
    pub(super) async fn confirm(&self, lock: LockId, name: &TableName) -> Result<()> {
        match self.holds(lock) && self.state(lock.0).await? == LockState::ACQUIRED {
            true => Ok(()),
            false => Err(MetastoreError::Locked(name.clone())),
        }
    }

    /// Delays the release by a call's timeout. An alter that landed after it would undo the next writer's commit.
    pub(super) fn prolong(&self, lock: LockId) {
        if let Some(held) = self.held.lock().get_mut(&lock.0) {
            held.is_prolonged = true;
        }
    }

    /// What cannot be done now goes on in the background.
    pub(super) async fn release(&self, LockId(id): LockId) {
        let prolonged = self.held.lock().remove(&id).filter(|held| held.is_prolonged);
        if prolonged.is_none() && unlock(&self.client, id).await {
            return;
        }
        let client = self.client.clone();
        self.releases.spawn(async move {
            if let Some(_held) = prolonged {
                sleep(client.settings().timeout).await;
            }
            if !persist(|| unlock(&client, id)).await {
                tracing::error!(lock = id, "Cannot release a Hive lock, which stays until the metastore expires it");
            }
        });
    }

    async fn enqueue(&self, name: &TableName) -> Result<(i64, LockState)> {
        let mut attempts = self.client.attempts();
        loop {
            attempts -= 1;
            let claim = Claim::new(name)?;
            let error = match self.client.write(&claim.call()).await {
                Ok(response) => return Ok((response.lockid, response.state)),
                Err(error) if error.may_have_run() => error,
                Err(error) => return Err(error.into()),
            };
            if let Some(id) = claim.find(&self.client).await {
                return Ok((id, LockState::WAITING));
            }
            tokio::spawn(claim.withdraw(self.client.clone()));
            if attempts == 0 || !error.is_of_the_link() {
                return Err(error.into());
            }
        }
    }

    async fn state(&self, id: i64) -> Result<LockState> {
        let request = CheckLockRequest { lockid: id, ..CheckLockRequest::default() };
        match self.client.read(&CheckLock { rqst: Some(request) }).await {
            Err(CallError::Thrown(Exception::NoSuchLock, _)) => Ok(LockState::NOT_ACQUIRED),
            response => Ok(response?.state),
        }
    }
}

impl Claim {
    fn new(name: &TableName) -> Result<Self> {
        let (database, table) = names::of_table(name)?;
        Ok(Self { database, table, agent: format!("Skep-{}", uuid::Uuid::new_v4()).into() })
    }

    fn call(&self) -> Lock {
        let component = LockComponent {
            r#type: LockType::EXCLUSIVE,
            level: LockLevel::TABLE,
            dbname: self.database.clone(),
            tablename: Some(self.table.clone()),
            operation_type: Some(DataOperationType::NO_TXN),
            ..LockComponent::default()
        };
        // Not the caller's name, which Hive would paste into SQL.
        let request = LockRequest {
            component: vec![component],
            user: "skep".into(),
            hostname: "gateway".into(),
            agent_info: Some(self.agent.clone()),
            ..LockRequest::default()
        };
        Lock { rqst: Some(request) }
    }

    async fn find(&self, client: &Client) -> Option<i64> {
        let (dbname, tablename) = (Some(self.database.clone()), Some(self.table.clone()));
        let call = ShowLocks { rqst: Some(ShowLocksRequest { dbname, tablename, ..ShowLocksRequest::default() }) };
        let locks = client.read(&call).await.ok()?.locks?;
        locks.iter().find(|lock| lock.agent_info.as_ref() == Some(&self.agent)).map(|lock| lock.lockid)
    }

    /// Releases the lock if its request arrives late.
    async fn withdraw(self, client: Arc<Client>) {
        let attempt = || async {
            match self.find(&client).await {
                Some(id) => unlock(&client, id).await,
                None => false,
            }
        };
        persist(attempt).await;
    }
}

async fn beat(client: Arc<Client>, id: i64) {
    let call = Heartbeat { ids: Some(HeartbeatRequest { lockid: Some(id), txnid: Some(0) }) };
    loop {
        sleep(HEARTBEAT).await;
        // A lock that is lost shows when it is confirmed.
        let _ = client.read(&call).await;
    }
}

async fn unlock(client: &Client, id: i64) -> bool {
    let outcome = client.read(&Unlock { rqst: Some(UnlockRequest { lockid: id }) }).await;
    matches!(outcome, Ok(()) | Err(CallError::Thrown(Exception::NoSuchLock, _)))
}

/// Whether `attempt` succeeded in time.
async fn persist<F: Future<Output = bool>>(attempt: impl Fn() -> F) -> bool {
    let (started, mut pause) = (Instant::now(), LONGEST_POLL);
    while started.elapsed() < TIDYING {
        if attempt().await {
            return true;
        }
        sleep(pause).await;
        pause = LONGEST_TIDYING_PAUSE.min(pause * 2);
    }
    false
}
