//! Clients that commit to Iceberg tables over Thrift. No metadata file is written: this is the metastore's part.

use std::io;
use std::net::SocketAddr;

use bytes::{BufMut, Bytes, BytesMut};
use skep_idl::hive::{
    CheckLockRequest, EnvironmentContext, GetTableRequest, LockComponent, LockLevel, LockRequest, LockState, LockType,
    UnlockRequest,
};
use skep_idl::{Call, FastStr, Reader, Wire, calls};

use crate::connection::Connection;
use crate::measure::{Client, Outcome};

const POINTER: &str = "metadata_location";
const CALL_HEADER: u32 = 0x8001_0001;
const FIELD_HEADER_BYTES: usize = 3;

pub(crate) struct Committer {
    connection: Connection,
    database: FastStr,
    table: FastStr,
    /// What the table's pointer must be, once this client has committed.
    pointer: Option<FastStr>,
}

pub(crate) async fn clients(address: SocketAddr, database: &str, count: usize) -> io::Result<Vec<Committer>> {
    let mut clients = Vec::new();
    for index in 0..count {
        let (database, table) = (FastStr::new(database), format!("table_{index}").into());
        clients.push(Committer { connection: Connection::open(address).await?, database, table, pointer: None });
    }
    Ok(clients)
}

impl Committer {
    async fn send<C: Call>(&mut self, call: C) -> io::Result<C::Output> {
        let mut request = BytesMut::new();
        request.put_u32(CALL_HEADER);
        FastStr::from_static_str(C::NAME).write(&mut request);
        request.put_i32(0);
        call.write(&mut request);
        let Some(fields) = self.connection.call(&request).await? else {
            return Err(self.connection.wrong("is an error"));
        };
        let value = Bytes::copy_from_slice(fields.get(FIELD_HEADER_BYTES..).unwrap_or_default());
        C::Output::read(&mut Reader::new(value, usize::MAX)).map_err(io::Error::other)
    }

    async fn lock(&mut self) -> io::Result<i64> {
        let component = LockComponent {
            r#type: LockType::EXCLUSIVE,
            level: LockLevel::TABLE,
            dbname: self.database.clone(),
            tablename: Some(self.table.clone()),
            ..LockComponent::default()
        };
        let (user, hostname) = ("bench".into(), "localhost".into());
        let request = LockRequest { component: vec![component], user, hostname, ..LockRequest::default() };
        let mut lock = self.send(calls::Lock { rqst: Some(request) }).await?;
        while lock.state == LockState::WAITING {
            let request = CheckLockRequest { lockid: lock.lockid, ..CheckLockRequest::default() };
            lock = self.send(calls::CheckLock { rqst: Some(request) }).await?;
        }
        if lock.state == LockState::ACQUIRED { Ok(lock.lockid) } else { Err(self.connection.wrong("refuses a lock")) }
    }
}

impl Client for Committer {
    async fn call(&mut self) -> io::Result<Outcome> {
        let lockid = self.lock().await?;
        let (db_name, tbl_name) = (self.database.clone(), self.table.clone());
        let request = GetTableRequest { db_name, tbl_name, ..GetTableRequest::default() };
        let mut table = self.send(calls::GetTableReq { req: Some(request) }).await?.table;

        let parameters = table.parameters.get_or_insert_default();
        let previous = parameters.get(POINTER).cloned().unwrap_or_default();
        if self.pointer.as_ref().is_some_and(|committed| *committed != previous) {
            return Err(self.connection.wrong("lacks the last commit"));
        }
        let folder = previous.rsplit_once('/').unwrap_or_default().0;
        let pointer = FastStr::from(format!("{folder}/00001-{lockid:036}.metadata.json"));
        parameters.extend([(POINTER.into(), pointer.clone()), ("previous_metadata_location".into(), previous)]);
        let context = EnvironmentContext { properties: Some([("DO_NOT_UPDATE_STATS".into(), "true".into())].into()) };
        self.send(calls::AlterTableWithEnvironmentContext {
            dbname: Some(self.database.clone()),
            tbl_name: Some(self.table.clone()),
            new_tbl: Some(table),
            environment_context: Some(context),
        })
        .await?;
        self.pointer = Some(pointer);

        self.send(calls::Unlock { rqst: Some(UnlockRequest { lockid }) }).await?;
        Ok(Outcome::Done)
    }
}
